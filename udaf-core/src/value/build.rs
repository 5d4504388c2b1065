//! Builds an array from values.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, FixedSizeListArray, ListArray,
    MapArray, PrimitiveArray, StringArray, downcast_integer, new_null_array,
};
use arrow_buffer::{NullBuffer, OffsetBuffer, i256};
use arrow_schema::{DataType, Field};

use super::Value;
use crate::names::quote;
use crate::types::arrays::{struct_array, struct_fields};
use crate::types::duration::{ticks_from_duration, ticks_from_time};
use crate::types::time::ticks_from_instant;
use crate::types::{INT128, cast_exactly, checked_units, type_name, widened};
use crate::{Error, Result, error};

/// An array of exactly this type. A value of another type is an error.
pub fn build(data_type: &DataType, values: &[&Value]) -> Result<ArrayRef> {
    let values = Values { data_type, values };
    macro_rules! integers {
        ($type:ty) => {
            values.primitive::<$type>(|value| {
                if let Value::Int(number) = value { (*number).try_into().ok() } else { None }
            })
        };
    }
    downcast_integer! {
        data_type => (integers),
        _ => values.build(),
    }
}

pub(super) fn mismatch(value: &Value, data_type: &DataType) -> Error {
    error!(Data, "expected {}, found {}", type_name(data_type), quote(&format!("{value:?}")))
}

struct Values<'a> {
    data_type: &'a DataType,
    values: &'a [&'a Value],
}

/// A closure that takes one variant's contents.
macro_rules! variant {
    ($pattern:pat $(if $guard:expr)? => $contents:expr) => {
        |value| match value {
            $pattern $(if $guard)? => Some($contents),
            _ => None,
        }
    };
}

impl<'a> Values<'a> {
    fn build(&self) -> Result<ArrayRef> {
        Ok(match self.data_type {
            DataType::Null => new_null_array(self.data_type, self.each(|_| None::<()>)?.len()),
            DataType::Boolean => {
                Arc::new(BooleanArray::from(self.each(variant!(Value::Bool(value) => *value))?))
            }
            DataType::Float32 => {
                self.primitive::<Float32Type>(variant!(Value::Float(value) => *value as f32))?
            }
            DataType::Float64 => {
                self.primitive::<Float64Type>(variant!(Value::Float(value) => *value))?
            }
            DataType::Date32 => {
                self.primitive::<Date32Type>(variant!(Value::Date(date) => date.to_epoch_days()))?
            }
            DataType::Decimal128(digits, wanted) => {
                self.primitive::<Decimal128Type>(|value| match value {
                    Value::Decimal { units, scale } if scale == wanted => {
                        checked_units(*units, *digits).ok()
                    }
                    _ => None,
                })?
            }
            wide if *wide == INT128 => self.primitive::<Decimal256Type>(|value| match value {
                Value::Int(number) => Some(i256::from_i128(*number)),
                Value::WideInt(number) => Some(**number),
                Value::Binary(bytes) => bytes.as_slice().try_into().ok().map(i256::from_le_bytes),
                _ => None,
            })?,
            own @ (DataType::Timestamp(unit, _)
            | DataType::Duration(unit)
            | DataType::Time64(unit)) => {
                let ticks = self.each(|value| match (value, own) {
                    (Value::Instant(instant), DataType::Timestamp(_, Some(_))) => {
                        ticks_from_instant(*instant, *unit).ok()
                    }
                    (Value::Timestamp(time), DataType::Timestamp(_, None)) => {
                        ticks_from_instant(time.and_utc(), *unit).ok()
                    }
                    (Value::Duration(length), DataType::Duration(_)) => {
                        ticks_from_duration(*length, *unit).ok()
                    }
                    (Value::Time(time), DataType::Time64(_)) => ticks_from_time(*time, *unit).ok(),
                    _ => None,
                })?;
                cast_exactly(
                    &(Arc::new(PrimitiveArray::<Int64Type>::from(ticks)) as ArrayRef),
                    self.data_type,
                )?
            }
            DataType::Utf8 => {
                let (offsets, bytes) =
                    self.concatenated(variant!(Value::String(text) => text.as_bytes()))?;
                Arc::new(StringArray::try_new(offsets, bytes.concat().into(), self.nulls())?)
            }
            DataType::Binary => {
                let (offsets, bytes) =
                    self.concatenated(variant!(Value::Binary(bytes) => bytes.as_slice()))?;
                Arc::new(BinaryArray::try_new(offsets, bytes.concat().into(), self.nulls())?)
            }
            DataType::List(element) => {
                let (offsets, lists) =
                    self.concatenated(variant!(Value::List(list) => list.as_slice()))?;
                let elements = child(element, lists.into_iter().flatten())?;
                Arc::new(ListArray::try_new(Arc::clone(element), offsets, elements, self.nulls())?)
            }
            DataType::FixedSizeList(element, size) => {
                let lists =
                    self.each(variant!(Value::List(list) if list.len() == *size as usize => list))?;
                let elements = child(
                    element,
                    lists.iter().flat_map(|list| {
                        (0..*size as usize).map(move |index| member(*list, index))
                    }),
                )?;
                Arc::new(FixedSizeListArray::try_new_with_length(
                    Arc::clone(element),
                    *size,
                    elements,
                    self.nulls(),
                    lists.len(),
                )?)
            }
            DataType::Struct(fields) => {
                let rows =
                    self.each(variant!(Value::Struct(row) if row.len() == fields.len() => row))?;
                let columns = fields
                    .iter()
                    .enumerate()
                    .map(|(index, field)| child(field, rows.iter().map(|row| member(*row, index))));
                struct_array(fields, columns.collect::<Result<_>>()?, self.nulls(), rows.len())?
            }
            DataType::Map(entry, sorted) => {
                let (offsets, maps) =
                    self.concatenated(variant!(Value::Map(map) => map.as_slice()))?;
                let fields = struct_fields(entry.data_type())?;
                let keys = child(&fields[0], maps.iter().copied().flatten().map(|(key, _)| key))?;
                let values =
                    child(&fields[1], maps.iter().copied().flatten().map(|(_, value)| value))?;
                let length = keys.len();
                let entries = struct_array(fields, vec![keys, values], None, length)?;
                Arc::new(MapArray::try_new(
                    Arc::clone(entry),
                    offsets,
                    entries.as_struct().clone(),
                    self.nulls(),
                    *sorted,
                )?)
            }
            other if widened(other) != *other => {
                cast_exactly(&build(&widened(other), self.values)?, other)?
            }
            other => return Err(error!(Plan, "the type {} is not supported", type_name(other))),
        })
    }

