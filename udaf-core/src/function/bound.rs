//! An aggregate once its overload, types and constants are settled.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field, Fields, SortOptions};

use super::collected::{Collected, buffer_of, row_of};
use super::compared::compared_arguments;
use super::operand::{Operand, cheapest, match_arguments};
use super::packed::Packer;
use super::{AggregateFunction, Form, Overload};
use crate::aggregate::Methods;
use crate::column::strings::Strings;
use crate::error::catch_panic;
use crate::kernel::{self, Kernel};
use crate::types::nested::struct_array;
use crate::types::{
    SOURCE_COLUMN, UNREAD, Variables, cast_exactly, children, conform, exact_floats, has_variables,
    is_confined, match_fields, may_round, type_name,
};
use crate::{Accumulator, Error, Result, Signature, error};

/// One call of an aggregate, ready to run.
pub struct BoundAggregate {
    pub(super) name: String,
    pub(super) methods: Methods,
    pub(super) form: Form,
    pub(super) packer: Packer,
    /// Has no groups: each accumulator starts as a copy.
    pub(super) prototype: Box<dyn Kernel>,
    pub(super) kernel_input: Fields,
    /// How many states in an engine's memory it owns.
    pub(super) foreign_states: AtomicUsize,
    signature: Signature,
    constants: Vec<ArrayRef>,
    argument_types: Vec<DataType>,
    passing: Passing,
    is_exact: bool,
    /// Whether its readers take strings in any of the usual layouts.
    is_derived: bool,
    compared: Vec<usize>,
    over_distinct: Option<Arc<Self>>,
}

/// How the columns of a call become the kernel's.
enum Passing {
    Directly,
    /// They are these fields of a row.
    AsRow(Vec<Field>),
    /// They are kept for later, so their types must be exact.
    Collected,
}

struct Match<'a> {
    overload: &'a Overload,
    signature: Signature,
    passing: Passing,
}

impl AggregateFunction {
    /// Chooses the overload for a call, and checks its constants by making one zero.
    #[doc(hidden)]
    pub fn bind(&self, operands: &[Operand]) -> Result<Arc<BoundAggregate>> {
        let bound =
            catch_panic(|| self.resolve(operands)).map_err(|error| named(&self.name, error))?;
        let bound = Arc::new(bound);
        bound.accumulator().grow(1)?;
        Ok(bound)
    }

    /// The signature that a call would have, from its types alone.
    #[doc(hidden)]
    pub fn signature_for(&self, operands: &[Operand]) -> Result<Signature> {
        let found = self.choose(operands).map_err(|error| named(&self.name, error))?;
        Ok(self.outward(found.signature))
    }

