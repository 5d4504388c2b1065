//! An aggregate once its overload, types and constants are settled.

mod clauses;
mod passing;
mod resolve;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Fields};

use self::passing::Passing;
use super::Form;
use super::packed::Packer;
use crate::aggregate::Methods;
use crate::kernel::Kernel;
use crate::types::UNREAD;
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

    /// Whether a state value says that it is of this call.
    pub(crate) fn takes_state(&self, value: &[u8]) -> bool {
        self.packer.has_made(value)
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
