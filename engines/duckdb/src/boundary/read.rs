//! DuckDB's vectors as Arrow arrays. They are copied, except for numbers under a [`BorrowedColumns`].

use std::collections::HashMap;
use std::ffi::CStr;
use std::ptr::NonNull;
use std::sync::Arc;

use libduckdb_sys as ffi;
use udaf::Result;
use udaf::arrow::array::*;
use udaf::arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer, i256};
use udaf::arrow::datatypes::{DataType, Field, Fields};
use udaf::engine::error;
use udaf::engine::types::{
    DECIMAL_DIGITS, DURATION, INT128, INTERVAL, cast_exactly, children, enum_type, holds,
    is_unread, map_type, tuple_field_name,
};

use super::leaves::{self, string};
use super::types::{leaf_type, owned, written_as};
use crate::parameter::Parameter;
use crate::uuids::{self, UUID};

/// Lets the leading columns of a chunk point into their vectors. They must be dropped before it
/// is, and it before the callback returns.
pub(super) struct BorrowedColumns {
    columns: usize,
    /// Each lent buffer has a count of this.
    borrowers: Arc<()>,
}

impl BorrowedColumns {
    pub(super) fn of(columns: usize) -> Self {
        Self { columns, borrowers: Arc::new(()) }
    }
}

impl Drop for BorrowedColumns {
    fn drop(&mut self) {
        debug_assert_eq!(Arc::strong_count(&self.borrowers), 1, "a lent vector was kept");
    }
}

/// The columns of a chunk as their parameters take them, and its number of rows.
///
/// A column beyond the parameters may have any type.
///
/// # Safety
/// The chunk is alive, and its vectors are flat. With `borrowed`, it outlives the arrays that are
/// made of it.
pub(super) unsafe fn columns(
    chunk: ffi::duckdb_data_chunk,
    parameters: &[Parameter],
    borrowed: Option<&BorrowedColumns>,
) -> Result<(Vec<ArrayRef>, usize)> {
    // SAFETY: each vector of a chunk has the chunk's rows.
    unsafe {
        let rows = ffi::duckdb_data_chunk_get_size(chunk) as usize;
        let count = ffi::duckdb_data_chunk_get_column_count(chunk);
        let column = |index| {
            let vector = ffi::duckdb_data_chunk_get_vector(chunk, index);
            let borrowed = borrowed.filter(|borrowed| (index as usize) < borrowed.columns);
            match parameters.get(index as usize) {
                Some(parameter) if !is_unread(&parameter.data_type) => {
                    parameter.take(column(vector, rows, borrowed)?)
                }
                _ => Ok(nulls_at_least(vector, rows, borrowed)),
            }
        };
        Ok(((0..count).map(column).collect::<Result<_>>()?, rows))
    }
}

/// # Safety
/// The vector is alive.
unsafe fn type_id(vector: ffi::duckdb_vector) -> ffi::duckdb_type {
    // SAFETY: the vector is alive.
    unsafe { ffi::duckdb_get_type_id(owned(ffi::duckdb_vector_get_column_type(vector)).0) }
}

/// # Safety
/// The vector is flat, and has this many rows.
unsafe fn nulls(vector: ffi::duckdb_vector, rows: usize) -> Option<NullBuffer> {
    // SAFETY: a validity mask has a bit for each row.
    unsafe {
        let validity = ffi::duckdb_vector_get_validity(vector);
        (!validity.is_null()).then(|| {
            let words = std::slice::from_raw_parts(validity, rows.div_ceil(64));
            NullBuffer::new(BooleanBuffer::new(Buffer::from_slice_ref(words), 0, rows))
        })
    }
}

/// A column of any type at all. It keeps its own where it can, since state values record it.
///
/// # Safety
/// As for [`column()`].
unsafe fn nulls_at_least(
    vector: ffi::duckdb_vector,
    rows: usize,
    borrowed: Option<&BorrowedColumns>,
) -> ArrayRef {
    // SAFETY: the vector has this many rows.
    unsafe {
        // A BIGNUM is readable or not by its values, and all chunks of a call must agree. Stored
        // states have the others as booleans.
        let unsure = [
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_BIGNUM,
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_INTERVAL,
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_ARRAY,
        ];
        let typed = || {
            let fillers =
                leaves::read(vector, std::iter::repeat_n(None, rows), nulls(vector, rows));
            fillers.ok()?.or_else(|| column(vector, rows, borrowed).ok())
        };
        let own = (!unsure.contains(&type_id(vector))).then(typed);
        own.flatten().filter(|own| !holds(own.data_type(), &UUID)).unwrap_or_else(|| {
            Arc::new(BooleanArray::new(BooleanBuffer::new_unset(rows), nulls(vector, rows)))
        })
    }
}

