//! Key columns in the few forms that tables and hashes read.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef, UInt32Array, make_array};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType, Field};
use arrow_select::take::take;
use udaf_core::__runtime::canonical_float;
use udaf_core::__runtime::names::quote;
use udaf_core::engine::types::{cast_exactly, children, type_name};
use udaf_core::{Result, error};

use crate::batch::Batch;

pub(super) struct KeyColumn {
    pub(super) values: Values,
    /// Only if there are any.
    pub(super) nulls: Option<NullBuffer>,
}

/// Any fixed-width value is read as its bits, since only equality matters.
pub(super) enum Values {
    Narrow(ScalarBuffer<i32>),
    Wide(ScalarBuffer<i64>),
    Text(OffsetBuffer<i32>, Buffer),
}

impl KeyColumn {
    pub(super) fn of(array: &ArrayRef) -> Option<Self> {
        let data = array.to_data();
        let values = match (array.data_type(), array.data_type().primitive_width()) {
            (DataType::Utf8 | DataType::Binary, _) => {
                let text = arrow_cast::cast(array, &DataType::Binary).ok()?;
                let text = text.as_binary::<i32>();
                Values::Text(text.offsets().clone(), text.values().clone())
            }
            (DataType::Boolean, _) => {
                Values::Narrow(array.as_boolean().values().iter().map(i32::from).collect())
            }
            (_, Some(1)) => Values::Narrow(
                data.buffer::<i8>(0)[..array.len()].iter().map(|&value| value.into()).collect(),
            ),
            (_, Some(2)) => Values::Narrow(
                data.buffer::<i16>(0)[..array.len()].iter().map(|&value| value.into()).collect(),
            ),
            (_, Some(4)) => Values::Narrow(ScalarBuffer::new(
                data.buffers()[0].clone(),
                data.offset(),
                array.len(),
            )),
            (_, Some(8)) => Values::Wide(ScalarBuffer::new(
                data.buffers()[0].clone(),
                data.offset(),
                array.len(),
            )),
            _ => return None,
        };
        Some(Self { values, nulls: array.nulls().filter(|nulls| nulls.null_count() > 0).cloned() })
    }

    pub(super) fn all(keys: &Batch) -> Option<Vec<Self>> {
        keys.columns.iter().map(Self::of).collect()
    }
}

pub(crate) fn row_converter(columns: &[ArrayRef]) -> Result<RowConverter> {
    Ok(RowConverter::new(
        columns.iter().map(|column| SortField::new(column.data_type().clone())).collect(),
    )?)
}

pub(crate) fn check_key_type(key: &Field) -> Result<()> {
    if RowConverter::supports_fields(&[SortField::new(key.data_type().clone())]) {
        return Ok(());
    }
    Err(error!(
        Plan,
        "cannot group by {}, which is {}",
        quote(key.name()),
        type_name(key.data_type())
    ))
}

/// Keys in their plain types, with one NaN and one zero, so that equal keys have equal bits.
pub(crate) fn canonical(keys: &Batch) -> Result<Batch> {
    let column = |column: ArrayRef| match column.data_type() {
        // Taking every row drops the elements that lie outside a slice.
        nested if nested.is_nested() && has_floats(nested) => canonical_floats(take(
            &column,
            &UInt32Array::from_iter_values(0..keys.rows as u32),
            None,
        )?),
        _ => canonical_floats(column),
    };
    Ok(Batch {
        columns: keys.plain()?.columns.into_iter().map(column).collect::<Result<_>>()?,
        rows: keys.rows,
    })
}

fn has_floats(data_type: &DataType) -> bool {
    data_type.is_floating() || children(data_type).iter().any(|child| has_floats(child.data_type()))
}

fn canonical_floats(array: ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        other if !has_floats(other) => array,
        DataType::Float64 => {
            Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float64Type>(canonical_float))
        }
        DataType::Float32 => Arc::new(
            array
                .as_primitive::<Float32Type>()
                .unary::<_, Float32Type>(|value| canonical_float(value.into()) as f32),
        ),
        DataType::Float16 => cast_exactly(
            &canonical_floats(cast_exactly(&array, &DataType::Float32)?)?,
            &DataType::Float16,
        )?,
        _ => {
            let data = array.to_data();
            let children = data
                .child_data()
                .iter()
                .map(|child| Ok(canonical_floats(make_array(child.clone()))?.to_data()));
            let children = children.collect::<Result<_>>()?;
            make_array(data.into_builder().child_data(children).build()?)
        }
    })
}
