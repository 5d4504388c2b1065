//! The runtime, as the Python half of the interface calls it. `interface/native.pyi` has its types.

use std::path::PathBuf;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyList;
use udaf::arrow::array::RecordBatchReader;
use udaf::arrow::datatypes::{DataType, Fields};
use udaf::engine::find_column;
use udaf::engine::types::{is_unread, type_name};
use udaf::{
    Aggregation, Call, CancelToken, Files, Frame, Registry, Running, ScalarFunction, Signature,
};

use crate::error::raise;
use crate::stream::{Batches, import, import_all};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// The fields of `calls.Call`.
#[derive(FromPyObject)]
struct CallFields<'py> {
    function: String,
    columns: Vec<String>,
    constants: Vec<Bound<'py, PyAny>>,
    name: Option<String>,
    conditions: Vec<String>,
    order: Vec<(String, bool)>,
    is_distinct: bool,
    stage: Option<usize>,
}

#[pyclass(frozen, get_all)]
pub(crate) struct OverloadSummary {
    arguments: Vec<String>,
    /// The name of each argument's type; none if its values are never read.
    types: Vec<Option<String>>,
    constants: Vec<String>,
    constant_types: Vec<String>,
    /// How many arguments each way to call it has. For `f_merge` the first is the state value.
    argument_counts: Vec<usize>,
    takes_row: bool,
    variadic: Option<usize>,
    ordered: bool,
    summary: String,
}

#[pyclass(frozen)]
pub(crate) struct Engine(pub(crate) Registry);

#[pymethods]
impl Engine {
    fn names(&self) -> Vec<String> {
        self.0.aggregates_with_companions().map(|function| function.name().to_owned()).collect()
    }

    /// The name, the description and the numbers of arguments of each.
    fn scalars(&self) -> Vec<(String, String, Vec<usize>)> {
        let describe = |own: ScalarFunction| {
            let counts = own.argument_lists().map(|list| list.len()).collect();
            (own.name().to_owned(), own.doc().to_owned(), counts)
        };
        self.0.scalars_with_companions().map(describe).collect()
    }

    /// A scalar function of all the columns, as one column.
    fn evaluate(&self, name: &str, data: &Bound<'_, PyAny>) -> PyResult<Batches> {
        let (function, reader) = (self.0.scalar(name).map_err(raise)?, import(data)?);
        let schema = reader.schema();
        let call = function.of(schema.fields().iter().map(|field| field.name().as_str()));
        let results = Frame::from_reader(reader).with_column(name, call).select([name]);
        data.py().detach(|| results.collect()).map(Batches::from).map_err(raise)
    }

    fn doc(&self, name: &str) -> PyResult<String> {
        Ok(self.0.aggregate(name).map_err(raise)?.doc().to_owned())
    }

    fn takes_states(&self, name: &str) -> PyResult<bool> {
        Ok(self.0.aggregate(name).map_err(raise)?.form().takes_states())
    }

    fn gives_state(&self, name: &str) -> PyResult<bool> {
        Ok(self.0.aggregate(name).map_err(raise)?.form().gives_state())
    }

    /// Where the runtime finds a column among these, if it does.
    fn position(&self, column: &str, among: Vec<String>) -> PyResult<Option<usize>> {
        let among: Vec<&str> = among.iter().map(String::as_str).collect();
        find_column(column, &among).map_err(raise)
    }

    fn overloads(&self, name: &str) -> PyResult<Vec<OverloadSummary>> {
        let names = |fields: &Fields| fields.iter().map(|field| field.name().clone()).collect();
        let function = self.0.aggregate(name).map_err(raise)?;
        let lists = function.operand_lists();
        let overload = |signature: &Signature| OverloadSummary {
            argument_counts: lists
                .iter()
                .filter(|own| own.signature == signature)
                .map(|own| own.arguments.len())
                .collect(),
            arguments: names(&signature.input),
            types: signature.input.iter().map(|field| name_if_read(field.data_type())).collect(),
            constants: names(&signature.constants),
            constant_types: signature
                .constants
                .iter()
                .map(|own| type_name(own.data_type()))
                .collect(),
            takes_row: signature.takes_row,
            variadic: signature.variadic,
            ordered: signature.ordered,
            summary: signature.summary(),
        };
        Ok(function.signatures().map(overload).collect())
    }

