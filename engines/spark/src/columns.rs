//! A `ColumnarBatch`, as `Columns.scala` copies it. Numbers are read in place.
//!
//! ```text
//! frames: the number of rows, then four for each column, of which some are empty
//!     a byte for each row, which is one for a null
//!     the values; for strings, their offsets
//!     the bytes of strings
//!     if those are a dictionary, each row's entry
//! ```

use std::sync::Arc;

use udaf::Result;
use udaf::arrow::array::{ArrayRef, BinaryArray, BooleanArray, DictionaryArray, Int32Array};
use udaf::arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use udaf::arrow::datatypes::DataType;

use crate::frames::frames;
use crate::read::{primitives, text};

/// Some columns, each by its position and its type, and the number of rows.
pub(crate) fn read(wanted: &[(usize, DataType)], batch: &Buffer) -> Result<(Vec<ArrayRef>, usize)> {
    let parts = frames(batch).map(|(_, part)| batch.slice_with_length(part.start, part.len()));
    let parts: Vec<Buffer> = parts.collect();
    let rows = parts[0].typed_data::<u32>()[0] as usize;
    let column = |(at, data_type): &(usize, DataType)| {
        let [flags, values, bytes, entries] = parts[1..].as_chunks().0[*at].clone();
        let nulls = (!flags.is_empty())
            .then(|| NullBuffer::new(BooleanBuffer::collect_bool(rows, |row| flags[row] == 0)));
        match data_type {
            DataType::Boolean => {
                let values = BooleanBuffer::collect_bool(rows, |row| values[row] != 0);
                Ok(Arc::new(BooleanArray::new(values, nulls)) as ArrayRef)
            }
            DataType::Utf8 | DataType::Binary => {
                let strings = |nulls| {
                    let own = BinaryArray::try_new(OffsetBuffer::new(values.into()), bytes, nulls)?;
                    if data_type.is_string() { text(own) } else { Ok(Arc::new(own) as ArrayRef) }
                };
                if entries.is_empty() {
                    return strings(nulls);
                }
                let entries = Int32Array::try_new(entries.into(), nulls)?;
                Ok(Arc::new(DictionaryArray::try_new(entries, strings(None)?)?) as ArrayRef)
            }
            DataType::Decimal128(..) => {
                let units = values.typed_data::<i64>().iter().map(|&units| i128::from(units));
                primitives(data_type, units.collect(), nulls)
            }
            _ => primitives(data_type, values, nulls),
        }
    };
    Ok((wanted.iter().map(column).collect::<Result<_>>()?, rows))
}
