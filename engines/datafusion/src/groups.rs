//! The grouped fast path: one kernel call for each batch.

use datafusion::arrow::array::{ArrayRef, BooleanArray};
use datafusion::common::Result;
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use udaf::__private::{Accumulator, Groups};
use udaf::{Error, ErrorKind};

use crate::accumulator::Call;
use crate::error::convert;

pub(crate) struct Grouped {
    call: Call,
    buffers: Accumulator,
    ids: Vec<u32>,
    /// Measured after each change, since DataFusion asks without the right to change anything.
    bytes: usize,
}

impl Grouped {
    pub(crate) fn new(call: Call) -> Self {
        Self { buffers: call.bound.accumulator(), call, ids: Vec::new(), bytes: 0 }
    }

    fn change(
        &mut self,
        indices: &[usize],
        groups: usize,
        work: impl FnOnce(&mut Accumulator, &[u32]) -> udaf::Result<()>,
    ) -> Result<()> {
        if u32::try_from(groups).is_err() {
            return Err(convert(Error::new(ErrorKind::Memory, "a partition has over 2^32 groups")));
        }
        self.ids.clear();
        self.ids.extend(indices.iter().map(|&index| index as u32));
        self.buffers
            .grow(groups)
            .and_then(|()| work(&mut self.buffers, &self.ids))
            .map_err(convert)?;
        self.bytes = self.buffers.memory();
        Ok(())
    }

    /// Removes the groups that are emitted.
    fn take(&mut self, emit_to: EmitTo) -> Accumulator {
        let mut taken = std::mem::replace(&mut self.buffers, self.call.bound.accumulator());
        if let EmitTo::First(count) = emit_to {
            let total = taken.group_count();
            let parts: Vec<u32> = (0..total).map(|group| u32::from(group >= count)).collect();
            let mut halves = taken.split(&parts, &[count, total - count]);
            (self.buffers, taken) = (halves.remove(1), halves.remove(0));
        }
        self.ids = Vec::new();
        self.bytes = self.buffers.memory();
        taken
    }
}

impl GroupsAccumulator for Grouped {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        indices: &[usize],
        filter: Option<&BooleanArray>,
        groups: usize,
    ) -> Result<()> {
        let columns = self.call.pick(values);
        self.change(indices, groups, |buffers, ids| {
            buffers.reduce(&columns, Groups::Each(ids), filter)
        })
    }

    fn merge_batch(&mut self, states: &[ArrayRef], indices: &[usize], groups: usize) -> Result<()> {
        self.change(indices, groups, |buffers, ids| {
            buffers.absorb(buffers.decode(&states[0])?, ids)
        })
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let taken = self.take(emit_to);
        Ok(vec![taken.encode(0..taken.group_count()).map_err(convert)?])
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let mut taken = self.take(emit_to);
        taken.finish(0..taken.group_count()).map_err(convert)
    }

    fn convert_to_state(
        &self,
        values: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        let rows = values[0].len();
        let ids: Vec<u32> = (0..).take(rows).collect();
        let mut buffers = self.call.bound.accumulator();
        buffers.grow(rows).map_err(convert)?;
        buffers.reduce(&self.call.pick(values), Groups::Each(&ids), filter).map_err(convert)?;
        Ok(vec![buffers.encode(0..rows).map_err(convert)?])
    }

    fn size(&self) -> usize {
        self.bytes + self.ids.capacity() * size_of::<u32>()
    }
}
