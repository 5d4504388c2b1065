//! Enums, numerics and intervals as the ordinary types that an argument declares.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, DurationMicrosecondArray};
use arrow_schema::DataType;

use crate::types::{DURATION, INTERVAL, NUMERIC, interval_microseconds, label_type};
use crate::{Result, Value, value};

/// A column of one of these types as an ordinary one, on its way to an argument of the type `to`.
pub(super) fn ordinary(array: &ArrayRef, to: &DataType) -> Option<Result<ArrayRef>> {
    let parts = array.as_struct_opt()?;
    match array.data_type() {
        own if label_type(own).is_some() => Some(Ok(Arc::clone(parts.column(1)))),
        own if *own == *NUMERIC => Some(numbers(parts.column(0), to)),
        own if *own == *INTERVAL => {
            let part = |at: usize, row| parts.column(at).as_primitive::<Int64Type>().value(row);
            let length =
                |row| interval_microseconds(part(0, row) as i32, part(1, row) as i32, part(2, row));
            let lengths =
                (0..parts.len()).map(|row| parts.is_valid(row).then(|| length(row)).transpose());
            let lengths = lengths.collect::<Result<DurationMicrosecondArray>>();
            Some(lengths.map(|own| Arc::new(own.with_data_type(DURATION)) as ArrayRef))
        }
        _ => None,
    }
}

fn numbers(texts: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let one =
        |text: Option<&str>| text.map_or(Ok(Value::Null), |text| value::from_numeric(text, to));
    let values = texts.as_string::<i32>().iter().map(one).collect::<Result<Vec<_>>>()?;
    value::build(to, &values.iter().collect::<Vec<_>>())
}
