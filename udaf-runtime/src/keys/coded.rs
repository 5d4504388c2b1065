//! Among several keys, a dictionary's entries are numbered, and the numbers stand in for them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, UInt32Array};
use arrow_select::take::take;
use udaf_core::Result;

use super::{Expected, Grouper};
use crate::batch::Batch;
use crate::trace::Trace;

const DIRECT_SLOTS: usize = 1 << 12;

/// For each key column, what numbers its values, if it came as a dictionary in the first batch.
pub(super) struct CodedColumns(Vec<Option<Grouper>>);

impl CodedColumns {
    pub(super) fn new(first: &Batch, trace: &Trace) -> Self {
        let expected = Expected { direct_slots: DIRECT_SLOTS, groups: 0 };
        let numbering = |column: &ArrayRef| {
            column.as_any_dictionary_opt().map(|_| Grouper::new(expected, trace.clone()))
        };
        Self(first.columns.iter().map(numbering).collect())
    }

    pub(super) fn memory(&self) -> usize {
        self.0.iter().flatten().map(Grouper::memory).sum()
    }

    pub(super) fn encode(&mut self, keys: &Batch) -> Result<Batch> {
        let mut coded = keys.clone();
        for (column, numbering) in coded.columns.iter_mut().zip(&mut self.0) {
            let Some(numbering) = numbering else { continue };
            let mut numbers = Vec::new();
            numbering.assign(
                &Batch { columns: vec![Arc::clone(column)], rows: keys.rows },
                &mut numbers,
            )?;
            *column = Arc::new(UInt32Array::from(numbers));
        }
        Ok(coded)
    }

    pub(super) fn decode(&self, mut keys: Batch) -> Result<Batch> {
        for (column, numbering) in keys.columns.iter_mut().zip(&self.0) {
            if let Some(values) = numbering.as_ref().map(Grouper::keys).transpose()?.flatten() {
                *column = take(&values.columns[0], column, None)?;
            }
        }
        Ok(keys)
    }
}
