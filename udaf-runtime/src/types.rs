//! Column types, where inputs that differ have to meet.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, new_null_array};
use arrow_schema::{DataType, Field, TimeUnit};
use udaf_core::__runtime::{conform, exact_floats, may_round, struct_array};
use udaf_core::engine::types::{
    DECIMAL_DIGITS, cast_exactly, children, list_element, map_children, map_type, type_name,
    widened, widens_to,
};
use udaf_core::{Result, error};

use crate::batch::plain_type;

/// The narrowest type that holds the values of both.
pub(crate) fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    match (left, right) {
        _ if left == right => Some(left.clone()),
        (DataType::Null, other) | (other, DataType::Null) => Some(other.clone()),
        (DataType::Struct(left), DataType::Struct(right)) => {
            let mut fields: Vec<Field> =
                left.iter().map(|field| field.as_ref().clone().with_nullable(true)).collect();
            for field in right {
                match fields.iter_mut().find(|known| known.name() == field.name()) {
                    Some(known) => {
                        known.set_data_type(common_type(known.data_type(), field.data_type())?)
                    }
                    None => fields.push(field.as_ref().clone().with_nullable(true)),
                }
            }
            Some(DataType::Struct(fields.into()))
        }
        _ if list_element(left).is_some() && list_element(right).is_some() => {
            Some(DataType::new_list(
                common_type(children(left)[0].data_type(), children(right)[0].data_type())?,
                true,
            ))
        }
        (DataType::Map(..), DataType::Map(..)) => {
            let part = |index: usize| {
                common_type(children(left)[index].data_type(), children(right)[index].data_type())
            };
            Some(map_type(Field::new("key", part(0)?, false), Field::new("value", part(1)?, true)))
        }
        _ => match (widened(left), widened(right)) {
            (DataType::Int64, DataType::UInt64) | (DataType::UInt64, DataType::Int64) => {
                Some(DataType::Decimal128(DECIMAL_DIGITS, 0))
            }
            (DataType::Timestamp(left, zone), DataType::Timestamp(right, other))
                if zone == other =>
            {
                Some(DataType::Timestamp(left.max(right), zone))
            }
            (DataType::Duration(left), DataType::Duration(right)) => {
                Some(DataType::Duration(left.max(right)))
            }
            (DataType::Time64(left), DataType::Time64(right)) => {
                Some(DataType::Time64(left.max(right)))
            }
            (left, right) if widens_to(&left, &right) => Some(right),
            (left, right) => widens_to(&right, &left).then_some(left),
        },
    }
}

/// The column in exactly this type, which its own must widen to.
pub(crate) fn coerce(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let conformed = conform(array, to)?;
    let coerced = cast_exactly(&conformed, to)?;
    let is_coarser = matches!((conformed.data_type(), to), (DataType::Timestamp(from, _), DataType::Timestamp(to, _)) if to < from);
    if is_coarser && cast_exactly(&coerced, conformed.data_type())?.to_data() != conformed.to_data()
    {
        return Err(error!(Data, "a timestamp is too fine for the type {}", type_name(to)));
    }
    Ok(coerced)
}

/// The column in a [`common_type`] of its own, with nulls for the fields that its structs lack.
pub(crate) fn fit(array: &ArrayRef, to: &DataType, may_be_rounded: bool) -> Result<ArrayRef> {
    let array = &cast_exactly(array, &plain_type(array.data_type()))?;
    let (from, nulls) = (array.data_type(), array.nulls().cloned());
    let inside = |array: &ArrayRef, field: &Field| fit(array, field.data_type(), may_be_rounded);
    match (from, to) {
        _ if from == to => Ok(Arc::clone(array)),
        (DataType::Struct(_), DataType::Struct(fields)) => {
            let column = |field: &Arc<Field>| match array.as_struct().column_by_name(field.name()) {
                Some(column) => inside(column, field),
                None => Ok(new_null_array(field.data_type(), array.len())),
            };
            struct_array(
                fields,
                fields.iter().map(column).collect::<Result<_>>()?,
                nulls,
                array.len(),
            )
        }
        (DataType::List(_), DataType::List(element)) => {
            let list = array.as_list::<i32>();
            let values = inside(list.values(), element)?;
            Ok(Arc::new(ListArray::try_new(
                Arc::clone(element),
                list.offsets().clone(),
                values,
                nulls,
            )?))
        }
        (DataType::Map(..), DataType::Map(entry, is_sorted)) => {
            let (map, fields) = (array.as_map(), children(to));
            let parts = vec![inside(map.keys(), &fields[0])?, inside(map.values(), &fields[1])?];
            let entries =
                struct_array(&fields.into(), parts, None, map.keys().len())?.as_struct().clone();
            Ok(Arc::new(MapArray::try_new(
                Arc::clone(entry),
                map.offsets().clone(),
                entries,
                nulls,
                *is_sorted,
            )?))
        }
        _ if may_round(from, to) && !may_be_rounded => exact_floats(array),
        _ => coerce(array, to),
    }
}

pub(crate) fn in_microseconds(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Timestamp(TimeUnit::Nanosecond, zone) => {
            DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
        }
        other => map_children(other, |child| {
            child.clone().with_data_type(in_microseconds(child.data_type()))
        }),
    }
}
