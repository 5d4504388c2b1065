//! `#[cfg]` on marked methods, which rustc has not yet evaluated when the macro runs.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, ImplItem, ItemImpl};

use super::method::Role;

/// The block twice, with and without the first condition, each to be expanded again.
pub(super) fn split(block: &ItemImpl, own_attribute: &TokenStream) -> Option<TokenStream> {
    let condition = block.items.iter().find_map(|item| match item {
        ImplItem::Fn(function)
            if function.attrs.iter().any(|attribute| Role::of(attribute).is_some()) =>
        {
            function.attrs.iter().find_map(condition_of)
        }
        _ => None,
    })?;
    let is_this = |attribute: &Attribute| {
        condition_of(attribute).is_some_and(|other| other.to_string() == condition.to_string())
    };
    let (mut with, mut without) = (block.clone(), block.clone());
    for item in &mut with.items {
        if let ImplItem::Fn(function) = item {
            function.attrs.retain(|attribute| !is_this(attribute));
        }
    }
    without.items.retain(
        |item| !matches!(item, ImplItem::Fn(function) if function.attrs.iter().any(is_this)),
    );
    Some(quote! {
        #[cfg(#condition)] #own_attribute #with
        #[cfg(not(#condition))] #own_attribute #without
    })
}

fn condition_of(attribute: &Attribute) -> Option<&TokenStream> {
    attribute
        .meta
        .require_list()
        .ok()
        .filter(|list| list.path.is_ident("cfg"))
        .map(|list| &list.tokens)
}
