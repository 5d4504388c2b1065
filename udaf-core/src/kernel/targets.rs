//! What a kernel is given to reach its buffers: the row loops, and room for new buffers.
//!
//! These are the only loops over rows. A small buffer gets all three, and any other only the last, so
//! that a large `reduce` is compiled once.
#![allow(
    unsafe_code,
    reason = "buffers are held by address, so that less is compiled for each type"
)]

use std::marker::PhantomData;
use std::ops::Range;

use super::groups::Groups;
use super::shape::BufferShape;
use crate::Result;
use crate::column::Heap;

/// Where a buffer is. It is aligned, unless its shape [is unaligned](BufferShape::is_unaligned).
pub(crate) type Address = *mut u8;

/// How the rows of a batch find their buffers.
#[derive(Clone, Copy)]
pub(super) enum RowLoop<'a> {
    /// Every row counts, and `ids` has its position among `count` aligned buffers.
    Indexed { first: Address, count: usize, ids: &'a [u32] },
    /// Likewise, but rows come in runs of one group, through which a buffer can stay in registers.
    Runs { first: Address, count: usize, groups: Groups<'a> },
    /// There is an address for each row. If only some `rows` count, they are in ascending order.
    Listed { addresses: &'a [Address], rows: Option<&'a [usize]> },
}

/// The rows of a batch that count, each with its buffer.
pub(crate) struct Targets<'a, B>(RowLoop<'a>, PhantomData<&'a mut B>);

impl<'a, B> Targets<'a, B> {
    /// # Safety
    /// Each buffer is a `B` that is in use nowhere else for `'a`. Unless that is small, they are listed.
    #[inline]
    pub(super) unsafe fn new(rows: RowLoop<'a>) -> Self {
        Self(rows, PhantomData)
    }

    /// Visits the rows in order. `check` is told their number ahead of the loop, so that an assertion
    /// there can rid it of bounds checks.
    #[inline(always)]
    pub(crate) fn each(
        self,
        check: impl Fn(usize),
        mut step: impl FnMut(&mut B, usize) -> Result<()>,
    ) -> Result<()> {
        if const { BufferShape::of::<B>(Heap::None).is_small() } {
            if let RowLoop::Indexed { first, count, ids } = self.0 {
                check(ids.len());
                // SAFETY: these are aligned buffers, and are ours alone.
                let buffers = unsafe { std::slice::from_raw_parts_mut(first.cast(), count) };
                return each_indexed(buffers, ids, &mut step);
            }
            if let RowLoop::Runs { first, count, groups } = self.0 {
                let (mut start, rows) = (0, groups.row_count());
                check(rows);
                while start < rows {
                    let (group, run) =
                        (groups.of(start) as usize, start..groups.run_end(start).min(rows));
                    assert!(group < count);
                    start = run.end;
                    // SAFETY: it is one of the buffers, and only one is borrowed at a time.
                    unsafe {
                        change(first.add(group * size_of::<B>()), |own| {
                            each_of_run(own, run, &mut step)
                        })?;
                    }
                }
                return Ok(());
            }
        }
        let RowLoop::Listed { addresses, rows } = self.0 else { unreachable!() };
        check(addresses.len());
        let (mut at, end) = (0, rows.map_or(addresses.len(), <[_]>::len));
        while at < end {
            let row = if let Some(rows) = rows { rows[at] } else { at };
            // SAFETY: rows may share a buffer, but only one reference lives at a time.
            unsafe {
                change(
                    addresses[row],
                    #[inline(always)]
                    |own| step(own, row),
                )?
            };
            at += 1;
        }
        Ok(())
    }

    /// Visits each buffer once, with its rows in their order.
    pub(crate) fn each_buffer(
        self,
        mut step: impl FnMut(&mut B, &[usize]) -> Result<()>,
    ) -> Result<()> {
        const { assert!(!BufferShape::of::<B>(Heap::None).is_small()) };
        let RowLoop::Listed { addresses, rows } = self.0 else { unreachable!() };
        let mut rows = rows.map_or_else(|| (0..addresses.len()).collect(), <[_]>::to_vec);
        rows.sort_by_key(|row| addresses[*row]);
        rows.chunk_by(|left, right| addresses[*left] == addresses[*right]).try_for_each(|rows| {
            // SAFETY: only one buffer is borrowed at a time.
            unsafe { change(addresses[rows[0]], |own| step(own, rows)) }
        })
    }
}

// As parameters, the buffers are known not to alias the columns, so they can stay in registers.
#[inline]
fn each_of_run<B>(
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
fn each_indexed<B>(
    buffers: &mut [B],
    ids: &[u32],
    step: &mut impl FnMut(&mut B, usize) -> Result<()>,
) -> Result<()> {
    for (row, &id) in ids.iter().enumerate() {
        step(&mut buffers[id as usize], row)?;
    }
    Ok(())
}

/// # Safety
/// The address is that of a `B`, which is in use nowhere else.
#[inline(always)]
pub(super) unsafe fn change<B, T>(address: Address, work: impl FnOnce(&mut B) -> T) -> T {
    // SAFETY: a buffer that may be unaligned has no destructor, so it can be moved out and back. After
    // a panic it keeps its earlier value.
    unsafe {
        if const { BufferShape::of::<B>(Heap::None).is_unaligned() } {
            let mut copy = address.cast::<B>().read_unaligned();
            let outcome = work(&mut copy);
            address.cast::<B>().write_unaligned(copy);
            outcome
        } else {
            work(&mut *address.cast())
        }
    }
}

/// Memory for buffers from position `filled` up to `end`. Its owner sees `filled` even after a panic.
pub(super) struct Room<'a> {
    pub(super) first: Address,
    pub(super) filled: &'a mut usize,
    pub(super) end: usize,
}

/// Takes the buffers that a kernel makes.
pub(crate) struct NewBuffers<'a, B>(Room<'a>, PhantomData<B>);

impl<'a, B> NewBuffers<'a, B> {
    /// # Safety
    /// The memory is for values of the type `B`, and is in use nowhere else for `'a`.
    #[inline]
    pub(super) unsafe fn new(room: Room<'a>) -> Self {
        Self(room, PhantomData)
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        *self.0.filled >= self.0.end
    }

    #[inline]
    pub(crate) fn push(&mut self, buffer: B) {
        assert!(!self.is_full());
        // SAFETY: the position is within the room.
        unsafe { self.0.first.cast::<B>().add(*self.0.filled).write_unaligned(buffer) };
        *self.0.filled += 1;
    }
}
