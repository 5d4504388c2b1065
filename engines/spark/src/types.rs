//! Spark's types, as the JSON that it writes them in, and Arrow's.

use serde_json::{Value as Json, json};
use udaf::Result;
use udaf::arrow::datatypes::{DataType, Field, TimeUnit};
use udaf::engine::error;
use udaf::engine::types::{
    DECIMAL_DIGITS, DURATION, INSTANT_ZONE, INT128, TIMESTAMP, children, list_element,
    map_children, map_type, type_name,
};

/// Spark holds a time of day in nanoseconds, whatever its precision.
const NANOSECOND_TIME: DataType = DataType::Time64(TimeUnit::Nanosecond);

fn leaves() -> [(&'static str, DataType); 15] {
    [
        ("void", DataType::Null),
        ("boolean", DataType::Boolean),
        ("byte", DataType::Int8),
        ("short", DataType::Int16),
        ("integer", DataType::Int32),
        ("long", DataType::Int64),
        ("float", DataType::Float32),
        ("double", DataType::Float64),
        ("string", DataType::Utf8),
        ("binary", DataType::Binary),
        ("date", DataType::Date32),
        ("interval day to second", DURATION),
        ("time(6)", NANOSECOND_TIME),
        ("timestamp_ntz", TIMESTAMP),
        ("timestamp", DataType::Timestamp(TimeUnit::Microsecond, Some(INSTANT_ZONE.into()))),
    ]
}

/// A string of any length or collation becomes `text`.
pub(crate) fn from_spark(spark: &Json, text: &DataType) -> Result<DataType> {
    let unknown = || error!(Plan, "the type {spark} cannot be read; cast it to another");
    let inside = |name, part: &Json| from_spark(part, text).map(|own| Field::new(name, own, true));
    let Some(name) = spark.as_str() else {
        return match spark["type"].as_str() {
            Some("array") => Ok(DataType::List(inside("item", &spark["elementType"])?.into())),
            Some("map") => {
                let key = inside("key", &spark["keyType"])?.with_nullable(false);
                Ok(map_type(key, inside("value", &spark["valueType"])?))
            }
            Some("struct") => {
                let fields = spark["fields"].as_array().into_iter().flatten();
                let fields =
                    fields.map(|own| inside(own["name"].as_str().unwrap_or(""), &own["type"]));
                fields.collect::<Result<_>>().map(DataType::Struct)
            }
            Some("udt") => from_spark(&spark["sqlType"], text),
            _ => Err(unknown()),
        };
    };
    let decimal = || {
        let (digits, scale) = name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
        Some(DataType::Decimal128(digits.parse().ok()?, scale.parse().ok()?))
    };
    if ["string", "char(", "varchar("].iter().any(|start| name.starts_with(start)) {
        return Ok(text.clone());
    }
    let name = match name.split([' ', '(']).collect::<Vec<_>>()[..] {
        ["interval", "day" | "hour" | "minute" | "second", ..] => "interval day to second",
        ["time", _] => "time(6)",
        _ => name,
    };
    let leaf = leaves().into_iter().find(|(known, _)| *known == name);
    leaf.map(|(_, own)| own).or_else(decimal).ok_or_else(unknown)
}

/// The nearest type that Spark has: none is unsigned, finer than a microsecond or over 38 digits.
pub(crate) fn lowered(own: &DataType) -> DataType {
    match own {
        DataType::UInt8 => DataType::Int16,
        DataType::UInt16 => DataType::Int32,
        DataType::UInt32 => DataType::Int64,
        DataType::UInt64 => DataType::Decimal128(20, 0),
        wide if *wide == INT128 => DataType::Decimal128(DECIMAL_DIGITS, 0),
        DataType::Timestamp(_, zone) => {
            DataType::Timestamp(TimeUnit::Microsecond, zone.as_ref().map(|_| INSTANT_ZONE.into()))
        }
        DataType::Time64(_) => NANOSECOND_TIME,
        DataType::FixedSizeList(element, _) => lowered(&DataType::List(element.clone())),
        other => {
            map_children(other, |child| child.clone().with_data_type(lowered(child.data_type())))
        }
    }
}

/// The type must be lowered.
pub(crate) fn to_spark(own: &DataType) -> Result<Json> {
    let inside = children(own).iter().map(|child| to_spark(child.data_type()));
    let inside: Vec<Json> = inside.collect::<Result<_>>()?;
    Ok(match own {
        DataType::Struct(fields) => {
            let fields = fields.iter().zip(inside).map(|(field, own)| {
                json!({"metadata": {}, "name": field.name(), "nullable": true, "type": own})
            });
            json!({"type": "struct", "fields": fields.collect::<Vec<_>>()})
        }
        DataType::Map(..) => {
            json!({"type": "map", "keyType": inside[0], "valueType": inside[1], "valueContainsNull": true})
        }
        list if list_element(list).is_some() => {
            json!({"type": "array", "elementType": inside[0], "containsNull": true})
        }
        DataType::Decimal128(digits, scale @ 0..) => format!("decimal({digits},{scale})").into(),
        leaf => {
            let known = leaves().into_iter().find(|(_, known)| known == leaf);
            known.ok_or_else(|| error!(Plan, "Spark has no type for {}", type_name(leaf)))?.0.into()
        }
    })
}
