//! What a kernel is given to reach its buffers: the row loops, and room for new buffers.
//!
//! These are the only loops over rows. A small buffer gets one for each kind of batch. Any other gets one
//! for all, so that a large `reduce` is compiled once.
#![allow(
    unsafe_code,
    reason = "buffers are held by address, so that less is compiled for each type"
)]

use std::marker::PhantomData;
use std::ops::Range;

use arrow_buffer::BooleanBuffer;

use super::groups::{Groups, SelectedRows, has_runs};
use super::shape::BufferShape;
use crate::Result;
use crate::column::Heap;

/// Where a buffer is. It is aligned, unless its shape [is unaligned](BufferShape::is_unaligned).
pub(crate) type Address = *mut u8;

/// Where the buffer of each row of a batch is.
#[derive(Clone, Copy)]
pub(super) enum Places<'a> {
    /// `count` buffers side by side. They are aligned, unless all rows are of one group.
    Adjacent { first: Address, count: usize, groups: Groups<'a> },
    /// Each buffer is `offset` bytes after its row's pointer.
    Listed { pointers: &'a [*mut u8], offset: usize },
}

impl Places<'_> {
    #[inline]
    pub(super) fn row_count(self) -> usize {
        match self {
            Self::Adjacent { groups, .. } => groups.row_count(),
            Self::Listed { pointers, .. } => pointers.len(),
        }
    }

    /// `size` is that of a buffer.
    #[inline]
    pub(super) fn address(self, row: usize, size: usize) -> Address {
        match self {
            Self::Adjacent { first, count, groups } => {
                let group = groups.of(row) as usize;
                assert!(group < count, "a row's group does not exist");
                first.wrapping_add(group * size)
            }
            Self::Listed { pointers, offset } => pointers[row].wrapping_add(offset),
        }
    }
}

/// The rows of a batch that count, each with its buffer.
pub(crate) struct Targets<'a, B> {
    places: Places<'a>,
    /// None if all rows count.
    selection: Option<&'a BooleanBuffer>,
    buffers: PhantomData<&'a mut B>,
}

impl<'a, B> Targets<'a, B> {
    /// # Safety
    /// Each buffer is a `B` that is in use nowhere else for `'a`.
    #[inline]
    pub(super) unsafe fn new(places: Places<'a>, selection: Option<&'a BooleanBuffer>) -> Self {
        Self { places, selection, buffers: PhantomData }
    }

    /// Visits the rows in order. `check` is told their number ahead of the loop, so that an assertion
    /// there can rid it of bounds checks.
    #[inline(always)]
    pub(crate) fn each(
        self,
        check: impl Fn(usize),
        mut step: impl FnMut(&mut B, usize) -> Result<()>,
    ) -> Result<()> {
        let (Self { places, selection, .. }, size) = (self, size_of::<B>());
        if const { !BufferShape::of::<B>(Heap::None).is_small() } {
            for row in SelectedRows::new(selection, places.row_count()) {
                // SAFETY: rows may share a buffer, but only one reference lives at a time.
                unsafe {
                    change(
                        places.address(row, size),
                        #[inline(always)]
                        |own| step(own, row),
                    )?
                };
            }
        } else if let Some(selection) = selection {
            if let Places::Adjacent { first, count, groups: Groups::Each(ids) } = places {
                // SAFETY: these are aligned buffers, and are ours alone.
                let buffers = unsafe { std::slice::from_raw_parts_mut(first.cast(), count) };
                return each_selected(buffers, ids, selection, &mut step);
            }
            for row in selection.set_indices() {
                // SAFETY: rows may share a buffer, but only one reference lives at a time.
                unsafe { change(places.address(row, size), |own| step(own, row))? };
            }
        } else {
            match places {
                Places::Adjacent { first, count, groups: Groups::Each(ids) } if !has_runs(ids) => {
                    check(ids.len());
                    // SAFETY: these are aligned buffers, and are ours alone.
                    let buffers = unsafe { std::slice::from_raw_parts_mut(first.cast(), count) };
                    each_indexed(buffers, ids, &mut step)?;
                }
                Places::Adjacent { groups, .. } => {
                    let (mut start, rows) = (0, groups.row_count());
                    check(rows);
                    while start < rows {
                        let (address, run) =
                            (places.address(start, size), start..groups.run_end(start).min(rows));
                        start = run.end;
                        // SAFETY: it is one of the buffers, and only one is borrowed at a time.
                        unsafe { change(address, |own| each_of_run(own, run, &mut step))? };
                    }
                }
                Places::Listed { pointers, offset } => {
                    check(pointers.len());
                    for (row, pointer) in pointers.iter().enumerate() {
                        // SAFETY: rows may share a buffer, but only one reference lives at a time.
                        unsafe { change(pointer.add(offset), |own| step(own, row))? };
                    }
                }
            }
        }
        Ok(())
    }

    /// Visits each buffer once, with its rows in their order.
    pub(crate) fn each_buffer(
        self,
        mut step: impl FnMut(&mut B, &[usize]) -> Result<()>,
    ) -> Result<()> {
        let address = |row: &usize| self.places.address(*row, size_of::<B>());
        let mut rows: Vec<usize> =
            SelectedRows::new(self.selection, self.places.row_count()).collect();
        rows.sort_by_key(address);
        rows.chunk_by(|left, right| address(left) == address(right)).try_for_each(|rows| {
            // SAFETY: only one buffer is borrowed at a time.
            unsafe { change(address(&rows[0]), |own| step(own, rows)) }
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

#[inline]
fn each_selected<B>(
    buffers: &mut [B],
    ids: &[u32],
    selection: &BooleanBuffer,
    step: &mut impl FnMut(&mut B, usize) -> Result<()>,
) -> Result<()> {
    for row in selection.set_indices() {
        step(&mut buffers[ids[row] as usize], row)?;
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
