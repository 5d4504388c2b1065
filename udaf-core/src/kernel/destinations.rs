//! The buffer of each row of a batch, wherever it is held. All rows reach a kernel through here.
#![allow(
    unsafe_code,
    reason = "buffers are held by address, so that less is compiled for each type"
)]

use std::mem::MaybeUninit;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use super::arena::{Arena, merge_given_up};
use super::groups::{Groups, Rows, SHORTEST_RUN};
use super::operations::{ErasedKernel, Pair};
use super::targets::{Address, Places};
use crate::Result;

/// More buffers than this are seldom in a core's own cache.
const MOST_CACHED_BYTES: usize = 2 << 20;
/// The buffers of more rows would leave the cache again before they are used.
const MOST_ROWS_FETCHED: usize = 1 << 13;

/// Whether these are many, and all of one buffer.
pub(crate) fn all_same(pointers: &[*mut u8]) -> bool {
    let same = |block: &[*mut u8]| {
        block.iter().fold(0, |differs, own| differs | (own.addr() ^ pointers[0].addr())) == 0
    };
    pointers.len() >= SHORTEST_RUN && pointers.chunks(SHORTEST_RUN).all(same)
}

/// Its buffers are of its kernel's type, and are in use nowhere else for `'a`.
pub(crate) struct Destinations<'a> {
    kernel: &'a ErasedKernel,
    places: Places<'a>,
}

impl<'a> Destinations<'a> {
    pub(crate) fn in_arena(arena: &'a mut Arena, groups: Groups<'a>) -> Self {
        let places = Places::Adjacent { first: arena.first, count: arena.len(), groups };
        Self { kernel: &arena.kernel, places }
    }

    /// # Safety
    /// A buffer of this kernel is `offset` bytes after each pointer, and is in use nowhere else for `'a`.
    pub(crate) unsafe fn listed(
        kernel: &'a ErasedKernel,
        pointers: &'a [*mut u8],
        offset: usize,
    ) -> Self {
        let places = match all_same(pointers) {
            true => Places::Adjacent {
                first: pointers[0].wrapping_add(offset),
                count: 1,
                groups: Groups::Single(pointers.len()),
            },
            false => Places::Listed { pointers, offset },
        };
        Self { kernel, places }
    }

    pub(crate) fn row_count(&self) -> usize {
        self.places.row_count()
    }

    fn address(&self, row: usize) -> Address {
        self.places.address(row, self.kernel.shape.layout.size())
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

    /// Adds each row that counts to its buffer.
    pub(crate) fn reduce(
        self,
        arguments: &[ArrayRef],
        selection: Option<&BooleanBuffer>,
    ) -> Result<()> {
        if selection.is_none() {
            self.fetch_ahead();
        }
        // SAFETY: the buffers are ours alone.
        unsafe { self.kernel.operations.reduce(arguments, self.places, selection) }
    }

    /// A loop this short has many cache misses under way at once. One around a `reduce` has few.
    fn fetch_ahead(&self) {
        let size = self.kernel.shape.layout.size();
        if let Places::Adjacent { first, count, groups: Groups::Each(ids) } = self.places
            && count * size > MOST_CACHED_BYTES
            && ids.len() <= MOST_ROWS_FETCHED
        {
            for &id in ids {
                let buffer = first.wrapping_add((id as usize).min(count - 1) * size);
                // SAFETY: it is the first byte of one of the buffers, which may be padding.
                unsafe { buffer.cast::<MaybeUninit<u8>>().read_volatile() };
            }
        }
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
