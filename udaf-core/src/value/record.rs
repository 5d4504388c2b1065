//! The untyped row.

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Fields};

use super::build::mismatch;
use super::{FromValue, Value, build, read};
use crate::names::quote;
use crate::types::{INT128, list_element};
use crate::{Error, Result, error};

/// A row of values, reached by position.
///
/// ```
/// # use udaf_core::{Record, Value};
/// let record = Record::new([Value::from("Andy"), Value::from(4500)]);
/// assert_eq!(record.get::<i64>(1)?, 4500);
/// assert!(record.get::<f64>(0).is_err());
/// # Ok::<(), udaf_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Record {
    pub(crate) values: Vec<Value>,
    fields: Option<Fields>,
}

impl Record {
    /// A record of these values.
    pub fn new(values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self { values: values.into_iter().map(Into::into).collect(), fields: None }
    }

    /// A record of nulls, which checks what is set against `fields`.
    pub(crate) fn empty(fields: &Fields) -> Self {
        Self { values: vec![Value::Null; fields.len()], fields: Some(fields.clone()) }
    }

    /// One row of some columns.
    #[doc(hidden)]
    pub fn read(fields: &Fields, columns: &[ArrayRef], row: usize) -> Result<Self> {
        let values = columns.iter().map(|column| read(column, row)).collect::<Result<_>>()?;
        Ok(Self { values, fields: Some(fields.clone()) })
    }

    /// All the values.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// The value at `index`. Ask for an `Option` where it may be null.
    pub fn get<T: FromValue>(&self, index: usize) -> Result<T> {
        let value = self.values.get(index).ok_or_else(|| self.no_field(index))?;
        T::from_value(value).ok_or_else(|| {
            let (found, wanted) = (quote(&format!("{value:?}")), std::any::type_name::<T>());
            error!(Function, "field {}: {found} is not a `{wanted}`", self.name(index))
        })
    }

    /// The value at `index`, to change in place: a list can grow without being copied.
    ///
    /// Its type is checked when the record is encoded.
    pub fn get_mut(&mut self, index: usize) -> Result<&mut Value> {
        if index < self.values.len() {
            Ok(&mut self.values[index])
        } else {
            Err(self.no_field(index))
        }
    }

    /// Replaces the value at `index`. In a buffer, it must have the field's type.
    pub fn set(&mut self, index: usize, value: impl Into<Value>) -> Result<()> {
        let value = value.into();
        if let Some(field) =
            self.field(index).filter(|field| !is_of_kind(&value, field.data_type()))
        {
            return Err(error!(
                Function,
                "field {}: {}",
                self.name(index),
                mismatch(&value, field.data_type())
            ));
        }
        *self.get_mut(index)? = value;
        Ok(())
    }

    fn field(&self, index: usize) -> Option<&Field> {
        self.fields.as_ref()?.get(index).map(AsRef::as_ref)
    }

    fn name(&self, index: usize) -> String {
        self.field(index).map_or_else(|| index.to_string(), |field| quote(field.name()))
    }

    fn no_field(&self, index: usize) -> Error {
        error!(Function, "there is no field {index} in a record of {}", self.values.len())
    }
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        self.values == other.values
    }
}

/// A check in constant time; `build` checks ranges and contents.
pub(super) fn is_of_kind(value: &Value, data_type: &DataType) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(_) => *data_type == DataType::Boolean,
        Value::Int(_) => data_type.is_integer() || *data_type == INT128,
        Value::WideInt(_) => *data_type == INT128,
        Value::Float(_) => data_type.is_floating(),
        Value::Decimal { .. } => data_type.is_decimal(),
        Value::String(_) => data_type.is_string(),
        Value::Binary(_) => data_type.is_binary(),
        Value::Date(_) => matches!(data_type, DataType::Date32 | DataType::Date64),
        Value::Timestamp(_) => matches!(data_type, DataType::Timestamp(_, None)),
        Value::Instant(_) => matches!(data_type, DataType::Timestamp(_, Some(_))),
        Value::Duration(_) => matches!(data_type, DataType::Duration(_) | DataType::Interval(_)),
        Value::Time(_) => matches!(data_type, DataType::Time32(_) | DataType::Time64(_)),
        Value::List(_) => list_element(data_type).is_some(),
        Value::Map(_) => matches!(data_type, DataType::Map(..)),
        Value::Struct(_) => matches!(data_type, DataType::Struct(_)),
    }
}

/// One array for each field. A value that does not fit is an error that names its field.
pub fn records_to_columns(fields: &Fields, records: &[&Record]) -> Result<Vec<ArrayRef>> {
    if let Some(index) = records.iter().position(|record| record.values.len() != fields.len()) {
        let found = records[index].values.len();
        return Err(error!(
            Data,
            "record {index} has {found} values, but the schema has {} fields",
            fields.len()
        ));
    }
    let column = |(index, field): (usize, &Field)| {
        let values: Vec<&Value> = records.iter().map(|record| &record.values[index]).collect();
        if !field.is_nullable() && values.iter().any(|value| value.is_null()) {
            return Err(error!(
                Data,
                "field {}: found a null, but the field is not nullable",
                quote(field.name())
            ));
        }
        build(field.data_type(), &values)
            .map_err(|error| error.within(format_args!("field {}", quote(field.name()))))
    };
    fields.iter().map(AsRef::as_ref).enumerate().map(column).collect()
}
