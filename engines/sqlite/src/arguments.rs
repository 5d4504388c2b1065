//! SQLite's values as arguments. Each has a storage class of its own, whatever its column's type.

use rusqlite::types::ValueRef;
use udaf::arrow::datatypes::{DataType, TimeUnit};
use udaf::engine::types::{
    DECIMAL_DIGITS, INSTANT_ZONE, INT128, TIMESTAMP, parse_decimal, type_name,
};
use udaf::engine::{error, value};
use udaf::{Error, Value};

/// A double holds every integer up to this one.
pub(crate) const LARGEST_EXACT: u64 = 1 << f64::MANTISSA_DIGITS;
/// A decimal whose digits are below this is the only such one that rounds to its double.
pub(crate) const SHORT_DECIMALS: u64 = 10u64.pow(f64::DIGITS);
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
        (ValueRef::Integer(number), _) => {
            short_decimal(number as f64, to).or_else(|| decimal(&number.to_string()))
        }
        (ValueRef::Real(number), DataType::Float32) if number.is_finite() => {
            (number as f32).is_finite().then_some(number.into())
        }
        (ValueRef::Real(number), _) if to.is_floating() => Some(number.into()),
        (ValueRef::Real(number), _) if is_integer => {
            fitting(Some(number as i128).filter(|whole| *whole as f64 == number)?, to)
        }
        (ValueRef::Real(number), _) => {
            short_decimal(number, to).or_else(|| decimal(&number.to_string()))
        }
        (ValueRef::Blob(bytes), DataType::Binary) => Some(Value::Binary(bytes.to_vec())),
        (ValueRef::Blob(_), _) => None,
        (ValueRef::Text(bytes), _) => {
            let text = str::from_utf8(bytes).ok()?;
            // An integer is text only if no storage class holds it, as such a result is.
            let is_guess = to.is_floating() || *to == DataType::Binary;
            value::from_text(text, to).filter(|own| {
                !is_guess && !matches!(own, Value::Int(own) if i64::try_from(*own).is_ok())
            })
        }
    }
}

/// The usual decimal, without the cost of text.
fn short_decimal(number: f64, to: &DataType) -> Option<Value> {
    const MOST_PLACES: i8 = 6;
    let DataType::Decimal128(DECIMAL_DIGITS, scale @ 0..=20) = *to else { return None };
    let places = scale.min(MOST_PLACES);
    let one = 10i64.pow(places as u32) as f64;
    let units = (number * one + 0.5f64.copysign(number)) as i64;
    let padding = 10i64.pow((scale - places) as u32);
    (units.unsigned_abs() < SHORT_DECIMALS && units as f64 / one == number)
        .then(|| Value::Decimal { units: i128::from(units) * i128::from(padding), scale })
}

fn fitting(number: i128, to: &DataType) -> Option<Value> {
    let bits = 8 * to.primitive_width()? as u32;
    let fits = match to.is_unsigned_integer() {
        true => number >> bits == 0,
        false => *to == INT128 || matches!(number >> (bits - 1), 0 | -1),
    };
    fits.then_some(Value::Int(number))
}

/// A time in the one spelling whose bytes sort as its instants do. `None` if it has that, or is no time.
pub(crate) fn sortable_time(text: &str) -> Result<Option<String>, Error> {
    let [_, _, _, _, b'-', _, _, b'-', _, _, separator @ (b' ' | b'T'), _, _, b':', rest @ ..] =
        text.as_bytes()
    else {
        return Ok(None);
    };
    if *separator == b' ' && matches!(rest, [_, _, b':', _, _]) {
        return Ok(None);
    }
    match value::from_text(
        text,
        &DataType::Timestamp(TimeUnit::Nanosecond, Some(INSTANT_ZONE.into())),
    ) {
        Some(Value::Instant(time)) => Ok(Some(time.format("%F %T%.f").to_string())),
        _ if text.rsplit_once(' ').is_some_and(|(time, zone)| {
            zone.chars().all(char::is_alphabetic) && value::from_text(time, &TIMESTAMP).is_some()
        }) =>
        {
            Err(error!(
                Data,
                "the time {text:?} ends in a word, so it cannot be put in order; write an offset, as in -04:00"
            ))
        }
        _ => Ok(None),
    }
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
