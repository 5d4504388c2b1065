//! Rows between JSON and Arrow. Decimals and floats that are not finite are JSON strings.

use serde_json::Value as Json;
use udaf::Value;
use udaf::arrow::array::RecordBatch;
use udaf::arrow::datatypes::{DataType, SchemaRef};
use udaf::engine::{types, value};

pub(crate) fn to_batch(schema: &SchemaRef, rows: &[Vec<Json>]) -> RecordBatch {
    let columns = schema.fields().iter().enumerate().map(|(index, field)| {
        let values: Vec<Value> =
            rows.iter().map(|row| to_value(&row[index], field.data_type())).collect();
        value::build(field.data_type(), &values.iter().collect::<Vec<_>>()).unwrap()
    });
    RecordBatch::try_new(schema.clone(), columns.collect()).unwrap()
}

fn to_value(json: &Json, data_type: &DataType) -> Value {
    match (json, data_type) {
        (Json::Null, _) => Value::Null,
        (Json::Bool(flag), _) => Value::Bool(*flag),
        (Json::String(text), DataType::Utf8) => text.as_str().into(),
        (Json::String(text), &DataType::Decimal128(digits, scale)) => {
            Value::Decimal { units: types::parse_decimal(text, digits, scale).unwrap(), scale }
        }
        (Json::String(text), _) => Value::Float(text.parse().unwrap()),
        (_, DataType::Struct(fields)) => Value::Struct(
            fields.iter().map(|field| to_value(&json[field.name()], field.data_type())).collect(),
        ),
        (Json::Array(items), DataType::List(item)) => {
            Value::List(items.iter().map(|own| to_value(own, item.data_type())).collect())
        }
        _ if data_type.is_floating() => json.as_f64().unwrap().into(),
        _ => json.as_i64().unwrap().into(),
    }
}

pub(crate) fn from_batch(batch: &RecordBatch) -> Vec<Json> {
    let row = |row| {
        let cells = batch.columns().iter();
        cells.map(|cell| from_value(value::read(cell, row).unwrap(), cell.data_type())).collect()
    };
    (0..batch.num_rows()).map(row).collect()
}

fn from_value(value: Value, data_type: &DataType) -> Json {
    let inside = types::children(data_type);
    match value {
        Value::Null => Json::Null,
        Value::Bool(flag) => flag.into(),
        Value::Int(number) => i64::try_from(number).unwrap().into(),
        Value::Float(number) if number.is_finite() => number.into(),
        Value::String(text) => text.into(),
        Value::List(values) => {
            values.into_iter().map(|value| from_value(value, inside[0].data_type())).collect()
        }
        Value::Struct(values) => std::iter::zip(inside, values)
            .map(|(field, value)| (field.name(), from_value(value, field.data_type())))
            .collect(),
        other => value::format_cell(&value::build(data_type, &[&other]).unwrap(), 0).into(),
    }
}

/// Floats agree to seven digits, and everything else exactly.
pub(crate) fn are_close(left: &Json, right: &Json) -> bool {
    match (left, right) {
        (Json::Array(left), Json::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(l, r)| are_close(l, r))
        }
        _ if left.is_f64() && right.is_f64() => {
            let (left, right) = (left.as_f64().unwrap(), right.as_f64().unwrap());
            (left - right).abs() <= 1e-7 * right.abs()
        }
        _ => left == right,
    }
}
