//! A sliding window over any aggregate: rows enter at one end, and leave oldest first.
//!
//! Without `retract`, it is a queue of two stacks over `merge`:
//!
//! ```text
//! leaving <- front: each row's merge with all later ones | back: rows, and their total <- entering
//! ```
//!
//! When the front runs out, the back takes its place. A row costs a constant number of merges.
//! Merges of buffers that grow would fill memory, so the front makes them a block at a time.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};

use crate::bound::BoundAggregate;
use crate::bound::accumulator::Accumulator;
use crate::column::Heap;
use crate::kernel::groups::Groups;
use crate::{Result, error};

/// The rows of a sliding frame, which leave oldest first.
///
/// Without `#[retract]`, it keeps a buffer for each row, and a row costs a constant number of merges.
#[derive(Debug)]
pub struct Window {
    leaving: Leaving,
    /// All rows, unless they are stacked; then those of `back`.
    total: Accumulator,
    /// One buffer for each row.
    back: Accumulator,
    front: Accumulator,
    /// The rows of `front` that have left.
    gone: usize,
    block_rows: usize,
    /// For each block after the current one, its rows and all later ones. The nearest is last.
    checkpoints: Accumulator,
    /// For each row left in the current block, it and all later ones. The oldest is last.
    suffixes: Accumulator,
    /// Where a result's buffer is put together.
    whole: Accumulator,
}

/// How rows leave a window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Leaving {
    Never,
    Retracted,
    Stacked,
}

/// The number of the last group, if there is one.
fn top(stack: &Accumulator) -> Option<usize> {
    stack.group_count().checked_sub(1)
}

impl Window {
    /// An empty window.
    pub fn new(call: &Arc<BoundAggregate>) -> Result<Self> {
        let call = call.in_windows();
        Self::with(
            call,
            if call.signature().retracts { Leaving::Retracted } else { Leaving::Stacked },
        )
    }

    pub(super) fn with(call: &Arc<BoundAggregate>, leaving: Leaving) -> Result<Self> {
        Ok(Self {
            leaving,
            total: call.zeros(1)?,
            back: call.accumulator(),
            front: call.accumulator(),
            gone: 0,
            block_rows: 1,
            checkpoints: call.accumulator(),
            suffixes: call.accumulator(),
            whole: call.accumulator(),
        })
    }

    /// Takes out all the rows.
    pub(super) fn clear(&mut self) -> Result<()> {
        let Self { total, back, front, checkpoints, suffixes, .. } = self;
        [total, back, front, checkpoints, suffixes].into_iter().for_each(|own| own.truncate(0));
        self.total.grow(1)
    }

    /// Adds rows.
    pub fn push(&mut self, columns: &[ArrayRef], rows: usize) -> Result<()> {
        self.push_filtered(columns, rows, None)
    }

    /// Those whose filter is not true count for nothing, but leave like any other.
    pub(super) fn push_filtered(
        &mut self,
        columns: &[ArrayRef],
        rows: usize,
        filter: Option<&BooleanArray>,
    ) -> Result<()> {
        self.total.reduce(columns, Groups::Single(rows), filter)?;
        if self.leaving != Leaving::Stacked {
            return Ok(());
        }
        let start = self.back.group_count();
        self.back.grow(start + rows)?;
        self.back.reduce(
            columns,
            Groups::Each(&(start as u32..).take(rows).collect::<Vec<_>>()),
            filter,
        )
    }

    /// Removes the oldest rows, which these must be.
    pub fn pop(&mut self, columns: &[ArrayRef], rows: usize) -> Result<()> {
        if self.leaving == Leaving::Retracted {
            return self.total.retract(columns, rows);
        }
        for _ in 0..rows {
            if top(&self.suffixes).is_none() {
                self.turn_over()?;
            }
            let oldest = top(&self.suffixes)
                .ok_or_else(|| error!(Plan, "more rows left the window than entered it"))?;
            self.suffixes.truncate(oldest);
            self.gone += 1;
            if oldest == 0 {
                self.open_block()?;
            }
        }
        Ok(())
    }

    fn turn_over(&mut self) -> Result<()> {
        std::mem::swap(&mut self.front, &mut self.back);
        self.back.truncate(0);
        self.total.truncate(0);
        self.total.grow(1)?;
        let (rows, heap) = (self.front.group_count(), self.front.bound().kernel.shape.heap);
        (self.gone, self.block_rows) =
            (0, if heap == Heap::None { rows } else { rows.isqrt() }.max(1));
        for (at, start) in (0..rows).step_by(self.block_rows).rev().enumerate() {
            self.checkpoints.grow(at + 1)?;
            // The first block's is never read.
            if start > 0 {
                let mut block = start..rows.min(start + self.block_rows);
                block.try_for_each(|row| self.checkpoints.merge_shared(at, &self.front, row))?;
                at.checked_sub(1).map_or(Ok(()), |later| {
                    self.checkpoints.merge_listed(&[[at as u32, later as u32]])
                })?;
            }
        }
        self.open_block()
    }

    fn open_block(&mut self) -> Result<()> {
        self.checkpoints.truncate(top(&self.checkpoints).unwrap_or(0));
        let block = self.gone..self.front.group_count().min(self.gone + self.block_rows);
        for (at, row) in block.rev().enumerate() {
            self.suffixes.push_clones(&self.front, row..row + 1)?;
            match (at.checked_sub(1), top(&self.checkpoints)) {
                (Some(later), _) => self.suffixes.merge_listed(&[[at as u32, later as u32]])?,
                (None, Some(later)) => self.suffixes.merge_shared(at, &self.checkpoints, later)?,
                (None, None) => {}
            }
        }
        Ok(())
    }

    /// The result of the rows in the window, as an array of one row.
    pub fn result(&mut self) -> Result<ArrayRef> {
        let Some(oldest) = top(&self.suffixes) else { return self.total.finish(0..1) };
        self.whole.truncate(0);
        self.whole.push_clones(&self.suffixes, oldest..oldest + 1)?;
        self.whole.merge_shared(0, &self.total, 0)?;
        self.whole.finish(0..1)
    }

    /// About the bytes held.
    pub fn memory(&mut self) -> usize {
        let stacked = |stack: &Accumulator| {
            let largest = top(stack).map_or(0, |at| stack.heap_size(at..at + 1));
            stack.buffers.inline_size() + stack.group_count() * largest
        };
        self.total.memory()
            + self.back.memory()
            + stacked(&self.whole)
            + self.front.memory()
            + stacked(&self.checkpoints)
            + stacked(&self.suffixes)
    }
}
