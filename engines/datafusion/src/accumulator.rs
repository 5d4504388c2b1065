//! One buffer: of a global aggregate, or of a window frame.

use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::common::{Result, ScalarValue, internal_err};
use datafusion::logical_expr::Accumulator;
use udaf::__private::{self as kernel, BoundAggregate, Groups, Window};

use crate::error::convert;

#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) bound: Arc<BoundAggregate>,
    /// Where the arguments and sort keys are among DataFusion's columns, which repeat the constants.
    pub(crate) columns: Vec<usize>,
}

impl Call {
    pub(crate) fn pick(&self, values: &[ArrayRef]) -> Vec<ArrayRef> {
        self.columns.iter().map(|&column| Arc::clone(&values[column])).collect()
    }
}

fn scalar(array: udaf::Result<ArrayRef>) -> Result<ScalarValue> {
    ScalarValue::try_from_array(&array.map_err(convert)?, 0)
}

#[derive(Debug)]
pub(crate) struct Single {
    call: Call,
    buffer: kernel::Accumulator,
    bytes: usize,
}

impl Single {
    pub(crate) fn new(call: Call) -> Result<Self> {
        let mut buffer = call.bound.accumulator();
        buffer.grow(1).map_err(convert)?;
        Ok(Self { call, bytes: buffer.memory(), buffer })
    }

    fn measured(&mut self, outcome: udaf::Result<()>) -> Result<()> {
        outcome.map(|()| self.bytes = self.buffer.memory()).map_err(convert)
    }
}

impl Accumulator for Single {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let rows = Groups::Single(values[0].len());
        let outcome = self.buffer.reduce(&self.call.pick(values), rows, None);
        self.measured(outcome)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let others = self.buffer.decode(&states[0]).map_err(convert)?;
        let outcome = self.buffer.absorb(others, &vec![0; states[0].len()]);
        self.measured(outcome)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![scalar(self.buffer.encode(0..1))?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        scalar(self.buffer.finish(0..1))
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.bytes
    }
}

#[derive(Debug)]
pub(crate) struct Sliding {
    call: Call,
    window: Window,
    bytes: usize,
}

impl Sliding {
    pub(crate) fn new(call: Call) -> Result<Self> {
        Ok(Self { window: Window::new(&call.bound).map_err(convert)?, call, bytes: 0 })
    }
}

impl Accumulator for Sliding {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.window.push(&self.call.pick(values), values[0].len()).map_err(convert)?;
        self.bytes = self.window.memory();
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.window.pop(&self.call.pick(values), values[0].len()).map_err(convert)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        scalar(self.window.result())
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
