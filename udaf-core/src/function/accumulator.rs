//! The buffers of one call, as engines drive them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray};
use arrow_buffer::BooleanBuffer;

use super::bound::{BoundAggregate, named};
use super::meter::Meter;
use crate::aggregate::Methods;
use crate::error::catch_panic;
use crate::kernel::Kernel;
use crate::kernel::rows::{Groups, Rows};
use crate::types::restore;
use crate::value::collation::Collation;
use crate::{Error, ErrorKind, Result, error};

/// One buffer for each group, numbered from zero.
///
/// An error or a panic in the author's code comes back as an error that names the aggregate and
/// the method. The buffers may then be half updated, and should be dropped.
pub struct Accumulator {
    bound: Arc<BoundAggregate>,
    pub(super) kernel: Box<dyn Kernel>,
    meter: Meter,
    /// A panic in a method that returns no error. Each later one that can reports it.
    fault: OnceLock<Error>,
}

/// What an accumulator was doing, for messages.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Zero,
    Reduce,
    Batch,
    Retract,
    Merge,
    Finish,
    Encode,
    Clone,
    Measure,
}

impl Step {
    fn describe(self, methods: &Methods) -> String {
        let (role, method) = match self {
            Self::Zero => ("zero", methods.zero),
            Self::Reduce => ("reduce", methods.reduce),
            Self::Batch => ("batch reduce", methods.batch),
            Self::Retract => ("retract", methods.retract),
            Self::Merge => ("merge", methods.merge),
            Self::Finish => ("finish", methods.finish),
            Self::Encode => ("its buffer's encoder", ""),
            Self::Clone => ("its buffer's `clone`", ""),
            Self::Measure => ("measuring its buffer", ""),
        };
        if method.is_empty() || method == role {
            role.to_owned()
        } else {
            format!("{role} (`{method}`)")
        }
    }
}

impl BoundAggregate {
    pub(super) fn guard<T>(&self, step: Step, work: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_panic(|| Collation::during(self.collation, work)).map_err(|error| {
            match error.kind() {
                ErrorKind::Function | ErrorKind::Panic => error.within_function(format_args!(
                    "aggregate `{}` failed in {}",
                    self.name,
                    step.describe(&self.methods)
                )),
                _ => named(&self.name, error),
            }
        })
    }

    /// A kernel's results as the caller gets them.
    pub(super) fn restored(&self, results: ArrayRef) -> Result<ArrayRef> {
        restore(results, self.signature().output.data_type())
    }

    /// Whether it has a batch reduce.
    pub(crate) fn batches(&self) -> bool {
        self.prototype.batches()
    }

    /// The rows that pass the filter and have no null in a plain argument; `None` for all.
    pub(super) fn selection(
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

    /// The buffers inside the state values of the selected rows.
    pub(super) fn unpack(&self, states: &ArrayRef, rows: &[usize]) -> Result<Box<dyn Kernel>> {
        let states = states.as_binary::<i32>();
        self.prototype.decode(&self.unpack_all(rows.iter().map(|&row| states.value(row)))?)
    }
}

impl Accumulator {
    pub(super) fn new(bound: Arc<BoundAggregate>, kernel: Box<dyn Kernel>) -> Self {
        Self { bound, kernel, meter: Meter::default(), fault: OnceLock::new() }
    }

    fn sibling(&self, kernel: Box<dyn Kernel>) -> Self {
        Self::new(Arc::clone(&self.bound), kernel)
    }

    fn check(&self) -> Result<()> {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }

    /// The call that this accumulates.
    pub fn bound(&self) -> &Arc<BoundAggregate> {
        &self.bound
    }

    /// The number of groups.
    pub fn group_count(&self) -> usize {
        self.kernel.len()
    }

    /// Adds zero buffers until there are this many.
    pub fn grow(&mut self, groups: usize) -> Result<()> {
        self.bound.guard(Step::Zero, || self.kernel.grow(groups))
    }

    /// Adds a batch of rows to their groups. Only the rows whose filter is true count.
    ///
    /// The groups must exist. Each column has the type that the call was bound to, in any layout.
    pub fn reduce(
        &mut self,
        columns: &[ArrayRef],
        groups: Groups<'_>,
        filter: Option<&BooleanArray>,
    ) -> Result<()> {
        self.reduce_choosing(columns, groups, filter, |rows| rows.has_long_runs())
    }

