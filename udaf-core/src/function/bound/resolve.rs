//! Chooses the overload for a call, and settles its types and constants.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Fields};

use super::passing::Passing;
use super::{BoundAggregate, named};
use crate::error::catch_panic;
use crate::function::compared::compared_arguments;
use crate::function::operand::{Operand, cheapest, match_arguments};
use crate::function::packed::Packer;
use crate::function::{AggregateFunction, Form, Overload};
use crate::types::{
    SOURCE_COLUMN, UNREAD, Variables, children, has_variables, is_confined, match_fields,
};
use crate::{Result, Signature, error};

/// More than any arguments cost.
const OTHER_SHAPE: u64 = 1 << 62;

struct Match<'a> {
    overload: &'a Overload,
    signature: Signature,
    passing: Passing,
}

impl AggregateFunction {
    /// Chooses the overload for a call, and checks its constants by making one zero.
    ///
    /// The operands are the arguments, then the constants. For `f_merge` they are the state value,
    /// then one of each argument's type if the function [is overloaded](Self::is_overloaded), then
    /// the constants.
    pub fn bind(&self, operands: &[Operand]) -> Result<Arc<BoundAggregate>> {
        let bound =
            catch_panic(|| self.resolve(operands)).map_err(|error| named(&self.name, error))?;
        let bound = Arc::new(bound);
        bound.accumulator().grow(1)?;
        Ok(bound)
    }

    /// The call over columns of these types, for a function that is built around this one.
    pub(in crate::function) fn bind_settled(
        &self,
        arguments: &Fields,
        constants: &[ArrayRef],
    ) -> Result<Arc<BoundAggregate>> {
        let columns =
            arguments.iter().map(|own| Operand::column(own.name(), own.data_type().clone()));
        self.bind(
            &columns.chain(constants.iter().cloned().map(Operand::constant)).collect::<Vec<_>>(),
        )
    }

    /// The signature that a call would have, from its types alone.
    pub fn signature_for(&self, operands: &[Operand]) -> Result<Signature> {
        let found = self.choose(operands).map_err(|error| named(&self.name, error))?;
        Ok(self.outward(found.signature))
    }

    fn resolve(&self, operands: &[Operand]) -> Result<BoundAggregate> {
        let Match { overload, signature, passing } = self.choose(operands)?;
        let (arguments, constants) = operands.split_at(operands.len() - signature.constants.len());
        let constants = constants
            .iter()
            .zip(&signature.constants)
            .map(|(operand, field)| operand.constant_as(field));
        let constants: Vec<ArrayRef> = constants.collect::<Result<_>>()?;
        let compared = compared_arguments(&overload.signature);
        let overload = self.specialization(overload, &signature, arguments);
        let (arguments, kernel_input, passing) = match self.form {
            Form::Merge | Form::Combine => (&arguments[..1], state_input(), Passing::Directly),
            _ => (arguments, kernel_input(&signature, &overload.signature), passing),
        };
        Ok(BoundAggregate {
            name: self.name.clone(),
            foreign_states: AtomicUsize::new(0),
            methods: overload.methods,
            form: self.form,
            packer: Packer::new(&signature, &constants, overload.finish_only)?,
            prototype: (overload.kernel)(&signature, &constants)?,
            kernel_input,
            over_distinct: self.bind_over_distinct(operands, &signature),
            signature: self.outward(signature),
            constants,
            argument_types: arguments.iter().map(|operand| operand.data_type.clone()).collect(),
            passing,
            is_exact: self.is_exact,
            is_partial: self.is_partial,
            is_derived: overload.family.is_some(),
            compared,
        })
    }

    /// A companion's signature as its callers see it.
    fn outward(&self, signature: Signature) -> Signature {
        let retracts = signature.retracts && !self.form.takes_states();
        let state =
            self.form.gives_state().then(|| Field::new(&self.name, DataType::Binary, false));
        Signature { retracts, output: state.unwrap_or(signature.output), ..signature }
    }

