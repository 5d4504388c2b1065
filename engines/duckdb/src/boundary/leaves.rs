//! Strings, decimals and booleans, which DuckDB lays out otherwise than Arrow. Each is copied in one pass.

use std::sync::Arc;

use libduckdb_sys as ffi;
use udaf::Result;
use udaf::arrow::array::{ArrayRef, BinaryViewArray, BooleanArray, Decimal128Array};
use udaf::arrow::buffer::{Buffer, NullBuffer};
use udaf::engine::error;
use udaf::engine::types::DECIMAL_DIGITS;

use super::types::owned;

/// A string of up to this many bytes lies in its `duckdb_string_t`.
const INLINE_BYTES: usize = 12;
/// For each such length, the bits of the length and of the bytes.
static USED_BITS: [u128; INLINE_BYTES + 1] = {
    let (mut masks, mut length) = ([0; INLINE_BYTES + 1], 0);
    while length <= INLINE_BYTES {
        masks[length] = u128::MAX >> (8 * (INLINE_BYTES - length));
        length += 1;
    }
    masks
};

/// These rows of a vector, if it has such a type. A row that is `None` gets a filler. Strings are views.
///
/// # Safety
/// The vector is flat, and each row is within it and is not null.
pub(super) unsafe fn read(
    vector: ffi::duckdb_vector,
    rows: impl ExactSizeIterator<Item = Option<usize>>,
    nulls: Option<NullBuffer>,
) -> Result<Option<ArrayRef>> {
    // SAFETY: each row is within the vector, and is read as its own type. ASCII is valid UTF-8.
    unsafe {
        let logical = owned(ffi::duckdb_vector_get_column_type(vector));
        let data = ffi::duckdb_vector_get_data(vector);
        Ok(Some(match ffi::duckdb_get_type_id(logical.0) {
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_BOOLEAN => {
                let flags = rows.map(|row| row.is_some_and(|row| *data.cast::<u8>().add(row) != 0));
                Arc::new(BooleanArray::new(flags.collect(), nulls))
            }
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_VARCHAR => match strings(data.cast(), rows, nulls)? {
                (bytes, true) => Arc::new(bytes.to_string_view_unchecked()),
                (bytes, false) => Arc::new(bytes.to_string_view()?),
            },
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_BLOB => Arc::new(strings(data.cast(), rows, nulls)?.0),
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

/// The strings, and whether they are all ASCII.
///
/// A `duckdb_string_t` is Arrow's view, but that a long one has a pointer in place of an offset:
/// <https://duckdb.org/docs/lts/clients/c/vector>
///
/// # Safety
/// Each row is a valid string among the values.
unsafe fn strings(
    values: *const ffi::duckdb_string_t,
    rows: impl ExactSizeIterator<Item = Option<usize>>,
    nulls: Option<NullBuffer>,
) -> Result<(BinaryViewArray, bool)> {
    const HIGH_BITS: u128 = (u128::MAX / 0xff * 0x80) << u32::BITS;
    // SAFETY: by the contract above.
    let view = |row: usize| unsafe { values.add(row).cast::<u128>().read_unaligned() };
    let mut views: Vec<u128> = rows.map(|row| row.map_or(0, view)).collect();
    // Short and long strings are told apart with no branch, since that could not be predicted.
    let (mut long, mut count, mut size, mut short_bits) = (vec![0; views.len()], 0, 0, 0);
    for (row, view) in views.iter_mut().enumerate() {
        let length = *view as u32 as usize;
        let is_long = length > INLINE_BYTES;
        *view &= USED_BITS[length.min(INLINE_BYTES)];
        short_bits |= *view & u128::from(is_long).wrapping_sub(1);
        long[count] = row;
        count += usize::from(is_long);
        size += length * usize::from(is_long);
    }
    if size > i32::MAX as usize {
        return Err(error!(Memory, "the strings of one chunk of rows pass 2 GB"));
    }
    let mut bytes = Vec::with_capacity(size);
    for &row in &long[..count] {
        // SAFETY: the view is still the string as DuckDB has it.
        let own = unsafe { std::mem::transmute::<u128, ffi::duckdb_string_t>(views[row]) };
        views[row] = u128::from(views[row] as u64) | (bytes.len() as u128) << 96;
        // SAFETY: by the contract above.
        bytes.extend_from_slice(unsafe { string(&own) });
    }
    let is_ascii = short_bits & HIGH_BITS == 0 && bytes.is_ascii();
    // SAFETY: a short view ends in zeros, and a long one has its prefix and lies within the bytes.
    let strings =
        unsafe { BinaryViewArray::new_unchecked(views.into(), [Buffer::from(bytes)], nulls) };
    Ok((strings, is_ascii))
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
