//! The way of a batch from an engine's columns to the kernel, wherever its buffers are held.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_buffer::BooleanBuffer;

use super::BoundAggregate;
use super::guard::Step;
use crate::Result;
use crate::convert::restore;
use crate::kernel::arena::Arena;
use crate::kernel::destinations::Destinations;
use crate::kernel::groups::SelectedRows;
use crate::kernel::moves::Prepared;

/// When rows go to an aggregate's batch reduce, if it has one.
#[derive(Clone, Copy)]
pub(crate) enum Batching {
    ForLongRuns,
    #[cfg(feature = "laws")]
    Always,
    #[cfg(feature = "laws")]
    Never,
}

impl BoundAggregate {
    /// Adds each row that passes the filter to its buffer. For `f_merge`, a row is a state value.
    pub(crate) fn reduce(
        &self,
        columns: &[ArrayRef],
        filter: Option<&BooleanArray>,
        destinations: Destinations<'_>,
        batching: Batching,
    ) -> Result<()> {
        let step = if self.form.takes_states() { Step::Merge } else { Step::Reduce };
        self.guard(step, || {
            let arguments = self.prepare_kept(columns, destinations.row_count(), filter)?;
            let selection = self.selection(&arguments, filter);
            let selection = selection.as_ref();
            if self.form.takes_states() {
                let (states, rows) = (
                    arguments[0].as_binary::<i32>(),
                    SelectedRows::new(selection, destinations.row_count()).collect::<Vec<_>>(),
                );
                let encoded = self.unpack_all(rows.iter().map(|&row| states.value(row)))?;
                return destinations.merge(Arena::decode(&self.kernel, &encoded)?, &rows);
            }
            let is_batched = self.kernel.has_batch_reduce
                && match batching {
                    Batching::ForLongRuns => destinations.has_long_runs(selection),
                    #[cfg(feature = "laws")]
                    Batching::Always => true,
                    #[cfg(feature = "laws")]
                    Batching::Never => false,
                };
            match is_batched {
                true => self.guard(Step::Batch, || destinations.reduce_runs(&arguments, selection)),
                false => destinations.reduce(&arguments, selection),
            }
        })
    }

    /// A batch whose rows will enter and leave a frame a few at a time.
    pub(crate) fn prepared(
        &self,
        columns: &[ArrayRef],
        rows: usize,
        filter: Option<&BooleanArray>,
    ) -> Result<Prepared> {
        let arguments = self.guard(Step::Reduce, || self.prepare_kept(columns, rows, filter))?;
        Ok(Prepared {
            selection: self.selection(&arguments, filter),
            arguments: arguments.into_owned(),
        })
    }

    /// The rows that pass the filter and have no null in a plain argument; `None` for all.
    pub(crate) fn selection(
        &self,
        arguments: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Option<BooleanBuffer> {
        let plain =
            arguments.iter().zip(&self.kernel_input).filter(|(_, field)| !field.is_nullable());
        let nulls = plain
            .map(|(column, _)| column.logical_nulls())
            .chain([filter.and_then(Array::logical_nulls)]);
        let valid =
            nulls.flatten().filter(|nulls| nulls.null_count() > 0).map(|nulls| nulls.into_inner());
        valid
            .chain(filter.map(|filter| filter.values().clone()))
            .reduce(|left, right| &left & &right)
    }

    /// A kernel's results as the caller gets them.
    pub(crate) fn restored(&self, results: ArrayRef) -> Result<ArrayRef> {
        restore(results, self.signature.output.data_type())
    }
}
