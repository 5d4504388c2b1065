//! Where rows come from.

mod arrow;
mod binary;
mod catalog;
mod decimal_bytes;
mod files;
mod folder;
mod identity;
mod int96;
mod listing;
mod memory;
mod options;
mod parquet;
mod scan;
mod text;

use std::sync::Arc;

use arrow_schema::Field;
use udaf_core::Result;

pub(crate) use self::catalog::{styles_of, with_styles};
pub(crate) use self::files::FileSource;
pub(crate) use self::memory::{MemorySource, StreamSource};
pub use self::options::{Csv, Files};
pub(crate) use self::text::{Styles, USUAL_DELIMITERS};
use crate::batch::{Batch, Need};
use crate::contribution::{Contribution, Ledger};

/// A source never changes. When it learns that its types were wrong, it offers a successor.
pub(crate) trait Source: Send + Sync {
    fn columns(&self) -> Vec<SourceColumn>;

    fn scan(&self, request: Request) -> Result<Scan<'_>>;

    /// The same input under wider types, if a scan met a value that needs them.
    fn widened(&self) -> Result<Option<Arc<dyn Source>>> {
        Ok(None)
    }

    /// The same input after reading it all, if that can settle what a sample left open.
    fn surveyed(&self) -> Result<Option<Arc<dyn Source>>> {
        Ok(None)
    }

    /// The same input with these types for the text columns of these names, unless the user gave others.
    fn with_types(&self, _types: &[Field], _: Authority) -> Option<Arc<dyn Source>> {
        None
    }

    /// Whether it can be scanned only once.
    fn is_stream(&self) -> bool {
        false
    }

    /// False if the columns are known by position alone.
    fn has_names(&self) -> bool {
        true
    }

    /// What this input would add to a state. An error if some of its rows are among the `earlier`.
    fn contributions(&self, earlier: &Ledger, threads: usize) -> Result<Vec<Contribution>>;
}

#[derive(Clone)]
pub(crate) struct SourceColumn {
    pub(crate) field: Field,
    pub(crate) doubt: Option<Doubt>,
    /// The column in each role in which it is read differently.
    pub(crate) others: Vec<(Role, SourceColumn)>,
}

impl From<Field> for SourceColumn {
    fn from(field: Field) -> Self {
        Self { field, doubt: None, others: Vec::new() }
    }
}

/// What a query does with a column, which decides how much a reader may take for granted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Plain,
    /// Values that are spelt differently must stay apart.
    Key,
    /// Its order matters, so text must not stand for numbers, dates or times.
    Compared,
    /// A function cannot take it as it is: money may be read as numbers, for instance.
    Converted,
    /// A function can take a time there, so a number may stand for one.
    Time,
}

impl Role {
    const ALL: [Self; 5] = [Self::Plain, Self::Key, Self::Compared, Self::Converted, Self::Time];
}

/// Who has fixed a column's type.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Authority {
    User,
    State,
    /// Files that carry their types.
    Files,
}

/// Why a column is read as text, although it may be meant as something else.
#[derive(Clone, PartialEq)]
pub(crate) struct Doubt {
    pub(crate) message: String,
    pub(crate) refuses: Refuses,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Refuses {
    /// It only explains a type error.
    Nothing,
    /// Comparing or counting it as text could give a wrong number.
    Arguments,
    /// So could grouping by it.
    Keys,
    /// It was given a type that it cannot be read as.
    Everything,
}

pub(crate) struct Request {
    pub(crate) columns: Vec<usize>,
    /// One for each of the columns.
    pub(crate) roles: Vec<Role>,
    /// One for each of the columns.
    pub(crate) needs: Vec<Need>,
    pub(crate) task_rows: usize,
    /// With fewer tasks than this, large ones are cut, though each part then costs more.
    pub(crate) least_tasks: usize,
}

pub(crate) type Tasks<'a> = Box<dyn Iterator<Item = Result<Task<'a>>> + Send + 'a>;
pub(crate) type BatchSink<'a> = &'a mut dyn FnMut(Batch) -> Result<()>;

pub(crate) struct Scan<'a> {
    /// In input order. How the input is cut depends only on the request.
    pub(crate) tasks: Tasks<'a>,
    /// The sum of the tasks' weights, if it is known.
    pub(crate) weight: Option<u64>,
    /// About how many tasks there are, if a task holds no data until it is read.
    pub(crate) task_count: Option<usize>,
}

/// A part of the input, decoded on whichever thread takes it.
pub(crate) struct Task<'a> {
    pub(crate) weight: u64,
    pub(crate) read: Box<dyn FnOnce(BatchSink<'_>) -> Result<()> + Send + 'a>,
}

impl<'a> Task<'a> {
    fn new(weight: u64, read: impl FnOnce(BatchSink<'_>) -> Result<()> + Send + 'a) -> Self {
        Self { weight, read: Box::new(read) }
    }
}
