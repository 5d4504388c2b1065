//! Buffers in memory that an engine owns.
//!
//! Such memory is aligned to eight bytes and is moved bytewise. Any Rust value survives the move.
//! One that is large is boxed. So is one that needs more alignment, unless it is a few plain
//! numbers, such as an `i128` sum: those lie unaligned, and each method works on a copy.
#![allow(unsafe_code, reason = "this is the boundary to an engine's memory")]

use std::marker::PhantomData;
use std::mem::needs_drop;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use super::rows::Targets;
use super::{Buffers, Logic};
use crate::Result;
use crate::aggregate::Other;
use crate::column::Heap;

const WORD_BYTES: usize = 8;
const MOST_INLINE_BYTES: usize = 256;
const MOST_UNALIGNED_BYTES: usize = 64;

/// A slot follows a word that names the owner of its buffer.
pub(crate) const OWNER_BYTES: usize = WORD_BYTES;

/// Room for one buffer: [`Slot::bytes`] of memory, aligned to eight.
#[derive(Clone, Copy)]
pub(crate) struct Slot(pub(crate) *mut u8);

#[derive(Clone, Copy)]
enum Placement {
    Inline,
    Unaligned,
    Boxed,
}

impl Placement {
    /// A buffer with no heap has no serde field, and so nothing that changes behind a `&`.
    const fn of<B>(heap: Heap) -> Self {
        let is_plain = !needs_drop::<B>() && matches!(heap, Heap::None);
        if align_of::<B>() <= WORD_BYTES && size_of::<B>() <= MOST_INLINE_BYTES {
            Self::Inline
        } else if is_plain && size_of::<B>() <= MOST_UNALIGNED_BYTES {
            Self::Unaligned
        } else {
            Self::Boxed
        }
    }
}

impl Slot {
    /// Enough for any placement that a `B` may get.
    pub(crate) const fn bytes<B>() -> usize {
        match Placement::of::<B>(Heap::None) {
            Placement::Inline | Placement::Unaligned if size_of::<B>() > 0 => {
                size_of::<B>().next_multiple_of(WORD_BYTES)
            }
            _ => WORD_BYTES,
        }
    }

    /// Whether a buffer leaks unless its slot is emptied.
    pub(crate) const fn owns_memory<L: Logic>() -> bool {
        needs_drop::<L::Buffer>() || matches!(Placement::of::<L::Buffer>(L::HEAP), Placement::Boxed)
    }

    /// # Safety
    /// The slot is empty, and has room for the buffer.
    unsafe fn fill<L: Logic>(self, buffer: L::Buffer) {
        // SAFETY: the room suits whichever of the two is written.
        unsafe {
            match const { Placement::of::<L::Buffer>(L::HEAP) } {
                Placement::Boxed => self.0.cast::<Box<L::Buffer>>().write(Box::new(buffer)),
                _ => self.0.cast::<L::Buffer>().write_unaligned(buffer),
            }
        }
    }

    /// # Safety
    /// The slot holds such a buffer.
    #[inline(always)]
    unsafe fn buffer<L: Logic>(self) -> *mut L::Buffer {
        match const { Placement::of::<L::Buffer>(L::HEAP) } {
            // SAFETY: `fill` wrote a box here, which is laid out as a pointer.
            Placement::Boxed => unsafe { self.0.cast::<*mut L::Buffer>().read() },
            _ => self.0.cast(),
        }
    }

    /// # Safety
    /// The slot holds such a buffer, which nothing changes meanwhile.
    #[inline(always)]
    unsafe fn read<L: Logic, T>(self, work: impl FnOnce(&L::Buffer) -> T) -> T {
        let copy;
        // SAFETY: an unaligned buffer is plain data, so a copy of its bytes is as good as itself.
        work(unsafe {
            match const { Placement::of::<L::Buffer>(L::HEAP) } {
                Placement::Unaligned => {
                    copy = self.buffer::<L>().read_unaligned();
                    &copy
                }
                _ => &*self.buffer::<L>(),
            }
        })
    }

