//! The ways to write a call of an aggregate, for an engine that declares its functions ahead.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields};

use super::AggregateFunction;
use crate::Signature;

/// The operands of one way to call an overload. [`AggregateFunction::operand_lists`] gives them all.
///
/// | call | `arguments` |
/// |---|---|
/// | `f` or `f_state` | those of its signature |
/// | the same, of a `Row` | also, in a list of its own, one struct of those |
/// | `f_merge` or `f_merge_state` | a state value; then, if it [is overloaded](AggregateFunction::is_overloaded), a typed NULL for each of its signature's |
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OperandList<'a> {
    /// The overload. Its constants follow the arguments.
    pub signature: &'a Signature,
    /// Their types may hold variables.
    pub arguments: Fields,
    /// Whether the only argument is a struct that stands for a `Row`.
    pub is_whole_row: bool,
    /// The type of the result, which may hold variables.
    pub result: &'a DataType,
}

impl OperandList<'_> {
    /// The arguments, and then the constants.
    pub fn fields(&self) -> impl Iterator<Item = &FieldRef> {
        self.arguments.iter().chain(&self.signature.constants)
    }
}

pub(super) fn state_field() -> FieldRef {
    Arc::new(Field::new("state", DataType::Binary, false))
}

impl AggregateFunction {
    /// Every way to write a call, in the order of the overloads.
    pub fn operand_lists(&self) -> Vec<OperandList<'_>> {
        let (takes_states, is_overloaded) = (self.form.takes_states(), self.is_overloaded());
        let mut lists = Vec::new();
        // The state values of all that share one state are merged by the first of them.
        for signature in self.signatures().filter(|own| !(takes_states && own.shares_state)) {
            let result = if self.form.gives_state() {
                &DataType::Binary
            } else {
                signature.output.data_type()
            };
            let list = |arguments, is_whole_row| OperandList {
                signature,
                arguments,
                is_whole_row,
                result,
            };
            if takes_states {
                let nulls = signature.input.iter().filter(|_| is_overloaded).cloned();
                lists.push(list([state_field()].into_iter().chain(nulls).collect(), false));
                continue;
            }
            lists.push(list(signature.input.clone(), false));
            lists.extend(signature.takes_row.then(|| list(signature.kernel_input(), true)));
        }
        lists
    }
}