    /// The buffer that [`BoundAggregate::collecting`] would have, from the types alone.
    #[doc(hidden)]
    pub fn collected_buffer_for(&self, operands: &[Operand], order: &[DataType]) -> Result<Fields> {
        let constants = self.signature_for(operands)?.constants.len();
        let arguments = if self.form.takes_states() { 1 } else { operands.len() - constants };
        let types = operands[..arguments].iter().map(|operand| &operand.data_type);
        Ok(buffer_of(&row_of(types.chain(order))))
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
            packer: Packer::new(&signature, &constants)?,
            prototype: (overload.kernel)(&signature, &constants)?,
            kernel_input,
            over_distinct: self.bind_over_distinct(operands, &signature),
            signature: self.outward(signature),
            constants,
            argument_types: arguments.iter().map(|operand| operand.data_type.clone()).collect(),
            passing,
            is_exact: self.is_exact,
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
            let arguments = &rest[..rest.len().checked_sub(overload.signature.constants.len())?];
            if untyped_merge && arguments.is_empty() {
                return Some(Ok((
                    0,
                    Match {
                        overload,
                        signature: overload.signature.clone(),
                        passing: Passing::Directly,
                    },
                )));
            }
            match_overload(overload, arguments)
        });
        let found =
            cheapest(candidates, rest, || self.signatures().map(Signature::summary).collect())
                .map_err(|error| match self.form {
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

pub(super) fn named(name: &str, error: Error) -> Error {
    error.within_function(format_args!("aggregate `{name}`"))
}

/// `None` if the overload takes another number of arguments.
fn match_overload<'a>(
    overload: &'a Overload,
    arguments: &[Operand],
) -> Option<Result<(u64, Match<'a>)>> {
    let signature = &overload.signature;
    let attempt = |declared: &Fields, passing| {
        let mut variables = Variables::default();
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

impl BoundAggregate {
    /// The overload's signature, with no type variables left.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The constants in their declared types, each an array of one row.
    pub fn constants(&self) -> &[ArrayRef] {
        &self.constants
    }

    /// How many columns [`Accumulator::reduce`] takes: the leading operands, then any sort keys.
    pub fn argument_count(&self) -> usize {
        self.argument_types.len()
    }

    /// Whether the result depends on how the values of the argument at this position sort.
    pub fn compares(&self, argument: usize) -> bool {
        !self.form.takes_states() && self.compared.contains(&argument)
    }

    /// Whether the values of the argument at this position are read, and not just its nulls.
    pub fn reads(&self, argument: usize) -> bool {
        !matches!(self.passing, Passing::Directly)
            || *self.kernel_input[argument].data_type() != UNREAD
    }

    /// The call that gives the same result if each distinct row comes once.
    pub fn over_distinct(&self) -> Option<&Arc<Self>> {
        self.over_distinct.as_ref()
    }

    /// The type of an encoded buffer.
    pub fn buffer_type(&self) -> DataType {
        self.signature.buffer_type()
    }

    /// Tells apart the calls whose buffers cannot be merged.
    pub fn fingerprint(&self) -> u64 {
        self.packer.fingerprint()
    }

    /// An accumulator with no groups.
    pub fn accumulator(self: &Arc<Self>) -> Accumulator {
        Accumulator::new(Arc::clone(self), self.prototype.copy(0..0))
    }

    /// The result for no rows, as an array of one row.
    pub fn result_of_nothing(self: &Arc<Self>) -> Result<ArrayRef> {
        let mut accumulator = self.accumulator();
        accumulator.grow(1)?;
        accumulator.finish(0..1)
    }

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

    fn convert(&self, column: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
        if self.is_derived
            && (to.is_string() || has_variables(to))
            && Strings::takes(column.data_type())
        {
            return Ok(Arc::clone(column));
        }
        if !self.is_exact || !may_round(column.data_type(), to) {
            return conform(column, to);
        }
        exact_floats(column).map_err(|cause| {
            error!(Data, "{cause}; cast the column to a double to round it, or to a narrower type")
        })
    }

    /// Converts a batch's columns to what the kernel reads.
    pub(super) fn prepare(&self, columns: &[ArrayRef], rows: usize) -> Result<Vec<ArrayRef>> {
        if columns.len() != self.argument_count()
            || columns.iter().any(|column| column.len() != rows)
        {
            return Err(error!(Plan, "expected {} columns of {rows} rows", self.argument_count()));
        }
        let pairs = columns.iter().zip(&self.kernel_input);
        match &self.passing {
            Passing::Directly => {
                pairs.map(|(column, field)| self.convert(column, field.data_type())).collect()
            }
            Passing::Collected => {
                pairs.map(|(column, field)| cast_exactly(column, field.data_type())).collect()
            }
            Passing::AsRow(fields) => {
                let fields = fields.iter().zip(columns).map(|(field, column)| {
                    field.clone().with_data_type(column.data_type().clone())
                });
                let row = struct_array(&fields.collect(), columns.to_vec(), None, rows)?;
                Ok(vec![conform(&row, self.kernel_input[0].data_type())?])
            }
        }
    }
}

impl std::fmt::Debug for BoundAggregate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.signature.summary())
    }
}
