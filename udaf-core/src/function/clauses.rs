//! The buffer of a call with DISTINCT or ORDER BY, for an engine that plans it ahead.

use arrow_schema::{DataType, Fields};

use super::AggregateFunction;
use crate::Result;
use crate::overload::operand::Operand;
use crate::wrapper::collected::{buffer_of, row_of};

impl AggregateFunction {
    /// The buffer of a call [with these clauses](crate::engine::BoundAggregate::with_clauses), from its types alone.
    pub fn buffer_for(
        &self,
        operands: &[Operand],
        distinct: bool,
        order: &[DataType],
    ) -> Result<Fields> {
        let signature = self.signature_for(operands)?;
        let order = if signature.ordered { order } else { &[] };
        if !distinct && order.is_empty() {
            return Ok(signature.buffer);
        }
        let constants = signature.constants.len();
        let arguments = if self.form.takes_states() { 1 } else { operands.len() - constants };
        let types = operands[..arguments].iter().map(|operand| &operand.data_type);
        Ok(buffer_of(&row_of(types.chain(order))))
    }
}
