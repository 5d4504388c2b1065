//! Columns without a schema, which is all that passes between the stages of a run.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow_schema::{DataType, SchemaRef};
use arrow_select::concat::concat;
use arrow_select::take::take;
use udaf_core::__runtime::slice_bytes;
use udaf_core::Result;
use udaf_core::engine::types::{cast_exactly, map_children};

#[derive(Clone)]
pub(crate) struct Batch {
    pub(crate) columns: Vec<ArrayRef>,
    pub(crate) rows: usize,
}

impl Batch {
    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        Self {
            columns: self
                .columns
                .iter()
                .map(|column| column.slice(rows.start, rows.len()))
                .collect(),
            rows: rows.len(),
        }
    }

    /// Consecutive slices of at most `most_rows`.
    pub(crate) fn slices(self, most_rows: usize) -> impl Iterator<Item = Self> {
        (0..self.rows)
            .step_by(most_rows)
            .map(move |start| self.slice(start..self.rows.min(start + most_rows)))
    }

    pub(crate) fn take(&self, rows: &UInt32Array) -> Result<Self> {
        let columns = self.columns.iter().map(|column| Ok(take(column, rows, None)?));
        Ok(Self { columns: columns.collect::<Result<_>>()?, rows: rows.len() })
    }

    /// There must be at least one batch.
    pub(crate) fn concat(batches: &[Self]) -> Result<Self> {
        let column = |index: usize| {
            Ok(concat(
                &batches.iter().map(|batch| batch.columns[index].as_ref()).collect::<Vec<_>>(),
            )?)
        };
        Ok(Self {
            columns: (0..batches[0].columns.len()).map(column).collect::<Result<_>>()?,
            rows: batches.iter().map(|batch| batch.rows).sum(),
        })
    }

    /// The same values in their [`plain_type`]s.
    pub(crate) fn plain(&self) -> Result<Self> {
        let columns =
            self.columns.iter().map(|column| cast_exactly(column, &plain_type(column.data_type())));
        Ok(Self { columns: columns.collect::<Result<_>>()?, rows: self.rows })
    }

    pub(crate) fn bytes(&self) -> usize {
        self.columns.iter().map(|column| slice_bytes(column)).sum()
    }

    pub(crate) fn with_schema(self, schema: &SchemaRef) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        Ok(RecordBatch::try_new_with_options(Arc::clone(schema), self.columns, &options)?)
    }
}

impl From<&RecordBatch> for Batch {
    fn from(batch: &RecordBatch) -> Self {
        Self { columns: batch.columns().to_vec(), rows: batch.num_rows() }
    }
}

/// Gathers small batches until they are worth joining.
#[derive(Default)]
pub(crate) struct Pending {
    batches: Vec<Batch>,
    rows: usize,
    bytes: usize,
}

impl Pending {
    pub(crate) fn push(&mut self, batch: Batch) {
        self.rows += batch.rows;
        self.bytes += batch.bytes();
        self.batches.push(batch);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }

    pub(crate) fn has_reached(&self, rows: usize, bytes: usize) -> bool {
        !self.is_empty() && (self.rows >= rows || self.bytes >= bytes)
    }

    pub(crate) fn take(&mut self) -> Result<Option<Batch>> {
        let Self { batches, .. } = std::mem::take(self);
        (!batches.is_empty()).then(|| Batch::concat(&batches)).transpose()
    }
}

/// What a query needs of a column, which may let a reader do less. The most demanding comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Plain,
    /// It may arrive as a dictionary, as a key may.
    Entries,
    /// It may arrive as a dictionary or as views, as an argument may.
    Values,
    /// Only which of its rows are null.
    Validity,
}

/// The layout in which a few rows hold only their own bytes: no dictionaries and no views.
pub(crate) fn plain_type(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Dictionary(_, values) => plain_type(values),
        DataType::RunEndEncoded(_, values) => plain_type(values.data_type()),
        DataType::LargeUtf8 | DataType::Utf8View => DataType::Utf8,
        DataType::LargeBinary | DataType::BinaryView => DataType::Binary,
        other => {
            map_children(other, |child| child.clone().with_data_type(plain_type(child.data_type())))
        }
    }
}
