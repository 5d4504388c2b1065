//! Builds a [`Registry`](udaf::Registry) into the native half of a jar of Spark functions.
//!
//! Call [`library!`] in a crate of the type `cdylib`. `udaf build spark` then compiles the Scala half,
//! which is in this package's folder `jvm`, and writes the jar.

mod boundary;
mod call;
mod columns;
mod frames;
mod groups;
mod library;
mod operator;
mod read;
mod types;
mod window;
mod write;

/// Defines the entry point of a jar's library, from the crate's name and a `udaf::Result<Registry>`.
///
/// The name is also the jar's package.
///
/// ```
/// udaf_spark::library!(my_aggregates, Ok(udaf::Registry::new()));
/// ```
#[macro_export]
macro_rules! library {
    ($name:ident, $registry:expr $(,)?) => {
        const _: () = {
            #[allow(unsafe_code)]
            #[unsafe(no_mangle)]
            extern "system" fn JNI_OnLoad(
                machine: $crate::__support::Machine,
                _: *mut ::core::ffi::c_void,
            ) -> ::core::primitive::i32 {
                $crate::__support::load(machine, ::core::stringify!($name), || $registry)
            }
        };
    };
}

/// What the macro uses. It may change in any release.
#[doc(hidden)]
pub mod __support {
    pub use crate::boundary::{Machine, load};
}
