//! The runtime, as the Python half of the interface calls it. `interface/native.pyi` has its types.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyList;
use udaf::arrow::array::{AsArray, RecordBatchReader};
use udaf::arrow::datatypes::{DataType, Fields, UInt64Type};
use udaf::engine::find_column;
use udaf::engine::types::{is_unread, type_name};
use udaf::{Call, Files, Frame, Registry, ScalarFunction, Signature};

use crate::error::raise;
use crate::queries::{Query, RollingQuery, interruptible};
use crate::stream::{Batches, import, import_all};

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
    span: Option<Bound<'py, PyAny>>,
    row_count: Option<usize>,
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
        let query = frame(data)?.group_by(keys.iter().map(String::as_str)).agg(self.calls(calls)?);
        let query = threads.into_iter().fold(query, |query, threads| query.threads(threads));
        let query = memory_limit.into_iter().fold(query, |query, bytes| query.memory_limit(bytes));
        if let Some(note) = query.note_on_threads().map_err(raise)? {
            data.py().import("warnings")?.call_method1("warn", (note,))?;
        }
        Ok(Query(query))
    }

    /// `resources` are the threads and the memory limit.
    fn rolling(
        &self,
        data: &Bound<'_, PyAny>,
        at: Option<&Bound<'_, PyAny>>,
        keys: Vec<String>,
        time: &str,
        calls: Vec<CallFields<'_>>,
        resources: (Option<usize>, Option<usize>),
    ) -> PyResult<RollingQuery> {
        let rolling = frame(data)?.group_by(keys.iter().map(String::as_str)).rolling(time);
        let rolling = at.map(frame).transpose()?.iter().fold(rolling, |own, labels| own.at(labels));
        let (query, (threads, memory_limit)) = (rolling.agg(self.calls(calls)?), resources);
        let query = threads.into_iter().fold(query, |query, threads| query.threads(threads));
        Ok(RollingQuery(
            memory_limit.into_iter().fold(query, |query, bytes| query.memory_limit(bytes)),
        ))
    }

    /// `frames` has two columns of unsigned longs: where each starts and ends.
    fn over_frames(
        &self,
        data: &Bound<'_, PyAny>,
        calls: Vec<CallFields<'_>>,
        frames: &Bound<'_, PyAny>,
        threads: Option<usize>,
    ) -> PyResult<Batches> {
        let (calls, mut ranges) = (self.calls(calls)?, Vec::new());
        for batch in import_all(frames)? {
            let [starts, ends] =
                [0, 1].map(|at| batch.column(at).as_primitive::<UInt64Type>().values());
            ranges
                .extend(starts.iter().zip(ends).map(|(&start, &end)| start as usize..end as usize));
        }
        let rows = threads.into_iter().fold(frame(data)?, |rows, threads| rows.threads(threads));
        interruptible(data.py(), |token| rows.cancel_with(token).over_frames(&calls, &ranges))
    }
}

/// A list of paths, or an Arrow stream.
fn frame(data: &Bound<'_, PyAny>) -> PyResult<Frame> {
    match data.cast::<PyList>() {
        Ok(paths) => Frame::read(Files::new(paths.extract::<Vec<PathBuf>>()?)).map_err(raise),
        Err(_) => Ok(Frame::from_reader(import(data)?)),
    }
}

fn name_if_read(data_type: &DataType) -> Option<String> {
    (!is_unread(data_type)).then(|| type_name(data_type))
}

impl Engine {
    fn calls(&self, calls: Vec<CallFields<'_>>) -> PyResult<Vec<Call>> {
        calls.into_iter().map(|call| self.call(call)).collect()
    }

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
        let span = fields.span.as_ref().map(import_all).transpose()?.unwrap_or_default();
        call = span.iter().map(|row| row.column(0).clone()).fold(call, Call::within);
        call = fields.row_count.into_iter().fold(call, Call::last);
        call = if fields.is_distinct { call.distinct() } else { call };
        Ok(fields.order.iter().fold(call, |call, (column, descending)| match descending {
            true => call.order_by_desc([column.as_str()]),
            false => call.order_by([column.as_str()]),
        }))
    }
}