/// # Safety
/// The vector is flat, and has this many rows. With `borrowed`, it outlives the array, unchanged.
pub(super) unsafe fn column(
    vector: ffi::duckdb_vector,
    rows: usize,
    borrowed: Option<&BorrowedColumns>,
) -> Result<ArrayRef> {
    // SAFETY: the vector has this many rows, and is unchanged for as long as its columns are borrowed.
    unsafe {
        let Some((width, leaf)) =
            same_layout(vector).and_then(|own| Some((own.primitive_width()?, own)))
        else {
            let leaf = match nulls(vector, rows).filter(|own| own.null_count() > 0) {
                Some(nulls) => {
                    let valid = (0..rows).map(|row| nulls.is_valid(row).then_some(row));
                    leaves::read(vector, valid, Some(nulls.clone()))?
                }
                None => leaves::read(vector, (0..rows).map(Some), None)?,
            };
            return match leaf {
                Some(leaf) if borrowed.is_some() && leaf.data_type().is_string() => Ok(leaf),
                Some(leaf) => without_views(leaf),
                None => gather(vector, &(0..rows).map(Some).collect::<Vec<_>>()),
            };
        };
        let values = std::slice::from_raw_parts(
            ffi::duckdb_vector_get_data(vector).cast::<u8>(),
            rows * width,
        );
        // A vector may point into another program's memory, which need not be aligned.
        let values = match borrowed.filter(|_| values.as_ptr().addr().is_multiple_of(width)) {
            Some(borrowed) => {
                let (start, owner) =
                    (NonNull::from(values).cast(), Arc::clone(&borrowed.borrowers));
                Buffer::from_custom_allocation(start, values.len(), owner)
            }
            None => Buffer::from_slice_ref(values),
        };
        primitives(&leaf, values, rows, nulls(vector, rows))
    }
}

/// The Arrow type whose values lie as this vector's do, if there is one.
///
/// # Safety
/// The vector is alive.
unsafe fn same_layout(vector: ffi::duckdb_vector) -> Option<DataType> {
    /// DuckDB holds a decimal of more digits than these in 128 bits.
    const MOST_NARROW_DIGITS: u8 = 18;
    // SAFETY: the vector is alive.
    match unsafe { written_as(&owned(ffi::duckdb_vector_get_column_type(vector))) }? {
        DataType::Decimal128(digits, scale) => {
            (digits > MOST_NARROW_DIGITS).then_some(DataType::Decimal128(DECIMAL_DIGITS, scale))
        }
        other => Some(other).filter(|own| ![INT128, DURATION].contains(own)),
    }
}

fn without_views(leaf: ArrayRef) -> Result<ArrayRef> {
    match leaf.data_type() {
        DataType::Utf8View => cast_exactly(&leaf, &DataType::Utf8),
        DataType::BinaryView => cast_exactly(&leaf, &DataType::Binary),
        _ => Ok(leaf),
    }
}

fn primitives(
    data_type: &DataType,
    values: Buffer,
    rows: usize,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    macro_rules! array {
        ($type:ty) => {{
            let array = PrimitiveArray::<$type>::try_new(ScalarBuffer::new(values, 0, rows), nulls);
            Ok(Arc::new(array?.with_data_type(data_type.clone())))
        }};
    }
    downcast_primitive! {
        data_type => (array),
        _ => Err(error!(Plan, "{data_type} is not a type of fixed width")),
    }
}

