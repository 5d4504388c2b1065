//! Asks a library that has just been built what it defines.
#![allow(unsafe_code, reason = "this is the boundary to the user's library")]

use std::ffi::{CStr, c_char};
use std::mem::ManuallyDrop;
use std::path::Path;

use libloading::Library;

use crate::Result;

pub(super) fn postgres_script(library: &Path) -> Result<String> {
    // SAFETY: the library is the user's own code. `udaf_postgres::extension!` defines the symbol with
    // this type, and it gives null or a string that is never freed. The library is never unloaded.
    let script = unsafe {
        let library = ManuallyDrop::new(Library::new(library)?);
        let script = library
            .get::<extern "C" fn() -> *const c_char>(b"udaf_postgres_script")
            .map_err(|_| "the library has no script; does it call `udaf_postgres::extension!`?")?;
        script().as_ref().map(|start| CStr::from_ptr(start))
    };
    Ok(script.ok_or("the library failed to write its script")?.to_str()?.to_owned())
}
