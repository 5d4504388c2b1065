//! The buffer of one group.

use std::sync::Arc;

use arrow_array::ArrayRef;

use super::{Accumulator, BoundAggregate, Groups};
use crate::Result;

/// One buffer, as for a global aggregate or a frame that only grows. Its arrays have one row.
#[derive(Debug)]
pub struct Single(Accumulator);

impl Single {
    /// The zero buffer.
    pub fn new(call: &Arc<BoundAggregate>) -> Result<Self> {
        call.zeros(1).map(Self)
    }

    /// Adds rows. Their number is given because there may be no columns.
    pub fn reduce(&mut self, columns: &[ArrayRef], rows: usize) -> Result<()> {
        self.0.reduce(columns, Groups::Single(rows), None)
    }

    pub(super) fn clear(&mut self) -> Result<()> {
        self.0.truncate(0);
        self.0.grow(1)
    }

    pub(super) fn retract(&mut self, columns: &[ArrayRef], rows: usize) -> Result<()> {
        self.0.retract(columns, rows)
    }

    /// Merges in buffers that [`encode`](Self::encode) gave, in their order.
    pub fn merge(&mut self, encoded: &ArrayRef) -> Result<()> {
        self.0.merge(encoded, &vec![0; encoded.len()])
    }

    /// The buffer, as a struct column.
    pub fn encode(&self) -> Result<ArrayRef> {
        self.0.encode(0..1)
    }

    /// Merges in state values, in their order.
    pub fn merge_state_values(&mut self, values: &[&[u8]]) -> Result<()> {
        self.0.merge_state_values(values.iter().copied(), &vec![0; values.len()])
    }

    /// The buffer, as a state value.
    pub fn state_value(&self) -> Result<Vec<u8>> {
        Ok(self.0.state_values(0..1)?.value(0).to_vec())
    }

    /// The result. The buffer stays usable.
    pub fn finish(&mut self) -> Result<ArrayRef> {
        self.0.finish(0..1)
    }

    /// The bytes held, heap included.
    pub fn memory(&mut self) -> usize {
        self.0.memory()
    }
}
