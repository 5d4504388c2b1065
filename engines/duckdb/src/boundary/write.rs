//! Arrow arrays into DuckDB's vectors.

use std::sync::Arc;

use libduckdb_sys as ffi;
use udaf::Result;
use udaf::arrow::array::{Array, ArrayRef, AsArray};
use udaf::arrow::buffer::{NullBuffer, OffsetBuffer};
use udaf::arrow::datatypes::{DataType, Decimal256Type, DurationMicrosecondType, Int64Type};
use udaf::engine::error;
use udaf::engine::types::{INT128, INTERVAL, cast_exactly, list_element, type_name};

use super::types::{LogicalType, owned, storable, written_as};
use crate::uuids::{self, UUID};

/// Writes an array from the row `start` on. `outer` has the nulls of the structs around it.
///
/// It is an error if the vector, or one inside it, has another type than what it is given.
///
/// # Safety
/// The vector is flat, and has room.
pub(super) unsafe fn write(
    vector: ffi::duckdb_vector,
    start: usize,
    array: &ArrayRef,
    outer: Option<&NullBuffer>,
) -> Result<()> {
    let nulls = NullBuffer::union(outer, array.logical_nulls().as_ref());

    // SAFETY: by the contract above, and since nothing is written until the types agree.
    unsafe {
        let target = owned(ffi::duckdb_vector_get_column_type(vector));
        let has_values = nulls.as_ref().map_or(0, NullBuffer::null_count) < array.len();
        // Nulls fit any vector that has none inside it.
        let needs_values = has_values || written_as(&target).is_none();
        if needs_values && !fits(array.data_type(), &target) {
            return Err(error!(
                Plan,
                "its result holds {}, but DuckDB chose an overload that gives another type; cast \
                 the arguments to types that the function declares, or to numbers or timestamps",
                type_name(array.data_type())
            ));
        }
        if let Some(nulls) = &nulls {
            ffi::duckdb_vector_ensure_validity_writable(vector);
            let validity = ffi::duckdb_vector_get_validity(vector);
            for row in (!nulls.inner()).set_indices() {
                ffi::duckdb_validity_set_row_invalid(validity, (start + row) as u64);
            }
        }
        match array.data_type() {
            _ if !needs_values => Ok(()),
            own if *own == *INTERVAL || *own == *UUID => leaves(vector, start, array),
            DataType::Struct(_) => {
                (0..).zip(array.as_struct().columns()).try_for_each(|(index, field)| {
                    write(
                        ffi::duckdb_struct_vector_get_child(vector, index),
                        start,
                        field,
                        nulls.as_ref(),
                    )
                })
            }
            DataType::Map(..) => {
                let entries: ArrayRef = Arc::new(array.as_map().entries().clone());
                lists(vector, start, array.as_map().offsets(), &entries)
            }
            other => match list_element(other) {
                Some(element) => {
                    let plain = cast_exactly(array, &DataType::List(Arc::clone(element)))?;
                    lists(vector, start, plain.as_list().offsets(), plain.as_list::<i32>().values())
                }
                None => leaves(vector, start, &cast_exactly(array, &storable(other))?),
            },
        }
    }
}

/// Whether the outermost layers of the two types have the same layout and meaning.
///
/// # Safety
/// The API is loaded, and the type is alive.
unsafe fn fits(own: &DataType, target: &LogicalType) -> bool {
    // SAFETY: the type is alive, and is asked only what its kind has.
    unsafe {
        let id = ffi::duckdb_get_type_id(target.0);
        match own {
            _ if *own == *INTERVAL => id == ffi::DUCKDB_TYPE_DUCKDB_TYPE_INTERVAL,
            _ if *own == *UUID => id == ffi::DUCKDB_TYPE_DUCKDB_TYPE_UUID,
            DataType::Struct(fields) => {
                id == ffi::DUCKDB_TYPE_DUCKDB_TYPE_STRUCT
                    && ffi::duckdb_struct_type_child_count(target.0) == fields.len() as u64
            }
            DataType::Map(..) => id == ffi::DUCKDB_TYPE_DUCKDB_TYPE_MAP,
            list if list_element(list).is_some() => id == ffi::DUCKDB_TYPE_DUCKDB_TYPE_LIST,
            leaf => written_as(target) == Some(storable(leaf)),
        }
    }
}

