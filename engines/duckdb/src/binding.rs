//! Binds an aggregate to its first rows, since DuckDB has no planning step for it.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use udaf::arrow::array::{ArrayRef, new_null_array};
use udaf::arrow::datatypes::DataType;
use udaf::engine::{
    BoundAggregate, CallCache, Collation, ForeignState, Operand, catch_panic, error,
};
use udaf::{AggregateFunction, Error, Result};

use crate::overloads::DeclaredOverload;
use crate::parameter::{Parameter, operands, stand_ins};

/// One overload, with the calls that have been made of it.
pub(crate) struct Binding {
    pub(crate) calls: CallCache,
    pub(crate) overload: DeclaredOverload,
    /// Whether it stands for an `ordered` aggregate that is not listed, and only says so.
    is_refused: bool,
    /// What finishes a state that no row has reached. Without it, the result is NULL.
    for_no_rows: OnceLock<Result<Option<Arc<BoundAggregate>>>>,
}

impl Binding {
    pub(crate) fn new(
        function: AggregateFunction,
        overload: DeclaredOverload,
        is_refused: bool,
    ) -> Self {
        let calls = CallCache::new(function.typed_by_states());
        Self { calls, overload, is_refused, for_no_rows: OnceLock::new() }
    }

    /// It is bound on demand, since most overloads are never called.
    fn for_no_rows(&self) -> Result<Option<&Arc<BoundAggregate>>> {
        let (function, overload) = (self.calls.function(), &self.overload);
        if self.is_refused {
            return Err(error!(
                Plan,
                "it depends on the order of rows, and DuckDB does not say whether a call has an ORDER BY; \
         list it in `udaf_duckdb::extension!(name, registry(), ordered = [\"name\"])`, and give \
         each call one"
            ));
        }
        let call = self.for_no_rows.get_or_init(|| {
            // A state value records its argument types, which are not known without a row.
            let is_known = overload.constants == 0
                && !(overload.output == DataType::Binary && overload.has_variables());
            is_known.then(|| function.bind(&stand_ins(&overload.parameters))).transpose()
        });
        call.as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    /// The room for a buffer that lies in DuckDB's memory. Smaller states make its tables faster.
    pub(crate) fn state_bytes(&self) -> usize {
        let may_vary = self.overload.is_open()
            || self.overload.parameters.iter().any(Parameter::may_have_strings);
        let only_call = catch_panic(|| self.for_no_rows()).ok().flatten().filter(|_| !may_vary);
        match only_call {
            Some(call) if call.has_heap() => 0,
            Some(call) => ForeignState::bytes_for(call),
            None => ForeignState::bytes(self.calls.function()),
        }
    }

    /// An array of one row.
    pub(crate) fn result_of_nothing(&self) -> Result<ArrayRef> {
        let null = || Ok(new_null_array(&self.overload.output, 1));
        self.for_no_rows()?.map_or_else(null, BoundAggregate::result_of_nothing)
    }

    /// The call of these columns, which have at least one row. It keeps only the constants.
    pub(crate) fn call(
        &self,
        columns: &[ArrayRef],
        collations: &[Option<Collation>],
    ) -> Result<Cow<'_, Arc<BoundAggregate>>> {
        if let Some(call) = self
            .for_no_rows()?
            .filter(|_| !self.overload.is_open() && collations.iter().all(Option::is_none))
        {
            return Ok(Cow::Borrowed(call));
        }
        let (arguments, constants) = columns.split_at(columns.len() - self.overload.constants);
        let arguments = operands(&self.overload.parameters, arguments, collations).map(Ok);
        let operands = arguments.chain(constants.iter().map(Operand::repeated));
        self.calls.bind(&operands.collect::<Result<Vec<_>>>()?).map(Cow::Owned)
    }
}
