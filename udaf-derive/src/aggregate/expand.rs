//! The `Aggregate` impl: one thin call for each method.
//!
//! The first `#[finish]` has it on the buffer. Each other has it on a type of its own.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Generics, Ident, Index, Lit, Type, parse_quote};

use super::function::Function;
use super::method::{Method, Operand, Role};
use super::model::Aggregate;
use crate::gate::{Gate, Use, through};
use crate::syntax::without_self;

/// One of the author's types, and how generated code names it.
struct Judged {
    ty: Type,
    gate: Option<Gate>,
}

impl Judged {
    /// With `'static` for each lifetime.
    fn name(&self) -> TokenStream {
        let ty = &self.ty;
        let plain = || quote!(<fn(&'static ()) -> #ty as _udaf::__private::Elided>::Type);
        self.gate.as_ref().map_or_else(plain, Gate::passed)
    }
}

struct Expansion<'a> {
    aggregate: &'a Aggregate,
    function: &'a Function<'a>,
    first: &'a Function<'a>,
    arguments: Vec<Judged>,
    constants: Vec<Judged>,
    output: Option<Judged>,
    buffer_gate: Option<Gate>,
}

pub(super) fn expand(
    aggregate: &Aggregate,
    functions: &[Function<'_>],
    literals: &TokenStream,
) -> TokenStream {
    let (buffer, (parameters, arguments, bounds)) =
        (&aggregate.buffer, aggregate.generics.split_for_impl());
    let names: Vec<Ident> = (1..functions.len()).map(|at| format_ident!("__Finish{at}")).collect();
    let others = names.iter().zip(&functions[1..]).map(|(name, function)| {
        let own_members = quote!(fn literals() -> _udaf::__private::Literal { <#buffer as _udaf::Aggregate>::literals() });
        let items = Expansion::new(aggregate, function, &functions[0]).items(&quote!(#name #arguments), &own_members);
        quote! {
            struct #name #parameters (::core::marker::PhantomData<fn() -> #buffer>) #bounds;
            const _: () = { #items };
        }
    });
    let own_members = quote! {
        #[inline]
        fn literals() -> _udaf::__private::Literal { #literals }

        #[inline]
        fn other_finishes<__F: _udaf::__private::Finishes>(_finishes: &mut __F) {
            #(_finishes.add::<#names #arguments>();)*
        }
    };
    let first = Expansion::new(aggregate, &functions[0], &functions[0]);
    let (items, merges_by_itself) =
        (first.items(&quote!(#buffer), &own_members), first.merges_by_itself());
    quote!(const _: () = { #items #merges_by_itself }; #(#others)*)
}

impl<'a> Expansion<'a> {
    fn new(aggregate: &'a Aggregate, function: &'a Function<'a>, first: &'a Function<'a>) -> Self {
        let mut own = Self {
            aggregate,
            function,
            first,
            arguments: Vec::new(),
            constants: Vec::new(),
            output: None,
            buffer_gate: Gate::new(Use::Buffer, 0, &aggregate.buffer, &aggregate.generics),
        };
        let judged = |role, position, ty: &Type| {
            let ty = Type::Verbatim(own.written(ty));
            Judged { gate: Gate::new(role, position, &ty, &aggregate.generics), ty }
        };
        let all = |role, operands: &[Operand]| {
            operands.iter().enumerate().map(|(at, own)| judged(role, at, &own.ty)).collect()
        };
        (own.arguments, own.constants, own.output) = (
            all(Use::Argument, aggregate.method(Role::Reduce).map_or(&[], |own| &own.arguments)),
            all(Use::Constant, &function.constants),
            function.finish.map(|finish| judged(Use::Result, 0, &finish.output)),
        );
        own
    }

    /// The author's tokens. In the impl of an additional finish, `Self` would be another type.
    fn written(&self, tokens: impl ToTokens) -> TokenStream {
        match std::ptr::eq(self.function, self.first) {
            true => tokens.into_token_stream(),
            false => without_self(tokens.into_token_stream(), &self.aggregate.buffer),
        }
    }

    fn method(&self, role: Role) -> Option<&Method> {
        if role == Role::Finish { self.function.finish } else { self.aggregate.method(role) }
    }

    fn items(&self, owner: &TokenStream, own_members: &TokenStream) -> TokenStream {
        let Self { aggregate, function, arguments, constants, output, .. } = self;
        let (buffer, description) = (&aggregate.buffer, self.description());
        let generics = self.generics();
        let (parameters, _, bounds) = generics.split_for_impl();
        let gate = self.buffer_gate.as_ref();
        let buffer_type = gate.map_or_else(|| quote!(#buffer), Gate::passed);
        let leave = |way, name| {
            let value = through(gate, way, &name);
            quote!(let #name = #value;)
        };
        let (changed, shared) =
            (leave("leave_mut", quote!(buffer)), leave("leave_shared", quote!(buffer)));
        let other = leave("leave_other", quote!(other));
        let for_merge = aggregate.is_marked(Role::Merge).then(|| quote!(#changed #other));
        let all = arguments.iter().chain(constants).chain(output);
        let gates = all.flat_map(|own| &own.gate).chain(gate).map(Gate::items);
        let (arguments, constants) =
            (arguments.iter().map(Judged::name), constants.iter().map(Judged::name));
        let output = output.as_ref().map_or_else(|| quote!(::core::primitive::bool), Judged::name);

        let [_, zero, reduce, merge, finish, retract, batch] =
            Role::ALL.map(|role| self.body(role));

        let held = quote!(constants: &_udaf::__private::ConstantValues<Self>);
        let row = quote!(buffer: &mut Self::Buffer, row: _udaf::__private::Passed<'_, Self>, #held);
        let finished = quote!(_udaf::Result<Self::Output>);
        let finish = if function.finish.is_some_and(|finish| finish.only_reads) {
            quote! {
                const FINISH_ONLY_READS: ::core::primitive::bool = true;

                #[inline]
                fn finish_shared(buffer: &Self::Buffer, #held) -> #finished { #shared #finish }
            }
        } else {
            quote!(#[inline] fn finish_buffer(buffer: &mut Self::Buffer, #held) -> #finished { #changed #finish })
        };
        let checks = function.checks.iter().map(|check| self.call(Role::Check, check));
        let defaults = self.trailing_defaults();
        let required = match defaults.len() == function.constants.len() {
            true => quote!(()),
            false => quote!(::core::primitive::bool),
        };
        let retract = aggregate.method(Role::Retract).map(
            |_| quote!(#[inline] fn retract_row(#row) -> _udaf::Result<()> { #changed #retract }),
        );
        let batch = aggregate.method(Role::Batch).map(|_| {
            quote! {
                #[inline]
                fn reduce_batch(
                    buffer: &mut Self::Buffer,
                    columns: &[_udaf::__private::ArrayRef],
                    rows: ::core::ops::Range<::core::primitive::usize>,
                    #held
                ) -> _udaf::Result<()> { #changed #batch }
            }
        });

        quote! {
            #(#gates)*

            #[automatically_derived]
            impl #parameters _udaf::Aggregate for #owner #bounds {
                type Buffer = #buffer_type;
                type Arguments = (#(#arguments,)*);
                type Constants = (#(#constants,)*);
                type Required = #required;
                type Output = <#output as _udaf::__private::Returned>::Output;
                const DESCRIPTION: _udaf::__private::Description = #description;

                #own_members

                #[inline]
                fn trailing_defaults() -> _udaf::__private::Defaults {
                    ::core::convert::From::from([#(#defaults),*])
                }

                #[inline]
                fn check_constants(#held) -> _udaf::Result<()> {
                    #(#checks?;)*
                    ::core::result::Result::Ok(())
                }

                #[inline]
                fn zero_buffer(#held) -> _udaf::Result<Self::Buffer> { #zero }

                #[inline]
                fn reduce_row(#row) -> _udaf::Result<()> { #changed #reduce }

                #retract

                #batch

                #[inline]
                fn merge_buffer(buffer: &mut Self::Buffer, other: _udaf::__private::Other<'_, Self::Buffer>, #held) -> _udaf::Result<()> {
                    #for_merge #merge
                }

                #finish
            }
        }
    }

    /// The encoded default of each of the last constants that have one.
    fn trailing_defaults(&self) -> Vec<TokenStream> {
        let constants = self.function.constants.iter().zip(&self.constants).rev();
        let encoded = constants.map_while(|(constant, judged)| {
            let (default, name, ty) = (constant.default.as_ref()?, judged.name(), &judged.ty);
            let mut value = self.written(default);
            // A `String` may have a literal for its default.
            if matches!(default, Expr::Lit(ExprLit { lit: Lit::Str(_), .. })) {
                value = quote_spanned!(default.span()=> ::core::convert::From::from(#value));
            }
            let entered = through(judged.gate.as_ref(), "enter", quote!(default));
            Some(quote!({
                let default: #ty = #value;
                _udaf::__private::encode_default::<#name>(#entered)
            }))
        });
        encoded.collect::<Vec<_>>().into_iter().rev().collect()
    }

    /// The derived merge, unless the author has written one.
    fn merges_fields(&self) -> Option<TokenStream> {
        let is_sorted = !self.aggregate.sorted_by.is_empty();
        let derived = quote!(_udaf::__private::MergesFields<#is_sorted>);
        (!self.aggregate.is_marked(Role::Merge)).then_some(derived)
    }

    /// Whether the rules suit a generic buffer is judged where its arguments are given.
    fn generics(&self) -> Generics {
        let (mut generics, buffer) = (self.aggregate.generics.clone(), &self.aggregate.buffer);
        if let (Some(derived), None) = (self.merges_fields(), &self.buffer_gate) {
            generics.make_where_clause().predicates.push(parse_quote!(#buffer: #derived));
        }
        generics
    }

    /// The `Merge` impl, with which it can be a field that has no rule.
    fn merges_by_itself(&self) -> Option<TokenStream> {
        let (buffer, gate) = (&self.aggregate.buffer, self.buffer_gate.as_ref());
        let (check, merge) = match (self.merges_fields(), self.aggregate.method(Role::Merge)) {
            (Some(derived), _) => {
                let passed = gate.map_or_else(|| quote!(#buffer), Gate::passed);
                let check = gate.map(|_| quote!(const _: () = <#passed as #derived>::CHECKED;));
                // It may have no merge at all.
                if !self.aggregate.sorted_by.is_empty() {
                    return check;
                }
                let own = through(gate, "lend_mut", quote!(buffer));
                let later = through(gate, "enter_later", quote!(other));
                let merge = quote! {
                    let () = <#passed as #derived>::CHECKED;
                    <#passed as #derived>::merge_fields(#own, #later)
                };
                (check, merge)
            }
            (None, Some(written)) if written.constants.is_empty() => {
                let merge = self.body(Role::Merge);
                (None, quote!(let other = _udaf::__private::Other::Shared(other.shared()); #merge))
            }
            (None, _) => return None,
        };
        let generics = self.generics();
        let (parameters, _, bounds) = generics.split_for_impl();
        Some(quote! {
            #check

            #[automatically_derived]
            impl #parameters _udaf::Merge for #buffer #bounds {
                #[inline]
                fn merge(&mut self, later: &Self) -> _udaf::Result<()> {
                    <Self as _udaf::Merge>::merge_from(self, _udaf::__private::Later::Shared(later))
                }

                #[inline]
                fn merge_from(buffer: &mut Self, other: _udaf::__private::Later<'_, Self>) -> _udaf::Result<()> { #merge }
            }
        })
    }

    fn description(&self) -> TokenStream {
        let aggregate = self.aggregate;
        let Aggregate { name, doc, ordered, volatile, .. } = aggregate;
        let Function { finish, constants, .. } = self.function;
        let doc = finish.and_then(|own| own.doc.as_ref()).unwrap_or(doc);
        let finish_name = finish.and_then(|own| own.function_name.as_deref()).unwrap_or_default();
        let arguments = aggregate.method(Role::Reduce).into_iter().flat_map(|own| &own.arguments);
        let (arguments, constant_names) =
            (arguments.map(|own| &own.name), constants.iter().map(|own| &own.name));
        let [finish_only, first_finish_only] = [constants, &self.first.constants]
            .map(|own| own.iter().map(|constant| aggregate.is_finish_only(constant)));
        let methods = Role::ALL.into_iter().filter(|role| *role != Role::Check).map(|role| {
            let field = format_ident!("{}", role.field());
            let name =
                self.method(role).map(|own| own.name.unraw().to_string()).unwrap_or_default();
            quote!(#field: #name)
        });
        let sorted_by = &aggregate.sorted_by;
        let merges = self
            .merges_fields()
            .map_or_else(|| quote!(true), |derived| quote!(<Self::Buffer as #derived>::EXISTS));
        quote! {
            _udaf::__private::Description {
                name: #name,
                finish_name: #finish_name,
                doc: #doc,
                argument_names: &[#(#arguments),*],
                constant_names: &[#(#constant_names),*],
                methods: _udaf::__private::Methods { #(#methods),* },
                ordered: #ordered,
                volatile: #volatile,
                sorted_by: &[#(#sorted_by),*],
                merges: #merges,
                finish_only: &[#(#finish_only),*],
                first_finish_only: &[#(#first_finish_only),*],
            }
        }
    }

    fn body(&self, role: Role) -> TokenStream {
        let buffer = &self.aggregate.buffer;
        let enter = |zero| through(self.buffer_gate.as_ref(), "enter", zero);
        let Some(method) = self.method(role) else {
            return match role {
                Role::Zero if !self.aggregate.is_marked(role) => {
                    let zero =
                        enter(quote!(<#buffer as _udaf::__private::DefaultZero>::default_zero()));
                    quote!(::core::result::Result::Ok(#zero))
                }
                Role::Merge if let Some(derived) = self.merges_fields() => quote! {
                    let () = <Self::Buffer as #derived>::CHECKED;
                    <Self::Buffer as #derived>::merge_fields(buffer, ::core::convert::From::from(other))
                },
                // The mistake is reported, so this never runs.
                _ => quote!(::core::unreachable!()),
            };
        };
        self.call(role, method)
    }

    fn call(&self, role: Role, method: &Method) -> TokenStream {
        let enter = |zero| through(self.buffer_gate.as_ref(), "enter", zero);
        let Method { name, arguments, .. } = method;
        let (this, output) = (self.written(quote!(Self)), self.written(&method.output));
        let constants = method.constants.iter().map(|constant| self.lend(constant));
        let variables: Vec<Ident> = arguments
            .iter()
            .enumerate()
            .map(|(index, argument)| format_ident!("argument_{index}", span = argument.ty.span()))
            .collect();
        let outcome = |value| quote!(<#output as _udaf::__private::Outcome<#value>>::into_result);
        let (made, done) = (outcome(this.clone()), outcome(quote!(())));
        match role {
            Role::Check => quote!(#done(<#this>::#name(#(#constants),*))),
            Role::Zero => {
                let zero = enter(quote!(zero));
                quote! {
                    let zero = #made(<#this>::#name(#(#constants),*))?;
                    ::core::result::Result::Ok(#zero)
                }
            }
            Role::Reduce | Role::Retract => {
                let passed = self.arguments.iter().zip(&variables);
                let passed =
                    passed.map(|(own, variable)| through(own.gate.as_ref(), "leave", variable));
                quote! {
                    let (#(#variables,)*) = row;
                    #(let #variables = #passed;)*
                    #done(<#this>::#name(buffer, #(#variables,)* #(#constants),*))
                }
            }
            Role::Batch => {
                let (types, positions) =
                    (self.arguments.iter().map(|own| &own.ty), 0..variables.len());
                quote! {
                    #(let #variables = <#types as _udaf::__private::Sliced>::slice(&columns[#positions], &rows)?;)*
                    #done(<#this>::#name(buffer, #(#variables,)* #(#constants),*))
                }
            }
            Role::Merge => {
                let operand = self.written(&arguments[0].ty);
                quote!(#done(<#this>::#name(buffer, <#operand as _udaf::__private::MergeOperand<'_, #this>>::from_other(other), #(#constants),*)))
            }
            Role::Finish => {
                let gate = self.output.as_ref().and_then(|own| own.gate.as_ref());
                let result =
                    through(gate, "enter", quote!(<#this>::#name(buffer, #(#constants),*)));
                quote!(_udaf::__private::Returned::into_output(#result))
            }
        }
    }

    /// A constant out of the call's tuple, which has the type of its first mention.
    fn lend(&self, constant: &Operand) -> TokenStream {
        let mut known = self.function.constants.iter();
        // One that is not there is past the limit, which is reported.
        let Some(position) = known.position(|known| known.name == constant.name) else {
            return quote!(::core::option::Option::None.unwrap());
        };
        let (first, index) = (&self.constants[position], Index::from(position));
        let declared = first.name();
        let lent = quote!(<#declared as _udaf::__private::Constant>::lend(&constants.#index));
        let lent = through(first.gate.as_ref(), "leave", lent);
        let (own, earlier) = (self.written(&constant.ty), first.ty.to_token_stream());
        if own.to_string() == earlier.to_string() {
            return lent;
        }
        quote!(<#own as _udaf::__private::SameConstant<#earlier>>::same(#lent))
    }
}
