//! The group of each row of a batch, and the runs in which rows share one.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;
use arrow_buffer::bit_iterator::BitIndexIterator;

use crate::Result;

/// The group of each row of a batch.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Groups<'a> {
    /// This many rows, all of group 0.
    Single(usize),
    /// One group id for each row.
    Each(&'a [u32]),
}

impl Groups<'_> {
    #[inline]
    pub(crate) fn row_count(self) -> usize {
        match self {
            Self::Single(rows) => rows,
            Self::Each(ids) => ids.len(),
        }
    }

    #[inline]
    pub(crate) fn of(self, row: usize) -> u32 {
        match self {
            Self::Single(_) => 0,
            Self::Each(ids) => ids[row],
        }
    }

    /// The first row after `start` that is of another group.
    pub(super) fn run_end(self, start: usize) -> usize {
        let Self::Each(ids) = self else { return self.row_count() };
        let (rest, id) = (&ids[start..], ids[start]);
        let whole = 8 * rest.as_chunks::<8>().0.iter().take_while(|ids| **ids == [id; 8]).count();
        start + whole + rest[whole..].iter().take_while(|own| **own == id).count()
    }
}

/// Whether a sample shows long runs of one group, through which a buffer can stay in registers.
pub(crate) fn has_runs(ids: &[u32]) -> bool {
    const SAMPLES: usize = 8;
    const REACH: usize = 4;
    let samples = ids.windows(REACH + 1).step_by((ids.len() / SAMPLES) | 1);
    samples.filter(|near| near[1..].iter().all(|id| *id == near[0])).count() > SAMPLES * 3 / 4
}

/// The rows of a batch that count, and their groups.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub(crate) groups: Groups<'a>,
    pub(crate) selection: Option<&'a BooleanBuffer>,
}

/// On shorter runs, the call costs more than a slice saves.
pub(crate) const SHORTEST_RUN: usize = 32;

impl Rows<'_> {
    /// Whether the runs are, on average, worth a call each.
    pub(crate) fn has_long_runs(self) -> bool {
        let changes = match self.groups {
            Groups::Single(_) => 0,
            Groups::Each(ids) if !has_runs(ids) => return false,
            Groups::Each(ids) => ids.iter().zip(&ids[1..]).filter(|(id, next)| id != next).count(),
        };
        let count = self.groups.row_count();
        let skipped = self.selection.map_or(0, |selection| count - selection.count_set_bits());
        (1 + changes + skipped) * SHORTEST_RUN <= count
    }

    /// Visits each run of rows that all count and are of one group, in order. None is empty.
    pub(crate) fn each_run(self, mut step: impl FnMut(Range<usize>) -> Result<()>) -> Result<()> {
        let mut runs_between = |(mut start, end): (usize, usize)| {
            let groups = match self.groups {
                Groups::Single(_) => Groups::Single(end),
                Groups::Each(ids) => Groups::Each(&ids[..end]),
            };
            while start < end {
                let run = start..groups.run_end(start);
                start = run.end;
                step(run)?;
            }
            Ok(())
        };
        match self.selection {
            Some(selection) => selection.set_slices().try_for_each(runs_between),
            None => runs_between((0, self.groups.row_count())),
        }
    }
}

/// The rows of a batch that a selection keeps, or else all of them.
pub(crate) enum SelectedRows<'a> {
    All(Range<usize>),
    Some(BitIndexIterator<'a>),
}

impl<'a> SelectedRows<'a> {
    pub(crate) fn new(selection: Option<&'a BooleanBuffer>, rows: usize) -> Self {
        selection.map_or(Self::All(0..rows), |own| Self::Some(own.set_indices()))
    }
}

impl Iterator for SelectedRows<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        match self {
            Self::All(rows) => rows.next(),
            Self::Some(rows) => rows.next(),
        }
    }
}

/// A stable counting sort: the rows in the order of their parts, and where those of each part end.
pub fn rows_by_part(
    parts: impl ExactSizeIterator<Item = usize> + Clone,
    part_count: usize,
) -> (Vec<u32>, Vec<u32>) {
    let (mut rows, mut ends) = (vec![0; parts.len()], vec![0; part_count]);
    parts.clone().for_each(|part| ends[part] += 1);
    ends.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
    for (part, row) in parts.zip(0..) {
        rows[ends[part] as usize] = row;
        ends[part] += 1;
    }
    (rows, ends)
}
