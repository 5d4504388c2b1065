//! DISTINCT and ORDER BY inside a call.

use std::sync::Arc;

use arrow_schema::{DataType, Fields, SortOptions};

use super::{BoundAggregate, named};
use crate::function::AggregateFunction;
use crate::function::collected::{Collected, buffer_of, row_of};
use crate::function::operand::Operand;
use crate::types::type_name;
use crate::{Result, Signature, error};

impl AggregateFunction {
    /// The buffer of a call [with these clauses](BoundAggregate::with_clauses), from its types alone.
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

impl BoundAggregate {
    /// Refuses an `ordered` aggregate that is given no order. `syntax` follows its name in the advice.
    pub fn require_order(&self, is_given: bool, syntax: &str) -> Result<()> {
        if is_given || !self.signature.ordered {
            return Ok(());
        }
        let name = &self.name;
        Err(error!(Plan, "aggregate `{name}` is ordered, so it needs an ORDER BY: {name}{syntax}"))
    }

    /// The same call with DISTINCT, ORDER BY or both. Its buffers then keep their rows until the end.
    ///
    /// The sort keys follow its arguments. An aggregate that is not `ordered` is given none.
    pub fn with_clauses(
        self: &Arc<Self>,
        distinct: bool,
        order: &[(DataType, SortOptions)],
    ) -> Result<Arc<Self>> {
        let order = if self.signature.ordered { order } else { &[] };
        if !distinct && order.is_empty() {
            return Ok(Arc::clone(self));
        }
        let logic = Collected::new(self.accumulator(), &self.argument_types, order, distinct);
        if logic.row().is_empty() {
            return Err(named(&self.name, error!(Plan, "DISTINCT needs an argument")));
        }
        if let Some(field) =
            logic.row().iter().find(|field| crate::value::build(field.data_type(), &[]).is_err())
        {
            return Err(named(
                &self.name,
                error!(Plan, "cannot compare values of type {}", type_name(field.data_type())),
            ));
        }
        let signature = Signature { buffer: buffer_of(logic.row()), ..self.signature.clone() };
        let row = logic.row().clone();
        let over_distinct = (!self.signature.ordered).then(|| Arc::clone(self));
        Ok(Arc::new(Self { over_distinct, ..self.around(logic, signature, row)? }))
    }
}
