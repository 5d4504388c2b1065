//! One buffer in memory that an engine owns.
//!
//! Such memory is aligned to eight bytes and is moved bytewise. Any Rust value survives the move. Its
//! [`Placement`] says what is done for one that is large, or needs more alignment.
#![allow(unsafe_code, reason = "this is the boundary to an engine's memory")]

use std::alloc::{self, Layout};
use std::sync::Arc;

use arrow_array::ArrayRef;

use super::arena::Arena;
use super::operations::{Addresses, ErasedKernel, Pair};
use super::shape::Placement;
use super::targets::{Address, Room};
use crate::Result;
use crate::column::Heap;

/// The [`slot_bytes`](super::shape::BufferShape::slot_bytes) of a kernel's buffer, aligned to eight.
#[derive(Clone, Copy)]
pub(crate) struct Slot(pub(crate) *mut u8);

/// The memory of a boxed buffer. It is freed when this is dropped.
struct Allocation(Address, Layout);

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.1.size() > 0 {
            // SAFETY: `fill` allocated it with this layout.
            unsafe { alloc::dealloc(self.0, self.1) };
        }
    }
}

impl Slot {
    /// # Safety
    /// The slot holds a buffer of a kernel with this placement.
    #[inline]
    pub(crate) unsafe fn address(self, placement: Placement) -> Address {
        match placement {
            // SAFETY: `fill` wrote the buffer's address here.
            Placement::Boxed => unsafe { self.0.cast::<Address>().read() },
            _ => self.0,
        }
    }

    /// Puts in a clone of `source`, or else the zero. After an error or a panic the slot is still empty.
    ///
    /// # Safety
    /// The slot is empty. `source` holds a buffer of this kernel, which nothing changes meanwhile.
    #[inline]
    pub(crate) unsafe fn fill(self, kernel: &ErasedKernel, source: Option<Self>) -> Result<()> {
        let (layout, placement) = (kernel.shape.layout, kernel.shape.placement());
        let boxed = (placement == Placement::Boxed).then(|| match layout.size() {
            0 => Allocation(layout.dangling_ptr().as_ptr(), layout),
            // SAFETY: the size is not zero.
            _ => match unsafe { alloc::alloc(layout) } {
                memory if memory.is_null() => alloc::handle_alloc_error(layout),
                memory => Allocation(memory, layout),
            },
        });
        let room =
            Room { first: boxed.as_ref().map_or(self.0, |own| own.0), filled: &mut 0, end: 1 };
        // SAFETY: the room is for one buffer of this kernel, and a slot has room for an address.
        unsafe {
            match source {
                Some(source) => kernel.operations.clone_buffer(source.address(placement), room),
                None => kernel.operations.zero(room)?,
            }
            if let Some(boxed) = boxed {
                self.0.cast::<Address>().write(std::mem::ManuallyDrop::new(boxed).0);
            }
        }
        Ok(())
    }

    /// # Safety
    /// The slot holds a buffer of this kernel, which is not used again.
    pub(crate) unsafe fn empty(self, kernel: &ErasedKernel) {
        let placement = kernel.shape.placement();
        // SAFETY: by the contract above.
        let address = unsafe { self.address(placement) };
        let _boxed =
            (placement == Placement::Boxed).then(|| Allocation(address, kernel.shape.layout));
        // SAFETY: by the contract above.
        unsafe { kernel.drop_buffers(std::iter::once(address)) };
    }

    /// Merges the pairs in order.
    ///
    /// # Safety
    /// All are buffers of this kernel. The targets are in use nowhere else, and nothing else changes a source.
    pub(crate) unsafe fn merge(kernel: &ErasedKernel, mut pairs: &[Pair]) -> Result<()> {
        // SAFETY: by the contract above.
        unsafe { kernel.operations.merge(&mut pairs, false) }
    }

    /// Merges in one buffer of an arena.
    ///
    /// # Safety
    /// The slot holds a buffer of the arena's kernel, which is in use nowhere else.
    pub(crate) unsafe fn merge_from(self, arena: &Arena, group: usize) -> Result<()> {
        // SAFETY: by the contract above, and the arena is borrowed.
        unsafe {
            let pair = Pair {
                target: self.address(arena.kernel.shape.placement()),
                source: arena.address(group),
            };
            arena.kernel.operations.merge(&mut &[pair][..], false)
        }
    }

    /// The bytes that the buffer owns outside the slot.
    ///
    /// # Safety
    /// The slot holds a buffer of this kernel, which nothing changes meanwhile.
    pub(crate) unsafe fn heap_size(self, kernel: &ErasedKernel) -> usize {
        let (shape, placement) = (kernel.shape, kernel.shape.placement());
        let heap = match shape.heap {
            Heap::None => 0,
            // SAFETY: by the contract above.
            _ => unsafe { kernel.operations.heap_size(self.address(placement)) },
        };
        heap + usize::from(placement == Placement::Boxed) * shape.layout.size()
    }

    /// An arena with a clone of each buffer.
    ///
    /// # Safety
    /// Each slot holds a buffer of this kernel, which nothing changes meanwhile.
    pub(crate) unsafe fn clones(kernel: &Arc<ErasedKernel>, slots: &[Self]) -> Arena {
        let (mut clones, placement) = (Arena::new(kernel), kernel.shape.placement());
        for (slot, left) in slots.iter().zip((1..=slots.len()).rev()) {
            // SAFETY: by the contract above.
            clones.append(left, |own, room| unsafe {
                own.clone_buffer(slot.address(placement), room)
            });
        }
        clones
    }

    /// The results of the buffers where they lie. None if they have to be cloned first.
    ///
    /// # Safety
    /// Each slot holds a buffer of this kernel, which nothing else changes meanwhile. If they `may_change`,
    /// they differ, and are in use nowhere else.
    pub(crate) unsafe fn finish(
        kernel: &ErasedKernel,
        slots: &[Self],
        may_change: bool,
    ) -> Option<Result<ArrayRef>> {
        let placement = kernel.shape.placement();
        // SAFETY: by the contract above, and the buffers are aligned.
        (placement != Placement::Unaligned && (may_change || kernel.finish_only_reads)).then(
            || unsafe {
                let addresses: Vec<Address> =
                    slots.iter().map(|slot| slot.address(placement)).collect();
                kernel.operations.finish(Addresses::Listed(&addresses))
            },
        )
    }
}
