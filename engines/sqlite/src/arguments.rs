//! SQLite's values as arguments. Each has a storage class of its own, whatever its column's type.

use std::collections::BTreeMap;

use rusqlite::types::ValueRef;
use serde_json::value::RawValue;
use udaf::arrow::datatypes::{DataType, FieldRef};
use udaf::chrono::{DateTime, NaiveDate, NaiveDateTime};
use udaf::engine::types::{INT128, cast_exactly, children, list_element, parse_decimal, type_name};
use udaf::engine::{error, value};
use udaf::{Error, Value};

/// A double holds every integer up to this one.
pub(crate) const LARGEST_EXACT: u64 = 1 << f64::MANTISSA_DIGITS;
const SHOWN_CHARACTERS: usize = 40;

/// The type of a value's storage class.
pub(crate) fn stored_type(value: ValueRef<'_>) -> DataType {
    match value {
        ValueRef::Null => DataType::Null,
        ValueRef::Integer(_) => DataType::Int64,
        ValueRef::Real(_) => DataType::Float64,
        ValueRef::Text(_) => DataType::Utf8,
        ValueRef::Blob(_) => DataType::Binary,
    }
}

/// The value in this type, unless it would change or be guessed.
pub(crate) fn read(value: ValueRef<'_>, to: &DataType) -> Option<Value> {
    let decimal = |text: &str| match *to {
        DataType::Decimal128(digits, scale) => {
            Some(Value::Decimal { units: parse_decimal(text, digits, scale)?, scale })
        }
        _ => None,
    };
    let is_integer = to.is_integer() || *to == INT128;
    match (value, to) {
        (ValueRef::Null, _) => Some(Value::Null),
        (ValueRef::Integer(flag @ 0..=1), DataType::Boolean) => Some((flag == 1).into()),
        (ValueRef::Integer(number), _) if is_integer => fitting(number.into(), to),
        (ValueRef::Integer(number), _) if to.is_floating() => {
            (number as f64 as i128 == number.into()).then_some((number as f64).into())
        }
        (ValueRef::Integer(number), _) => decimal(&number.to_string()),
        (ValueRef::Real(number), DataType::Float32) if number.is_finite() => {
            (number as f32).is_finite().then_some(number.into())
        }
        (ValueRef::Real(number), _) if to.is_floating() => Some(number.into()),
        (ValueRef::Real(number), _) if is_integer => {
            fitting(Some(number as i128).filter(|whole| *whole as f64 == number)?, to)
        }
        (ValueRef::Real(number), _) => decimal(&number.to_string()),
        (ValueRef::Blob(bytes), DataType::Binary) => Some(Value::Binary(bytes.to_vec())),
        (ValueRef::Blob(_), _) => None,
        (ValueRef::Text(bytes), _) => {
            let text = str::from_utf8(bytes).ok()?;
            match to {
                DataType::Utf8 => Some(text.into()),
                DataType::Date32 => NaiveDate::parse_from_str(text, "%F").ok().map(Value::Date),
                DataType::Timestamp(_, None) => local_time(text).map(Value::Timestamp),
                DataType::Timestamp(..) => instant(text),
                DataType::Duration(_) | DataType::Time64(_) => {
                    let texts = value::build(&DataType::Utf8, &[&text.into()]).ok()?;
                    // Arrow would take a bare number for a count of ticks.
                    let is_number = text.trim().parse::<f64>().is_ok();
                    value::read(&cast_exactly(&texts, to).ok().filter(|_| !is_number)?, 0).ok()
                }
                nested if nested.is_nested() => from_json(serde_json::from_str(text).ok()?, to),
                // Such a result is text, since no storage class holds it.
                _ if is_integer => {
                    fitting(text.parse().ok().filter(|wide| i64::try_from(*wide).is_err())?, to)
                }
                _ => decimal(text),
            }
        }
    }
}

fn fitting(number: i128, to: &DataType) -> Option<Value> {
    let bits = 8 * to.primitive_width()? as u32;
    let fits = match to.is_unsigned_integer() {
        true => number >> bits == 0,
        false => *to == INT128 || matches!(number >> (bits - 1), 0 | -1),
    };
    fits.then_some(Value::Int(number))
}

