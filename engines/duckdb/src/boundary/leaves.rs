//! Strings, decimals and booleans, which DuckDB lays out otherwise than Arrow. Each is copied in one pass.

use std::sync::Arc;

use libduckdb_sys as ffi;
use udaf::Result;
use udaf::arrow::array::{ArrayRef, BinaryArray, BooleanArray, Decimal128Array, StringArray};
use udaf::arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use udaf::engine::error;
use udaf::engine::types::DECIMAL_DIGITS;

use super::types::owned;

/// A string of up to this many bytes lies in its `duckdb_string_t`.
const INLINE_BYTES: usize = 12;

/// These rows of a vector, if it has such a type. A row that is `None` gets a filler.
///
/// # Safety
/// The vector is flat, and each row is within it and is not null.
pub(super) unsafe fn read(
    vector: ffi::duckdb_vector,
    rows: impl ExactSizeIterator<Item = Option<usize>>,
    nulls: Option<NullBuffer>,
) -> Result<Option<ArrayRef>> {
    // SAFETY: each row is within the vector, and is read as its own type.
    unsafe {
        let logical = owned(ffi::duckdb_vector_get_column_type(vector));
        let data = ffi::duckdb_vector_get_data(vector);
        Ok(Some(match ffi::duckdb_get_type_id(logical.0) {
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_BOOLEAN => {
                let flags = rows.map(|row| row.is_some_and(|row| *data.cast::<u8>().add(row) != 0));
                Arc::new(BooleanArray::new(flags.collect(), nulls))
            }
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_VARCHAR => {
                let (offsets, bytes) = strings(data.cast(), rows)?;
                Arc::new(StringArray::try_new(offsets, bytes, nulls)?)
            }
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_BLOB => {
                let (offsets, bytes) = strings(data.cast(), rows)?;
                Arc::new(BinaryArray::try_new(offsets, bytes, nulls)?)
            }
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_DECIMAL => {
                let units = match ffi::duckdb_decimal_internal_type(logical.0) {
                    ffi::DUCKDB_TYPE_DUCKDB_TYPE_SMALLINT => units::<i16>(data.cast(), rows),
                    ffi::DUCKDB_TYPE_DUCKDB_TYPE_INTEGER => units::<i32>(data.cast(), rows),
                    ffi::DUCKDB_TYPE_DUCKDB_TYPE_BIGINT => units::<i64>(data.cast(), rows),
                    _ => units::<i128>(data.cast(), rows),
                };
                let (decimals, scale) = (
                    Decimal128Array::try_new(units.into(), nulls)?,
                    ffi::duckdb_decimal_scale(logical.0),
                );
                Arc::new(decimals.with_precision_and_scale(DECIMAL_DIGITS, scale as i8)?)
            }
            _ => return Ok(None),
        }))
    }
}

/// # Safety
/// Each row is within the values.
unsafe fn units<T: Into<i128>>(
    values: *const T,
    rows: impl Iterator<Item = Option<usize>>,
) -> Vec<i128> {
    // SAFETY: by the contract above.
    rows.map(|row| row.map_or(0, |row| unsafe { values.add(row).read_unaligned() }.into()))
        .collect()
}

/// # Safety
/// Each row is a valid string among the values.
unsafe fn strings(
    values: *const ffi::duckdb_string_t,
    rows: impl ExactSizeIterator<Item = Option<usize>>,
) -> Result<(OffsetBuffer<i32>, Buffer)> {
    let (mut ends, mut bytes) =
        (Vec::with_capacity(rows.len() + 1), Vec::<u8>::with_capacity(rows.len() * INLINE_BYTES));
    ends.push(0);
    for row in rows {
        if let Some(row) = row {
            // SAFETY: by the contract above. DuckDB fills the rest of a short string with zeros.
            unsafe {
                let (own, start) = (&*values.add(row), bytes.len());
                match string(own) {
                    // A copy of a fixed size needs no call.
                    short if short.len() <= INLINE_BYTES => {
                        bytes.extend_from_slice(
                            &*(&raw const own.value.inlined.inlined).cast::<[u8; INLINE_BYTES]>(),
                        );
                        bytes.truncate(start + short.len());
                    }
                    long => bytes.extend_from_slice(long),
                }
            }
        }
        let end = i32::try_from(bytes.len());
        ends.push(end.map_err(|_| error!(Memory, "the strings of one chunk of rows pass 2 GB"))?);
    }
    Ok((OffsetBuffer::new(ends.into()), bytes.into()))
}

/// # Safety
/// It is a valid string of a vector that is alive.
#[inline]
pub(super) unsafe fn string(string: &ffi::duckdb_string_t) -> &[u8] {
    // SAFETY: a valid string holds its bytes, or points to them, as its length says.
    unsafe {
        let length = string.value.inlined.length as usize;
        let start = match length <= INLINE_BYTES {
            true => string.value.inlined.inlined.as_ptr(),
            false => string.value.pointer.ptr,
        };
        std::slice::from_raw_parts(start.cast(), length)
    }
}
