//! Arrow's C data and stream interfaces, through which any version of Arrow, in any language, passes
//! data without a copy.
//!
//! The pointers are to the C structs `ArrowArray`, `ArrowSchema` and `ArrowArrayStream`, which Rust's
//! Arrow calls `FFI_ArrowArray` and so on.
//!
//! ```
//! use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
//! use udaf_core::engine::c;
//!
//! let numbers = arrow_array::Int64Array::from(vec![1, 2]);
//! let (mut array, mut schema) = (FFI_ArrowArray::empty(), FFI_ArrowSchema::empty());
//! let (array_at, schema_at) = ((&raw mut array).cast(), (&raw mut schema).cast());
//! // SAFETY: both structs are empty until they are exported to.
//! let back = unsafe {
//!     c::export_array(&numbers, array_at, schema_at)?;
//!     c::import_array(array_at, schema_at)?
//! };
//! assert_eq!(back.as_ref(), &numbers as &dyn arrow_array::Array);
//! # Ok::<(), udaf_core::Error>(())
//! ```
#![allow(unsafe_code, reason = "this is the boundary to another Arrow's memory")]

use std::ffi::c_void;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi, to_ffi};
use arrow_array::ffi_stream::{ArrowArrayStreamReader, FFI_ArrowArrayStream};
use arrow_array::{Array, ArrayRef, RecordBatchReader, make_array};
use arrow_schema::Field;

use crate::Result;

/// Takes an array over, and leaves its struct released. The schema stays the caller's.
///
/// # Safety
/// They point to a valid `ArrowArray` and its `ArrowSchema`, which may be released on any thread.
pub unsafe fn import_array(array: *mut c_void, schema: *const c_void) -> Result<ArrayRef> {
    // SAFETY: by the contract above. Rust's structs have the layout of the C ones.
    Ok(make_array(unsafe { from_ffi(FFI_ArrowArray::from_raw(array.cast()), &*schema.cast()) }?))
}

/// Shares an array. The caller then owns both structs, and must release them.
///
/// # Safety
/// They point to room for an `ArrowArray` and an `ArrowSchema`. What was there is not released.
pub unsafe fn export_array(own: &dyn Array, array: *mut c_void, schema: *mut c_void) -> Result<()> {
    let exported = to_ffi(&own.to_data())?;
    // SAFETY: by the contract above.
    unsafe {
        array.cast::<FFI_ArrowArray>().write(exported.0);
        schema.cast::<FFI_ArrowSchema>().write(exported.1);
    }
    Ok(())
}

/// Copies a name and a type. The schema stays the caller's.
///
/// # Safety
/// It points to a valid `ArrowSchema` that has a name.
pub unsafe fn import_field(schema: *const c_void) -> Result<Field> {
    // SAFETY: by the contract above.
    Ok(Field::try_from(unsafe { &*schema.cast::<FFI_ArrowSchema>() })?)
}

/// Copies a name and a type out. The caller then owns the struct, and must release it.
///
/// # Safety
/// It points to room for an `ArrowSchema`. What was there is not released.
pub unsafe fn export_field(field: &Field, schema: *mut c_void) -> Result<()> {
    let exported = FFI_ArrowSchema::try_from(field)?;
    // SAFETY: by the contract above.
    unsafe { schema.cast::<FFI_ArrowSchema>().write(exported) };
    Ok(())
}

/// Takes a stream over, and leaves its struct released.
///
/// # Safety
/// It points to a valid `ArrowArrayStream`, which may be read and released on any thread.
pub unsafe fn import_stream(
    stream: *mut c_void,
) -> Result<impl RecordBatchReader + Send + 'static> {
    // SAFETY: by the contract above.
    Ok(unsafe { ArrowArrayStreamReader::from_raw(stream.cast()) }?)
}

/// Hands batches over. The caller then owns the struct, and must release it.
///
/// # Safety
/// It points to room for an `ArrowArrayStream`. What was there is not released.
pub unsafe fn export_stream(batches: impl RecordBatchReader + Send + 'static, stream: *mut c_void) {
    let exported = FFI_ArrowArrayStream::new(Box::new(batches));
    // SAFETY: by the contract above.
    unsafe { stream.cast::<FFI_ArrowArrayStream>().write(exported) }
}
