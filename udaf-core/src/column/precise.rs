//! A number of any type, as floats that add up to it.

use std::sync::LazyLock;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::ScalarBuffer;
use arrow_schema::{DataType, Field};

use super::argument::Argument;
use crate::convert::conform;
use crate::types::{NUMERIC, cast_exactly};
use crate::value::format_cell;
use crate::{Result, error};

/// Stands in a signature until it has become an overload for each kind of number.
pub(crate) static PRECISE: LazyLock<DataType> = LazyLock::new(|| {
    DataType::Struct(vec![Field::new("udaf.precise", DataType::Float64, true)].into())
});

/// An argument that takes any number, as `f64` does, but keeps every digit of a large integer.
///
/// It is stored as an `f64` argument is, and state values of one kind of number merge with those
/// of another. A decimal's fraction is rounded to a float.
#[derive(Clone, Copy, Debug, Default)]
pub struct Precise {
    /// The number, if it is a float or has up to 15 digits; else about its whole part.
    pub rounded: f64,
    /// What must be added to that. Mostly they are zero.
    pub rest: [f64; 2],
}

impl From<f64> for Precise {
    fn from(rounded: f64) -> Self {
        Self { rounded, rest: [0.0; 2] }
    }
}

impl Precise {
    /// Of an exact number in plain notation.
    fn parse(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        let Ok(whole) = whole.parse::<i128>() else {
            return text.parse::<f64>().ok().map(Self::from);
        };
        let fraction: f64 = format!("0.{fraction}").parse().ok()?;

        // Each float takes the leading bits of what those before it have left.
        let rounded = whole.unsigned_abs() as f64;
        let left = whole.unsigned_abs().wrapping_sub(rounded as u128) as i128;
        let rest = [left as f64, (left - left as f64 as i128) as f64 + fraction];
        let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
        Some(Self { rounded: sign * rounded, rest: rest.map(|part| sign * part) })
    }
}

/// The floats of a column, and the rows that are more than those.
pub struct PreciseReader(ScalarBuffer<f64>, Vec<Precise>);

impl Argument for Precise {
    type This = Self;
    type Cursor = PreciseReader;
    type Scratch<'a> = ();
    type Passed<'a> = Self;

    fn argument_type() -> DataType {
        PRECISE.clone()
    }

    fn open(array: &ArrayRef) -> Result<PreciseReader> {
        /// Up to here a float is as good as the number, since a fraction is rounded anyway.
        const SMALL: f64 = (1u64 << 32) as f64;
        const WHOLE: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        let floats = match *array.data_type() == *NUMERIC {
            true => conform(array, &DataType::Float64)?,
            false => cast_exactly(array, &DataType::Float64)?,
        };
        let floats = floats.as_primitive::<Float64Type>().values().clone();
        let limit = if array.data_type().is_integer() { WHOLE } else { SMALL };
        if array.data_type().is_floating() || floats.iter().all(|own| own.abs() < limit) {
            return Ok(PreciseReader(floats, Vec::new()));
        }
        let one = |(row, &float): (usize, &f64)| match array.is_null(row) || float.abs() < limit {
            true => Ok(float.into()),
            false => Self::parse(&format_cell(array, row))
                .ok_or_else(|| error!(Data, "{float} is no number")),
        };
        let precise = floats.iter().enumerate().map(one).collect::<Result<_>>()?;
        Ok(PreciseReader(floats, precise))
    }

    #[inline]
    fn pass<'s, 'a: 's>(reader: &'a PreciseReader, row: usize, (): &'s mut ()) -> Result<Self> {
        Ok(reader.1.get(row).copied().unwrap_or_else(|| reader.0[row].into()))
    }
}
