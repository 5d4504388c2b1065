//! Finds each result's frames among the sorted rows, and moves the calls' sweeps over them.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Int64Array};
use arrow_select::interleave::interleave;
use udaf_core::Result;
use udaf_core::engine::Sweep;

use super::Reach;
use super::entries::Entries;
use super::evaluate::Positions;
use super::pile::Filler;
use super::run::Run;
use crate::batch::Batch;

/// One share, ready to be swept.
pub(super) struct Sorted<'a> {
    pub(super) run: &'a Run<'a>,
    pub(super) batches: &'a [Batch],
    pub(super) events: &'a Entries,
    pub(super) labels: Option<&'a Entries>,
    /// For each batch of the rows that get results.
    pub(super) positions: &'a [Positions],
    /// So many of the first entries stand for rows of an earlier share.
    pub(super) swept_before: usize,
    pub(super) results: &'a Filler,
}

/// A place among the rows that get results.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cut {
    pub(super) key: usize,
    pub(super) asked: usize,
}

/// The sweeps of all the calls. They number the rows that they are given, where a share numbers its entries.
pub(super) struct Sweeper {
    calls: Vec<CallSweep>,
    rows: usize,
    /// The first row of the current key, or the first of it that was needed.
    first_row: usize,
}

struct CallSweep {
    sweep: Sweep,
    reach: Reach,
    /// The entry at which its span starts.
    start: usize,
}

/// A sweeper on its way through one piece.
struct Walk<'a> {
    sorted: &'a Sorted<'a>,
    sweeper: Sweeper,
    /// The entries that are yet to be given to the sweeps.
    left: Range<usize>,
    /// Those of the results that are noted.
    positions: Vec<i64>,
}

impl Sorted<'_> {
    /// The rows that get results.
    pub(super) fn asked(&self) -> &Entries {
        self.labels.unwrap_or(self.events)
    }

    /// The first entry that any call needs for this row of this key.
    fn first_needed(&self, key: usize, asked: usize) -> usize {
        let rows = self.events.of_key(key);
        let Some(time) =
            self.asked().all[..self.asked().ends[key]].get(asked).map(|own| own.time())
        else {
            return rows.start;
        };
        let from = |time| {
            rows.start + self.events.all[rows.clone()].partition_point(|own| own.time() < time)
        };
        let end = if self.labels.is_some() { from(time) } else { asked + 1 };
        let start = |(_, reach): &(_, Reach)| match *reach {
            Reach::Rows(count) => end.saturating_sub(count).max(rows.start),
            other => other.earliest(time).map_or(rows.start, from),
        };
        self.run.plan.calls.iter().map(start).min().unwrap_or(rows.start)
    }

    /// Adds the results of a piece to the pile. `carried` goes on with key 0.
    ///
    /// If the last key `goes_on`, it gives the sweeper for that, and the times that are still in a span.
    pub(super) fn sweep(
        &self,
        piece: Range<Cut>,
        carried: Option<Sweeper>,
        goes_on: bool,
    ) -> Result<Option<(Sweeper, Vec<i64>)>> {
        let Range { start, end } = piece;
        let is_carried = carried.is_some();
        let first =
            if is_carried { self.swept_before } else { self.first_needed(start.key, start.asked) };
        let mut walk = Walk {
            sorted: self,
            sweeper: carried.map_or_else(|| Sweeper::new(self.run), Ok)?,
            left: first..self.events.ends[end.key],
            positions: Vec::new(),
        };
        for key in start.key..=end.key {
            let (mut rows, asked) = (self.events.of_key(key), self.asked().of_key(key));
            if key > 0 || !is_carried {
                rows.start = rows.start.max(first);
                walk.sweeper.first_row = walk.row(rows.start);
                walk.sweeper.calls.iter_mut().for_each(|call| call.start = rows.start);
            }
            // Without labels, the entries from an earlier share have had their results.
            let done = if self.labels.is_some() { 0 } else { self.swept_before };
            walk.answer(rows, asked.start.max(start.asked).max(done)..asked.end.min(end.asked))?;
        }
        walk.hand_over()?;
        goes_on.then(|| walk.finish_key(self.events.of_key(end.key))).transpose()
    }
}

impl Sweeper {
    fn new(run: &Run<'_>) -> Result<Self> {
        let calls = run.plan.calls.iter().map(|&(ref call, reach)| {
            let sweep = Sweep::new(&call.bound, !matches!(reach, Reach::All))?;
            Ok(CallSweep { sweep, reach, start: 0 })
        });
        Ok(Self { calls: calls.collect::<Result<_>>()?, rows: 0, first_row: 0 })
    }
}

