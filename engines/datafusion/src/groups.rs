//! The grouped fast path: one kernel call for each batch.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, BooleanArray};
use datafusion::common::{Result, resources_err};
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use udaf::arrow::array::AsArray;
use udaf::engine::{Accumulator, Groups};

use crate::accumulator::{Measured, PlannedCall};
use crate::bridge::{array_in, array_out, convert};

fn reduce(
    call: &PlannedCall,
    buffers: &mut Accumulator,
    values: &[ArrayRef],
    ids: &[u32],
    filter: Option<&BooleanArray>,
) -> Result<()> {
    let filter = filter.map(|own| array_in(&(Arc::new(own.clone()) as ArrayRef))).transpose()?;
    let filter = filter.as_ref().map(AsArray::as_boolean);
    buffers.reduce(&call.pick(values)?, Groups::Each(ids), filter).map_err(convert)
}

impl Measured<Accumulator> {
    /// Makes the groups, and gives their ids.
    fn ids(&mut self, indices: &[usize], groups: usize) -> Result<Vec<u32>> {
        if u32::try_from(groups).is_err() {
            return resources_err!("a partition has over 2^32 groups");
        }
        self.buffers.grow(groups).map_err(convert)?;
        Ok(indices.iter().map(|&index| index as u32).collect())
    }

    /// Removes the groups that are emitted.
    fn take(&mut self, emit_to: EmitTo) -> Accumulator {
        let count = if let EmitTo::First(count) = emit_to { count } else { usize::MAX };
        let taken = self.buffers.take_first(count);
        self.bytes = self.buffers.memory();
        taken
    }
}

impl GroupsAccumulator for Measured<Accumulator> {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        indices: &[usize],
        filter: Option<&BooleanArray>,
        groups: usize,
    ) -> Result<()> {
        let ids = self.ids(indices, groups)?;
        let outcome = reduce(&self.call, &mut self.buffers, values, &ids, filter);
        outcome.map(|()| self.bytes = self.buffers.memory())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], indices: &[usize], groups: usize) -> Result<()> {
        let ids = self.ids(indices, groups)?;
        let outcome = self.buffers.merge(&array_in(&states[0])?, &ids);
        outcome.map(|()| self.bytes = self.buffers.memory()).map_err(convert)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let taken = self.take(emit_to);
        Ok(vec![array_out(taken.encode(0..taken.group_count()))?])
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let mut taken = self.take(emit_to);
        array_out(taken.finish(0..taken.group_count()))
    }

    fn convert_to_state(
        &self,
        values: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        let (rows, mut buffers) = (values[0].len(), self.call.bound.accumulator());
        buffers.grow(rows).map_err(convert)?;
        reduce(&self.call, &mut buffers, values, &(0..).take(rows).collect::<Vec<_>>(), filter)?;
        Ok(vec![array_out(buffers.encode(0..rows))?])
    }

    fn size(&self) -> usize {
        self.bytes
    }
}
