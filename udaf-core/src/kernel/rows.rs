//! The row loops.

use arrow_buffer::BooleanBuffer;

use crate::Result;

/// The group of each row of a batch.
#[derive(Clone, Copy, Debug)]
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

    fn each(self, step: impl FnMut(&mut B, usize) -> Result<()>) -> Result<()>;
}

pub(crate) struct Grouped<'a, B> {
    pub(crate) buffers: &'a mut [B],
    pub(crate) rows: Rows<'a>,
}

impl<B> Targets<B> for Grouped<'_, B> {
    #[inline]
    fn row_count(&self) -> usize {
        self.rows.groups.row_count()
    }

    /// Chooses the loop once, so that none of them tests for nulls or a filter at each row.
    #[inline]
    fn each(self, mut step: impl FnMut(&mut B, usize) -> Result<()>) -> Result<()> {
        let Self { buffers, rows } = self;
        match (rows.groups, rows.selection) {
            (Groups::Single(count), None) => each_of_one(&mut buffers[0], count, step),
            (Groups::Each(ids), None) => each_of_many(buffers, ids, step),
            (groups, Some(selection)) => {
                for row in selection.set_indices() {
                    step(&mut buffers[groups.of(row) as usize], row)?;
                }
                Ok(())
            }
        }
    }
}

// As parameters, the buffers are known not to alias the columns, so they can stay in registers.
#[inline]
fn each_of_one<B>(
    buffer: &mut B,
    count: usize,
    mut step: impl FnMut(&mut B, usize) -> Result<()>,
) -> Result<()> {
    for row in 0..count {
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