/// Reads these rows alone, since a row that nothing refers to may hold anything. `None` is a null.
///
/// # Safety
/// The vector is flat, and each row is within it.
unsafe fn gather(vector: ffi::duckdb_vector, rows: &[Option<usize>]) -> Result<ArrayRef> {
    // SAFETY: each row is within the vector, is read only if it is valid, and is read as its own type.
    unsafe {
        let logical = owned(ffi::duckdb_vector_get_column_type(vector));
        let (data, validity) =
            (ffi::duckdb_vector_get_data(vector), ffi::duckdb_vector_get_validity(vector));
        let is_valid =
            |row: &usize| validity.is_null() || *validity.add(row / 64) >> (row % 64) & 1 == 1;
        let rows: Vec<Option<usize>> = rows.iter().map(|row| row.filter(is_valid)).collect();
        let nulls = Some(rows.iter().map(Option::is_some).collect::<NullBuffer>());
        if let Some(leaf) = leaves::read(vector, rows.iter().copied(), nulls.clone())? {
            return without_views(leaf);
        }
        let cells = |width: usize| {
            rows.iter().map(move |row| {
                row.map(|row| std::slice::from_raw_parts(data.cast::<u8>().add(row * width), width))
            })
        };
        let id = ffi::duckdb_get_type_id(logical.0);
        Ok(match (id, leaf_type(id)) {
            (_, Some(DataType::Null)) => Arc::new(NullArray::new(rows.len())),
            (_, Some(leaf)) if leaf == INT128 => {
                let values = cells(16).map(|cell| cell.map(integer).map(i256::from_i128));
                Arc::new(values.collect::<Decimal256Array>().with_data_type(INT128))
            }
            (_, Some(leaf)) if leaf == DURATION => {
                let part = |of: fn(ffi::duckdb_interval) -> i64| -> ArrayRef {
                    let own = |row: usize| {
                        of(data.cast::<ffi::duckdb_interval>().add(row).read_unaligned())
                    };
                    Arc::new(rows.iter().map(|row| row.map(own)).collect::<Int64Array>())
                };
                let parts = vec![
                    part(|own| own.months.into()),
                    part(|own| own.days.into()),
                    part(|own| own.micros),
                ];
                Arc::new(StructArray::try_new(children(&INTERVAL).into(), parts, nulls)?)
            }
            (_, Some(leaf)) => {
                let width = leaf.primitive_width().unwrap_or_default();
                let bytes: Vec<&[u8]> =
                    cells(width).map(|cell| cell.unwrap_or(&[0; 8][..width])).collect();
                primitives(&leaf, Buffer::from_slice_ref(bytes.concat()), rows.len(), nulls)?
            }
            (ffi::DUCKDB_TYPE_DUCKDB_TYPE_UHUGEINT, _) => {
                let wide = |cell| i256::from_parts(unsigned(cell), 0);
                let values: Decimal256Array = cells(16).map(|cell| cell.map(wide)).collect();
                Arc::new(values.with_data_type(INT128))
            }
            (ffi::DUCKDB_TYPE_DUCKDB_TYPE_UUID, _) => {
                uuids::column(cells(16).map(|cell| cell.map(unsigned)))?
            }
            (ffi::DUCKDB_TYPE_DUCKDB_TYPE_BIGNUM, _) => {
                let value =
                    |row: usize| bignum(string(&*data.cast::<ffi::duckdb_string_t>().add(row)));
                let values = rows.iter().map(|row| row.map(value).transpose());
                Arc::new(values.collect::<Result<Decimal256Array>>()?.with_data_type(INT128))
            }
            (ffi::DUCKDB_TYPE_DUCKDB_TYPE_ENUM, _) => {
                let width = leaf_type(ffi::duckdb_enum_internal_type(logical.0))
                    .and_then(|stored| stored.primitive_width())
                    .ok_or_else(|| error!(Plan, "an ENUM has positions of an unknown type"))?;
                let positions: Int64Array =
                    cells(width).map(|cell| Some(unsigned(cell?) as i64)).collect();
                let label_of = |position: i64| {
                    taken(ffi::duckdb_enum_dictionary_value(logical.0, position as u64))
                };
                let (mut known, mut labels) = (HashMap::new(), StringBuilder::new());
                for position in &positions {
                    labels.append_option(
                        position.map(|at| known.entry(at).or_insert_with(|| label_of(at))),
                    );
                }
                let parts: Vec<ArrayRef> = vec![Arc::new(positions), Arc::new(labels.finish())];
                Arc::new(StructArray::try_new(
                    children(&enum_type(DataType::Utf8)).into(),
                    parts,
                    nulls,
                )?)
            }
            (ffi::DUCKDB_TYPE_DUCKDB_TYPE_STRUCT, _) => {
                let (mut fields, mut columns) = (Vec::new(), Vec::new());
                for index in 0..ffi::duckdb_struct_type_child_count(logical.0) {
                    let column = gather(ffi::duckdb_struct_vector_get_child(vector, index), &rows)?;
                    let name = taken(ffi::duckdb_struct_type_child_name(logical.0, index));
                    // The parts of a tuple have no names.
                    let name =
                        if name.is_empty() { tuple_field_name(index as usize) } else { name };
                    fields.push(Field::new(name, column.data_type().clone(), true));
                    columns.push(column);
                }
                Arc::new(StructArray::try_new_with_length(
                    fields.into(),
                    columns,
                    nulls,
                    rows.len(),
                )?)
            }
            (
                ffi::DUCKDB_TYPE_DUCKDB_TYPE_LIST
                | ffi::DUCKDB_TYPE_DUCKDB_TYPE_MAP
                | ffi::DUCKDB_TYPE_DUCKDB_TYPE_ARRAY,
                _,
            ) => {
                let length = (id == ffi::DUCKDB_TYPE_DUCKDB_TYPE_ARRAY)
                    .then(|| ffi::duckdb_array_type_array_size(logical.0));
                let span = |row: usize| match length {
                    Some(length) => ffi::duckdb_list_entry { offset: row as u64 * length, length },
                    None => *data.cast::<ffi::duckdb_list_entry>().add(row),
                };
                let child = match length {
                    Some(_) => ffi::duckdb_array_vector_get_child(vector),
                    None => ffi::duckdb_list_vector_get_child(vector),
                };
                let spans = rows.iter().map(|row| {
                    row.map(span).map_or(0..0, |span| span.offset..span.offset + span.length)
                });
                let elements: Vec<_> =
                    spans.clone().flatten().map(|element| Some(element as usize)).collect();
                let elements = gather(child, &elements)?;
                let offsets = OffsetBuffer::from_lengths(spans.map(Iterator::count));
                if id == ffi::DUCKDB_TYPE_DUCKDB_TYPE_MAP {
                    return map(offsets, elements.as_struct(), nulls);
                }
                let element = Field::new_list_field(elements.data_type().clone(), true);
                Arc::new(ListArray::try_new(element.into(), offsets, elements, nulls)?)
            }
            _ => {
                return Err(error!(
                    Plan,
                    "an argument holds {}, which cannot be read; cast it to a type that keeps its \
                     order, such as a number",
                    unreadable_name(id)
                ));
            }
        })
    }
}