    /// Like `reduce`. If there is a batch reduce, `by_batch` says whether these rows go to it.
    pub(crate) fn reduce_choosing(
        &mut self,
        columns: &[ArrayRef],
        groups: Groups<'_>,
        filter: Option<&BooleanArray>,
        by_batch: impl FnOnce(Rows<'_>) -> bool,
    ) -> Result<()> {
        self.check()?;
        let bound = &self.bound;
        let step = if bound.form.takes_states() { Step::Merge } else { Step::Reduce };
        self.meter.note_rows(groups.row_count(), columns);
        bound.guard(step, || {
            let arguments = bound.prepare_kept(columns, groups.row_count(), filter)?;
            let selection = bound.selection(&arguments, filter);
            if !bound.form.takes_states() {
                let rows = Rows { groups, selection: selection.as_ref() };
                if self.kernel.batches() && by_batch(rows) {
                    return bound.guard(Step::Batch, || {
                        rows.each_run(|group, run| self.kernel.reduce_batch(&arguments, group, run))
                    });
                }
                return self.kernel.reduce(&arguments, rows);
            }
            let rows: Vec<usize> = selection.map_or_else(
                || (0..groups.row_count()).collect(),
                |rows| rows.set_indices().collect(),
            );
            let targets: Vec<u32> = rows.iter().map(|&row| groups.of(row)).collect();
            self.kernel.absorb(bound.unpack(&arguments[0], &rows)?, &targets)
        })
    }

    /// Takes rows that were added earlier out of group 0.
    #[doc(hidden)]
    pub fn retract(&mut self, columns: &[ArrayRef], rows: usize) -> Result<()> {
        self.check()?;
        self.bound.guard(Step::Retract, || {
            let arguments = self.bound.prepare(columns, rows)?;
            let selection = self.bound.selection(&arguments, None);
            self.kernel.retract(
                &arguments,
                Rows { groups: Groups::Single(rows), selection: selection.as_ref() },
            )
        })
    }

    /// Merges each buffer of `other` into its target. A target one past the last adds that group.
    pub fn absorb(&mut self, mut other: Self, targets: &[u32]) -> Result<()> {
        self.meter.note_merge(targets.len(), || other.memory());
        self.check().and(other.check())?;
        self.bound.guard(Step::Merge, || self.kernel.absorb(other.kernel, targets))
    }

    /// Merges one buffer of `other` into one of these, and leaves it as it is.
    pub fn merge_shared(&mut self, target: usize, other: &Self, source: usize) -> Result<()> {
        self.check().and(other.check())?;
        self.bound
            .guard(Step::Merge, || self.kernel.merge_shared(target, other.kernel.as_ref(), source))
    }

    /// Moves each buffer to its part, in order. `sizes` has the number of groups in each part.
    #[doc(hidden)]
    pub fn split(self, parts: &[u32], sizes: &[usize]) -> Vec<Self> {
        let Self { bound, kernel, fault, .. } = self;
        kernel
            .split(parts, sizes)
            .into_iter()
            .map(|kernel| Self { fault: fault.clone(), ..Self::new(Arc::clone(&bound), kernel) })
            .collect()
    }

    /// Clones some buffers.
    #[must_use]
    #[doc(hidden)]
    pub fn copy(&self, groups: Range<usize>) -> Self {
        let copy = || self.bound.guard(Step::Clone, || Ok(self.kernel.copy(groups)));
        match self.check().and_then(|()| copy()) {
            Ok(kernel) => self.sibling(kernel),
            Err(error) => Self { fault: error.into(), ..self.bound.accumulator() },
        }
    }

    /// The results of some groups, whose buffers stay usable.
    pub fn finish(&mut self, groups: Range<usize>) -> Result<ArrayRef> {
        self.check()?;
        if self.bound.form.gives_state() {
            return Ok(Arc::new(self.pack(groups, !self.bound.is_partial)?));
        }
        self.bound.guard(Step::Finish, || self.bound.restored(self.kernel.finish(groups)?))
    }

    /// For a `sorted_by` aggregate, small buffers that give the results of these, with most of their
    /// rows folded. They take later rows and merge, but fail on any that falls among the folded ones.
    ///
    /// It lets a frame that grows in order take linear time. Other aggregates have none.
    pub fn abridged(&self, groups: Range<usize>) -> Result<Option<Self>> {
        self.check()?;
        let kernel = self.bound.guard(Step::Finish, || self.kernel.abridged(groups))?;
        Ok(kernel.map(|kernel| self.sibling(kernel)))
    }

    /// Some buffers, as a struct column.
    pub fn encode(&self, groups: Range<usize>) -> Result<ArrayRef> {
        self.check()?;
        self.bound.guard(Step::Encode, || self.kernel.encode(groups, false))
    }

    /// Merges each buffer that [`encode`](Self::encode) gave into its target, which must exist.
    pub fn merge(&mut self, encoded: &ArrayRef, targets: &[u32]) -> Result<()> {
        let others = self.decode(encoded)?;
        self.absorb_each(others, targets)
    }

    /// Some buffers, as state values. They open in every later release, and in every engine.
    ///
    /// Unlike those of `f_state`, a sorted aggregate's keep their rows, and so merge with any other.
    pub fn state_values(&self, groups: Range<usize>) -> Result<BinaryArray> {
        self.pack(groups, false)
    }

    fn pack(&self, groups: Range<usize>, is_folded: bool) -> Result<BinaryArray> {
        self.check()?;
        let Self { bound, kernel, .. } = self;
        bound.guard(Step::Encode, || bound.packer.pack(&kernel.encode(groups, is_folded)?))
    }

    /// Merges each state value into its target, which must exist. One of another call is an error.
    pub fn merge_state_values<'a>(
        &mut self,
        values: impl IntoIterator<Item = &'a [u8]>,
        targets: &[u32],
    ) -> Result<()> {
        let encoded = self.bound.guard(Step::Encode, || self.bound.unpack_all(values.into_iter()));
        self.merge(&encoded?, targets)
    }