/// The spellings that SQLite's own date functions take.
fn local_time(text: &str) -> Option<NaiveDateTime> {
    let forms = ["%F %T%.f", "%FT%T%.f", "%F %R", "%FT%R"];
    let time = forms.iter().find_map(|form| NaiveDateTime::parse_from_str(text, form).ok());
    time.or_else(|| NaiveDate::parse_from_str(text, "%F").ok().map(Into::into))
}

/// SQLite takes a time with no zone for one in UTC.
fn instant(text: &str) -> Option<Value> {
    let zoned = DateTime::parse_from_rfc3339(text).ok().map(|time| time.to_utc());
    zoned.or_else(|| Some(local_time(text)?.and_utc())).map(Value::Instant)
}

fn from_json(json: &RawValue, to: &DataType) -> Option<Value> {
    let (text, inside) = (json.get(), children(to));
    let members = || serde_json::from_str::<BTreeMap<String, &RawValue>>(text).ok();
    match (text, to) {
        ("null", _) => Some(Value::Null),
        (_, DataType::Struct(fields)) => {
            let members = members()?;
            let field = |own: &FieldRef| from_json(members.get(own.name())?, own.data_type());
            fields.iter().map(field).collect::<Option<_>>().map(Value::Struct)
        }
        (_, DataType::Map(..)) => {
            let entry = |(key, value): (String, &RawValue)| {
                let as_text = read(ValueRef::Text(key.as_bytes()), inside[0].data_type());
                let key = as_text
                    .or_else(|| from_json(serde_json::from_str(&key).ok()?, inside[0].data_type()));
                Some((key?, from_json(value, inside[1].data_type())?))
            };
            members()?.into_iter().map(entry).collect::<Option<_>>().map(Value::Map)
        }
        _ if list_element(to).is_some() => {
            let elements = serde_json::from_str::<Vec<&RawValue>>(text).ok()?.into_iter();
            elements
                .map(|own| from_json(own, inside[0].data_type()))
                .collect::<Option<_>>()
                .map(Value::List)
        }
        ("true" | "false", _) => read(ValueRef::Integer((text == "true").into()), to),
        _ => match serde_json::from_str::<String>(text) {
            Ok(hex) if *to == DataType::Binary => from_hex(&hex).map(Value::Binary),
            Ok(name) if to.is_floating() => {
                name.parse().ok().filter(|own: &f64| !own.is_finite()).map(Value::Float)
            }
            Ok(text) => read(ValueRef::Text(text.as_bytes()), to),
            Err(_) if to.is_floating() => read(ValueRef::Real(text.parse().ok()?), to),
            Err(_) if to.is_numeric() => text
                .parse()
                .ok()
                .and_then(|number| read(ValueRef::Integer(number), to))
                .or_else(|| read(ValueRef::Text(text.as_bytes()), to)),
            Err(_) => read(ValueRef::Integer(text.parse().ok()?), to),
        },
    }
}

fn from_hex(hex: &str) -> Option<Vec<u8>> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok()).collect()
}

#[cold]
pub(crate) fn refusal(name: &str, to: &DataType, value: ValueRef<'_>) -> Error {
    let found = match value {
        ValueRef::Null => "NULL".to_owned(),
        ValueRef::Integer(number) => format!("the integer {number}"),
        ValueRef::Real(number) => format!("the real {number:?}"),
        ValueRef::Text(bytes) => {
            let text: String =
                String::from_utf8_lossy(bytes).chars().take(SHOWN_CHARACTERS).collect();
            format!("the string {text:?}")
        }
        ValueRef::Blob(bytes) => format!("a blob of {} bytes", bytes.len()),
    };
    let form = match to {
        _ if to.is_nested() => ", as JSON text",
        _ if to.is_temporal() => ", as ISO text",
        _ => "",
    };
    error!(Data, "the argument `{name}` takes {}{form}, but a row has {found}", type_name(to))
}
