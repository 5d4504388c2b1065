//! The impls of a row that points into its columns.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{GenericParam, Generics, Type, parse_quote};

use super::field::Field;
use super::model::Structure;
use crate::syntax::with_lifetime;

pub(super) fn expand(structure: &Structure) -> TokenStream {
    let Structure { name, generics, fields, .. } = structure;
    let own_arguments = generics.split_for_impl().1;
    let own_type: Type = parse_quote!(#name #own_arguments);
    let [lasting, cursor_long, call_long] =
        ["'static", "'__a", "'__s"].map(|lifetime| with_lifetime(&own_type, lifetime));
    let params = generics
        .params
        .iter()
        .filter(|parameter| !matches!(parameter, GenericParam::Lifetime(_)))
        .cloned()
        .collect();
    let generics = Generics { params, ..generics.clone() };
    let (parameters, arguments, bounds) = generics.split_for_impl();

    let each = |lifetime: &str, piece: &dyn Fn(&Field, &TokenStream) -> TokenStream| {
        let bound = syn::Lifetime::new(lifetime, proc_macro2::Span::call_site());
        let one = |field: &Field| {
            let ty = with_lifetime(&field.ty, lifetime);
            piece(field, &quote!(<#ty as _udaf::__private::RowField<#bound>>))
        };
        fields.iter().map(one).collect::<Vec<_>>()
    };
    let members: Vec<_> = fields.iter().map(|field| &field.member).collect();
    let variables: Vec<_> = fields.iter().map(Field::variable).collect();
    let slots = each("'static", &|field, codec| field.slot_type(&quote!(#codec::Reader)));
    let schemas = each("'static", &Field::schema);
    let opens = each("'static", &Field::open);
    let reads = each("'__a", &Field::read);
    let reads_into = each("'__a", &Field::read_into);
    let shared = quote! {
        type This = Self;
        type Cursor = __Reader #arguments;
        const IS_ROW: ::core::primitive::bool = true;

        fn argument_type() -> _udaf::__private::DataType {
            _udaf::__private::struct_type([#(#schemas),*])
        }

        fn open(array: &_udaf::__private::ArrayRef) -> _udaf::Result<Self::Cursor> {
            ::core::result::Result::Ok(__Reader(#(#opens,)* ::core::marker::PhantomData))
        }
    };
    let pass = quote! {
        #[inline]
        fn pass<'__s, '__a: '__s>(
            __Reader(#(#variables,)* _): &'__a Self::Cursor,
            row: ::core::primitive::usize,
            scratch: &'__s mut Self::Scratch<'__a>,
        ) -> _udaf::Result<Self::Passed<'__s>>
    };

    quote! {
        pub struct __Reader #parameters (#(#slots,)* ::core::marker::PhantomData<fn() -> #lasting>) #bounds;

        #[automatically_derived]
        impl #parameters _udaf::Row for #lasting #bounds {
            fn row_fields() -> _udaf::__private::Fields {
                ::core::convert::From::from(_udaf::__private::children(&<Self as _udaf::__private::Argument>::argument_type()))
            }
        }

        #[automatically_derived]
        impl #parameters _udaf::__private::Argument for #lasting #bounds {
            type Scratch<'__a> = ();
            type Passed<'__s> = #call_long;
            #shared

            #pass {
                ::core::result::Result::Ok(#name { #(#members: #reads),* })
            }
        }

        #[automatically_derived]
        impl #parameters _udaf::__private::Argument for &'static #lasting #bounds {
            type Scratch<'__a> = ::core::option::Option<#cursor_long>;
            type Passed<'__s> = &'__s #call_long;
            #shared

            #pass {
                if let ::core::option::Option::Some(target) = scratch {
                    #(#reads_into)*
                    return ::core::result::Result::Ok(target);
                }
                ::core::result::Result::Ok(scratch.insert(#name { #(#members: #reads),* }))
            }
        }
    }
}
