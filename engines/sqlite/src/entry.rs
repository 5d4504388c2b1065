//! The entry point of a loadable extension.
#![allow(unsafe_code, reason = "this is the boundary to the SQLite that loads the library")]

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

use rusqlite::{Connection, ffi};
use udaf::Registry;
use udaf::engine::catch_panic;

use crate::older;

/// Only SQLite can make one.
#[repr(transparent)]
pub struct Database(*mut ffi::sqlite3);

/// Only SQLite can make one.
#[repr(transparent)]
pub struct Message(*mut *mut c_char);

/// Only SQLite can make one.
#[repr(transparent)]
pub struct Api(*mut ffi::sqlite3_api_routines);

// SQLite tries this name first, so the file may have any other.
#[doc(hidden)]
#[macro_export]
macro_rules! __entry_point {
    ($registry:expr) => {
        const _: () = {
            #[allow(unsafe_code)]
            #[unsafe(no_mangle)]
            extern "C" fn sqlite3_extension_init(
                database: $crate::__support::Database,
                message: $crate::__support::Message,
                api: $crate::__support::Api,
            ) -> ::core::ffi::c_int {
                fn install(
                    connection: $crate::rusqlite::Connection,
                ) -> $crate::rusqlite::Result<bool> {
                    $crate::__support::install(&connection, || $registry)
                }
                $crate::__support::load(database, message, api, install)
            }
        };
    };
}

/// Registers the functions. True keeps the library loaded, as Rust's thread-locals need.
pub fn install(
    connection: &Connection,
    registry: impl FnOnce() -> udaf::Result<Registry>,
) -> rusqlite::Result<bool> {
    let work = || Ok(crate::register(connection, &registry()?));
    catch_panic(work).map_err(crate::convert)?.map(|()| true)
}

/// Runs `install`, and tells SQLite its error.
pub fn load(
    Database(database): Database,
    Message(message): Message,
    Api(api): Api,
    install: fn(Connection) -> rusqlite::Result<bool>,
) -> c_int {
    let refuse = |reason: &CStr| {
        // SAFETY: the table is that of the SQLite that is calling, which frees the message.
        unsafe {
            message.write((*api).mprintf.map_or(std::ptr::null_mut(), |copy| copy(reason.as_ptr())))
        };
        ffi::SQLITE_ERROR
    };
    // rusqlite keeps the addresses of one SQLite, and a process may have several.
    static FIRST: OnceLock<usize> = OnceLock::new();
    if *FIRST.get_or_init(|| api.addr()) != api.addr() {
        return refuse(c"another SQLite in this process has loaded this file; load a copy of it");
    }
    // SAFETY: SQLite passed all three to the entry point, and they last until it returns.
    unsafe {
        let Some(mut table) = older::table(api) else { return refuse(older::TOO_OLD) };
        Connection::extension_init2(database, message, &raw mut table, install)
    }
}
