//! Reads a value out of an array.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, downcast_integer_array};
use arrow_schema::{DataType, TimeUnit};

use super::Value;
use crate::types::duration::{duration_from_ticks, time_from_ticks};
use crate::types::time::{date_from_days, instant_from_ticks};
use crate::types::{INT128, cast_exactly, type_name, widened};
use crate::{Result, error};

/// The value in one row of an array.
pub fn read(array: &dyn Array, row: usize) -> Result<Value> {
    let all = |array: &dyn Array| {
        (0..array.len()).map(|row| read(array, row)).collect::<Result<Vec<_>>>()
    };
    Ok(match array.data_type() {
        data_type if data_type.is_null() || array.is_null(row) => Value::Null,
        data_type if data_type.is_integer() => {
            downcast_integer_array!(array => Value::Int(array.value(row).into()), _ => unreachable!("the type is an integer"))
        }
        DataType::Boolean => Value::Bool(array.as_boolean().value(row)),
        DataType::Float32 => Value::Float(array.as_primitive::<Float32Type>().value(row).into()),
        DataType::Float64 => Value::Float(array.as_primitive::<Float64Type>().value(row)),
        DataType::Decimal128(_, scale) => Value::Decimal {
            units: array.as_primitive::<Decimal128Type>().value(row),
            scale: *scale,
        },
        data_type if *data_type == INT128 => {
            Value::integer(array.as_primitive::<Decimal256Type>().value(row))
        }
        DataType::Utf8 => Value::String(array.as_string::<i32>().value(row).to_owned()),
        DataType::Binary => Value::Binary(array.as_binary::<i32>().value(row).to_owned()),
        DataType::Date32 => {
            Value::Date(date_from_days(array.as_primitive::<Date32Type>().value(row))?)
        }
        DataType::Timestamp(unit, zone) => {
            let ticks = match unit {
                TimeUnit::Second => array.as_primitive::<TimestampSecondType>().value(row),
                TimeUnit::Millisecond => {
                    array.as_primitive::<TimestampMillisecondType>().value(row)
                }
                TimeUnit::Microsecond => {
                    array.as_primitive::<TimestampMicrosecondType>().value(row)
                }
                TimeUnit::Nanosecond => array.as_primitive::<TimestampNanosecondType>().value(row),
            };
            let instant = instant_from_ticks(ticks, *unit)?;
            if zone.is_some() {
                Value::Instant(instant)
            } else {
                Value::Timestamp(instant.naive_utc())
            }
        }
        DataType::Duration(unit @ TimeUnit::Microsecond) => {
            let ticks = array.as_primitive::<DurationMicrosecondType>().value(row);
            Value::Duration(duration_from_ticks(ticks, *unit))
        }
        DataType::Duration(unit @ TimeUnit::Nanosecond) => {
            let ticks = array.as_primitive::<DurationNanosecondType>().value(row);
            Value::Duration(duration_from_ticks(ticks, *unit))
        }
        DataType::Time64(unit) => {
            let ticks = match unit {
                TimeUnit::Nanosecond => array.as_primitive::<Time64NanosecondType>().value(row),
                _ => array.as_primitive::<Time64MicrosecondType>().value(row),
            };
            Value::Time(time_from_ticks(ticks, *unit)?)
        }
        DataType::List(_) => Value::List(all(&array.as_list::<i32>().value(row))?),
        DataType::FixedSizeList(..) => Value::List(all(&array.as_fixed_size_list().value(row))?),
        DataType::Struct(_) => Value::Struct(
            array
                .as_struct()
                .columns()
                .iter()
                .map(|field| read(field, row))
                .collect::<Result<_>>()?,
        ),
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            Value::Map(all(entries.column(0))?.into_iter().zip(all(entries.column(1))?).collect())
        }
        other if widened(other) != *other => {
            read(&cast_exactly(&array.slice(row, 1), &widened(other))?, 0)?
        }
        other => return Err(error!(Plan, "the type {} is not supported", type_name(other))),
    })
}

/// Like [`read`], but a string or bytes keep their storage.
pub(crate) fn read_into(array: &dyn Array, row: usize, target: &mut Value) -> Result<()> {
    match (array.data_type(), &mut *target) {
        (DataType::Utf8, Value::String(text)) if array.is_valid(row) => {
            array.as_string::<i32>().value(row).clone_into(text)
        }
        (DataType::Binary, Value::Binary(bytes)) if array.is_valid(row) => {
            array.as_binary::<i32>().value(row).clone_into(bytes)
        }
        _ => *target = read(array, row)?,
    }
    Ok(())
}