    fn choose(&self, operands: &[Operand]) -> Result<Match<'_>> {
        self.check_overloads()?;
        let mut rest = operands;
        if self.form.takes_states() {
            let state =
                operands.get(..1).ok_or_else(|| error!(Plan, "takes a state value first"))?;
            match_arguments(&state_input(), state, &mut Variables::default())?;
            rest = &operands[1..];
        }
        let untyped_merge = self.form.takes_states() && !self.is_overloaded();
        let candidates = self.overloads.iter().filter_map(|overload| {
            let declared = &overload.signature.constants;
            let (arguments, constants) = rest.split_at(rest.len().checked_sub(declared.len())?);
            let fit = constants.iter().zip(declared).all(|(own, field)| own.has_shape_of(field));
            let penalty = if fit { 0 } else { OTHER_SHAPE };
            if untyped_merge && arguments.is_empty() {
                return Some(Ok((
                    penalty,
                    Match {
                        overload,
                        signature: overload.signature.clone(),
                        passing: Passing::Directly,
                    },
                )));
            }
            Some(match_overload(overload, arguments)?.map(|(cost, found)| (cost + penalty, found)))
        });
        let found =
            cheapest(candidates, rest, || self.summaries()).map_err(|error| match self.form {
                Form::Merge | Form::Combine => error!(
                    Plan,
                    "after the state, give a typed NULL for each argument, then the \
                         constants: {error}"
                ),
                _ => error,
            })?;
        if has_variables(&found.signature.buffer_type())
            || has_variables(found.signature.output.data_type())
        {
            return Err(error!(
                Plan,
                "its buffer or result holds an `Any` type that no argument settles"
            ));
        }
        Ok(found)
    }
}

/// An argument keeps its variable if it is never read, so that its column is never converted; and
/// if it is confined to a family, whose reader takes only the widened type.
fn kernel_input(settled: &Signature, declared: &Signature) -> Fields {
    fn is_kept(declared: &DataType) -> bool {
        *declared == UNREAD
            || is_confined(declared)
            || children(declared).iter().any(|own| is_kept(own.data_type()))
    }
    let (settled, declared) = (settled.kernel_input(), declared.kernel_input());
    let pairs = settled.iter().zip(&declared);
    pairs
        .map(|(own, open)| Arc::clone(if is_kept(open.data_type()) { open } else { own }))
        .collect()
}

fn state_input() -> Fields {
    vec![Field::new("state", DataType::Binary, false)].into()
}

/// `None` if the overload takes another number of arguments.
fn match_overload<'a>(
    overload: &'a Overload,
    arguments: &[Operand],
) -> Option<Result<(u64, Match<'a>)>> {
    let signature = &overload.signature;
    let attempt = |declared: &Fields, passing| {
        let mut variables = Variables::narrowing();
        let cost = match_arguments(declared, arguments, &mut variables)?;
        Ok((cost, Match { overload, signature: signature.resolve(&variables), passing }))
    };
    if !signature.takes_row {
        return (signature.input.len() == arguments.len())
            .then(|| attempt(&signature.input, Passing::Directly));
    }
    let is_struct = matches!(arguments, [only] if matches!(only.data_type, DataType::Struct(_)));
    let whole = is_struct.then(|| attempt(&signature.kernel_input(), Passing::Directly));
    if matches!(whole, Some(Ok(_))) {
        return whole;
    }
    let spread = row_fields_given(&signature.input, arguments).map(|declared| {
        let source =
            |operand: &Operand| HashMap::from([(SOURCE_COLUMN.to_owned(), operand.name.clone())]);
        let fields = declared.iter().zip(arguments).map(|(field, operand)| {
            Field::new(field.name(), DataType::Null, true).with_metadata(source(operand))
        });
        attempt(&declared, Passing::AsRow(fields.collect()))
    });
    spread.or(whole)
}

/// The field of the row that each column is: by position, or by name if some are left to their defaults.
fn row_fields_given(row: &Fields, arguments: &[Operand]) -> Option<Fields> {
    if row.len() == arguments.len() {
        return Some(row.clone());
    }
    let given: Fields =
        arguments.iter().map(|operand| Field::new(&operand.name, DataType::Null, true)).collect();
    let sources = match_fields(&given, row)?;
    (0..arguments.len())
        .map(|index| {
            Some(Arc::clone(&row[sources.iter().position(|source| *source == Some(index))?]))
        })
        .collect()
}