/// # Safety
/// The vector is a list or a map, with room for these rows from `start` on.
unsafe fn lists(
    vector: ffi::duckdb_vector,
    start: usize,
    offsets: &OffsetBuffer<i32>,
    elements: &ArrayRef,
) -> Result<()> {
    // SAFETY: the elements are written after those that are there, in room that is reserved first.
    unsafe {
        let used = ffi::duckdb_list_vector_get_size(vector);
        let size = used + elements.len() as u64;
        if ffi::duckdb_list_vector_reserve(vector, size) != ffi::DuckDBSuccess {
            return Err(error!(Memory, "DuckDB has no room for a list of {size} elements"));
        }
        ffi::duckdb_list_vector_set_size(vector, size);
        let entries = offsets.windows(2).map(|span| ffi::duckdb_list_entry {
            offset: used + span[0] as u64,
            length: (span[1] - span[0]) as u64,
        });
        put(vector, start, &entries.collect::<Vec<_>>());
        write(ffi::duckdb_list_vector_get_child(vector), used as usize, elements, None)
    }
}

/// # Safety
/// The vector has room for these rows from `start` on, and its type [`fits`] the array's.
unsafe fn leaves(vector: ffi::duckdb_vector, start: usize, array: &ArrayRef) -> Result<()> {
    // SAFETY: each value is written in the layout of the vector's type.
    unsafe {
        match array.data_type() {
            DataType::Null => {}
            DataType::Boolean => {
                put(vector, start, &array.as_boolean().values().iter().collect::<Vec<_>>())
            }
            DataType::Utf8 | DataType::Binary => {
                let strings = cast_exactly(array, &DataType::Binary)?;
                for (row, bytes) in (start as u64..).zip(strings.as_binary::<i32>()) {
                    if let Some(bytes) = bytes {
                        ffi::duckdb_vector_assign_string_element_len(
                            vector,
                            row,
                            bytes.as_ptr().cast(),
                            bytes.len() as u64,
                        );
                    }
                }
            }
            DataType::Duration(_) => {
                let lengths = array.as_primitive::<DurationMicrosecondType>().values().iter();
                let intervals =
                    lengths.map(|&micros| ffi::duckdb_interval { months: 0, days: 0, micros });
                put(vector, start, &intervals.collect::<Vec<_>>());
            }
            own if *own == *INTERVAL => {
                let part = |at: usize, row| {
                    array.as_struct().column(at).as_primitive::<Int64Type>().value(row)
                };
                let interval = |row| ffi::duckdb_interval {
                    months: part(0, row) as i32,
                    days: part(1, row) as i32,
                    micros: part(2, row),
                };
                put(vector, start, &(0..array.len()).map(interval).collect::<Vec<_>>());
            }
            own if *own == *UUID => {
                let bytes = array.as_struct().column(0).as_binary::<i32>().iter();
                put(
                    vector,
                    start,
                    &bytes.map(|own| uuids::stored(own.unwrap_or_default())).collect::<Vec<_>>(),
                );
            }
            wide if *wide == INT128 => {
                let values = array
                    .as_primitive::<Decimal256Type>()
                    .values()
                    .iter()
                    .map(|value| value.to_i128());
                let values: Option<Vec<i128>> = values.collect();
                put(
                    vector,
                    start,
                    &values.ok_or_else(|| error!(Data, "a result is too large for a HUGEINT"))?,
                );
            }
            other => {
                let (width, data) = (other.primitive_width().unwrap_or_default(), array.to_data());
                put(
                    vector,
                    start * width,
                    &data.buffers()[0][data.offset() * width..][..array.len() * width],
                );
            }
        }
    }
    Ok(())
}

/// Copies bytes, since DuckDB aligns no type to more than eight.
///
/// # Safety
/// The vector holds values of the size of `T`, and has room for these from `start` on.
unsafe fn put<T>(vector: ffi::duckdb_vector, start: usize, values: &[T]) {
    if !values.is_empty() {
        // SAFETY: the vector has room for these values from `start` on.
        unsafe {
            let target = ffi::duckdb_vector_get_data(vector).cast::<T>().add(start);
            target
                .cast::<u8>()
                .copy_from_nonoverlapping(values.as_ptr().cast(), size_of_val(values));
        }
    }
}
