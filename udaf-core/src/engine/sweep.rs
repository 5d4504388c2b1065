//! The results of many frames over one sequence of rows.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_select::concat::concat;

use super::window::Leaving;
use super::{Accumulator, BoundAggregate, Groups, Window};
use crate::{Result, error};

/// More rows than this are reduced together, where fewer are merged one by one.
const FEW_ROWS: usize = 16;

/// A frame that moves forward over rows, for an engine that wants its results in batches.
///
/// Rows are numbered from zero as they are [appended](Self::append). Neither end of the frame may
/// fall, but it may jump, as from one partition to the next. A row costs a constant number of steps.
///
/// ```text
/// rows      0 1 2 3 | 4 5
/// move_to   0..1, 0..2, 1..3, 2..4, 4..5, 4..6      each followed by `note_result`
/// ```
#[derive(Debug)]
pub struct Sweep {
    call: Arc<BoundAggregate>,
    window: Window,
    frame: Range<usize>,
    /// Those with rows that are yet to enter or to leave.
    batches: VecDeque<Batch>,
    rows_appended: usize,
    /// The results that have been noted: as small buffers that are finished together, or else each alone.
    buffers: Accumulator,
    results: Vec<ArrayRef>,
    result_bytes: usize,
}

#[derive(Debug)]
struct Batch {
    rows: Range<usize>,
    /// Only the rows that pass the filter, and how many of them are before each row.
    columns: Vec<ArrayRef>,
    kept_before: Option<Vec<usize>>,
    /// A buffer for each of those, once one is needed.
    singles: Option<Accumulator>,
}

impl Batch {
    /// Where some rows are in the columns.
    fn kept(&self, rows: &Range<usize>) -> Range<usize> {
        let place = |row: usize| {
            let row = row.clamp(self.rows.start, self.rows.end) - self.rows.start;
            self.kept_before.as_ref().map_or(row, |before| before[row])
        };
        place(rows.start)..place(rows.end)
    }

    fn slice(&self, kept: &Range<usize>) -> Vec<ArrayRef> {
        self.columns.iter().map(|column| column.slice(kept.start, kept.len())).collect()
    }

    fn singles(&mut self, call: &Arc<BoundAggregate>) -> Result<&Accumulator> {
        let count = self.kept(&self.rows).len();
        match &mut self.singles {
            Some(singles) => Ok(singles),
            none => {
                let (mut singles, groups) = (call.zeros(count)?, Vec::from_iter(0..count as u32));
                singles.reduce(&self.columns, Groups::Each(&groups), None)?;
                Ok(none.insert(singles))
            }
        }
    }
}

impl Sweep {
    /// An empty frame, before any row. Unless it `slides`, its start moves only past all its rows.
    pub fn new(call: &Arc<BoundAggregate>, slides: bool) -> Result<Self> {
        // Small buffers merge faster than a row is retracted, and their floats do not drift.
        let leaving = match slides {
            false => Leaving::Never,
            true if call.has_heap() && call.signature().retracts => Leaving::Retracted,
            true => Leaving::Stacked,
        };
        Ok(Self {
            call: Arc::clone(call),
            window: Window::with(call, leaving)?,
            frame: 0..0,
            batches: VecDeque::new(),
            rows_appended: 0,
            buffers: call.accumulator(),
            results: Vec::new(),
            result_bytes: 0,
        })
    }

    /// Gives it more rows. Those whose filter is not true are numbered too, but count in no frame.
    pub fn append(
        &mut self,
        mut columns: Vec<ArrayRef>,
        rows: usize,
        filter: Option<&BooleanArray>,
    ) -> Result<()> {
        let mut kept_before = None;
        if let Some(filter) = filter {
            let kept = columns.iter().map(|own| arrow_select::filter::filter(own, filter));
            columns = kept.collect::<Result<_, _>>()?;
            let counts = filter.iter().scan(0, |count, flag| {
                *count += usize::from(flag == Some(true));
                Some(*count)
            });
            kept_before = Some([0].into_iter().chain(counts).collect());
        }
        let rows = self.rows_appended..self.rows_appended + rows;
        self.rows_appended = rows.end;
        self.batches.push_back(Batch { rows, columns, kept_before, singles: None });
        Ok(())
    }

    /// Makes these rows the frame.
    pub fn move_to(&mut self, frame: Range<usize>) -> Result<()> {
        let old = self.frame.clone();
        let is_jump = frame.start >= old.end && frame.start > old.start;
        let may_start =
            is_jump || frame.start == old.start || self.window.leaving != Leaving::Never;
        let ends = old.end.max(frame.start)..=self.rows_appended;
        if !(may_start && frame.start >= old.start && ends.contains(&frame.end)) {
            return Err(error!(Plan, "a frame cannot move from the rows {old:?} to {frame:?}"));
        }
        match is_jump {
            true => self.window.clear()?,
            false => self.leave(old.start..frame.start)?,
        }
        self.enter(old.end.max(frame.start)..frame.end)?;
        let needed = if self.window.leaving == Leaving::Never { frame.end } else { frame.start };
        while self.batches.pop_front_if(|batch| batch.rows.end <= needed).is_some() {}
        self.frame = frame;
        Ok(())
    }

    fn leave(&mut self, rows: Range<usize>) -> Result<()> {
        for batch in self.batches.iter().take_while(|batch| batch.rows.start < rows.end) {
            match batch.kept(&rows) {
                kept if kept.is_empty() => {}
                kept if self.window.leaving == Leaving::Stacked => {
                    self.window.pop(&[], kept.len())?
                }
                kept => self.window.pop(&batch.slice(&kept), kept.len())?,
            }
        }
        Ok(())
    }

    fn enter(&mut self, rows: Range<usize>) -> Result<()> {
        let first = self.batches.partition_point(|batch| batch.rows.end <= rows.start);
        for batch in self.batches.range_mut(first..).take_while(|own| own.rows.start < rows.end) {
            match batch.kept(&rows) {
                kept if kept.is_empty() => {}
                kept if self.call.has_heap() || kept.len() > FEW_ROWS => {
                    self.window.push(&batch.slice(&kept), kept.len())?
                }
                kept => self.window.push_buffers(batch.singles(&self.call)?, kept)?,
            }
        }
        Ok(())
    }

    /// Notes the frame's result, and gives about the bytes of all that are noted.
    pub fn note_result(&mut self) -> Result<usize> {
        if !self.call.has_heap() {
            self.window.push_whole(&mut self.buffers)?;
            return Ok(self.buffers.buffers.inline_size());
        }
        self.result_bytes += self.results.push_mut(self.window.result()?).get_array_memory_size();
        Ok(self.result_bytes)
    }

    /// Takes out the results that are noted, in their order.
    pub fn take_results(&mut self) -> Result<ArrayRef> {
        let (results, count) = (std::mem::take(&mut self.results), self.buffers.group_count());
        self.result_bytes = 0;
        match results.is_empty() {
            true => self.buffers.take_first(count).finish(0..count),
            false => Ok(concat(&results.iter().map(AsRef::as_ref).collect::<Vec<_>>())?),
        }
    }
}
