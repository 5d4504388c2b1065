//! The buffer of each row of a batch, wherever it is held. All rows reach a kernel through here.
#![allow(
    unsafe_code,
    reason = "buffers are held by address, so that less is compiled for each type"
)]

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use super::arena::{Arena, merge_given_up};
use super::groups::{Groups, Rows, SHORTEST_RUN, has_runs};
use super::operations::{ErasedKernel, Pair};
use super::targets::{Address, RowLoop};
use crate::Result;

/// Its buffers are of its kernel's type, and are in use nowhere else for `'a`.
pub(crate) struct Destinations<'a> {
    kernel: &'a ErasedKernel,
    places: Places<'a>,
}

#[derive(Clone, Copy)]
enum Places<'a> {
    /// Buffers side by side. If there are several, they are aligned.
    Adjacent {
        first: Address,
        count: usize,
        groups: Groups<'a>,
    },
    Listed(&'a [Address]),
}

impl<'a> Destinations<'a> {
    pub(crate) fn in_arena(arena: &'a mut Arena, groups: Groups<'a>) -> Self {
        let places = Places::Adjacent { first: arena.first, count: arena.len(), groups };
        Self { kernel: &arena.kernel, places }
    }

    /// # Safety
    /// Each address is that of a buffer of this kernel, which is in use nowhere else for `'a`.
    pub(crate) unsafe fn listed(kernel: &'a ErasedKernel, addresses: &'a [Address]) -> Self {
        let rows = addresses.len();
        let places = match rows >= SHORTEST_RUN && addresses[1..] == addresses[..rows - 1] {
            true => {
                Places::Adjacent { first: addresses[0], count: 1, groups: Groups::Single(rows) }
            }
            false => Places::Listed(addresses),
        };
        Self { kernel, places }
    }

    pub(crate) fn row_count(&self) -> usize {
        match self.places {
            Places::Adjacent { groups, .. } => groups.row_count(),
            Places::Listed(addresses) => addresses.len(),
        }
    }

    fn address(&self, row: usize) -> Address {
        match self.places {
            Places::Adjacent { first, count, groups } => {
                let group = groups.of(row) as usize;
                assert!(group < count, "there is no group {group}");
                first.wrapping_add(group * self.kernel.shape.layout.size())
            }
            Places::Listed(addresses) => addresses[row],
        }
    }

    /// Whether the rows that count are, on average, in runs that are worth a batch reduce each.
    pub(crate) fn has_long_runs(&self, selection: Option<&BooleanBuffer>) -> bool {
        matches!(self.places, Places::Adjacent { groups, .. } if Rows { groups, selection }.has_long_runs())
    }

    /// Gives each run of rows to the kernel's batch reduce, which it must have.
    pub(crate) fn reduce_runs(
        self,
        arguments: &[ArrayRef],
        selection: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let Places::Adjacent { groups, .. } = self.places else {
            return self.reduce(arguments, selection);
        };
        Rows { groups, selection }.each_run(|run| {
            // SAFETY: the buffer is ours alone.
            unsafe { self.kernel.operations.reduce_batch(arguments, self.address(run.start), run) }
        })
    }

    /// Chooses the loop once for the batch.
    pub(crate) fn reduce(
        self,
        arguments: &[ArrayRef],
        selection: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let rows = selection.map(|own| selected_rows(Some(own), own.len()));
        let (rows, listed) = (rows.as_deref(), &mut Vec::new());
        let row_loop = match self.places {
            Places::Adjacent { first, count, groups }
                if rows.is_none() && self.kernel.shape.is_small() =>
            {
                match groups {
                    Groups::Each(ids) if !has_runs(ids) => RowLoop::Indexed { first, count, ids },
                    _ => RowLoop::Runs { first, count, groups },
                }
            }
            Places::Adjacent { first, count, groups } => {
                // The group of a row that does not count need not exist.
                if !groups.are_below(count) {
                    selected_rows(selection, groups.row_count())
                        .into_iter()
                        .for_each(|row| _ = self.address(row));
                }
                let size = self.kernel.shape.layout.size();
                match groups {
                    Groups::Single(rows) => listed.resize(rows, first),
                    Groups::Each(ids) => listed.extend(
                        ids.iter().map(|&id| first.wrapping_add((id as usize).wrapping_mul(size))),
                    ),
                }
                RowLoop::Listed { addresses: listed, rows }
            }
            Places::Listed(addresses) => RowLoop::Listed { addresses, rows },
        };
        // SAFETY: the buffers are ours alone, and are listed unless they are small. Each row that counts
        // has a buffer, or else its loop checks that.
        unsafe { self.kernel.operations.reduce(arguments, row_loop) }
    }

    /// Merges each buffer of `sources` into that of its row.
    pub(crate) fn merge(self, mut sources: Arena, rows: &[usize]) -> Result<()> {
        assert!(self.kernel.is_like(&sources.kernel) && sources.len() == rows.len());
        let pair =
            |(source, &row)| Pair { target: self.address(row), source: sources.address(source) };
        let pairs: Vec<Pair> = rows.iter().enumerate().map(pair).collect();
        sources.give_up();
        // SAFETY: the targets are ours alone, and the sources have been given up.
        unsafe { merge_given_up(self.kernel, &pairs) }
    }
}

/// The rows that a selection keeps, or else all of them.
pub(crate) fn selected_rows(selection: Option<&BooleanBuffer>, rows: usize) -> Vec<usize> {
    let mut kept = Vec::with_capacity(rows);
    match selection {
        Some(selection) => kept.extend(selection.set_indices()),
        None => kept.extend(0..rows),
    }
    kept
}
