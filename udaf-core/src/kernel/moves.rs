//! What a kernel is told in order to move one buffer over many frames.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

pub(crate) enum Move {
    /// Reduces these rows of the batch that enters.
    Enter(Range<usize>),
    /// Retracts these rows of the batch that leaves.
    Leave(Range<usize>),
    /// Makes the buffer a zero.
    Clear,
    /// Adds its result to the others.
    Finish,
}

/// A batch as a kernel reads it.
pub(crate) struct Prepared {
    pub(crate) arguments: Vec<ArrayRef>,
    /// The rows that count; None for all.
    pub(crate) selection: Option<BooleanBuffer>,
}

impl Prepared {
    #[inline]
    pub(super) fn counts(&self, row: usize) -> bool {
        self.selection.as_ref().is_none_or(|selection| selection.value(row))
    }
}

/// The batch that enters and the one that leaves, if any of their rows do.
pub(crate) type Sides<'a> = [Option<&'a Prepared>; 2];
