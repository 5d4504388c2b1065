//! Converts a column to the layout that a reader takes.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StructArray, new_null_array};
use arrow_buffer::OffsetBuffer;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, Fields};

use super::duration::durations;
use super::narrow::{narrow, narrows_to};
use super::variables::{UNREAD, is_variable};
use super::{SOURCE_COLUMN, children, list_element, match_fields, type_name, widens_to};
use crate::{Result, error};

/// Arrow's cast, with an error where it would put a null.
pub fn cast_exactly(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    if array.data_type() == to {
        return Ok(Arc::clone(array));
    }
    if let Some(widened) = widen(array, to) {
        return Ok(widened);
    }
    if let DataType::Duration(unit) = to
        && (array.data_type().is_string() || matches!(array.data_type(), DataType::Interval(_)))
    {
        return durations(array, *unit);
    }
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?)
}

/// The usual casts that cannot fail. Arrow's check each value, which keeps them from being vectorised.
fn widen(array: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    macro_rules! each {
        ($from:ty => $to:ty) => {
            Arc::new(array.as_primitive::<$from>().unary::<_, $to>(|value| value as _))
        };
    }
    Some(match (array.data_type(), to) {
        (DataType::Int32, DataType::Int64) => each!(Int32Type => Int64Type),
        (DataType::Int32, DataType::Float64) => each!(Int32Type => Float64Type),
        (DataType::Int64, DataType::Float64) => each!(Int64Type => Float64Type),
        (DataType::Float32, DataType::Float64) => each!(Float32Type => Float64Type),
        (DataType::Decimal128(digits, scale), DataType::Decimal128(more, same))
            if digits <= more && scale == same =>
        {
            Arc::new(array.as_primitive::<Decimal128Type>().clone().with_data_type(to.clone()))
        }
        _ => return None,
    })
}

/// Makes `array` readable as `to`, which its type must widen or narrow to.
///
/// The result need not have that very type: readers take any timestamp unit and any list length,
/// and report unwanted nulls themselves, for the rows that are really read.
pub fn conform(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let from = array.data_type();
    let refuse = || error!(Plan, "expected {}, found {}", type_name(to), type_name(from));
    match (from, to) {
        _ if from == to || *to == UNREAD => Ok(Arc::clone(array)),
        (DataType::Dictionary(_, values), _) => conform(&cast_exactly(array, values)?, to),
        (DataType::RunEndEncoded(_, values), _) => {
            conform(&cast_exactly(array, values.data_type())?, to)
        }
        _ if is_variable(to) => cast_exactly(array, &super::widened(from)),
        (DataType::Null, _) => Ok(new_null_array(&super::replaced(to, &UNREAD, from), array.len())),
        // Only the fields' names or nullability differ.
        _ if super::label_type(from).and(super::label_type(to)).is_some() => {
            cast_exactly(array, to)
        }
        _ if let Some(ordinary) = super::sql::ordinary(array, to) => conform(&ordinary?, to),
        (DataType::Struct(from), DataType::Struct(to)) => {
            let sources = match_fields(from, to).ok_or_else(refuse)?;
            Ok(Arc::new(conform_struct(array.as_struct(), to, &sources)?))
        }
        (DataType::Map(..), DataType::Map(..)) => conform_map(array.as_map(), to),
        _ => match (list_element(from), list_element(to)) {
            (Some(element), Some(wanted)) => {
                let plain = cast_exactly(array, &DataType::List(Arc::clone(element)))?;
                let list = plain.as_list::<i32>();
                let (offsets, values) = trim(list.offsets(), list.values());
                let values = conform(&values, wanted.data_type())?;
                let element = Arc::new(Field::new("item", values.data_type().clone(), true));
                Ok(Arc::new(ListArray::try_new(element, offsets, values, list.nulls().cloned())?))
            }
            _ if !widens_to(from, to) && narrows_to(from, to) => narrow(array, to),
            _ if !widens_to(from, to) => Err(refuse()),
            _ if *to == DataType::Duration(arrow_schema::TimeUnit::Nanosecond) => {
                cast_exactly(array, to)
            }
            _ if matches!(to, DataType::Duration(_) | DataType::Time64(_)) => {
                cast_exactly(array, &super::widened(from))
            }
            _ if matches!((from, to), (DataType::Timestamp(..), DataType::Timestamp(..))) => {
                Ok(Arc::clone(array))
            }
            _ => cast_exactly(array, to),
        },
    }
}

fn conform_struct(
    array: &StructArray,
    to: &Fields,
    sources: &[Option<usize>],
) -> Result<StructArray> {
    let mut fields = Vec::new();
    let mut columns = Vec::new();
    for (wanted, source) in to.iter().zip(sources) {
        let Some(source) = *source else { continue };
        let column = conform(array.column(source), wanted.data_type())?;
        let source = &array.fields()[source];
        let origin = source.metadata().get(SOURCE_COLUMN).unwrap_or(source.name());
        let metadata = HashMap::from([(SOURCE_COLUMN.to_owned(), origin.clone())]);
        fields.push(
            Field::new(wanted.name(), column.data_type().clone(), true).with_metadata(metadata),
        );
        columns.push(column);
    }
    Ok(StructArray::try_new_with_length(
        fields.into(),
        columns,
        array.nulls().cloned(),
        array.len(),
    )?)
}

fn conform_map(map: &MapArray, to: &DataType) -> Result<ArrayRef> {
    let (offsets, keys) = trim(map.offsets(), map.keys());
    let keys = conform(&keys, children(to)[0].data_type())?;
    let values = conform(&trim(map.offsets(), map.values()).1, children(to)[1].data_type())?;
    let fields = vec![
        Field::new("key", keys.data_type().clone(), false),
        Field::new("value", values.data_type().clone(), true),
    ];
    let entries = StructArray::try_new(fields.into(), vec![keys, values], None)?;
    let entry = Arc::new(Field::new("entries", entries.data_type().clone(), false));
    Ok(Arc::new(MapArray::try_new(entry, offsets, entries, map.nulls().cloned(), false)?))
}

/// Only the elements of a slice's own rows, or each slice would convert the whole column.
fn trim(offsets: &OffsetBuffer<i32>, elements: &ArrayRef) -> (OffsetBuffer<i32>, ArrayRef) {
    let (start, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
    (OffsetBuffer::from_lengths(offsets.lengths()), elements.slice(start, end - start))
}
