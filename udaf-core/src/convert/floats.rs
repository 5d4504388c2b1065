//! Integers and decimals as doubles, where no digit may be lost.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, Float64Array};
use arrow_schema::DataType;

use crate::types::{cast_exactly, decimal_shape, widened, without_trailing_zeros};
use crate::value::format_cell;
use crate::{Result, error};

/// A double holds every number of this many digits.
const SAFE_DIGITS: i32 = 15;

/// Whether a value of `from` may be rounded on its way to `to`.
pub fn may_round(from: &DataType, to: &DataType) -> bool {
    let from = widened(from);
    *to == DataType::Float64
        && (from.is_integer() || from.is_decimal() || from == *crate::types::NUMERIC)
}

/// The doubles that are written as these numbers are. An error if one has too many digits.
pub fn exact_floats(numbers: &ArrayRef) -> Result<ArrayRef> {
    if *numbers.data_type() == *crate::types::NUMERIC {
        return written_as_floats(numbers.as_struct().column(0));
    }
    let numbers = cast_exactly(numbers, &widened(numbers.data_type()))?;
    let scale = decimal_shape(numbers.data_type()).map_or(0, |(_, scale)| i32::from(scale));
    let floats = cast_exactly(&numbers, &DataType::Float64)?;
    let safe = 10f64.powi(SAFE_DIGITS - scale);
    let is_safe = |float: &f64| float.abs() < safe;
    if (0..=SAFE_DIGITS).contains(&scale)
        && floats.as_primitive::<Float64Type>().values().iter().all(is_safe)
    {
        return Ok(floats);
    }
    written_as_floats(&numbers)
}

fn written_as_floats(numbers: &ArrayRef) -> Result<ArrayRef> {
    let float = |row: usize| {
        let text = format_cell(numbers, row);
        let digits = without_trailing_zeros(&text);
        let is_exact = |float: &f64| match digits.contains('.') {
            true => float.to_string() == digits,
            false => format!("{float:.0}") == digits.replace("Infinity", "inf"),
        };
        let float = digits.parse().ok().filter(is_exact);
        float.ok_or_else(|| error!(Data, "{text} has more digits than a double holds"))
    };
    let floats =
        (0..numbers.len()).map(|row| numbers.is_valid(row).then(|| float(row)).transpose());
    Ok(Arc::new(floats.collect::<Result<Float64Array>>()?))
}
