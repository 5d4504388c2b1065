//! The macros of the `udaf` crate, which re-exports them. Depend on `udaf` instead.

mod aggregate;
mod errors;
mod gate;
mod options;
mod structure;
mod syntax;
mod variants;

use proc_macro::TokenStream;

use self::structure::Kind;

/// Makes a struct an aggregate's buffer, and a column type.
///
/// | attribute | on | meaning |
/// |---|---|---|
/// | `#[udaf(version = 2)]` | the struct | state stored under another version is refused; 1 by default |
/// | `#[udaf(version = 2, upgrades = Old)]` | the struct | state stored by `Old`, and by what that upgrades, opens through `From<Old>` or `TryFrom` |
/// | `#[udaf(crate = path)]` | the struct | where `udaf` is, if it is reached through a re-export |
/// | `#[udaf(merge = sum)]` | a field | how it merges, if the aggregate has no `#[merge]`: `sum`, `min`, `max`, `and`, `or`, `first`, `last`, `union`, `append`, `fields`, `by_key(rule)`, `each(rule)` or `with(path)`. A block or another aggregate needs no rule |
/// | `#[udaf(serde)]` | a field | the field is any serde type |
/// | `#[udaf(with = path)]` | a field | the field is any type, whose bytes come from `path::to_bytes(&T)` and go to `path::from_bytes(&[u8])`. Either may return a `Result` |
/// | `#[udaf(heap_size = path)]` | a field with `serde` or `with` | a `fn(&T) -> usize` that gives its heap bytes, in place of an estimate |
/// | `#[udaf(default)]` | a field | state stored before the field existed gives it its `Default` |
/// | `#[udaf(rename = "name")]` | a field | the name under which it is stored |
#[proc_macro_derive(Udaf, attributes(udaf))]
pub fn derive_udaf(input: TokenStream) -> TokenStream {
    structure::derive(Kind::Udaf, &syn::parse_macro_input!(input)).into()
}

/// Makes a struct a row: its fields are a table's columns, or those of a struct column.
///
/// Fields take the attributes of [`Udaf`](derive.Udaf.html), but for `merge`. A `#[udaf(default)]` field may be absent from the input.
/// A row with a lifetime may hold `&str` and `&[u8]`, and is then an argument only.
#[proc_macro_derive(Row, attributes(udaf))]
pub fn derive_row(input: TokenStream) -> TokenStream {
    structure::derive(Kind::Row, &syn::parse_macro_input!(input)).into()
}

/// Makes a column type of a struct with one field, or of an enum without fields.
///
/// The struct is stored as its field, which may be `#[udaf(serde)]` or `#[udaf(with = …)]`. The enum is
/// stored as its variant's name, which `#[udaf(rename = "name")]` on a variant changes.
#[proc_macro_derive(Column, attributes(udaf))]
pub fn derive_column(input: TokenStream) -> TokenStream {
    let input: syn::DeriveInput = syn::parse_macro_input!(input);
    match &input.data {
        syn::Data::Enum(data) => variants::derive(&input, data).into(),
        _ => structure::derive(Kind::Newtype, &input).into(),
    }
}

/// Makes an aggregate of an `impl` block on a struct that derives `Udaf`.
///
/// | marker | method |
/// |---|---|
/// | `#[check]` | optional: `fn(#[param] …) -> Result<(), E>`, which refuses bad constants when a query is planned |
/// | `#[zero]` | optional: `fn() -> Self`; without it, `Default` |
/// | `#[reduce]` | `fn(&mut self, …)`, with one `&Row` or any number of values |
/// | `#[reduce(batch)]` | optional: `fn(&mut self, x: &[f64], …)`, with a slice for each number that `#[reduce]` takes; it gets long runs of one group, and must equal `#[reduce]` on each row in turn |
/// | `#[merge]` | `fn(&mut self, other: &Self)`, or `other: Self`; optional if each field has a [merge rule](derive.Udaf.html) |
/// | `#[finish]` | `fn(&self) -> T`, or `&mut self` to reorder in place |
/// | `#[finish(name = "…")]` | optional, any number: an additional function, which opens the same state |
/// | `#[retract]` | optional: the inverse of `#[reduce]`, for sliding windows |
///
/// Each may return a `Result` whose error is `Display`, and may end with constants marked `#[param]`.
/// A call may leave out the last constants if they are marked `#[param(default = …)]`.
///
/// | option | meaning |
/// |---|---|
/// | `name = "…"` | the function's name; by default the struct's, in snake case |
/// | `ordered` | the result depends on the order of rows |
/// | `sorted_by = time`, `sorted_by = (day, number)` | the rows arrive sorted by these arguments, and then by the others; callers give no order. It needs no merge |
/// | `volatile` | the same rows can give different results |
/// | `crate = path` | where `udaf` is, if it is reached through a re-export |
#[proc_macro_attribute]
pub fn aggregate(options: TokenStream, item: TokenStream) -> TokenStream {
    aggregate::expand(&options.into(), item.into()).into()
}

// `aggregate` removes its markers, so one that gets here has lost it.
macro_rules! stray_markers {
    ($($marker:ident)*) => {$(
        #[doc(hidden)]
        #[proc_macro_attribute]
        pub fn $marker(_: TokenStream, item: TokenStream) -> TokenStream {
            aggregate::stray_marker(stringify!($marker), item.into()).into()
        }
    )*};
}
stray_markers!(zero reduce retract merge finish);
