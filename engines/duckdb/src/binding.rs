//! Binds an aggregate to its first rows, since DuckDB has no planning step for it.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use udaf::arrow::array::{ArrayRef, new_null_array};
use udaf::arrow::datatypes::DataType;
use udaf::engine::{BoundAggregate, CallCache, Operand};
use udaf::{AggregateFunction, Error, Result};

use crate::overloads::Overload;
use crate::parameter::stand_ins;

/// One overload, with the calls that have been made of it.
pub(crate) struct Binding {
    pub(crate) calls: CallCache,
    pub(crate) overload: Overload,
    /// What finishes a state that no row has reached. Without it, the result is NULL.
    for_no_rows: OnceLock<Result<Option<Arc<BoundAggregate>>>>,
}

impl Binding {
    pub(crate) fn new(function: AggregateFunction, overload: Overload) -> Self {
        Self { calls: CallCache::new(function), overload, for_no_rows: OnceLock::new() }
    }

    /// It is bound on demand, since most overloads are never called.
    fn for_no_rows(&self) -> Result<Option<&Arc<BoundAggregate>>> {
        let (function, overload) = (self.calls.function(), &self.overload);
        let call = self.for_no_rows.get_or_init(|| {
            // A state value records its argument types, which are not known without a row.
            let is_known = overload.constants == 0
                && !(overload.output == DataType::Binary && overload.is_open());
            is_known.then(|| function.bind(&stand_ins(&overload.parameters))).transpose()
        });
        call.as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    /// An array of one row.
    pub(crate) fn result_of_nothing(&self) -> Result<ArrayRef> {
        let null = || Ok(new_null_array(&self.overload.output, 1));
        self.for_no_rows()?.map_or_else(null, BoundAggregate::result_of_nothing)
    }

    /// The call of these columns, which have at least one row. It keeps only the constants.
    pub(crate) fn call(&self, columns: &[ArrayRef]) -> Result<Cow<'_, Arc<BoundAggregate>>> {
        if let Some(call) = self.for_no_rows()?.filter(|_| !self.overload.is_open()) {
            return Ok(Cow::Borrowed(call));
        }
        let (arguments, constants) = columns.split_at(columns.len() - self.overload.constants);
        let arguments = std::iter::zip(&self.overload.parameters, arguments)
            .map(|(parameter, own)| Ok(Operand::column(&parameter.name, own.data_type().clone())));
        let operands = arguments.chain(constants.iter().map(Operand::repeated));
        self.calls.bind(&operands.collect::<Result<Vec<_>>>()?).map(Cow::Owned)
    }
}