/// Text that DuckDB has allocated for the caller.
///
/// # Safety
/// DuckDB allocated the text, which ends in a zero and is not used again.
unsafe fn taken(text: *mut std::ffi::c_char) -> String {
    // SAFETY: it ends in a zero, and is freed once.
    unsafe {
        let own = CStr::from_ptr(text).to_string_lossy().into_owned();
        ffi::duckdb_free(text.cast());
        own
    }
}

fn unreadable_name(id: ffi::duckdb_type) -> &'static str {
    match id {
        ffi::DUCKDB_TYPE_DUCKDB_TYPE_TIME_NS => "a TIME_NS",
        ffi::DUCKDB_TYPE_DUCKDB_TYPE_TIME_TZ => "a TIMETZ",

        ffi::DUCKDB_TYPE_DUCKDB_TYPE_UNION => "a UNION",
        ffi::DUCKDB_TYPE_DUCKDB_TYPE_VARIANT => "a VARIANT",
        _ => "a type of DuckDB's own",
    }
}

/// Three bytes of header, then the size, highest byte first. A negative number is all inverted.
fn bignum(bytes: &[u8]) -> Result<i256> {
    let too_large = || error!(Data, "a BIGNUM has over 128 bits; cast it to a DOUBLE to round it");
    let (header, size) = bytes.split_first_chunk::<3>().ok_or_else(too_large)?;
    let is_negative = header[0] < 0x80;
    let size = size.iter().try_fold(0u128, |size, &byte| {
        Some(size.checked_mul(256)? | u128::from(if is_negative { !byte } else { byte }))
    });
    let size = i256::from_parts(size.ok_or_else(too_large)?, 0);
    Ok(if is_negative { -size } else { size })
}

/// An unsigned little-endian integer of up to 16 bytes.
fn unsigned(bytes: &[u8]) -> u128 {
    let mut wide = [0; 16];
    wide[..bytes.len()].copy_from_slice(bytes);
    u128::from_le_bytes(wide)
}

/// A signed little-endian integer of up to 16 bytes.
fn integer(bytes: &[u8]) -> i128 {
    let mut wide = [0; 16];
    wide[16 - bytes.len()..].copy_from_slice(bytes);
    i128::from_le_bytes(wide) >> (128 - 8 * bytes.len())
}

fn map(
    offsets: OffsetBuffer<i32>,
    entries: &StructArray,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let [key, value] = [0, 1].map(|index| entries.fields()[index].as_ref().clone());
    let DataType::Map(entry, _) = map_type(key.with_nullable(false), value) else {
        unreachable!("it is a map")
    };
    let fields = Fields::from(children(entry.data_type()));
    let entries = StructArray::try_new(fields, entries.columns().to_vec(), None)?;
    Ok(Arc::new(MapArray::try_new(entry, offsets, entries, nulls, false)?))
}
