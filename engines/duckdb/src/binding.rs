//! Binds an aggregate to its first rows, since DuckDB has no planning step for it.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use udaf::__private::{BoundAggregate, Operand, error, value};
use udaf::arrow::array::{Array, ArrayRef, new_null_array};
use udaf::arrow::datatypes::DataType;
use udaf::{AggregateFunction, Error, Result, Value};

use crate::overloads::Overload;
use crate::parameter::stand_ins;

/// A call that is forgotten is bound again, and still shares states with its earlier self.
const MOST_CALLS_KEPT: usize = 32;

type Key = (Vec<DataType>, Vec<Value>);

/// One overload, with the calls that have been made of it.
pub(crate) struct Binding {
    pub(crate) function: AggregateFunction,
    pub(crate) overload: Overload,
    /// What finishes a state that no row has reached. Without it, the result is NULL.
    for_no_rows: OnceLock<Result<Option<Arc<BoundAggregate>>>>,
    recent: Mutex<VecDeque<(Key, Arc<BoundAggregate>)>>,
}

impl Binding {
    pub(crate) fn new(function: AggregateFunction, overload: Overload) -> Self {
        Self { function, overload, for_no_rows: OnceLock::new(), recent: Mutex::default() }
    }

    pub(crate) fn named(&self, error: Error) -> Error {
        error.within(format_args!("aggregate `{}`", self.function.name()))
    }

    /// It is bound on demand, since most overloads are never called.
    fn for_no_rows(&self) -> Result<Option<&Arc<BoundAggregate>>> {
        let Self { function, overload, .. } = self;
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
        let varies = |column: &ArrayRef| {
            let rows = column.len() - 1;
            column.slice(0, rows).to_data() != column.slice(1, rows).to_data()
        };
        if constants.iter().any(varies) {
            return Err(self.named(error!(Plan, "its constants must be the same in every row")));
        }
        let key: Key = (
            arguments.iter().map(|column| column.data_type().clone()).collect(),
            constants.iter().map(|column| value::read(column, 0)).collect::<Result<_>>()?,
        );
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, call)) = recent.iter().find(|(known, _)| *known == key) {
            return Ok(Cow::Owned(Arc::clone(call)));
        }
        let arguments = std::iter::zip(&self.overload.parameters, &key.0)
            .map(|(parameter, actual)| Operand::column(&parameter.name, actual.clone()));
        let constants = constants.iter().map(|column| Operand::constant(column.slice(0, 1)));
        let call = self.function.bind(&arguments.chain(constants).collect::<Vec<_>>())?;
        recent.truncate(MOST_CALLS_KEPT - 1);
        recent.push_front((key, Arc::clone(&call)));
        Ok(Cow::Owned(call))
    }
}
