//! One value as Spark's `show` spells it.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::DataType;

use crate::types::{cast_exactly, widened};
use crate::{Result, Value, Zone};

const TIMESTAMP_FORMAT: &str = "%Y-%m-%d %H:%M:%S%.f";

/// The text of one row of an array.
pub fn format_cell(array: &dyn Array, row: usize) -> String {
    spell(array, row).unwrap_or_else(|error| format!("<{error}>"))
}

fn spell(array: &dyn Array, row: usize) -> Result<String> {
    let all =
        |array: &dyn Array| (0..array.len()).map(|row| format_cell(array, row)).collect::<Vec<_>>();
    Ok(match array.data_type() {
        data_type if data_type.is_null() || array.is_null(row) => "NULL".to_owned(),
        DataType::Float32 => float(array.as_primitive::<Float32Type>().value(row)),
        DataType::Float64 => float(array.as_primitive::<Float64Type>().value(row)),
        DataType::Binary => {
            let bytes =
                array.as_binary::<i32>().value(row).iter().map(|byte| format!("{byte:02X}"));
            format!("[{}]", bytes.collect::<Vec<_>>().join(" "))
        }
        DataType::List(_) => format!("[{}]", all(&array.as_list::<i32>().value(row)).join(", ")),
        DataType::FixedSizeList(..) => {
            format!("[{}]", all(&array.as_fixed_size_list().value(row)).join(", "))
        }
        own if *own == *crate::types::NUMERIC => format_cell(array.as_struct().column(0), row),
        DataType::Struct(_) => {
            let fields = array.as_struct().columns().iter().map(|field| format_cell(field, row));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            let pairs = all(entries.column(0)).into_iter().zip(all(entries.column(1)));
            format!(
                "{{{}}}",
                pairs
                    .map(|(key, value)| format!("{key} -> {value}"))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        // Arrow's own rules for zones are old.
        DataType::Timestamp(_, Some(zone)) => match crate::value::read(array, row)? {
            Value::Instant(own) => {
                Zone::named(zone)?.local(own)?.format(TIMESTAMP_FORMAT).to_string()
            }
            _ => unreachable!("a timestamp with a zone is an instant"),
        },
        other if !other.is_temporal() && widened(other) != *other => {
            spell(&cast_exactly(&array.slice(row, 1), &widened(other))?, 0)?
        }
        _ => {
            let options = FormatOptions::new().with_timestamp_format(Some(TIMESTAMP_FORMAT));
            ArrayFormatter::try_new(array, &options)?.value(row).try_to_string()?
        }
    })
}

fn float(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").replace("inf", "Infinity").replace('e', "E")
}