impl Walk<'_> {
    /// The sweeps' number for an entry.
    fn row(&self, entry: usize) -> usize {
        entry + self.sweeper.rows - self.left.start
    }

    /// The rows that are gathered at a time, and the results that are handed over.
    fn step_rows(&self) -> usize {
        4 * self.sorted.run.settings.tuning.step_rows
    }

    /// Notes the results of some rows of one key, whose entries are `rows`.
    fn answer(&mut self, rows: Range<usize>, asked: Range<usize>) -> Result<()> {
        let Sorted { run, events, labels, positions, .. } = *self.sorted;
        let (entries, events) = (&self.sorted.asked().all, &events.all[..rows.end]);
        let (mut end, has_labels, step_rows) = (rows.start, labels.is_some(), self.step_rows());
        for at in asked {
            let (time, (batch, row)) = (entries[at].time(), entries[at].place());
            while events
                .get(end)
                .is_some_and(|own| own.time() < time || own.time() == time && !has_labels)
            {
                end += 1;
            }
            self.move_to(time, end, if has_labels { end } else { at + 1 })?;
            let mut bytes = 0;
            for call in &mut self.sweeper.calls {
                bytes += call.sweep.note_result()?;
            }
            self.positions.push(positions[batch].of(row));
            if self.positions.len() >= step_rows || bytes >= run.batch_bytes {
                self.hand_over()?;
            }
        }
        Ok(())
    }

    /// Moves to the frames of a time. A span ends at the entry `end`, and a number of rows at `own_end`.
    #[inline]
    fn move_to(&mut self, time: i64, end: usize, own_end: usize) -> Result<()> {
        let events = &self.sorted.events.all[..end];
        // A far frame is reached in steps, so that the rows on the way are not held.
        loop {
            if self.left.start < end {
                self.append()?;
            }
            let Sweeper { calls, rows, first_row } = &mut self.sweeper;
            let row = |entry: usize| (entry + *rows - self.left.start).min(*rows);
            for CallSweep { sweep, reach, start } in calls {
                sweep.move_to(match (*reach, reach.earliest(time)) {
                    (_, Some(earliest)) => {
                        while events.get(*start).is_some_and(|own| own.time() < earliest) {
                            *start += 1;
                        }
                        row(*start)..row(end)
                    }
                    (Reach::Rows(count), _) => {
                        let end = own_end + *rows - self.left.start;
                        end.saturating_sub(count).max(*first_row).min(*rows)..row(own_end)
                    }
                    _ => (*first_row).min(*rows)..row(end),
                })?;
            }
            if self.left.start >= end {
                return Ok(());
            }
        }
    }

    /// Gathers the arguments of the next rows, and gives them to the sweeps.
    #[inline(never)]
    fn append(&mut self) -> Result<()> {
        let Sorted { run, batches, events, .. } = *self.sorted;
        run.settings.cancel.check()?;
        let rows = self.left.len().min(self.step_rows());
        let places: Vec<_> =
            events.all[self.left.start..][..rows].iter().map(|own| own.place()).collect();
        let gather = |column: usize| {
            let sources: Vec<&dyn Array> =
                batches.iter().map(|own| &*own.columns[column]).collect();
            Ok(interleave(&sources, &places)?)
        };
        let columns = run.plan.argument_columns().map(gather).collect::<Result<_>>()?;
        let batch = Batch { columns, rows };
        for (own, (call, _)) in self.sweeper.calls.iter_mut().zip(&run.plan.calls) {
            call.append_to(&mut own.sweep, &batch)?;
        }
        self.left.start += rows;
        self.sweeper.rows += rows;
        Ok(())
    }

    #[inline(never)]
    fn hand_over(&mut self) -> Result<()> {
        self.sorted.run.settings.cancel.check()?;
        let positions = Int64Array::from(std::mem::take(&mut self.positions));
        let (rows, mut columns) = (positions.len(), vec![Arc::new(positions) as ArrayRef]);
        for call in &mut self.sweeper.calls {
            columns.push(call.sweep.take_results()?);
        }
        self.sorted.results.push(0, Batch { columns, rows })
    }

    /// Takes in the rest of a key's rows, since any later result of it comes after them all.
    fn finish_key(mut self, rows: Range<usize>) -> Result<(Sweeper, Vec<i64>)> {
        let entries = &self.sorted.events.all[..rows.end];
        if let Some(last) = entries[rows.start..].last() {
            self.move_to(last.time(), rows.end, rows.end)?;
        }
        // If it has had none, the rows that the key before it has left are never given.
        self.sweeper.first_row = self.sweeper.first_row.min(self.sweeper.rows);
        let spans = self.sweeper.calls.iter().filter(|call| call.reach.earliest(0).is_some());
        let first = spans.map(|call| call.start).min().unwrap_or(rows.end);
        self.sweeper
            .calls
            .iter_mut()
            .for_each(|call| call.start = call.start.saturating_sub(first));
        Ok((self.sweeper, entries[first..].iter().map(|own| own.time()).collect()))
    }
}
