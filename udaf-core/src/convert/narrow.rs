//! Numbers for an argument of a narrower type, such as BIGINT for a `u32`.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_schema::DataType;

use super::convert_losslessly;
use crate::types::cast_exactly;
use crate::{Result, error};

/// A double is rounded to the nearest float, as its author asked. An integer must fit.
pub(super) fn narrow(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let Some(doubles) = array.as_primitive_opt::<Float64Type>() else {
        return cast_exactly(array, to).or_else(|_| convert_losslessly(array, to));
    };
    match doubles.iter().flatten().find(|x| x.is_finite() && (*x as f32).is_infinite()) {
        Some(large) => Err(error!(Data, "the argument {large:e} is out of the range of a float")),
        None => cast_exactly(array, to),
    }
}
