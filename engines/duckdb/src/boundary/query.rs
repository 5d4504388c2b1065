//! The queries that the extension asks itself.

use std::ffi::CStr;

use libduckdb_sys as ffi;
use udaf::Result;
use udaf::arrow::array::AsArray;
use udaf::engine::error;

use super::{Owned, read};

/// The one row of a query, whose parameter may be given.
///
/// # Safety
/// The connection is open, and the parameter is alive.
unsafe fn row(
    connection: ffi::duckdb_connection,
    sql: &CStr,
    parameter: Option<ffi::duckdb_value>,
) -> Result<Owned<ffi::duckdb_data_chunk>> {
    // SAFETY: the connection is open, a zeroed result is DuckDB's empty one, and a chunk outlives
    // its result.
    unsafe {
        let mut statement = Owned(std::ptr::null_mut(), ffi::duckdb_destroy_prepare);
        let mut result = Owned(std::mem::zeroed(), ffi::duckdb_destroy_result);
        let has_run = ffi::duckdb_prepare(connection, sql.as_ptr(), &raw mut statement.0)
            == ffi::DuckDBSuccess
            && parameter.is_none_or(|own| {
                ffi::duckdb_bind_value(statement.0, 1, own) == ffi::DuckDBSuccess
            })
            && ffi::duckdb_execute_prepared(statement.0, &raw mut result.0) == ffi::DuckDBSuccess;
        let chunk = has_run
            .then(|| Owned(ffi::duckdb_fetch_chunk(result.0), ffi::duckdb_destroy_data_chunk));
        chunk
            .filter(|own| !own.0.is_null())
            .ok_or_else(|| error!(Io, "DuckDB does not answer {sql:?}"))
    }
}

/// The strings of a query that gives one list of them.
///
/// # Safety
/// The connection is open, and the parameter is alive.
pub(super) unsafe fn strings(
    connection: ffi::duckdb_connection,
    sql: &CStr,
    parameter: Option<ffi::duckdb_value>,
) -> Result<Vec<String>> {
    // SAFETY: the connection is open, and a fetched chunk is flat.
    let list = unsafe {
        let chunk = row(connection, sql, parameter)?;
        read::column(ffi::duckdb_data_chunk_get_vector(chunk.0, 0), 1, None)?
    };
    Ok(list
        .as_list::<i32>()
        .values()
        .as_string::<i32>()
        .iter()
        .flatten()
        .map(String::from)
        .collect())
}