    /// # Safety
    /// The slot holds such a buffer, which is in use nowhere else.
    #[inline(always)]
    unsafe fn change<L: Logic, T>(self, work: impl FnOnce(&mut L::Buffer) -> T) -> T {
        // SAFETY: as in `read`. After a panic, an unaligned buffer keeps its earlier value.
        unsafe {
            let buffer = self.buffer::<L>();
            match const { Placement::of::<L::Buffer>(L::HEAP) } {
                Placement::Unaligned => {
                    let mut copy = buffer.read_unaligned();
                    let outcome = work(&mut copy);
                    buffer.write_unaligned(copy);
                    outcome
                }
                _ => work(&mut *buffer),
            }
        }
    }
}

/// The state of each row: a word that names an owner, and then a slot.
pub(crate) struct States<'a> {
    pub(crate) pointers: &'a [*mut u8],
    pub(crate) selection: Option<&'a BooleanBuffer>,
    /// A state that names this owner holds the kernel's type of buffer.
    pub(crate) owner: *const (),
    /// Makes any other state hold one, or fails. With a selection, all of them already do.
    pub(crate) claim: &'a mut dyn FnMut(*mut u8) -> Result<()>,
}

/// A kernel's work on slots.
///
/// # Safety
/// For each method: a slot that is read holds this kernel's type of buffer, one that is filled is
/// empty, and one that is changed is in use nowhere else.
pub(crate) trait Slots {
    /// Fills `target` with a clone of `source`, or else with the zero.
    unsafe fn fill(&self, target: Slot, source: Option<Slot>) -> Result<()>;
    unsafe fn reduce_into(&self, arguments: &[ArrayRef], states: States<'_>) -> Result<()>;
    /// Gives all the rows to the batch reduce, which the kernel has.
    unsafe fn reduce_batch_into(
        &self,
        arguments: &[ArrayRef],
        target: Slot,
        rows: usize,
    ) -> Result<()>;
    unsafe fn merge_slots(&self, target: Slot, source: Slot) -> Result<()>;
    /// Merges one of the kernel's own buffers into a slot.
    unsafe fn merge_out(&self, target: Slot, source: usize) -> Result<()>;
    /// The results of these buffers, unless they have to be cloned first.
    unsafe fn finish_slots(&self, sources: &[Slot]) -> Option<Result<ArrayRef>>;
    /// Adds a clone of each slot's buffer to the kernel's own.
    unsafe fn copy_in(&mut self, sources: &[Slot]);
    /// The result of one buffer, which `finish` may reorder.
    unsafe fn finish_slot(&self, target: Slot) -> Result<ArrayRef>;
    unsafe fn slot_heap_size(&self, source: Slot) -> usize;
    unsafe fn empty(&self, slot: Slot);
    fn owns_memory(&self) -> bool;
}

/// Made only by `reduce_into`, whose caller vouches for the states.
struct Scattered<'a, L>(States<'a>, PhantomData<L>);

impl<L: Logic> Targets<L::Buffer> for Scattered<'_, L> {
    #[inline]
    fn row_count(&self) -> usize {
        self.0.pointers.len()
    }

    fn borrowed(&mut self) -> impl Targets<L::Buffer> {
        let States { pointers, selection, owner, .. } = self.0;
        Scattered::<L>(
            States { pointers, selection, owner, claim: &mut *self.0.claim },
            PhantomData,
        )
    }

    #[inline]
    fn each(self, mut step: impl FnMut(&mut L::Buffer, usize) -> Result<()>) -> Result<()> {
        let States { pointers, selection, owner, claim } = self.0;
        let mut visit = |row, pointer: *mut u8| {
            // SAFETY: the slot holds a buffer. Rows may share one, but only one reference lives at a time.
            unsafe { Slot(pointer.add(OWNER_BYTES)).change::<L, _>(|buffer| step(buffer, row)) }
        };
        if let Some(selection) = selection {
            return selection.set_indices().try_for_each(|row| visit(row, pointers[row]));
        }
        for (row, &pointer) in pointers.iter().enumerate() {
            // SAFETY: a state begins with its owner.
            if unsafe { pointer.cast::<*const ()>().read() } != owner {
                std::hint::cold_path();
                claim(pointer)?;
            }
            visit(row, pointer)?;
        }
        Ok(())
    }
}

