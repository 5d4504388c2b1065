//! The partial stage on one thread.

use udaf_core::Result;

use super::exchange::Exchange;
use super::run::Run;
use crate::batch::{Batch, Pending};
use crate::groups::{GroupSet, GroupTable};
use crate::trace::Path;

/// After a table did not pay, this many times its rows pass through before one is tried again.
const PASS_THROUGH_FACTOR: usize = 32;
/// Fewer groups would not spread over the partitions.
const LEAST_SCATTERED_GROUPS: usize = 1 << 10;
const MOST_BACKLOGGED_GROUPS: usize = 1 << 15;
/// Any set grows at first.
const FIRST_MEASURED_ROWS: usize = 1 << 18;

/// A batch whose leading columns are the keys.
pub(crate) enum Input {
    Rows(Batch),
    /// The other columns are encoded buffers.
    Buffers(Batch),
}

/// Decodes one part of the input, on whichever thread takes it.
pub(crate) type Job<'a> =
    Box<dyn FnOnce(&mut dyn FnMut(Input) -> Result<()>) -> Result<()> + Send + 'a>;

pub(super) struct Worker<'a> {
    run: &'a Run<'a>,
    table: GroupTable,
    /// The rows that the table has taken.
    rows: usize,
    /// Its rows and its heap, when that was last measured.
    measured: Option<(usize, usize)>,
    /// The rows still to pass through.
    passing: usize,
    pending: Pending,
    /// Where this worker's pieces come in the fold.
    order: usize,
    /// How many groups the table had when each task began.
    task_starts: Vec<usize>,
}

impl<'a> Worker<'a> {
    pub(super) fn new(run: &'a Run<'a>) -> Self {
        Self {
            run,
            table: Self::empty_table(run),
            rows: 0,
            measured: None,
            passing: 0,
            pending: Pending::default(),
            order: 0,
            task_starts: Vec::new(),
        }
    }

    fn empty_table(run: &Run<'_>) -> GroupTable {
        let table = run.table(usize::MAX, 0);
        // Whether rows wait depends on the size of a heap, which may vary from run to run.
        if run.settings.reproducible { table } else { table.with_backlog(run.table_bytes / 4) }
    }

    pub(super) fn group_count(&self) -> usize {
        self.table.group_count()
    }

    pub(super) fn has_pending_rows(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Whether all that it holds is groups in the order of their keys.
    pub(super) fn is_ascending(&self) -> bool {
        self.table.is_ascending() && !self.has_pending_rows()
    }

    /// The groups, and the first new one of each task.
    pub(super) fn into_groups(self) -> Result<(GroupSet, Vec<usize>)> {
        Ok((self.table.into_groups()?, self.task_starts))
    }

    /// Takes in all that another has. Neither has keys, and so neither has rows that are pending.
    pub(super) fn absorb(mut self, other: Self) -> Result<Self> {
        self.run.settings.cancel.check()?;
        self.table.add_groups(other.table.into_groups()?).map(|()| self)
    }

    pub(super) fn run(&mut self, task: usize, job: Job<'_>, exchange: &Exchange<'_>) -> Result<()> {
        if self.run.sequenced {
            (self.order, self.passing) = (task, 0);
        }
        self.task_starts.push(self.group_count());
        job(&mut |input| match input {
            Input::Rows(batch) => self.add_rows(&batch, exchange),
            Input::Buffers(batch) => batch
                .slices(self.run.settings.tuning.step_rows)
                .try_for_each(|batch| self.add_buffers(&batch, exchange)),
        })?;
        if self.run.sequenced {
            self.flush(exchange)?;
            exchange.complete(task);
        }
        Ok(())
    }

    fn add_rows(&mut self, batch: &Batch, exchange: &Exchange<'_>) -> Result<()> {
        let mut done = 0;
        while done < batch.rows && self.passing == 0 {
            self.run.settings.cancel.check()?;
            let step = batch.slice(done..batch.rows.min(done + self.run.step_rows));
            self.table.add_rows(&step)?;
            done += step.rows;
            self.rows += step.rows;
            self.review(exchange)?;
        }
        if done < batch.rows {
            self.run.settings.cancel.check()?;
            self.pending.push(batch.slice(done..batch.rows).plain()?);
            self.passing = self.passing.saturating_sub(batch.rows - done);
            if self.passing == 0
                || self.pending.has_reached(self.run.pending_rows, self.run.batch_bytes)
            {
                self.flush(exchange)?;
            }
        }
        Ok(())
    }

    fn add_buffers(&mut self, batch: &Batch, exchange: &Exchange<'_>) -> Result<()> {
        self.run.settings.cancel.check()?;
        self.table.add_groups(self.run.shape.decode(batch)?)?;
        if self.is_full() { self.flush(exchange) } else { Ok(()) }
    }

    /// Without a limit, buffers may grow freely: moving them elsewhere would free nothing.
    fn is_full(&mut self) -> bool {
        let held = if self.run.settings.memory_limit.is_some() {
            self.table.memory()
        } else {
            self.table.key_memory()
        };
        held > self.run.table_bytes
    }

    /// Gives up the table if it is full, and stops using one that does not pay.
    fn review(&mut self, exchange: &Exchange<'_>) -> Result<()> {
        let tuning = &self.run.settings.tuning;
        let (groups, rows) = (self.table.group_count(), self.rows);
        let is_full = self.is_full();
        let futile = if is_full {
            groups * 2 > rows
        } else {
            groups >= tuning.trial_groups && groups * 3 > rows * 2 && !self.table.is_ascending()
        };
        if futile && !self.run.shape.key_types.is_empty() {
            tuning.trace.note(Path::PassThrough);
            self.passing = rows * PASS_THROUGH_FACTOR;
        }
        let is_scattered = self.is_scattered()?;
        if is_scattered {
            tuning.trace.note(Path::Scattered);
            self.passing = usize::MAX;
        }
        if futile || is_full || is_scattered { self.flush(exchange) } else { Ok(()) }
    }

    /// Whether heap buffers are better off in the partitions, where they fit the cache and each has
    /// one owner. A backlog does as well, unless it has few rows for each group, or the buffers keep
    /// growing and so would be costly to merge.
    fn is_scattered(&mut self) -> Result<bool> {
        let groups = self.table.group_count();
        if groups < LEAST_SCATTERED_GROUPS || !self.table.has_waiting_rows() {
            return Ok(false);
        }
        if groups >= MOST_BACKLOGGED_GROUPS {
            return Ok(true);
        }
        if self.rows < self.measured.map_or(FIRST_MEASURED_ROWS, |(rows, _)| 2 * rows) {
            return Ok(false);
        }
        let heap = self.table.heap_size()?;
        let earlier = self.measured.replace((self.rows, heap));
        Ok(earlier.is_some_and(|(_, earlier)| heap > earlier + earlier / 2))
    }

    /// Hands everything over to the exchange.
    pub(super) fn flush(&mut self, exchange: &Exchange<'_>) -> Result<()> {
        if self.table.group_count() > 0 {
            (self.rows, self.measured) = (0, None);
            self.task_starts.clear();
            exchange.add_groups(
                self.order,
                std::mem::replace(&mut self.table, Self::empty_table(self.run)).into_groups()?,
            )?;
        }
        self.pending.take()?.map_or(Ok(()), |rows| exchange.add_rows(self.order, rows))
    }
}
