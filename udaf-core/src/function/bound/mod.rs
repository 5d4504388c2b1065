//! An aggregate once its overload, types and constants are settled.

mod clauses;
mod passing;
mod resolve;
mod retyping;
mod states;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Fields};

use self::passing::Passing;
use self::states::Conversion;
use super::Form;
use super::packed::Packer;
use crate::aggregate::Methods;

use crate::kernel::slots::Slot;
use crate::kernel::{self, Kernel, Logic};
use crate::types::UNREAD;
use crate::value::collation::Collation;
use crate::{Accumulator, Error, Result, Signature};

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
    /// Whether its state values go on to another stage of the same query.
    pub(super) is_partial: bool,
    pub(super) collation: Option<Collation>,
    /// What reads the state values of other types, unless this call is built around another.
    conversion: Option<Conversion>,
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

pub(crate) fn named(name: &str, error: Error) -> Error {
    error.within_function(format_args!("aggregate `{name}`"))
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

    /// The types of those columns.
    pub fn argument_types(&self) -> &[DataType] {
        &self.argument_types
    }

    /// Names this aggregate in an error, unless a function is named there already.
    pub fn blame(&self, error: Error) -> Error {
        named(&self.name, error)
    }

    /// A call that keeps these columns, or hands them on to this one, in a buffer of its own.
    fn around<L: Logic>(&self, logic: L, signature: Signature, columns: Fields) -> Result<Self> {
        // An engine gives each state the room that the function's own buffers need, and no more.
        const { assert!(Slot::bytes::<L::Buffer>() <= Slot::bytes::<()>()) };
        Ok(Self {
            name: self.name.clone(),
            foreign_states: AtomicUsize::new(0),
            methods: self.methods,
            form: Form::Plain,
            packer: Packer::new(&signature, &self.constants, &[])?,
            argument_types: columns.iter().map(|field| field.data_type().clone()).collect(),
            kernel_input: columns,
            signature: Signature { retracts: false, ..signature },
            constants: self.constants.clone(),
            passing: Passing::Collected,
            is_exact: self.is_exact,
            is_derived: false,
            is_partial: self.is_partial,
            collation: self.collation,
            conversion: None,
            over_distinct: None,
            compared: self.compared.clone(),
            prototype: kernel::new(logic),
        })
    }

    /// Whether both run the same code with the same constants, and so may touch each other's buffers.
    pub(super) fn is_twin(&self, other: &Self) -> bool {
        let type_of = |call: &Self| (call.prototype.as_ref() as &dyn std::any::Any).type_id();
        self.fingerprint() == other.fingerprint() && type_of(self) == type_of(other)
    }

    /// Whether a [`ForeignState`](crate::engine::ForeignState) of it owns memory outside the engine's.
    pub fn has_heap(&self) -> bool {
        self.prototype.owns_memory()
    }

    /// Whether it sorts its rows itself for a result, and so has [abridged](Accumulator::abridged) buffers.
    pub fn abridges(&self) -> bool {
        self.signature.sorted_by.is_some() && !self.form.gives_state()
    }

    /// Whether the result depends on how the values of the argument at this position sort.
    #[doc(hidden)]
    pub fn compares(&self, argument: usize) -> bool {
        !self.form.takes_states() && self.compared.contains(&argument)
    }

    /// Whether the values of the argument at this position are read, and not just its nulls.
    #[doc(hidden)]
    pub fn reads(&self, argument: usize) -> bool {
        !matches!(self.passing, Passing::Directly)
            || *self.kernel_input[argument].data_type() != UNREAD
    }

    /// The call that gives the same result if each distinct row comes once.
    #[doc(hidden)]
    pub fn over_distinct(&self) -> Option<&Arc<Self>> {
        self.over_distinct.as_ref()
    }

    /// The type of an encoded buffer.
    pub fn buffer_type(&self) -> DataType {
        self.signature.buffer_type()
    }

    /// Tells apart the calls whose buffers cannot be merged.
    #[doc(hidden)]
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
}

impl std::fmt::Debug for BoundAggregate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.signature.summary())
    }
}
