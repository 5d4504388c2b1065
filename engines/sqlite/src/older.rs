//! rusqlite aborts in a SQLite that is older than its bindings, as most systems' are. So it is given
//! a table of functions that claims their version, and has only what such a SQLite has.
#![allow(unsafe_code, reason = "this is the boundary to the SQLite that loads the library")]

use std::ffi::{CStr, c_int};
use std::mem::{MaybeUninit, offset_of};

use rusqlite::ffi::{self, sqlite3_api_routines as Table};

pub(crate) const TOO_OLD: &CStr = c"this extension needs SQLite 3.34 or later";
const OLDEST_VERSION: c_int = 3_034_000;
/// SQLite only ever adds to the end of the table.
const OLDEST_BYTES: usize = offset_of!(Table, changes64);

extern "C" fn version_of_bindings() -> c_int {
    ffi::SQLITE_VERSION_NUMBER
}

extern "C" fn unknown_offset(_: *mut ffi::sqlite3) -> c_int {
    -1
}

/// # Safety
/// `host` is the table that SQLite passed to the entry point.
pub(crate) unsafe fn table(host: *const Table) -> Option<Table> {
    // SAFETY: no more is read than this version has, and a zero is a function that is missing.
    unsafe {
        let version = (*host).libversion_number?();
        if version >= ffi::SQLITE_VERSION_NUMBER {
            return Some(host.read());
        } else if version < OLDEST_VERSION {
            return None;
        }
        let mut copy = MaybeUninit::<Table>::zeroed();
        copy.as_mut_ptr().cast::<u8>().copy_from(host.cast(), OLDEST_BYTES);
        Some(Table {
            libversion_number: Some(version_of_bindings),
            error_offset: Some(unknown_offset),
            ..copy.assume_init()
        })
    }
}
