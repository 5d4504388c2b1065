//! Types that SQL engines have and Arrow lacks. Each is a struct with fields that no user names.
//!
//! | type | fields | an `Any` compares | a declared argument gets |
//! |---|---|---|---|
//! | enum | position, label | the position | the label |
//! | numeric | its text | the number | a decimal, an integer or a float |
//! | interval | months, days, microseconds | the length | a duration |

use std::sync::{Arc, LazyLock};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, DurationMicrosecondArray};
use arrow_schema::{DataType, Field};
use chrono::TimeDelta;

use super::{DURATION, children, interval_microseconds, type_name};
use crate::names::quote;
use crate::{Result, Value, error, value};

const POSITION: &str = "udaf.position";

/// A decimal whose every value has a scale of its own, as PostgreSQL's `numeric` has. Its one field
/// is the value in plain notation, or `NaN`, `Infinity` or `-Infinity`.
pub static NUMERIC: LazyLock<DataType> =
    LazyLock::new(|| struct_of([("udaf.numeric", DataType::Utf8)]));

/// An interval, whose fields are its months, days and microseconds.
pub static INTERVAL: LazyLock<DataType> = LazyLock::new(|| {
    let names = ["udaf.months", "udaf.days", "udaf.microseconds"];
    struct_of(names.map(|name| (name, DataType::Int64)))
});

fn struct_of<const N: usize>(fields: [(&str, DataType); N]) -> DataType {
    DataType::Struct(fields.into_iter().map(|(name, own)| Field::new(name, own, true)).collect())
}

/// An enum, whose fields are a value's position in the declared order, and its label.
pub fn enum_type(label: DataType) -> DataType {
    struct_of([(POSITION, DataType::Int64), ("udaf.label", label)])
}

/// The type of the labels, if this is an [`enum_type`].
pub fn label_type(own: &DataType) -> Option<&DataType> {
    match children(own) {
        [position, label] if position.name() == POSITION => Some(label.data_type()),
        _ => None,
    }
}

/// Whether two values of the type can be equal, though they are written differently.
pub(crate) fn has_spellings(own: &DataType) -> bool {
    *own == *NUMERIC || *own == *INTERVAL
}

/// The value that is compared, in which numerics have no trailing zeros and intervals are durations.
pub(crate) fn without_spelling(value: &Value, own: &DataType) -> Result<Value> {
    let inside = |value, at: usize| without_spelling(value, children(own)[at].data_type());
    Ok(match value {
        Value::Struct(parts) => match &parts[..] {
            [Value::String(text)] if *own == *NUMERIC => number(text)?,
            // PostgreSQL and DuckDB both compare a month as 30 days.
            &[Value::Int(months), Value::Int(days), Value::Int(ticks)] if *own == *INTERVAL => {
                let days = TimeDelta::try_days((months * 30 + days) as i64);
                let length =
                    days.and_then(|own| own.checked_add(&TimeDelta::microseconds(ticks as i64)));
                length
                    .ok_or_else(|| error!(Data, "an interval is infinite or out of range"))?
                    .into()
            }
            _ => Value::Struct(
                parts.iter().zip(0..).map(|(own, at)| inside(own, at)).collect::<Result<_>>()?,
            ),
        },
        Value::List(values) => {
            Value::List(values.iter().map(|value| inside(value, 0)).collect::<Result<_>>()?)
        }
        Value::Map(entries) => {
            let entry = |(key, value)| Ok((inside(key, 0)?, inside(value, 1)?));
            Value::Map(
                entries.iter().map(|(key, value)| entry((key, value))).collect::<Result<_>>()?,
            )
        }
        other => other.clone(),
    })
}

fn number(text: &str) -> Result<Value> {
    if !text.ends_with(|last: char| last.is_ascii_digit()) {
        return text.parse().map(Value::Float).map_err(|_| unfit(text, &NUMERIC));
    }
    let digits = text.replace('.', "");
    let significant = digits.trim_end_matches('0');
    if significant.trim_start_matches(['-', '0']).is_empty() {
        return Ok(Value::Decimal { units: 0, scale: 0 });
    }
    let scale = places(text) as i64 - (digits.len() - significant.len()) as i64;
    let parts = significant.parse().ok().zip(i8::try_from(scale).ok());
    parts.map(|(units, scale)| Value::Decimal { units, scale }).ok_or_else(|| {
        error!(Data, "{} has over 38 digits; round it, or cast it to a double", quote(text))
    })
}

/// The digits after a numeric's point.
pub(crate) fn places(text: &str) -> usize {
    text.split_once('.').map_or(0, |(_, fraction)| fraction.len())
}

fn unfit(text: &str, to: &DataType) -> crate::Error {
    let (text, to) = (quote(text), type_name(to));
    error!(Data, "{text} does not fit {to}; cast it to a decimal that does, or to a double")
}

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
