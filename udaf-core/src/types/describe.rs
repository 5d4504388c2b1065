//! Types and schemas in Spark's words.

use std::fmt::Write;

use arrow_schema::{DataType, Fields, IntervalUnit, TimeUnit};

use super::variables::ANY_DECIMAL;
use super::{INT128, TypeVariable, children, list_element};
use crate::names::escape_controls;

/// A type on one line, such as `array<long>`.
pub fn type_name(data_type: &DataType) -> String {
    match data_type {
        own if *own == *super::NUMERIC => return "numeric".to_owned(),
        own if *own == *super::INTERVAL => return "interval".to_owned(),
        own if super::label_type(own).is_some() => return "enum".to_owned(),
        _ => {}
    }
    let is_struct = matches!(data_type, DataType::Struct(_));
    let parts: Vec<String> = children(data_type)
        .iter()
        .map(|child| {
            let name = if is_struct {
                format!("{}: ", escape_controls(child.name()))
            } else {
                String::new()
            };
            name + &type_name(child.data_type())
        })
        .collect();
    if parts.is_empty() {
        outer_name(data_type)
    } else {
        format!("{}<{}>", outer_name(data_type), parts.join(", "))
    }
}

fn outer_name(data_type: &DataType) -> String {
    use DataType::*;
    let name = match data_type {
        _ if *data_type == INT128 => "int128",
        _ if *data_type == ANY_DECIMAL => "decimal",
        _ if TypeVariable::of(data_type).is_some() => "any",
        _ if list_element(data_type).is_some() => "array",
        Null => "void",
        Boolean => "boolean",
        Int8 => "byte",
        Int16 => "short",
        Int32 => "integer",
        Int64 => "long",
        UInt8 => "unsigned byte",
        UInt16 => "unsigned short",
        UInt32 => "unsigned integer",
        UInt64 => "unsigned long",
        Float32 => "float",
        Float64 => "double",
        Utf8 | LargeUtf8 | Utf8View => "string",
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => "binary",
        Date32 | Date64 => "date",
        Timestamp(TimeUnit::Nanosecond, None) => "timestamp_ntz(9)",
        Timestamp(TimeUnit::Nanosecond, Some(_)) => "timestamp(9)",
        Timestamp(_, None) => "timestamp_ntz",
        Timestamp(_, Some(_)) => "timestamp",
        Duration(TimeUnit::Nanosecond) => "interval(9)",
        Duration(_) | Interval(IntervalUnit::DayTime | IntervalUnit::MonthDayNano) => "interval",
        Interval(IntervalUnit::YearMonth) => "interval of months",
        Time64(TimeUnit::Nanosecond) => "time(9)",
        Time32(_) | Time64(_) => "time",
        Struct(_) => "struct",
        Map(..) => "map",
        Dictionary(_, values) => return outer_name(values),
        Decimal32(digits, scale)
        | Decimal64(digits, scale)
        | Decimal128(digits, scale)
        | Decimal256(digits, scale) => {
            return format!("decimal({digits},{scale})");
        }
        other => return other.to_string().to_lowercase(),
    };
    name.to_owned()
}

/// A schema as Spark's `printSchema` draws it.
pub fn schema_tree(fields: &Fields) -> String {
    let mut tree = "root\n".to_owned();
    draw(&DataType::Struct(fields.clone()), " |", &mut tree);
    tree
}

fn draw(parent: &DataType, margin: &str, tree: &mut String) {
    for (index, child) in children(parent).iter().enumerate() {
        let (name, null_label) = match parent {
            DataType::Struct(_) => (child.name().as_str(), Some("nullable")),
            DataType::Map(..) if index == 0 => ("key", None),
            DataType::Map(..) => ("value", Some("valueContainsNull")),
            _ => ("element", Some("containsNull")),
        };
        let nulls = null_label.map(|label| format!(" ({label} = {})", child.is_nullable()));
        let (name, kind) = (escape_controls(name), outer_name(child.data_type()));
        let _ = writeln!(tree, "{margin}-- {name}: {kind}{}", nulls.unwrap_or_default());
        draw(child.data_type(), &format!("{margin}    |"), tree);
    }
}
