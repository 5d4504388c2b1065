//! Converts a column to the layout that a reader takes.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StructArray, new_null_array};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, Fields};

use super::narrow::narrow;
use crate::types::{
    SOURCE_COLUMN, TypeVariable, cast_exactly, children, is_unread, list_element, match_fields,
    narrows_to, type_name, widens_to,
};
use crate::{Result, error};

/// Makes `array` readable as `to`, which its type must widen or narrow to.
///
/// The result need not have that very type: readers take any timestamp unit and any list length,
/// and report unwanted nulls themselves, for the rows that are really read.
pub fn conform(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let from = array.data_type();
    let refuse = || error!(Plan, "expected {}, found {}", type_name(to), type_name(from));
    match (from, to) {
        _ if from == to || is_unread(to) => Ok(Arc::clone(array)),
        // The usual widening, ahead of the search for rarer ones.
        (DataType::Int32, DataType::Int64)
        | (DataType::Int32 | DataType::Int64, DataType::Float64) => cast_exactly(array, to),
        (DataType::Dictionary(_, values), _) => conform(&cast_exactly(array, values)?, to),
        (DataType::RunEndEncoded(_, values), _) => {
            conform(&cast_exactly(array, values.data_type())?, to)
        }
        _ if TypeVariable::open(to).is_some() => cast_exactly(array, &crate::types::widened(from)),
        (DataType::Null, _) => Ok(new_null_array(
            &crate::types::replaced(to, &TypeVariable::Unread.data_type(), from),
            array.len(),
        )),
        // Only the fields' names or nullability differ.
        _ if crate::types::label_type(from).and(crate::types::label_type(to)).is_some() => {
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
                cast_exactly(array, &crate::types::widened(from))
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
