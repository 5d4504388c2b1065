//! Frames and tables through Arrow's C stream interface.
#![allow(unsafe_code, reason = "this is the boundary to another Arrow's memory")]

use std::ffi::c_void;
use std::sync::Arc;

use arrow_array::RecordBatchIterator;
use udaf_core::Result;
use udaf_core::engine::c;

use crate::{Frame, Table};

impl Frame {
    /// Takes over a stream of another version of Arrow, without a copy. One query can read it.
    ///
    /// Its struct is left released. In Rust, pass `(&raw mut stream).cast()` of an
    /// `FFI_ArrowArrayStream`.
    ///
    /// # Safety
    /// It points to a valid `ArrowArrayStream`, which may be read and released on any thread.
    pub unsafe fn from_c_stream(stream: *mut c_void) -> Result<Self> {
        // SAFETY: by the contract above.
        unsafe { c::import_stream(stream) }.map(Self::from_reader)
    }
}

impl Table {
    /// Shares the rows with another version of Arrow, without a copy. The caller owns the stream.
    ///
    /// In Rust, pass `(&raw mut stream).cast()` of an `FFI_ArrowArrayStream::empty()`.
    ///
    /// # Safety
    /// It points to room for an `ArrowArrayStream`. What was there is not released.
    pub unsafe fn to_c_stream(&self, stream: *mut c_void) {
        let batches: Vec<_> = self.batches().iter().cloned().map(Ok).collect();
        let reader = RecordBatchIterator::new(batches, Arc::clone(self.schema()));
        // SAFETY: by the contract above.
        unsafe { c::export_stream(reader, stream) }
    }
}
