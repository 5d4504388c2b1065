//! An `ENUM` as a value that compares in its declared order: its position, then its label.

use std::collections::HashMap;
use std::sync::Arc;

use udaf::Result;
use udaf::arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringBuilder, StructArray};
use udaf::arrow::datatypes::{DataType, Field, Fields};

fn fields() -> Fields {
    let position = Field::new("udaf.position", DataType::Int64, true);
    vec![position, Field::new("udaf.label", DataType::Utf8, true)].into()
}

pub(crate) fn data_type() -> DataType {
    DataType::Struct(fields())
}

pub(crate) fn is_enum(own: &DataType) -> bool {
    matches!(own, DataType::Struct(own) if *own == fields())
}

pub(crate) fn column(positions: Int64Array, label_of: impl Fn(i64) -> String) -> Result<ArrayRef> {
    let (mut known, mut labels) = (HashMap::new(), StringBuilder::new());
    for position in &positions {
        labels.append_option(position.map(|at| known.entry(at).or_insert_with(|| label_of(at))));
    }
    let nulls = positions.nulls().cloned();
    let columns: Vec<ArrayRef> = vec![Arc::new(positions), Arc::new(labels.finish())];
    Ok(Arc::new(StructArray::try_new(fields(), columns, nulls)?))
}

/// The labels, if this is such a column.
pub(crate) fn labels(column: &ArrayRef) -> Option<&ArrayRef> {
    is_enum(column.data_type()).then(|| column.as_struct().column(1))
}
