//! Results as SQLite's values. What no storage class holds is text: ISO for a time, JSON if nested.

use rusqlite::functions::SubType;
use rusqlite::types::Value as Plain;
use udaf::arrow::array::{Array, ArrayRef};
use udaf::engine::types::without_trailing_zeros;
use udaf::engine::{error, value};
use udaf::{Result, Value};

use crate::arguments::SHORT_DECIMALS;

/// The subtype by which SQLite's JSON functions know their own texts: <https://sqlite.org/json1.html#varg>
const JSON: SubType = Some(b'J' as _);

/// A value and its subtype.
pub(crate) type Stored = (Plain, SubType);

pub(crate) const NULL: Stored = (Plain::Null, None);

/// The one row of an array.
pub(crate) fn stored(result: &ArrayRef) -> Result<Stored> {
    let text = |own| value::to_text(own, result.data_type());
    let plain = match value::read(result, 0)? {
        Value::Null => Plain::Null,
        Value::Bool(flag) => flag.into(),
        Value::Int(number) if let Ok(number) = i64::try_from(number) => number.into(),
        Value::Float(number) => number.into(),
        Value::Binary(bytes) => bytes.into(),
        Value::Decimal { units, scale: scale @ 1..=18 }
            if units.unsigned_abs() < SHORT_DECIMALS.into() =>
        {
            (units as i64 as f64 / 10i64.pow(scale as u32) as f64).into()
        }
        decimal @ Value::Decimal { .. } => number(&text(decimal)?)?,
        nested @ (Value::List(_) | Value::Map(_) | Value::Struct(_)) => {
            return Ok((text(nested)?.into(), JSON));
        }
        other => text(other)?.into(),
    };
    Ok((plain, None))
}

/// As text a decimal would sort after every number, and 100 before 20.
fn number(text: &str) -> Result<Plain> {
    let digits = without_trailing_zeros(text);
    let real = digits.parse().ok().filter(|real: &f64| real.to_string() == digits).map(Plain::Real);
    let integer = digits.parse().ok().map(Plain::Integer);
    // A column of one type divides alike in every row.
    let own = if text.contains('.') { real.or(integer) } else { integer.or(real) };
    own.ok_or_else(|| {
        error!(
            Data,
            "its result {text} has more digits than SQLite's numbers hold; a list or a struct keeps \
             them all, as `_each` of a `json_array` gives"
        )
    })
}