    fn each<T>(&self, contents: impl Fn(&'a Value) -> Option<T>) -> Result<Vec<Option<T>>> {
        let one = |value: &&'a Value| match value {
            Value::Null => Ok(None),
            _ => contents(value).map(Some).ok_or_else(|| mismatch(value, self.data_type)),
        };
        self.values.iter().map(one).collect()
    }

    fn primitive<T: ArrowPrimitiveType>(
        &self,
        contents: impl Fn(&'a Value) -> Option<T::Native>,
    ) -> Result<ArrayRef> {
        let array: PrimitiveArray<T> = self.each(contents)?.into_iter().collect();
        Ok(Arc::new(array.with_data_type(self.data_type.clone())))
    }

    fn concatenated<T>(
        &self,
        contents: impl Fn(&'a Value) -> Option<&'a [T]>,
    ) -> Result<(OffsetBuffer<i32>, Vec<&'a [T]>)> {
        let parts: Vec<&[T]> =
            self.each(contents)?.into_iter().map(Option::unwrap_or_default).collect();
        let mut offsets = crate::types::arrays::Offsets::default();
        parts.iter().try_for_each(|part| offsets.push(part.len()))?;
        Ok((offsets.finish(), parts))
    }

    fn nulls(&self) -> Option<NullBuffer> {
        let nulls: NullBuffer = self.values.iter().map(|value| !value.is_null()).collect();
        (nulls.null_count() > 0).then_some(nulls)
    }
}

fn member(parent: Option<&Vec<Value>>, index: usize) -> &Value {
    parent.map_or(&Value::Null, |members| &members[index])
}

fn child<'a>(field: &Field, values: impl Iterator<Item = &'a Value>) -> Result<ArrayRef> {
    build(field.data_type(), &values.collect::<Vec<_>>())
        .map_err(|error| error.within(format_args!("field {}", quote(field.name()))))
}
