//! Arrow's C stream interface, through which data enters and leaves without a copy.

use std::ffi::CStr;

use arrow_array::ffi_stream::{ArrowArrayStreamReader, FFI_ArrowArrayStream};
use arrow_array::{RecordBatch, RecordBatchIterator};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use udaf::arrow::datatypes::SchemaRef;

use crate::error::raise;

const CAPSULE: &CStr = c"arrow_array_stream";

#[allow(unsafe_code, reason = "this is the boundary to Python's Arrow libraries")]
pub(crate) fn import(data: &Bound<'_, PyAny>) -> PyResult<ArrowArrayStreamReader> {
    let capsule = data.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(CAPSULE))?;
    // SAFETY: a capsule of this name holds a stream. It is moved out, and a released one is left.
    unsafe { ArrowArrayStreamReader::from_raw(stream.cast().as_ptr()) }.map_err(raise)
}

pub(crate) fn import_all(data: &Bound<'_, PyAny>) -> PyResult<Vec<RecordBatch>> {
    import(data)?.collect::<Result<_, _>>().map_err(raise)
}

/// Batches that any Arrow library can take.
#[pyclass(frozen)]
pub(crate) struct Batches(pub(crate) SchemaRef, pub(crate) Vec<RecordBatch>);

impl From<udaf::Table> for Batches {
    fn from(table: udaf::Table) -> Self {
        Self(table.schema().clone(), table.batches().to_vec())
    }
}

#[pymethods]
impl Batches {
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The interface lets a producer pass over the request.
        drop(requested_schema);
        let reader = RecordBatchIterator::new(self.1.clone().into_iter().map(Ok), self.0.clone());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), CAPSULE)
    }
}
