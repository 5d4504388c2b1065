//! Frames of small buffers. A call for each merge would cost more than the merge, so they are listed first.
//!
//! ```text
//!         start             pivot            end
//! rows ... | each with all later ones | each alone | ...      result = row `start` + total
//!                 up to the pivot       `total` is their merge
//! ```
//!
//! When the start passes the pivot, the pivot moves to the end. So a row is merged four times in all.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};

use super::{Mover, Stop};
use crate::Result;
use crate::engine::{Accumulator, BoundAggregate, Groups};

pub(super) struct Listed {
    slides: bool,
    /// One for each row from `first` on. During a visit, its results and its totals follow.
    buffers: Accumulator,
    first: usize,
    pivot: usize,
    end: usize,
    /// Between visits: the total, unless it has no rows.
    total: Accumulator,
    merges: Vec<[u32; 2]>,
}

impl Listed {
    pub(super) fn new(call: &Arc<BoundAggregate>, slides: bool) -> Self {
        let (buffers, total) = (call.accumulator(), call.accumulator());
        Self { slides, buffers, first: 0, pivot: 0, end: 0, total, merges: Vec::new() }
    }
}

impl Mover for Listed {
    fn append(
        &mut self,
        columns: Vec<ArrayRef>,
        rows: Range<usize>,
        filter: Option<&BooleanArray>,
    ) -> Result<()> {
        let groups = rows.start - self.first..rows.end - self.first;
        self.buffers.grow(groups.end)?;
        let groups = Vec::from_iter(groups.start as u32..groups.end as u32);
        self.buffers.reduce(&columns, Groups::Each(&groups), filter)
    }

    fn visit(&mut self, stops: &[Stop], results: &mut Vec<ArrayRef>) -> Result<()> {
        let (rows, first) = (self.buffers.group_count(), self.first);
        let finished = rows..rows + stops.iter().filter(|stop| stop.has_result).count();
        self.buffers.grow(finished.end)?;
        self.buffers.push_clones(&self.total, 0..self.total.group_count())?;
        let mut total = (self.total.group_count() > 0).then_some(finished.end as u32);
        let (mut result, mut unused) = (rows as u32, self.buffers.group_count() as u32);
        let place = |row: usize| (row - first) as u32;
        let (mut merges, mut pivot, mut end) =
            (std::mem::take(&mut self.merges), self.pivot, self.end);
        for Stop { frame, has_result } in stops {
            if frame.start > pivot {
                end = end.max(frame.start);
                for row in (frame.start + 1..end).rev() {
                    merges.push([place(row - 1), place(row)]);
                }
                (pivot, total) = (end, None);
            }
            for row in end..frame.end {
                let total = *total.get_or_insert_with(|| {
                    unused += 1;
                    unused - 1
                });
                merges.push([total, place(row)]);
            }
            end = frame.end;
            if *has_result {
                if frame.start < pivot {
                    merges.push([result, place(frame.start)]);
                }
                merges.extend(total.map(|total| [result, total]));
                result += 1;
            }
        }
        self.buffers.grow(unused as usize)?;
        self.buffers.merge_listed(&merges)?;
        merges.clear();
        (self.merges, self.pivot, self.end) = (merges, pivot, end);
        if !finished.is_empty() {
            results.push(self.buffers.finish(finished)?);
        }
        self.total.truncate(0);
        self.total.push_clones(&self.buffers, total.into_iter().map(|own| own as usize))?;
        self.buffers.truncate(rows);

        let needed = stops.last().filter(|_| self.slides).map_or(end, |stop| stop.frame.start);
        if needed - first > rows / 2 {
            self.buffers.drop_first(needed - first);
            self.first = needed;
        }
        Ok(())
    }
}
