//! Conversions that are checked value by value.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray};
use arrow_schema::DataType;

use super::{exact_floats, may_round};
use crate::types::{cast_exactly, list_element, type_name};
use crate::value::format_cell;
use crate::{Result, error};

/// The same values in another type, or an error that shows one that would change.
pub fn convert_losslessly(column: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    if column.data_type() == to {
        return Ok(column.clone());
    }
    if let (Some(lists), Some(element)) = (column.as_list_opt::<i32>(), list_element(to)) {
        let values = convert_losslessly(lists.values(), element.data_type())?;
        let (offsets, nulls) = (lists.offsets().clone(), lists.nulls().cloned());
        let lists = ListArray::try_new(Arc::clone(element), offsets, values, nulls)?;
        return cast_exactly(&(Arc::new(lists) as ArrayRef), to);
    }
    if may_round(column.data_type(), to) {
        let remedy = |cause| error!(Data, "{cause}; cast the argument to a DOUBLE to round it");
        return exact_floats(column).map_err(remedy);
    }
    let attempt = |values: &ArrayRef| {
        let converted = cast_exactly(values, to).ok()?;
        let back = cast_exactly(&converted, values.data_type()).ok()?;
        (back.to_data() == values.to_data()).then_some(converted)
    };
    attempt(column).ok_or_else(|| {
        let row = (0..column.len()).find(|&row| attempt(&column.slice(row, 1)).is_none());
        error!(
            Data,
            "the argument {} does not fit {}, as which the function takes it; round it, or cast it \
             to another type",
            format_cell(column, row.unwrap_or(0)),
            type_name(to)
        )
    })
}
