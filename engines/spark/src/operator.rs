//! What the operators of the fast path share: their description, and how they read their input.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value as Json;
use udaf::Result;
use udaf::arrow::array::ArrayRef;
use udaf::arrow::buffer::Buffer;
use udaf::arrow::datatypes::DataType;

use crate::call::{SparkCall, parse};
use crate::frames::{COLUMNS, ROW, frames};
use crate::types::from_spark;
use crate::{columns, read};

/// The half of one task's operator that is not in the JVM. `Operator.scala` is the other end.
pub(crate) trait Operator: Send {
    fn add(&mut self, message: &Buffer) -> Result<Vec<u8>>;

    /// Some of what it has to give, as a frame for each row. Nothing is left if it is empty.
    fn take(&mut self, form: u8) -> Result<Vec<u8>>;
}

/// The first frame, from `Layout.scala`. The operator's settings follow, and then each call.
#[derive(Deserialize)]
struct Description {
    width: usize,
    /// The field of a row that each of the JVM's columns is.
    ordinals: Vec<usize>,
    /// The types of the leading ones.
    keys: Vec<Json>,
    calls: Vec<Positions>,
}

#[derive(Deserialize)]
pub(crate) struct Positions {
    pub(crate) columns: Vec<usize>,
    pub(crate) filter: Option<usize>,
    /// Whether its only column holds bare values.
    pub(crate) merges: bool,
}

pub(crate) struct Layout {
    width: usize,
    ordinals: Vec<usize>,
    pub(crate) keys: Vec<DataType>,
    /// Each column that is read: which of the JVM's it is, and its type here. The keys are first.
    columns: Vec<(usize, DataType)>,
    /// With their positions among those.
    pub(crate) calls: Vec<(Arc<SparkCall>, Positions)>,
}

impl Layout {
    /// With the operator's settings. `bind` gives the call of a description.
    pub(crate) fn new<'a, Settings: Deserialize<'a>>(
        bytes: &'a [u8],
        bind: impl Fn(&[u8]) -> Result<Arc<SparkCall>>,
    ) -> Result<(Self, Settings)> {
        let mut parts = frames(bytes).map(|(_, part)| &bytes[part]);
        let Description { width, ordinals, keys, calls } = parse(parts.next().unwrap_or_default())?;
        let settings = parse(parts.next().unwrap_or_default())?;
        // A key is only compared and given back, so it need not be valid text.
        let keys = keys.iter().map(|own| from_spark(own, &DataType::Binary));
        let keys: Vec<_> = keys.collect::<Result<_>>()?;
        let columns = keys.iter().cloned().enumerate().collect();
        let mut layout = Self { width, ordinals, keys, columns, calls: Vec::new() };
        for (Positions { columns, filter, merges }, description) in calls.into_iter().zip(parts) {
            let call = bind(description)?;
            let types = if merges { &[DataType::Binary] } else { call.types() };
            let columns = columns.iter().zip(types).map(|(&at, own)| layout.place(at, own));
            let columns = columns.collect();
            let filter = filter.map(|at| layout.place(at, &DataType::Boolean));
            layout.calls.push((call, Positions { columns, filter, merges }));
        }
        Ok((layout, settings))
    }

    fn place(&mut self, column: usize, own: &DataType) -> usize {
        let wanted = (column, own.clone());
        self.columns.iter().position(|known| *known == wanted).unwrap_or_else(|| {
            self.columns.push(wanted);
            self.columns.len() - 1
        })
    }

    /// The columns of a batch or of some rows, and the number of rows.
    pub(crate) fn read(&self, message: &Buffer) -> Result<(Vec<ArrayRef>, usize)> {
        if frames(message).next().is_some_and(|(kind, _)| kind == COLUMNS) {
            return columns::read(&self.columns, message);
        }
        let rows = frames(message).filter(|(kind, _)| *kind == ROW);
        let rows: Vec<&[u8]> = rows.map(|(_, row)| &message[row]).collect();
        let field =
            |(at, own): &(usize, _)| read::field(own, &rows, self.width, self.ordinals[*at]);
        Ok((self.columns.iter().map(field).collect::<Result<_>>()?, rows.len()))
    }
}
