//! Buffers in memory that an engine owns.
//!
//! Such memory is aligned to eight bytes and is moved bytewise. Any Rust value survives the move.
//! One that needs more alignment, or is large, is boxed.
#![allow(unsafe_code, reason = "this is the boundary to an engine's memory")]

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use super::rows::Targets;
use super::{Buffers, Logic};
use crate::Result;
use crate::aggregate::Other;

const WORD_BYTES: usize = 8;
const MOST_INLINE_BYTES: usize = 256;

/// Room for one buffer: [`Slot::bytes`] of memory, aligned to eight.
#[derive(Clone, Copy)]
pub(crate) struct Slot(pub(crate) *mut u8);

impl Slot {
    const fn is_inline<B>() -> bool {
        align_of::<B>() <= WORD_BYTES && size_of::<B>() <= MOST_INLINE_BYTES
    }

    pub(crate) const fn bytes<B>() -> usize {
        if Self::is_inline::<B>() {
            size_of::<B>().next_multiple_of(WORD_BYTES)
        } else {
            WORD_BYTES
        }
    }

    /// # Safety
    /// The slot is empty, and has room for a `B`.
    unsafe fn fill<B>(self, buffer: B) {
        // SAFETY: the room and its alignment suit whichever of the two is written.
        unsafe {
            if Self::is_inline::<B>() {
                self.0.cast::<B>().write(buffer)
            } else {
                self.0.cast::<*mut B>().write(Box::into_raw(Box::new(buffer)))
            }
        }
    }

    /// # Safety
    /// The slot holds a `B`.
    #[inline(always)]
    unsafe fn buffer<B>(self) -> *mut B {
        if Self::is_inline::<B>() {
            self.0.cast()
        } else {
            // SAFETY: `fill` wrote a pointer here, if the buffer is not inline.
            unsafe { self.0.cast::<*mut B>().read() }
        }
    }
}

/// A kernel's work on slots.
///
/// # Safety
/// For each method: a slot that is read holds this kernel's type of buffer, one that is filled is
/// empty, and one that is changed is in use nowhere else.
pub(crate) trait Slots {
    /// Fills `target` with a clone of `source`, or else with the zero.
    unsafe fn fill(&self, target: Slot, source: Option<Slot>) -> Result<()>;
    /// The slot of each row lies `offset` bytes past its pointer.
    unsafe fn reduce_into(
        &self,
        arguments: &[ArrayRef],
        pointers: &[*mut u8],
        offset: usize,
        selection: Option<&BooleanBuffer>,
    ) -> Result<()>;
    unsafe fn merge_slots(&self, target: Slot, source: Slot) -> Result<()>;
    /// Merges one of the kernel's own buffers into a slot.
    unsafe fn merge_out(&self, target: Slot, source: usize) -> Result<()>;
    /// Adds a clone of a slot's buffer to the kernel's own.
    unsafe fn copy_in(&mut self, source: Slot);
    unsafe fn empty(&self, slot: Slot);
}

/// Made only by `reduce_into`, whose caller vouches for the slots.
struct Scattered<'a> {
    pointers: &'a [*mut u8],
    offset: usize,
    selection: Option<&'a BooleanBuffer>,
}

impl<B> Targets<B> for Scattered<'_> {
    #[inline]
    fn row_count(&self) -> usize {
        self.pointers.len()
    }

    #[inline]
    fn each(self, mut step: impl FnMut(&mut B, usize) -> Result<()>) -> Result<()> {
        let mut visit = |row, pointer: *mut u8| {
            // SAFETY: each slot holds a `B`. Rows may share one, but only one reference lives at a time.
            step(unsafe { &mut *Slot(pointer.add(self.offset)).buffer() }, row)
        };
        match self.selection {
            Some(selection) => {
                selection.set_indices().try_for_each(|row| visit(row, self.pointers[row]))
            }
            None => {
                self.pointers.iter().enumerate().try_for_each(|(row, &pointer)| visit(row, pointer))
            }
        }
    }
}

impl<L: Logic> Slots for Buffers<L> {
    unsafe fn fill(&self, target: Slot, source: Option<Slot>) -> Result<()> {
        // SAFETY: by the trait's contract, `source` holds a buffer and `target` is empty.
        unsafe {
            target.fill(source.map_or_else(
                || self.logic.zero(),
                |source| Ok((*source.buffer::<L::Buffer>()).clone()),
            )?)
        };
        Ok(())
    }

    unsafe fn reduce_into(
        &self,
        arguments: &[ArrayRef],
        pointers: &[*mut u8],
        offset: usize,
        selection: Option<&BooleanBuffer>,
    ) -> Result<()> {
        self.logic.reduce(arguments, Scattered { pointers, offset, selection })
    }

    unsafe fn merge_slots(&self, target: Slot, source: Slot) -> Result<()> {
        // SAFETY: both hold buffers, and `target` is in use nowhere else, so it is not `source`.
        unsafe { self.logic.merge(&mut *target.buffer(), Other::Shared(&*source.buffer())) }
    }

    unsafe fn merge_out(&self, target: Slot, source: usize) -> Result<()> {
        // SAFETY: `target` holds a buffer that is in use nowhere else.
        self.logic.merge(unsafe { &mut *target.buffer() }, Other::Shared(&self.buffers[source]))
    }

    unsafe fn copy_in(&mut self, source: Slot) {
        // SAFETY: `source` holds a buffer.
        self.buffers.push(unsafe { &*source.buffer::<L::Buffer>() }.clone());
    }

    unsafe fn empty(&self, slot: Slot) {
        // SAFETY: the slot holds a buffer that `fill` put there, and that is not used again.
        unsafe {
            let buffer = slot.buffer::<L::Buffer>();
            if Slot::is_inline::<L::Buffer>() {
                buffer.drop_in_place()
            } else {
                drop(Box::from_raw(buffer))
            }
        }
    }
}
