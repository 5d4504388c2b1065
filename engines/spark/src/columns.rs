//! A `ColumnarBatch`, as `Columns.scala` copies it. Numbers are read in place.
//!
//! ```text
//! frames: the number of rows, then for each column
//!     a byte for each row, which is one for a null; or none, if there are no nulls
//!     the values; for strings, their offsets and then their bytes
//! ```

use std::sync::Arc;

use udaf::Result;
use udaf::arrow::array::{ArrayRef, BinaryArray, BooleanArray};
use udaf::arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use udaf::arrow::datatypes::DataType;

use crate::frames::frames;
use crate::read::{primitives, text};

/// The columns, and the number of rows.
pub(crate) fn read(types: &[DataType], batch: &Buffer) -> Result<(Vec<ArrayRef>, usize)> {
    let mut parts = frames(batch).map(|(_, part)| batch.slice_with_length(part.start, part.len()));
    let mut next = || parts.next().expect("a batch has all its frames");
    let rows = next().typed_data::<u32>()[0] as usize;
    let column = |data_type: &DataType| {
        let (flags, values) = (next(), next());
        let nulls = (!flags.is_empty())
            .then(|| NullBuffer::new(BooleanBuffer::collect_bool(rows, |row| flags[row] == 0)));
        match data_type {
            DataType::Boolean => {
                let values = BooleanBuffer::collect_bool(rows, |row| values[row] != 0);
                Ok(Arc::new(BooleanArray::new(values, nulls)) as ArrayRef)
            }
            DataType::Utf8 | DataType::Binary => {
                let bytes = BinaryArray::try_new(OffsetBuffer::new(values.into()), next(), nulls)?;
                if data_type.is_string() { text(bytes) } else { Ok(Arc::new(bytes) as ArrayRef) }
            }
            DataType::Decimal128(..) => {
                let units = values.typed_data::<i64>().iter().map(|&units| i128::from(units));
                primitives(data_type, units.collect(), nulls)
            }
            _ => primitives(data_type, values, nulls),
        }
    };
    Ok((types.iter().map(column).collect::<Result<_>>()?, rows))
}
