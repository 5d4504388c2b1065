//! Enums, numerics and intervals as the ordinary types that an argument declares.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, DurationMicrosecondArray};
use arrow_schema::DataType;

use crate::types::{DURATION, INTERVAL, NUMERIC, interval_microseconds, label_type};
use crate::value::spelling::unfit;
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
    let parse = |text: &str| {
        // A float would take a number past its range for infinity.
        let is_number = text.ends_with(|last: char| last.is_ascii_digit());
        value::from_text(text, to)
            .filter(|own| !matches!(own, Value::Float(own) if is_number && own.is_infinite()))
    };
    let one = |text: Option<&str>| {
        text.map_or(Ok(Value::Null), |text| parse(text).ok_or_else(|| unfit(text, to)))
    };
    let values = texts.as_string::<i32>().iter().map(one).collect::<Result<Vec<_>>>()?;
    value::build(to, &values.iter().collect::<Vec<_>>())
}
