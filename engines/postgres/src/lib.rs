//! Builds a [`Registry`](udaf::Registry) into a PostgreSQL extension.
//!
//! Call [`extension!`] in a crate of the type `cdylib`, and run `udaf build postgres` there.

#[cfg(feature = "pgrx")]
mod boundary;

mod script;

/// Defines an extension, from the crate's name and a `udaf::Result<Registry>`:
/// `udaf_postgres::extension!(my_aggregates, registry())`.
///
/// `udaf build postgres` builds the crate twice. With the feature of a server's version, it is the
/// library that the server loads. Without one it needs no server, and gives the extension's script.
#[macro_export]
macro_rules! extension {
    ($name:ident, $registry:expr $(,)?) => {
        const _: () = {
            #[allow(unsafe_code)]
            #[used]
            #[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
            #[cfg_attr(not(target_os = "macos"), unsafe(link_section = ".init_array"))]
            static ON_LOAD: extern "C" fn() = {
                extern "C" fn on_load() {
                    $crate::__support::on_load(|| $registry);
                }
                on_load
            };

            #[allow(unsafe_code)]
            #[unsafe(no_mangle)]
            extern "C" fn udaf_postgres_script() -> *const ::core::ffi::c_char {
                $crate::__support::script(::core::stringify!($name), || $registry)
            }
        };
    };
}

/// What the macro uses. It may change in any release.
#[doc(hidden)]
pub mod __support {
    #[cfg(feature = "pgrx")]
    pub use crate::boundary::load::on_load;
    pub use crate::script::exported as script;

    /// There is no server to be loaded by.
    #[cfg(not(feature = "pgrx"))]
    pub fn on_load(_: fn() -> udaf::Result<udaf::Registry>) {}
}
