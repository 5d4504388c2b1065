//! The labels of an enum, in their declared order.

use std::collections::HashMap;
use std::ffi::CString;

use pgrx::pg_sys::{self, Oid};
use udaf::Result;
use udaf::engine::error;

use super::text;

/// Each value's position and label, by the number that the server stores.
pub(super) type Labels = HashMap<u32, (i64, String)>;

pub(super) fn of(enumeration: Oid) -> Result<Labels> {
    let sql = format!(
        "SELECT oid, enumlabel FROM pg_catalog.pg_enum WHERE enumtypid OPERATOR(pg_catalog.=) '{}' ORDER BY enumsortorder",
        enumeration.to_u32()
    );
    let sql = CString::new(sql).unwrap_or_default();
    // SAFETY: the rows are read while the connection is open, and no cell of them is null.
    unsafe {
        pg_sys::SPI_connect();
        let labels =
            match pg_sys::SPI_execute(sql.as_ptr(), true, 0) == pg_sys::SPI_OK_SELECT as i32 {
                true => {
                    let table = &*pg_sys::SPI_tuptable;
                    let cell = |row: u64, column| {
                        text::from_c(pg_sys::SPI_getvalue(
                            *table.vals.add(row as usize),
                            table.tupdesc,
                            column,
                        ))
                    };
                    let label = |row| {
                        Ok((cell(row, 1)?.parse().unwrap_or_default(), (row as i64, cell(row, 2)?)))
                    };
                    (0..pg_sys::SPI_processed).map(label).collect()
                }
                false => Err(error!(Plan, "the labels of an enum cannot be read")),
            };
        pg_sys::SPI_finish();
        labels
    }
}
