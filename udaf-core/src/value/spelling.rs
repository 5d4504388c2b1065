//! Numerics and intervals, whose equal values may be written in several ways.

use arrow_schema::DataType;
use chrono::TimeDelta;

use super::Value;
use crate::names::quote;
use crate::types::{INTERVAL, NUMERIC, children, type_name};
use crate::{Result, error};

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

pub(crate) fn unfit(text: &str, to: &DataType) -> crate::Error {
    let (text, to) = (quote(text), type_name(to));
    error!(Data, "{text} does not fit {to}; cast it to a decimal that does, or to a double")
}
