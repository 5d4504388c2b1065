//! The grouped fast path: one kernel call for each batch.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BooleanArray};
use datafusion::common::{Result, resources_err};
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use udaf::arrow::array::AsArray;
use udaf::engine::{Accumulator, Backlog, Groups};

use crate::accumulator::{Measured, PlannedCall};
use crate::bridge::{array_in, array_out, convert};

fn filter_in(filter: Option<&BooleanArray>) -> Result<Option<udaf::arrow::array::ArrayRef>> {
    filter.map(|own| array_in(&(Arc::new(own.clone()) as ArrayRef))).transpose()
}

pub(crate) struct Grouped {
    buffers: Accumulator,
    backlog: Backlog,
}

impl Grouped {
    pub(crate) fn new(call: &PlannedCall) -> Self {
        Self { buffers: call.bound.accumulator(), backlog: Backlog::default() }
    }

    /// Makes the groups, and gives their ids.
    fn ids(&mut self, indices: impl Iterator<Item = usize>, groups: usize) -> Result<Vec<u32>> {
        if u32::try_from(groups).is_err() {
            return resources_err!("a partition has over 2^32 groups");
        }
        self.buffers.grow(groups).map_err(convert)?;
        Ok(indices.map(|index| index as u32).collect())
    }

    fn reduce(
        &mut self,
        call: &PlannedCall,
        values: &[ArrayRef],
        ids: &[u32],
        filter: Option<&BooleanArray>,
    ) -> Result<()> {
        let filter = filter_in(filter)?;
        let filter = filter.as_ref().map(AsArray::as_boolean);
        self.backlog.reduce(&mut self.buffers, &call.pick(values)?, ids, filter).map_err(convert)
    }

    /// The buffers, with every row in them.
    fn flushed(&mut self) -> Result<&mut Accumulator> {
        self.backlog.flush(&mut self.buffers).map_err(convert)?;
        Ok(&mut self.buffers)
    }

    fn memory(&mut self) -> usize {
        self.buffers.memory() + self.backlog.memory()
    }
}

impl Measured<Grouped> {
    /// Removes the groups that are emitted.
    fn take(&mut self, emit_to: EmitTo) -> Result<Accumulator> {
        let count = if let EmitTo::First(count) = emit_to { count } else { usize::MAX };
        let taken = self.buffers.flushed()?.take_first(count);
        self.bytes = self.buffers.memory();
        Ok(taken)
    }
}

impl GroupsAccumulator for Measured<Grouped> {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        indices: &[usize],
        filter: Option<&BooleanArray>,
        groups: usize,
    ) -> Result<()> {
        let ids = self.buffers.ids(indices.iter().copied(), groups)?;
        let outcome = self.buffers.reduce(&self.call, values, &ids, filter);
        outcome.map(|()| self.bytes = self.buffers.memory())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], indices: &[usize], groups: usize) -> Result<()> {
        let ids = self.buffers.ids(indices.iter().copied(), groups)?;
        let outcome = self.buffers.flushed()?.merge(&array_in(&states[0])?, &ids);
        outcome.map(|()| self.bytes = self.buffers.memory()).map_err(convert)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let taken = self.take(emit_to)?;
        Ok(vec![array_out(taken.encode(0..taken.group_count()))?])
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let mut taken = self.take(emit_to)?;
        array_out(taken.finish(0..taken.group_count()))
    }

    fn convert_to_state(
        &self,
        values: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        let (rows, filter) = (values[0].len(), filter_in(filter)?);
        let mut each = self.call.bound.zeros(rows).map_err(convert)?;
        let ids: Vec<u32> = (0..rows as u32).collect();
        let filter = filter.as_ref().map(AsArray::as_boolean);
        each.reduce(&self.call.pick(values)?, Groups::Each(&ids), filter).map_err(convert)?;
        Ok(vec![array_out(each.encode(0..rows))?])
    }

    fn size(&self) -> usize {
        self.bytes
    }
}