    fn absorb_each(&mut self, others: Self, targets: &[u32]) -> Result<()> {
        if others.group_count() != targets.len() {
            let error =
                error!(Plan, "{} buffers have {} targets", others.group_count(), targets.len());
            return Err(self.bound.blame(error));
        }
        self.absorb(others, targets)
    }

    /// Takes out the first groups, or all if there are fewer. The rest are numbered from zero again.
    #[must_use]
    pub fn take_first(&mut self, count: usize) -> Self {
        let all = std::mem::replace(self, self.bound.accumulator());
        let total = all.group_count();
        if count >= total {
            return all;
        }
        let parts: Vec<u32> = (0..total).map(|group| u32::from(group >= count)).collect();
        let mut halves = all.split(&parts, &[count, total - count]);
        *self = halves.remove(1);
        halves.remove(0)
    }

    /// An accumulator of the same call, with one group for each encoded buffer.
    pub fn decode(&self, encoded: &ArrayRef) -> Result<Self> {
        let kernel = self.bound.guard(Step::Encode, || match encoded.logical_null_count() {
            0 => self.kernel.decode(encoded),
            _ => Err(error!(State, "an encoded buffer is null")),
        });
        Ok(self.sibling(kernel?))
    }

    /// The bytes held, heap included. Asked after each batch, it costs a constant for each row.
    pub fn memory(&mut self) -> usize {
        let (heap, groups) = (self.kernel.heap(), self.kernel.len());
        let mut meter = std::mem::take(&mut self.meter);
        let heap_bytes = meter.read(heap, groups, || self.heap_size(0..groups));
        self.meter = meter;
        self.kernel.inline_size() + heap_bytes
    }

    /// All the bytes of one that is inside another's buffer.
    pub(super) fn total_size(&self) -> usize {
        size_of::<Self>() + self.kernel.inline_size() + self.heap_size(0..self.group_count())
    }

    /// The heap bytes of some buffers, measured now.
    #[doc(hidden)]
    pub fn heap_size(&self, groups: Range<usize>) -> usize {
        let bytes = self.bound.guard(Step::Measure, || Ok(self.kernel.heap_size(groups)));
        bytes.map_err(|error| self.fault.set(error)).unwrap_or(0)
    }
}

impl std::fmt::Debug for Accumulator {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:?} with {} groups", self.bound, self.group_count())
    }
}
