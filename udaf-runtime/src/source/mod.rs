//! Where rows come from.

mod arrow;
mod binary;
mod catalog;
mod files;
mod identity;
mod listing;
mod memory;
mod options;
mod parquet;
mod text;

use std::sync::Arc;

use arrow_schema::Field;
use udaf_core::Result;

pub(crate) use self::files::FileSource;
pub(crate) use self::memory::{MemorySource, StreamSource};
pub use self::options::{Csv, Files};
use crate::batch::Batch;
use crate::contribution::Contribution;

/// A source never changes. When it learns that its types were wrong, it offers a successor.
pub(crate) trait Source: Send + Sync {
    fn columns(&self) -> Vec<SourceColumn>;

    fn scan(&self, request: Request) -> Result<Scan<'_>>;

    /// The same input under wider types, if a scan met a value that needs them.
    fn widened(&self) -> Option<Arc<dyn Source>> {
        None
    }

    /// The same input after reading it all, if that can settle what a sample left open.
    fn surveyed(&self) -> Result<Option<Arc<dyn Source>>> {
        Ok(None)
    }

    /// The same input with these types for the text columns of these names, unless the user gave others.
    fn with_types(&self, _types: &[Field]) -> Option<Arc<dyn Source>> {
        None
    }

    /// False if the columns are known by position alone.
    fn has_names(&self) -> bool {
        true
    }

    fn contributions(&self, threads: usize) -> Result<Vec<Contribution>>;
}

pub(crate) struct SourceColumn {
    pub(crate) field: Field,
    pub(crate) doubt: Option<Doubt>,
}

/// Why a column is read as text, although it may be meant as something else.
#[derive(Clone)]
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
}

pub(crate) struct Request {
    pub(crate) columns: Vec<usize>,
    /// A column that is the only key, and so may arrive as a dictionary.
    pub(crate) sole_key: Option<usize>,
    pub(crate) task_rows: usize,
}

pub(crate) type Tasks<'a> = Box<dyn Iterator<Item = Result<Task<'a>>> + Send + 'a>;
pub(crate) type BatchSink<'a> = &'a mut dyn FnMut(Batch) -> Result<()>;

pub(crate) struct Scan<'a> {
    /// In input order. How the input is cut does not depend on the thread count.
    pub(crate) tasks: Tasks<'a>,
    /// The sum of the tasks' weights, if it is known.
    pub(crate) weight: Option<u64>,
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
