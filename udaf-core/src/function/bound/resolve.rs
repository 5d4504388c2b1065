//! Chooses the overload for a call, and settles its types and constants.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Fields};

use super::passing::Passing;
use super::retyping::with_own_scales;
use super::states::Conversion;
use super::{BoundAggregate, named};
use crate::error::catch_panic;
use crate::function::kin::Kin;
use crate::function::sorted::with_rows_as_given;
use crate::value::collation::Collation;

use crate::function::operand::{Operand, cheapest, match_arguments};
use crate::function::packed::Packer;
use crate::function::{AggregateFunction, Form, Overload};
use crate::types::{
    NUMERIC, SOURCE_COLUMN, UNREAD, Variables, children, has_variables, is_confined, match_fields,
    variables_in, zone_of,
};
use crate::{Result, Signature, error};

/// More than any arguments cost.
const OTHER_SHAPE: u64 = 1 << 62;

pub(super) struct Match<'a> {
    pub(super) overload: &'a Arc<Overload>,
    /// As its kernel and its state values have it.
    pub(super) signature: Signature,
    pub(super) variables: Variables,
    arguments: &'a [Operand],
    passing: Passing,
}

impl Match<'_> {
    pub(super) fn operand_types(&self) -> impl Iterator<Item = &DataType> {
        self.arguments.iter().map(|operand| &operand.data_type)
    }

    /// With the rows that a sorted aggregate holds in the units in which they are given.
    fn in_memory(&self) -> Signature {
        match self.overload.unsorted.is_some() && self.arguments.len() == self.signature.input.len()
        {
            true => with_rows_as_given(&self.signature, self.operand_types()),
            false => self.signature.clone(),
        }
    }

    /// That of the arguments that an `Any` takes. A sorted aggregate sorts by bytes.
    fn collation(&self) -> Result<Option<Collation>> {
        let declared = &self.overload.signature;
        let mut strictest: Option<Collation> = None;
        for (at, own) in self.arguments.iter().enumerate() {
            let (Some(collation), Some(field)) = (own.collation, declared.input.get(at)) else {
                continue;
            };
            if declared.sorted_by.as_ref() == Some(field.name()) {
                return Err(collation.refusal());
            }
            if variables_in(field.data_type()).iter().any(|own| **own != UNREAD) {
                strictest = strictest.into_iter().chain([collation]).max_by_key(|own| own.key());
            }
        }
        Ok(strictest)
    }
}

impl AggregateFunction {
    /// Chooses the overload for a call, and checks its constants by making one zero.
    ///
    /// The operands are the arguments, then the constants. For `f_merge` they are the state value,
    /// then one of each argument's type if the function [is overloaded](Self::is_overloaded), then
    /// the constants.
    pub fn bind(&self, operands: &[Operand]) -> Result<Arc<BoundAggregate>> {
        self.bind_as(operands, true)
    }

    fn bind_as(&self, operands: &[Operand], restores: bool) -> Result<Arc<BoundAggregate>> {
        let resolve = || {
            let found = self.choose(operands)?;
            if self.needs_retyping(&found) {
                return self.retyping(&found, operands);
            }
            let collation = found.collation()?;
            Collation::during(collation, || self.resolve(found, operands, restores))
        };
        let bound = Arc::new(catch_panic(resolve).map_err(|error| named(&self.name, error))?);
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
        let operands: Vec<_> =
            columns.chain(constants.iter().cloned().map(Operand::constant)).collect();
        // The outer function restores its own results.
        self.bind_as(&operands, false)
    }

    /// The signature that a call would have, from its types alone.
    pub fn signature_for(&self, operands: &[Operand]) -> Result<Signature> {
        let found = self.choose(operands).map_err(|error| named(&self.name, error))?;
        Ok(self.outward(&found))
    }

    fn resolve(
        &self,
        found: Match<'_>,
        operands: &[Operand],
        restores: bool,
    ) -> Result<BoundAggregate> {
        let in_memory = found.in_memory();
        let outward = if restores { self.outward(&found) } else { in_memory.clone() };
        let Match { overload, signature, passing, variables, .. } = found;
        let (arguments, given) = operands.split_at(operands.len() - signature.constants.len());
        let constants = given
            .iter()
            .zip(&signature.constants)
            .map(|(operand, field)| operand.constant_as(field));
        let constants: Vec<ArrayRef> = constants.collect::<Result<_>>()?;
        let conversion = Conversion {
            kin: Kin::new(
                self,
                signature.input.iter().map(|own| own.data_type().clone()).collect(),
                given,
            ),
            overload: Arc::clone(overload),
            variables,
            buffer: Field::new("", signature.buffer_type(), false),
        };
        let compared = overload.signature.compared_arguments();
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
            prototype: (overload.kernel)(&in_memory, &constants)?,
            collation: Collation::current(),
            conversion: Some(conversion),
            kernel_input,
            over_distinct: self.bind_over_distinct(operands, &outward),
            signature: outward,
            constants,
            argument_types: arguments.iter().map(|operand| operand.data_type.clone()).collect(),
            passing,
            is_exact: self.is_exact,
            is_partial: self.is_partial,
            is_derived: overload.family.is_some(),
            compared,
        })
    }

    /// The signature as its callers see it.
    pub(super) fn outward(&self, found: &Match<'_>) -> Signature {
        let (signature, declared) = (found.in_memory(), &found.overload.signature.output);
        let retracts = signature.retracts && !self.form.takes_states();
        let restored = found.variables.restored(declared, found.operand_types().find_map(zone_of));
        let output = match self.form.gives_state() {
            true => Field::new(&self.name, DataType::Binary, false),
            false if found.variables.lacks_scale => with_own_scales(declared, restored),
            false => restored,
        };
        Signature { retracts, output, ..signature }
    }

    fn choose<'a>(&'a self, operands: &'a [Operand]) -> Result<Match<'a>> {
        self.check_overloads()?;
        let mut rest = operands;
        if self.form.takes_states() {
            let state =
                operands.get(..1).ok_or_else(|| error!(Plan, "takes a state value first"))?;
            match_arguments(&state_input(), state, &mut Variables::default())?;
            rest = &operands[1..];
        }
        let untyped_merge = self.form.takes_states() && !self.is_overloaded();
        let is_stored = self.form != Form::Plain;
        let numerics =
            self.numeric_overloads.iter().filter(|own| !is_stored || own.signature.shares_state);
        let numerics = numerics.filter(|_| rest.iter().any(|own| own.data_type == *NUMERIC));
        let candidates = self.overloads.iter().chain(numerics).filter_map(|overload| {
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
                        variables: Variables::default(),
                        arguments,
                        passing: Passing::Directly,
                    },
                )));
            }
            Some(
                match_overload(overload, arguments, is_stored)?
                    .map(|(cost, found)| (cost + penalty, found)),
            )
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
    overload: &'a Arc<Overload>,
    arguments: &'a [Operand],
    is_stored: bool,
) -> Option<Result<(u64, Match<'a>)>> {
    let signature = &overload.signature;
    let attempt = |declared: &Fields, passing| {
        let mut variables = Variables::narrowing();
        variables.is_portable = is_stored || signature.sorted_by.is_some();
        let cost = match_arguments(declared, arguments, &mut variables)?;
        let signature = signature.resolve(&variables);
        Ok((cost, Match { overload, signature, variables, arguments, passing }))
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
