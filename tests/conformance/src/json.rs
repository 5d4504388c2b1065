//! Rows between JSON and Arrow. A duration is its microseconds, and what else JSON lacks is a string.

use serde_json::Value as Json;
use udaf::Value;
use udaf::arrow::array::{ArrayRef, RecordBatch};
use udaf::arrow::datatypes::{DataType, SchemaRef};
use udaf::chrono::TimeDelta;
use udaf::engine::{types, value};

pub(crate) fn to_batch(schema: &SchemaRef, rows: &[Vec<Json>]) -> RecordBatch {
    let columns = schema.fields().iter().enumerate().map(|(index, field)| {
        let plain = match field.data_type() {
            DataType::Dictionary(_, values) => values,
            other => other,
        };
        let values: Vec<Value> = rows.iter().map(|row| to_value(&row[index], plain)).collect();
        let column = value::build(plain, &values.iter().collect::<Vec<_>>()).unwrap();
        types::cast_exactly(&column, field.data_type()).unwrap()
    });
    RecordBatch::try_new(schema.clone(), columns.collect()).unwrap()
}

fn to_value(json: &Json, data_type: &DataType) -> Value {
    match (json.as_i64(), data_type) {
        (Some(ticks), DataType::Duration(_)) => TimeDelta::microseconds(ticks).into(),
        _ => value::from_json(&json.to_string(), data_type)
            .unwrap_or_else(|| panic!("{json} is no {data_type}")),
    }
}

pub(crate) fn from_batch(batch: &RecordBatch) -> Vec<Json> {
    let plain =
        |own: &ArrayRef| types::cast_exactly(own, &types::widened(own.data_type())).unwrap();
    let columns: Vec<_> = batch
        .columns()
        .iter()
        .map(|own| if own.data_type().is_nested() { own.clone() } else { plain(own) })
        .collect();
    let row = |row| {
        let cells = columns.iter();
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
        Value::Map(entries) => entries
            .into_iter()
            .map(|(key, own)| {
                (
                    value::to_text(key, inside[0].data_type()).unwrap(),
                    from_value(own, inside[1].data_type()),
                )
            })
            .collect(),
        Value::Duration(length) => length.num_microseconds().into(),
        Value::Time(own) => own.format("%T%.6f").to_string().into(),
        Value::Timestamp(own) => own.format("%F %T%.6f").to_string().into(),
        Value::Instant(own) => own.format("%F %T%.6f+00:00").to_string().into(),
        other => value::to_text(other, data_type).unwrap().into(),
    }
}

/// The cells of a row that are integers. Rows that agree have the same ones.
pub(crate) fn integers(row: &Json) -> Vec<i64> {
    row.as_array().into_iter().flatten().filter_map(Json::as_i64).collect()
}

/// How far a float may be from the expected one.
#[derive(Clone, Copy)]
pub(crate) struct Tolerance {
    relative: f64,
    absolute: f64,
}

impl Tolerance {
    /// The table of cases has its results to seven digits.
    pub(crate) const WRITTEN: Self = Self { relative: 1e-7, absolute: 0.0 };
    /// A variance of zero keeps a trace of the rows that have left its frame.
    pub(crate) const GENERATED: Self = Self { relative: 1e-11, absolute: 1e-9 };
}

/// Everything but floats must agree exactly.
pub(crate) fn are_close(left: &Json, right: &Json, tolerance: Tolerance) -> bool {
    match (left, right) {
        (Json::Array(left), Json::Array(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(l, r)| are_close(l, r, tolerance))
        }
        _ if left.is_f64() && right.is_f64() => {
            let (left, right) = (left.as_f64().unwrap(), right.as_f64().unwrap());
            (left - right).abs() <= tolerance.relative * right.abs() + tolerance.absolute
        }
        _ => left == right,
    }
}
