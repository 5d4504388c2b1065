//! The exception that a failed query raises.

use pyo3::PyErr;
use pyo3::exceptions::PyRuntimeError;

pyo3::create_exception!(udaf, Error, PyRuntimeError, "A query failed.");

pub(crate) fn raise(error: impl std::fmt::Display) -> PyErr {
    Error::new_err(error.to_string())
}
