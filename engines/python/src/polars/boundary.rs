//! Version 0.1 of Polars' plugin interface: a few C symbols around Arrow's C data.
#![allow(unsafe_code, reason = "this is the boundary to Polars")]

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_void};
use std::mem::ManuallyDrop;
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use udaf::Result;
use udaf::arrow::array::{ArrayRef, LargeListArray, NullArray, make_array, new_empty_array};
use udaf::arrow::compute::concat;
use udaf::arrow::datatypes::{DataType, Field, Fields};
use udaf::engine::catch_panic;

use super::PluginCall;

/// A column in chunks. Whoever is given it moves the chunks out, and then releases the rest.
#[repr(C)]
struct Series {
    field: *mut FFI_ArrowSchema,
    chunks: *mut *mut FFI_ArrowArray,
    count: usize,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private: *mut c_void,
}

/// What one of ours points to.
struct Parts {
    field: FFI_ArrowSchema,
    chunk: ManuallyDrop<FFI_ArrowArray>,
    chunks: [*mut FFI_ArrowArray; 1],
}

impl Series {
    fn new(field: &Field, array: &ArrayRef) -> Result<Self> {
        /// # Safety
        /// The series came from `Series::new`, and is released once.
        unsafe extern "C" fn release(series: *mut Series) {
            // SAFETY: Polars releases a series once, and `new` boxed its parts.
            unsafe {
                drop(Box::from_raw((*series).private.cast::<Parts>()));
                (*series).release = None;
            }
        }

        let (field, chunk) =
            (field.try_into()?, ManuallyDrop::new(FFI_ArrowArray::new(&array.to_data())));
        let parts = Box::into_raw(Box::new(Parts { field, chunk, chunks: [std::ptr::null_mut()] }));
        // SAFETY: the box stays where it is until it is released.
        unsafe {
            (*parts).chunks[0] = (&raw mut (*parts).chunk).cast();
            let (field, chunks) = (&raw mut (*parts).field, (&raw mut (*parts).chunks).cast());
            Ok(Self { field, chunks, count: 1, release: Some(release), private: parts.cast() })
        }
    }

    /// # Safety
    /// It is one that Polars has handed over.
    unsafe fn take(&mut self) -> Result<(Field, ArrayRef)> {
        // SAFETY: the pointers are valid until the release, which leaves the chunks alone.
        let (field, chunks) = unsafe {
            let chunks = (0..self.count).map(|at| FFI_ArrowArray::from_raw(*self.chunks.add(at)));
            let parts = (Field::try_from(&*self.field), chunks.collect::<Vec<_>>());
            self.release.into_iter().for_each(|release| release(self));
            parts
        };
        let field = field?;
        let import = |chunk: FFI_ArrowArray| match field.data_type() {
            // Polars gives it a buffer, which Arrow refuses.
            own if own.is_null() => Ok(Arc::new(NullArray::new(chunk.len())) as ArrayRef),
            DataType::LargeList(element) if element.data_type().is_null() => {
                let stand_in = DataType::new_large_list(DataType::Struct(Fields::empty()), true);
                // SAFETY: its elements have one buffer and no children, as such a struct has.
                let lists =
                    LargeListArray::from(unsafe { from_ffi_and_data_type(chunk, stand_in) }?);
                let (_, offsets, values, nulls) = lists.into_parts();
                let values = Arc::new(NullArray::new(values.len()));
                Ok(Arc::new(LargeListArray::try_new(Arc::clone(element), offsets, values, nulls)?)
                    as ArrayRef)
            }
            // SAFETY: a chunk has the type of its series.
            own => unsafe { from_ffi_and_data_type(chunk, own.clone()) }.map(make_array),
        };
        let chunks = chunks.into_iter().map(import).collect::<Result<Vec<_>, _>>()?;
        let whole = match &chunks[..] {
            [] => new_empty_array(field.data_type()),
            [only] => Arc::clone(only),
            _ => concat(&chunks.iter().map(AsRef::as_ref).collect::<Vec<_>>())?,
        };
        Ok((field, whole))
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Polars takes a result that is left empty for a failure, and then asks for its message.
///
/// # Safety
/// `place` has room for the result, and holds an empty one.
unsafe fn answer<T>(place: *mut T, work: impl FnOnce() -> Result<T>) {
    match catch_panic(work) {
        // SAFETY: by the contract above.
        Ok(result) => unsafe { place.write(result) },
        Err(error) => {
            LAST_ERROR.set(CString::new(error.to_string().replace('\0', "\\0")).unwrap_or_default())
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn _polars_plugin_get_version() -> u32 {
    1
}

#[unsafe(no_mangle)]
extern "C" fn _polars_plugin_get_last_error_message() -> *const c_char {
    LAST_ERROR.with_borrow(|message| message.as_ptr())
}

/// # Safety
/// Polars is calling: it lends this many fields and bytes, and `result` has room for a field.
#[unsafe(no_mangle)]
unsafe extern "C" fn _polars_plugin_field_udaf(
    inputs: *const FFI_ArrowSchema,
    count: usize,
    result: *mut FFI_ArrowSchema,
    keywords: *const u8,
    keyword_bytes: usize,
) {
    // SAFETY: Polars lends this many fields and bytes.
    unsafe {
        answer(result, || {
            let inputs = std::slice::from_raw_parts(inputs, count).iter().map(Field::try_from);
            let keywords = std::slice::from_raw_parts(keywords, keyword_bytes);
            Ok((&PluginCall::of(keywords, inputs.collect::<Result<_, _>>()?)?.output).try_into()?)
        });
    }
}

/// # Safety
/// Polars is calling: it hands over this many series, lends the bytes, and has room for the result.
#[unsafe(no_mangle)]
unsafe extern "C" fn _polars_plugin_udaf(
    inputs: *mut Series,
    count: usize,
    keywords: *const u8,
    keyword_bytes: usize,
    result: *mut Series,
    _context: *const c_void,
) {
    // SAFETY: Polars hands over this many series, and lends the bytes.
    unsafe {
        answer(result, || {
            // Each is taken before any can fail, so that all are released.
            let inputs: Vec<_> = (0..count).map(|at| inputs.add(at).read().take()).collect();
            let (fields, columns) = inputs.into_iter().collect::<Result<(Vec<_>, Vec<_>)>>()?;
            let call = PluginCall::of(std::slice::from_raw_parts(keywords, keyword_bytes), fields)?;
            Series::new(&call.output, &call.run(columns)?)
        });
    }
}
