//! Results as SQLite's values. What no storage class holds is text: ISO for a time, JSON if nested.

use rusqlite::types::Value as Stored;
use udaf::arrow::array::ArrayRef;
use udaf::arrow::datatypes::{DataType, FieldRef};
use udaf::engine::types::children;
use udaf::engine::value;
use udaf::{Result, Value};

/// The one row of an array.
pub(crate) fn stored(result: &ArrayRef) -> Result<Stored> {
    to_stored(value::read(result, 0)?, result.data_type())
}

fn to_stored(value: Value, data_type: &DataType) -> Result<Stored> {
    Ok(match value {
        Value::Null => Stored::Null,
        Value::Bool(flag) => flag.into(),
        Value::Int(number) => {
            i64::try_from(number).map_or_else(|_| number.to_string().into(), Stored::Integer)
        }
        Value::Float(number) => number.into(),
        Value::String(text) => text.into(),
        Value::Binary(bytes) => bytes.into(),
        Value::Instant(time) => time.format("%F %T%.f%:z").to_string().into(),
        nested @ (Value::List(_) | Value::Map(_) | Value::Struct(_)) => {
            json(nested, data_type)?.into()
        }
        other => value::format_cell(&value::build(data_type, &[&other])?, 0).into(),
    })
}

/// It is written here so that a struct's fields keep their order.
fn json(value: Value, data_type: &DataType) -> Result<String> {
    let inside = children(data_type);
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let object = |members: Result<Vec<String>>| Ok(format!("{{{}}}", members?.join(",")));
    match value {
        Value::Bool(flag) => Ok(flag.to_string()),
        Value::List(values) => {
            let elements = values.into_iter().map(|own| json(own, inside[0].data_type()));
            Ok(format!("[{}]", elements.collect::<Result<Vec<_>>>()?.join(",")))
        }
        Value::Struct(values) => {
            let member = |(own, field): (Value, &FieldRef)| {
                Ok(format!("{}:{}", quoted(field.name()), json(own, field.data_type())?))
            };
            object(values.into_iter().zip(inside).map(member).collect())
        }
        Value::Map(entries) => {
            let member = |(key, own)| {
                let key = json(key, inside[0].data_type())?;
                let key = if key.starts_with('"') { key } else { quoted(&key) };
                Ok(format!("{key}:{}", json(own, inside[1].data_type())?))
            };
            object(entries.into_iter().map(member).collect())
        }
        leaf => Ok(match to_stored(leaf, data_type)? {
            Stored::Null => "null".to_owned(),
            Stored::Integer(number) => number.to_string(),
            Stored::Real(number) if number.is_finite() => format!("{number:?}"),
            Stored::Real(number) => quoted(&number.to_string().replace("inf", "Infinity")),
            Stored::Text(text) => quoted(&text),
            Stored::Blob(bytes) => {
                quoted(&bytes.iter().map(|byte| format!("{byte:02X}")).collect::<String>())
            }
        }),
    }
}
