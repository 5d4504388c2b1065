//! Arrow's casts, without their nulls for values that do not fit.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type,
    IntervalMonthDayNanoType,
};
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use chrono::TimeDelta;

use super::decimal::divided;
use super::duration::{of_interval, of_text, ticks_from_duration};
use crate::Result;

/// Arrow's cast, with an error where it would put a null.
pub fn cast_exactly(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    if array.data_type() == to {
        return Ok(Arc::clone(array));
    }
    if let Some(widened) = widen(array, to) {
        return Ok(widened);
    }
    if let DataType::Duration(unit) = to
        && (array.data_type().is_string() || matches!(array.data_type(), DataType::Interval(_)))
    {
        return durations(array, *unit);
    }
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?)
}

/// The usual casts that cannot fail. Arrow's check each value, which keeps them from being vectorised.
fn widen(array: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    macro_rules! each {
        ($from:ty => $to:ty) => {
            Arc::new(array.as_primitive::<$from>().unary::<_, $to>(|value| value as _))
        };
    }
    Some(match (array.data_type(), to) {
        (DataType::Int16, DataType::Int64) => each!(Int16Type => Int64Type),
        (DataType::Date32, DataType::Int64) => each!(Date32Type => Int64Type),
        (DataType::Int32, DataType::Int64) => each!(Int32Type => Int64Type),
        (DataType::Int32, DataType::Float64) => each!(Int32Type => Float64Type),
        (DataType::Int64, DataType::Float64) => each!(Int64Type => Float64Type),
        (DataType::Float32, DataType::Float64) => each!(Float32Type => Float64Type),
        (DataType::Decimal128(digits, scale), DataType::Decimal128(more, same))
            if digits <= more && scale == same =>
        {
            Arc::new(array.as_primitive::<Decimal128Type>().clone().with_data_type(to.clone()))
        }
        (DataType::Decimal128(_, scale), DataType::Float64) => {
            let (decimals, one) =
                (array.as_primitive::<Decimal128Type>(), 10f64.powi((*scale).into()));
            let floats = divided(decimals.values(), one);
            Arc::new(Float64Array::new(floats.into(), decimals.nulls().cloned()))
        }
        _ => return None,
    })
}

/// A column of intervals or of text, as durations in this unit.
pub(crate) fn durations(array: &ArrayRef, unit: TimeUnit) -> Result<ArrayRef> {
    let ticks = |length: Option<Result<TimeDelta>>| {
        length.map(|length| ticks_from_duration(length?, unit)).transpose()
    };
    let ticks: Result<Int64Array> = if array.data_type().is_string() {
        let texts = cast_exactly(array, &DataType::Utf8)?;
        texts.as_string::<i32>().iter().map(|text| ticks(text.map(of_text))).collect()
    } else {
        let intervals = cast_exactly(array, &DataType::Interval(IntervalUnit::MonthDayNano))?;
        let intervals = intervals.as_primitive::<IntervalMonthDayNanoType>().iter();
        intervals.map(|interval| ticks(interval.map(of_interval))).collect()
    };
    cast_exactly(&(Arc::new(ticks?) as ArrayRef), &DataType::Duration(unit))
}
