//! Everything that touches DuckDB's C API.
//!
//! # Safety
//! Nothing here runs before `load` has fetched the API. Each pointer comes from DuckDB, and is
//! used only during the callback that it was given to. Input vectors are flat, since DuckDB
//! flattens them for C functions. No panic unwinds into DuckDB: each callback runs under [`guard`].
#![allow(unsafe_code, reason = "this is the boundary to DuckDB")]

mod aggregate;
mod cast;
mod collation;
mod heap;
mod leaves;
pub(crate) mod load;
mod query;
mod read;
mod scalar;
mod types;
mod write;

use std::ffi::{CString, c_char, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use udaf::Result;
use udaf::engine::{catch_panic, drop_quietly};

/// A handle of DuckDB's, and the function that frees it.
struct Owned<T>(T, unsafe fn(*mut T));

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the handle is paired with its own destructor, which runs once.
        unsafe { self.1(&raw mut self.0) }
    }
}

fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Reports an error or a panic as text, which DuckDB copies. False if there was one.
fn guard(work: impl FnOnce() -> Result<()>, report: impl FnOnce(*const c_char)) -> bool {
    catch_panic(work).map_err(|error| report(c_text(&error.to_string()).as_ptr())).is_ok()
}

/// Gives DuckDB a value to keep for a function, and to free with [`release`].
fn keep<T: Send + Sync>(value: T) -> *mut c_void {
    Box::into_raw(Box::new(value)).cast()
}

/// # Safety
/// The pointer came from `keep::<T>`, and is not used again.
unsafe extern "C" fn release<T>(value: *mut c_void) {
    // SAFETY: it came from `keep`, and DuckDB releases it once.
    drop_quietly(unsafe { Box::from_raw(value.cast::<T>()) });
}

fn lock<T>(own: &Mutex<T>) -> MutexGuard<'_, T> {
    own.lock().unwrap_or_else(PoisonError::into_inner)
}