impl<L: Logic> Slots for Buffers<L> {
    unsafe fn fill(&self, target: Slot, source: Option<Slot>) -> Result<()> {
        // SAFETY: by the trait's contract, `source` holds a buffer and `target` is empty.
        unsafe {
            target.fill::<L>(match source {
                Some(source) => source.read::<L, _>(Clone::clone),
                None => self.logic.zero()?,
            });
        }
        Ok(())
    }

    unsafe fn reduce_into(&self, arguments: &[ArrayRef], states: States<'_>) -> Result<()> {
        self.logic.reduce(arguments, Scattered::<L>(states, PhantomData))
    }

    unsafe fn reduce_batch_into(
        &self,
        arguments: &[ArrayRef],
        target: Slot,
        rows: usize,
    ) -> Result<()> {
        if !L::BATCHES {
            unreachable!()
        }
        // SAFETY: `target` holds a buffer that is in use nowhere else.
        unsafe { target.change::<L, _>(|own| self.logic.reduce_batch(arguments, own, 0..rows)) }
    }

    unsafe fn merge_slots(&self, target: Slot, source: Slot) -> Result<()> {
        // SAFETY: both hold buffers, and `target` is in use nowhere else, so it is not `source`.
        unsafe {
            source.read::<L, _>(|other| {
                target.change::<L, _>(|own| self.logic.merge(own, Other::Shared(other)))
            })
        }
    }

    unsafe fn merge_out(&self, target: Slot, source: usize) -> Result<()> {
        let other = Other::Shared(&self.buffers[source]);
        // SAFETY: `target` holds a buffer that is in use nowhere else.
        unsafe { target.change::<L, _>(|own| self.logic.merge(own, other)) }
    }

    unsafe fn finish_slots(&self, sources: &[Slot]) -> Option<Result<ArrayRef>> {
        if const { L::FINISHES_SHARED && needs_drop::<L::Buffer>() } {
            // SAFETY: each holds a buffer, which is aligned, since it has a destructor.
            let mut buffers = sources.iter().map(|source| unsafe { &*source.buffer::<L>() });
            return Some(self.logic.finish_shared(&mut buffers));
        }
        None
    }

    fn owns_memory(&self) -> bool {
        Slot::owns_memory::<L>()
    }

    unsafe fn copy_in(&mut self, sources: &[Slot]) {
        self.buffers.reserve(sources.len());
        for source in sources {
            // SAFETY: `source` holds a buffer.
            self.buffers.push(unsafe { source.read::<L, _>(Clone::clone) });
        }
    }

    unsafe fn finish_slot(&self, target: Slot) -> Result<ArrayRef> {
        // SAFETY: `target` holds a buffer that is in use nowhere else.
        unsafe { target.change::<L, _>(|own| self.logic.finish(std::slice::from_mut(own))) }
    }

    unsafe fn slot_heap_size(&self, source: Slot) -> usize {
        let is_boxed = matches!(Placement::of::<L::Buffer>(L::HEAP), Placement::Boxed);
        // SAFETY: `source` holds a buffer.
        usize::from(is_boxed) * size_of::<L::Buffer>()
            + unsafe { source.read::<L, _>(L::heap_size) }
    }

    unsafe fn empty(&self, slot: Slot) {
        // SAFETY: the slot holds a buffer that `fill` put there, and that is not used again.
        unsafe {
            match const { Placement::of::<L::Buffer>(L::HEAP) } {
                Placement::Inline => slot.buffer::<L>().drop_in_place(),
                Placement::Unaligned => {}
                Placement::Boxed => drop(Box::from_raw(slot.buffer::<L>())),
            }
        }
    }
}
