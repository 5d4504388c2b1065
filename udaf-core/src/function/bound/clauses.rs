//! DISTINCT and ORDER BY inside a call.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use arrow_schema::{DataType, Fields, SortOptions};

use super::passing::Passing;
use super::{BoundAggregate, named};
use crate::function::collected::{Collected, buffer_of, row_of};
use crate::function::operand::Operand;
use crate::function::{AggregateFunction, Form};
use crate::types::type_name;
use crate::{Result, Signature, error, kernel};

impl AggregateFunction {
    /// The buffer that [`BoundAggregate::collecting`] would have, from the types alone.
    #[doc(hidden)]
    pub fn collected_buffer_for(&self, operands: &[Operand], order: &[DataType]) -> Result<Fields> {
        let constants = self.signature_for(operands)?.constants.len();
        let arguments = if self.form.takes_states() { 1 } else { operands.len() - constants };
        let types = operands[..arguments].iter().map(|operand| &operand.data_type);
        Ok(buffer_of(&row_of(types.chain(order))))
    }
}

impl BoundAggregate {
    /// The same call with DISTINCT, ORDER BY or both. The sort keys follow its arguments.
    pub fn collecting(
        self: &Arc<Self>,
        distinct: bool,
        order: &[(DataType, SortOptions)],
    ) -> Result<Arc<Self>> {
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
        Ok(Arc::new(Self {
            name: self.name.clone(),
            foreign_states: AtomicUsize::new(0),
            methods: self.methods,
            form: Form::Plain,
            packer: self.packer.clone(),
            kernel_input: logic.row().clone(),
            signature: Signature {
                buffer: buffer_of(logic.row()),
                retracts: false,
                ..self.signature.clone()
            },
            constants: self.constants.clone(),
            argument_types: logic.row().iter().map(|field| field.data_type().clone()).collect(),
            passing: Passing::Collected,
            is_exact: self.is_exact,
            is_derived: false,
            over_distinct: None,
            compared: self.compared.clone(),
            prototype: kernel::new(logic),
        }))
    }
}
