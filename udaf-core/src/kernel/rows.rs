//! The row loops.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;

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

impl Rows<'_> {
    #[inline]
    pub(crate) fn each(self, step: impl FnMut(usize) -> Result<()>) -> Result<()> {
        match self.selection {
            Some(selection) => selection.set_indices().try_for_each(step),
            None => (0..self.groups.row_count()).try_for_each(step),
        }
    }
}

/// Pairs the rows of a batch with their buffers.
pub(crate) trait Targets<B> {
    fn row_count(&self) -> usize;

    /// The same pairs, for a pass ahead of the last.
    fn borrowed(&mut self) -> impl Targets<B>;

    fn each(self, step: impl FnMut(&mut B, usize) -> Result<()>) -> Result<()>;
}

/// Every row counts, and neighbours seldom share a group.
pub(crate) struct Mixed<'a, B> {
    pub(crate) buffers: &'a mut [B],
    pub(crate) ids: &'a [u32],
}

impl<B> Targets<B> for Mixed<'_, B> {
    #[inline]
    fn row_count(&self) -> usize {
        self.ids.len()
    }

    fn borrowed(&mut self) -> impl Targets<B> {
        Mixed { buffers: &mut *self.buffers, ids: self.ids }
    }

    #[inline]
    fn each(self, step: impl FnMut(&mut B, usize) -> Result<()>) -> Result<()> {
        each_of_many(self.buffers, self.ids, step)
    }
}

/// Rows that come in runs of one group, or of which only some count.
pub(crate) struct RunsOrFiltered<'a, B> {
    pub(crate) buffers: &'a mut [B],
    pub(crate) rows: Rows<'a>,
}

impl<B> Targets<B> for RunsOrFiltered<'_, B> {
    #[inline]
    fn row_count(&self) -> usize {
        self.rows.groups.row_count()
    }

    fn borrowed(&mut self) -> impl Targets<B> {
        RunsOrFiltered { buffers: &mut *self.buffers, rows: self.rows }
    }

    #[inline]
    fn each(self, mut step: impl FnMut(&mut B, usize) -> Result<()>) -> Result<()> {
        let Self { buffers, rows: Rows { groups, selection } } = self;
        if let Some(selection) = selection {
            for row in selection.set_indices() {
                step(&mut buffers[groups.of(row) as usize], row)?;
            }
            return Ok(());
        }
        let (mut start, count) = (0, groups.row_count());
        while start < count {
            let run = start..groups.run_end(start).min(count);
            start = run.end;
            each_of_one(&mut buffers[groups.of(run.start) as usize], run, &mut step)?;
        }
        Ok(())
    }
}

// As parameters, the buffers are known not to alias the columns, so they can stay in registers.
#[inline]
fn each_of_one<B>(
    buffer: &mut B,
    rows: Range<usize>,
    step: &mut impl FnMut(&mut B, usize) -> Result<()>,
) -> Result<()> {
    for row in rows {
        step(buffer, row)?;
    }
    Ok(())
}

#[inline]
fn each_of_many<B>(
    buffers: &mut [B],
    ids: &[u32],
    mut step: impl FnMut(&mut B, usize) -> Result<()>,
) -> Result<()> {
    for (row, &id) in ids.iter().enumerate() {
        step(&mut buffers[id as usize], row)?;
    }
    Ok(())
}
