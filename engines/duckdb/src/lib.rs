//! Builds a [`Registry`](udaf::Registry) into an extension that DuckDB 2 can load.
//!
//! Call [`extension!`] in a crate of the type `cdylib`, and run `udaf build duckdb` there.

mod binding;
mod boundary;
mod overloads;
mod parameter;
mod uuids;

/// Defines the entry point of an extension, from the crate's name and a `udaf::Result<Registry>`.
///
/// DuckDB does not say whether a call has its ORDER BY, so an `ordered` aggregate is refused
/// unless it is listed: `extension!(my_aggregates, registry(), ordered = ["funnel"])`.
///
/// ```
/// udaf_duckdb::extension!(my_aggregates, Ok(udaf::Registry::new()));
/// ```
#[macro_export]
macro_rules! extension {
    ($name:ident, $registry:expr $(, ordered = $ordered:expr)? $(,)?) => {
        const _: () = {
            #[allow(unsafe_code)]
            #[unsafe(export_name = ::core::concat!(::core::stringify!($name), "_init_c_api"))]
            extern "C" fn load(
                info: $crate::__support::LoadInfo,
                access: $crate::__support::LoadAccess,
            ) -> bool {
                $crate::__support::load(info, access, || $registry, &[$(&$ordered[..])?])
            }
        };
    };
}

/// What the macro uses. It may change in any release.
#[doc(hidden)]
pub mod __support {
    pub use crate::boundary::load::{LoadAccess, LoadInfo, load};
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/duckdb.md")]
mod manual {}
