//! One buffer: of a global aggregate, or of a window frame.

use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::common::{Result, ScalarValue, internal_err};
use datafusion::logical_expr::Accumulator;
use udaf::engine::{BoundAggregate, Single, Window};

use crate::bridge::{array_in, convert, scalar_out};

#[derive(Debug)]
pub(crate) struct PlannedCall {
    pub(crate) bound: Arc<BoundAggregate>,
    /// Where the arguments and sort keys are among DataFusion's columns, which repeat the constants.
    pub(crate) columns: Vec<usize>,
}

impl PlannedCall {
    pub(crate) fn pick(&self, values: &[ArrayRef]) -> Result<Vec<udaf::arrow::array::ArrayRef>> {
        self.columns.iter().map(|&column| array_in(&values[column])).collect()
    }
}

/// Its bytes are measured after each change, since DataFusion asks without the right to change it.
#[derive(Debug)]
pub(crate) struct Measured<T> {
    pub(crate) call: PlannedCall,
    pub(crate) buffers: T,
    pub(crate) bytes: usize,
}

impl<T> Measured<T> {
    pub(crate) fn new(buffers: udaf::Result<T>, call: PlannedCall) -> Result<Box<Self>> {
        Ok(Box::new(Self { call, buffers: buffers.map_err(convert)?, bytes: 0 }))
    }
}

impl Accumulator for Measured<Single> {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let outcome = self.buffers.reduce(&self.call.pick(values)?, values[0].len());
        outcome.map(|()| self.bytes = self.buffers.memory()).map_err(convert)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let outcome = self.buffers.merge(&array_in(&states[0])?);
        outcome.map(|()| self.bytes = self.buffers.memory()).map_err(convert)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![scalar_out(self.buffers.encode())?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        scalar_out(self.buffers.finish())
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.bytes
    }
}

impl Accumulator for Measured<Window> {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let outcome = self.buffers.push(&self.call.pick(values)?, values[0].len());
        outcome.map(|()| self.bytes = self.buffers.memory()).map_err(convert)
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.buffers.pop(&self.call.pick(values)?, values[0].len()).map_err(convert)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        scalar_out(self.buffers.result())
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a sliding frame is never merged")
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a sliding frame has no partial state")
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.bytes
    }
}
