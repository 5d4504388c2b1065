//! The `Aggregate` impl: one thin call for each method.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Ident, Index, Type};

use super::method::{Method, Operand, Role};
use super::model::Aggregate;

pub(super) fn expand(aggregate: &Aggregate, literals: &TokenStream) -> TokenStream {
    let Aggregate { buffer, name, doc, ordered, volatile, constants, .. } = aggregate;
    let (parameters, _, bounds) = aggregate.generics.split_for_impl();
    let arguments = aggregate.method(Role::Reduce).map_or(&[][..], |reduce| &reduce.arguments);
    let argument_types = arguments.iter().map(|argument| judged(&argument.ty, "Argument", "This"));
    let argument_names = arguments.iter().map(|argument| &argument.name);
    let constant_types = constants.iter().map(|constant| judged(&constant.ty, "Constant", "This"));
    let constant_names = constants.iter().map(|constant| &constant.name);
    let output = aggregate.method(Role::Finish).map_or_else(
        || quote!(::core::primitive::bool),
        |finish| judged(&finish.output, "Returned", "Output"),
    );
    let roles = Role::ALL.map(|role| format_ident!("{}", role.field()));
    let method_names = Role::ALL.map(|role| {
        aggregate.method(role).map(|method| method.name.unraw().to_string()).unwrap_or_default()
    });
    let [zero, reduce, merge, finish, retract, batch] = Role::ALL.map(|role| body(aggregate, role));
    let argument_tuple = over(types_of(arguments), quote!((#(#argument_types,)*)));
    let constant_tuple = over(types_of(constants), quote!((#(#constant_types,)*)));
    let held = over(types_of(constants), quote!(&_udaf::__private::Held<Self>));
    let held = quote!(constants: #held);
    let row = over(types_of(arguments), quote!(_udaf::__private::Passed<'_, Self>));
    let row = quote!(buffer: &mut Self, row: #row, #held);
    let returned = aggregate.method(Role::Finish).map(|finish| &finish.output);
    let finished = over(returned, quote!(_udaf::Result<Self::Output>));
    let finish = if aggregate.method(Role::Finish).is_some_and(|finish| finish.only_reads) {
        quote! {
            const FINISH_ONLY_READS: ::core::primitive::bool = true;

            #[inline]
            fn finish_shared(buffer: &Self, #held) -> #finished { #finish }
        }
    } else {
        quote!(#[inline] fn finish_buffer(buffer: &mut Self, #held) -> #finished { #finish })
    };
    let retract = aggregate
        .method(Role::Retract)
        .map(|_| quote!(#[inline] fn retract_row(#row) -> _udaf::Result<()> { #retract }));
    let batch = aggregate.method(Role::Batch).map(|_| {
        quote! {
            #[inline]
            fn reduce_batch(
                buffer: &mut Self,
                columns: &[_udaf::__private::ArrayRef],
                rows: ::core::ops::Range<::core::primitive::usize>,
                #held
            ) -> _udaf::Result<()> { #batch }
        }
    });

    quote! {
        #[automatically_derived]
        impl #parameters _udaf::Aggregate for #buffer #bounds {
            type Buffer = #buffer;
            type Arguments = #argument_tuple;
            type Constants = #constant_tuple;
            type Output = #output;
            const DESCRIPTION: _udaf::__private::Description = _udaf::__private::Description {
                name: #name,
                doc: #doc,
                argument_names: &[#(#argument_names),*],
                constant_names: &[#(#constant_names),*],
                methods: _udaf::__private::Methods { #(#roles: #method_names),* },
                ordered: #ordered,
                volatile: #volatile,
            };

            #[inline]
            fn literals() -> _udaf::__private::Literal { #literals }

            #[inline]
            fn zero_buffer(#held) -> _udaf::Result<Self> { #zero }

            #[inline]
            fn reduce_row(#row) -> _udaf::Result<()> { #reduce }

            #retract

            #batch

            #[inline]
            fn merge_buffer(buffer: &mut Self, other: _udaf::__private::Other<'_, Self>, #held) -> _udaf::Result<()> { #merge }

            #finish
        }
    }
}

/// An associated type of the user's type, spanned on it so that a failed bound underlines it.
fn judged(ty: &Type, bound: &str, member: &str) -> TokenStream {
    let (first, last) = ends(ty);
    let (bound, member) = (format_ident!("{bound}"), Ident::new(member, last));
    let open = quote_spanned!(first=> <);
    let unit = quote!(&'static ());
    let elided = quote_spanned!(last=> Type);
    quote!(#open #open fn(#unit) -> #ty as _udaf::__private::Elided>::#elided as _udaf::__private::#bound>::#member)
}

fn types_of(operands: &[Operand]) -> impl Iterator<Item = &Type> {
    operands.iter().map(|operand| &operand.ty)
}

/// Puts code where the user's types stand, so that its errors fold into theirs.
fn over<'a>(types: impl IntoIterator<Item = &'a Type>, code: TokenStream) -> TokenStream {
    let spans = types.into_iter().map(ends).reduce(|(first, _), (_, last)| (first, last));
    let Some((first, last)) = spans else { return code };
    let place = |(index, mut token): (usize, TokenTree)| {
        token.set_span(if index == 0 { first } else { last });
        token
    };
    code.into_iter().enumerate().map(place).collect()
}

/// On stable Rust a span cannot be joined, but code that begins and ends at these two covers the type.
fn ends(ty: &Type) -> (Span, Span) {
    let first = ty.span();
    (first, ty.to_token_stream().into_iter().last().map_or(first, |token| token.span()))
}

fn body(aggregate: &Aggregate, role: Role) -> TokenStream {
    let buffer = &aggregate.buffer;
    let Some(method) = aggregate.method(role) else {
        return match role {
            Role::Zero if !aggregate.is_marked(role) => {
                quote!(::core::result::Result::Ok(<#buffer as _udaf::__private::DefaultZero>::default_zero()))
            }
            // The mistake is reported, so this never runs.
            _ => quote!(::core::unreachable!()),
        };
    };
    let Method { name, arguments, output, .. } = method;
    let constants = method.constants.iter().map(|constant| lend(aggregate, constant));
    let variables: Vec<Ident> = arguments
        .iter()
        .enumerate()
        .map(|(index, argument)| format_ident!("argument_{index}", span = argument.ty.span()))
        .collect();
    let outcome = |value| quote!(<#output as _udaf::__private::Outcome<#value>>::into_result);
    let (made, done) = (outcome(quote!(Self)), outcome(quote!(())));
    match role {
        Role::Zero => quote!(#made(Self::#name(#(#constants),*))),
        Role::Reduce | Role::Retract => quote! {
            let (#(#variables,)*) = row;
            #done(Self::#name(buffer, #(#variables,)* #(#constants),*))
        },
        Role::Batch => {
            let by_row = aggregate.method(Role::Reduce).map_or(&[][..], |reduce| &reduce.arguments);
            let (types, positions) = (types_of(by_row), 0..by_row.len());
            quote! {
                #(let #variables = <#types as _udaf::__private::Sliced>::slice(&columns[#positions], &rows)?;)*
                #done(Self::#name(buffer, #(#variables,)* #(#constants),*))
            }
        }
        Role::Merge => {
            let operand = &arguments[0].ty;
            quote!(#done(Self::#name(buffer, <#operand as _udaf::__private::MergeOperand<'_, Self>>::from_other(other), #(#constants),*)))
        }
        Role::Finish => {
            quote!(<#output as _udaf::__private::Returned>::into_output(Self::#name(buffer, #(#constants),*)))
        }
    }
}

/// A constant out of the call's tuple. A type that differs from its first mention is a mismatch on it.
fn lend(aggregate: &Aggregate, constant: &Operand) -> TokenStream {
    let position = aggregate
        .constants
        .iter()
        .position(|known| known.name == constant.name)
        .unwrap_or_default();
    let (declared, index) =
        (judged(&aggregate.constants[position].ty, "Constant", "This"), Index::from(position));
    let variable = Ident::new("constant", constant.ty.span());
    quote!({
        let #variable = <#declared as _udaf::__private::Constant>::lend(&constants.#index);
        #variable
    })
}