    fn query(
        &self,
        data: &Bound<'_, PyAny>,
        keys: Vec<String>,
        calls: Vec<CallFields<'_>>,
        threads: Option<usize>,
        memory_limit: Option<usize>,
    ) -> PyResult<Query> {
        let calls = calls.into_iter().map(|call| self.call(call)).collect::<PyResult<Vec<_>>>()?;
        let frame = match data.cast::<PyList>() {
            Ok(paths) => {
                Frame::read(Files::new(paths.extract::<Vec<PathBuf>>()?)).map_err(raise)?
            }
            Err(_) => Frame::from_reader(import(data)?),
        };
        let query = frame.group_by(keys.iter().map(String::as_str)).agg(calls);
        let query = threads.into_iter().fold(query, |query, threads| query.threads(threads));
        let query = memory_limit.into_iter().fold(query, |query, bytes| query.memory_limit(bytes));
        if let Some(note) = query.note_on_threads().map_err(raise)? {
            data.py().import("warnings")?.call_method1("warn", (note,))?;
        }
        Ok(Query(query))
    }
}

fn name_if_read(data_type: &DataType) -> Option<String> {
    (!is_unread(data_type)).then(|| type_name(data_type))
}

impl Engine {
    fn call(&self, fields: CallFields<'_>) -> PyResult<Call> {
        let function = self.0.aggregate(&fields.function).map_err(raise)?.typed_by_states();
        let staged = fields.stage.and_then(|stage| function.stages().into_iter().nth(stage));
        let mut call = staged.unwrap_or(function).of(fields.columns.iter().map(String::as_str));
        let constants = fields.constants.iter().map(import_all).collect::<PyResult<Vec<_>>>()?;
        call = constants
            .concat()
            .iter()
            .flat_map(|row| row.columns().to_vec())
            .fold(call, Call::constant);
        call = fields.name.as_deref().into_iter().fold(call, Call::name);
        call = fields.conditions.iter().map(String::as_str).fold(call, Call::filter);
        call = if fields.is_distinct { call.distinct() } else { call };
        Ok(fields.order.iter().fold(call, |call, (column, descending)| match descending {
            true => call.order_by_desc([column.as_str()]),
            false => call.order_by([column.as_str()]),
        }))
    }
}

#[pyclass(frozen)]
struct Query(Aggregation);

#[pymethods]
impl Query {
    fn no_rows(&self) -> PyResult<Batches> {
        Ok(Batches(self.0.schema().map_err(raise)?, Vec::new()))
    }

    /// Runs without the GIL on other threads, since only this one can hear Ctrl-C.
    fn collect(&self, py: Python<'_>) -> PyResult<Batches> {
        let token = CancelToken::new();
        let query = self.0.cancel_with(&token);
        py.detach(|| {
            std::thread::scope(|scope| {
                let (sender, receiver) = channel();
                scope.spawn(move || sender.send(query.collect()).is_ok());
                loop {
                    match receiver.recv_timeout(SIGNAL_INTERVAL) {
                        Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                            .inspect_err(|_| token.cancel())?,
                        outcome => return Ok(outcome.map_err(raise)?.map_err(raise)?.into()),
                    }
                }
            })
        })
    }

    fn running(&self, py: Python<'_>) -> PyResult<OpenQuery> {
        py.detach(|| self.0.running()).map(Mutex::new).map(OpenQuery).map_err(raise)
    }
}

#[pyclass(frozen)]
struct OpenQuery(Mutex<Running>);

#[pymethods]
impl OpenQuery {
    /// Returns the bytes that are then held.
    fn push(&self, data: &Bound<'_, PyAny>) -> PyResult<usize> {
        let batches = import_all(data)?;
        self.with(data.py(), |running| {
            batches.iter().try_for_each(|batch| running.push(batch)).map(|()| running.memory())
        })
    }

    fn results(&self, py: Python<'_>) -> PyResult<Batches> {
        self.with(py, Running::results).map(Batches::from)
    }
}

impl OpenQuery {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Running) -> udaf::Result<T> + Send,
    ) -> PyResult<T> {
        py.detach(|| work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
            .map_err(raise)
    }
}
