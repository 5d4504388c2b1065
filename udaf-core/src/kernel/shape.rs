//! What code that is not generic must know of a type of buffer.

use std::alloc::Layout;
use std::mem::needs_drop;

use crate::column::Heap;

/// The alignment of an engine's memory.
pub(crate) const WORD_BYTES: usize = 8;
const MOST_INLINE_BYTES: usize = 256;
const MOST_UNALIGNED_BYTES: usize = 64;
const MOST_SMALL_BYTES: usize = 128;

#[derive(Clone, Copy)]
pub(crate) struct BufferShape {
    pub(crate) layout: Layout,
    pub(crate) heap: Heap,
    pub(crate) needs_drop: bool,
}

/// How a buffer lies in an engine's memory.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Placement {
    Inline,
    /// It needs more alignment, but is a few plain numbers, such as an `i128` sum. Each operation
    /// works on a copy.
    Unaligned,
    /// The engine holds a pointer to it.
    Boxed,
}

impl BufferShape {
    pub(crate) const fn of<B>(heap: Heap) -> Self {
        Self { layout: Layout::new::<B>(), heap, needs_drop: needs_drop::<B>() }
    }

    /// Whether a row costs so little that loops for special orders of rows repay their build time.
    pub(super) const fn is_small(self) -> bool {
        !self.needs_drop && self.layout.size() <= MOST_SMALL_BYTES
    }

    /// A buffer with no heap has no serde field, and so nothing that changes behind a `&`.
    pub(crate) const fn placement(self) -> Placement {
        let is_plain = !self.needs_drop && matches!(self.heap, Heap::None);
        if self.layout.align() <= WORD_BYTES && self.layout.size() <= MOST_INLINE_BYTES {
            Placement::Inline
        } else if is_plain && self.layout.size() <= MOST_UNALIGNED_BYTES {
            Placement::Unaligned
        } else {
            Placement::Boxed
        }
    }

    pub(crate) const fn is_unaligned(self) -> bool {
        matches!(self.placement(), Placement::Unaligned)
    }

    /// The room that it takes in an engine's memory: at least one word.
    pub(crate) const fn slot_bytes(self) -> usize {
        match self.placement() {
            Placement::Inline | Placement::Unaligned if self.layout.size() > 0 => {
                self.layout.size().next_multiple_of(WORD_BYTES)
            }
            _ => WORD_BYTES,
        }
    }

    /// Whether a buffer leaks unless its slot is emptied.
    pub(crate) const fn owns_memory(self) -> bool {
        self.needs_drop || matches!(self.placement(), Placement::Boxed)
    }
}
