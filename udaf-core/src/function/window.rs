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

use arrow_array::ArrayRef;

use super::bound::BoundAggregate;
use crate::column::Heap;
use crate::kernel::rows::Groups;
use crate::{Accumulator, Result, error};

/// The rows of a sliding frame, which leave oldest first.
///
/// Without `#[retract]`, it keeps a buffer for each row, and a row costs a constant number of merges.
#[derive(Debug)]
pub struct Window {
    /// All rows, if the aggregate retracts; else those of `back`.
    total: Accumulator,
    /// One buffer for each row.
    back: Accumulator,
    front: Accumulator,
    /// The rows of `front` that have left.
    gone: usize,
    block_rows: usize,
    /// For each block after the current one, its rows and all later ones. The nearest is last.
    checkpoints: Vec<Accumulator>,
    /// For each row left in the current block, it and all later ones. The oldest is last.
    suffixes: Vec<Accumulator>,
}

fn zero(call: &Arc<BoundAggregate>) -> Result<Accumulator> {
    let mut zero = call.accumulator();
    zero.grow(1).map(|()| zero)
}

impl Window {
    /// An empty window.
    pub fn new(call: &Arc<BoundAggregate>) -> Result<Self> {
        Ok(Self {
            total: zero(call)?,
            back: call.accumulator(),
            front: call.accumulator(),
            gone: 0,
            block_rows: 1,
            checkpoints: Vec::new(),
            suffixes: Vec::new(),
        })
    }

    fn retracts(&self) -> bool {
        self.total.bound().signature().retracts
    }

    /// Adds rows.
    pub fn push(&mut self, columns: &[ArrayRef], rows: usize) -> Result<()> {
        self.total.reduce(columns, Groups::Single(rows), None)?;
        if self.retracts() {
            return Ok(());
        }
        let start = self.back.group_count();
        self.back.grow(start + rows)?;
        self.back.reduce(
            columns,
            Groups::Each(&(start as u32..).take(rows).collect::<Vec<_>>()),
            None,
        )
    }

    /// Removes the oldest rows, which these must be.
    pub fn pop(&mut self, columns: &[ArrayRef], rows: usize) -> Result<()> {
        if self.retracts() {
            return self.total.retract(columns, rows);
        }
        for _ in 0..rows {
            if self.suffixes.is_empty() {
                self.turn_over()?;
            }
            self.suffixes
                .pop()
                .ok_or_else(|| error!(Plan, "more rows left the window than entered it"))?;
            self.gone += 1;
            if self.suffixes.is_empty() {
                self.open_block()?;
            }
        }
        Ok(())
    }

    fn turn_over(&mut self) -> Result<()> {
        let call = Arc::clone(self.total.bound());
        (self.front, self.total, self.gone) =
            (std::mem::replace(&mut self.back, call.accumulator()), zero(&call)?, 0);
        let rows = self.front.group_count();
        self.block_rows =
            if self.front.kernel.heap() == Heap::None { rows } else { rows.isqrt() }.max(1);
        for start in (0..rows).step_by(self.block_rows).rev() {
            let mut checkpoint = zero(&call)?;
            // The first block's is never read.
            if start > 0 {
                (start..rows.min(start + self.block_rows))
                    .try_for_each(|row| checkpoint.merge_shared(0, &self.front, row))?;
                self.checkpoints
                    .last()
                    .map_or(Ok(()), |later| checkpoint.merge_shared(0, later, 0))?;
            }
            self.checkpoints.push(checkpoint);
        }
        self.open_block()
    }

    fn open_block(&mut self) -> Result<()> {
        self.checkpoints.pop();
        for row in (self.gone..self.front.group_count().min(self.gone + self.block_rows)).rev() {
            let mut suffix = self.front.copy(row..row + 1);
            self.suffixes
                .last()
                .or(self.checkpoints.last())
                .map_or(Ok(()), |later| suffix.merge_shared(0, later, 0))?;
            self.suffixes.push(suffix);
        }
        Ok(())
    }

    /// The result of the rows in the window, as an array of one row.
    pub fn result(&mut self) -> Result<ArrayRef> {
        let Some(front) = self.suffixes.last() else { return self.total.finish(0..1) };
        let mut all = front.copy(0..1);
        all.merge_shared(0, &self.total, 0)?;
        all.finish(0..1)
    }

    /// About the bytes held.
    pub fn memory(&mut self) -> usize {
        let stacked = |stack: &mut Vec<Accumulator>| {
            stack.len()
                * stack.last_mut().map_or(0, |largest| size_of::<Accumulator>() + largest.memory())
        };
        self.total.memory()
            + self.back.memory()
            + self.front.memory()
            + stacked(&mut self.checkpoints)
            + stacked(&mut self.suffixes)
    }
}
