//! Rust values in the server's memory, which is freed wholesale, and after an error too.

use std::ffi::c_void;

use pgrx::pg_sys;
use udaf::engine::drop_quietly;

#[repr(C)]
struct Kept<T> {
    callback: pg_sys::MemoryContextCallback,
    value: T,
}

/// Moves a value into a context, and drops it when that is reset. Its `Drop` must not call the server.
///
/// # Safety
/// The context is alive.
pub(super) unsafe fn keep<T>(context: pg_sys::MemoryContext, value: T) -> *mut T {
    /// # Safety
    /// The pointer is to a `T` that is not used again.
    unsafe extern "C-unwind" fn release<T>(value: *mut c_void) {
        if !super::allocation::has_aborted() {
            // SAFETY: the server calls this once, before it frees the memory.
            drop_quietly(unsafe { value.cast::<T>().read() });
        }
    }

    const { assert!(align_of::<T>() <= 8, "the server aligns to eight bytes") };
    // SAFETY: the memory is large enough and aligned, and is written before it is read.
    unsafe {
        let kept = pg_sys::MemoryContextAlloc(context, size_of::<Kept<T>>()).cast::<Kept<T>>();
        let arg = (&raw mut (*kept).value).cast();
        let callback = pg_sys::MemoryContextCallback {
            func: Some(release::<T>),
            arg,
            next: std::ptr::null_mut(),
        };
        kept.write(Kept { callback, value });
        pg_sys::MemoryContextRegisterResetCallback(context, &raw mut (*kept).callback);
        arg.cast()
    }
}
