//! Rows that have not been read yet.

use std::fmt;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{Schema, SchemaRef};
use udaf_core::__runtime::records_to_columns;
use udaf_core::__runtime::schema_tree;
use udaf_core::{Record, Result, ScalarCall, error};

use crate::batch::Batch;
use crate::parallel;
use crate::provenance::Provenance;
use crate::query::{Input, Program, Reader, Scope, Step};
use crate::settings::{Settings, setters};
use crate::source::{FileSource, Files, MemorySource, Source, StreamSource};
use crate::table::{self, SHOWN_ROWS, Table};
use crate::write::{Output, Writer};

/// A source of rows, with the steps to apply to them. Nothing is read until a result is asked for.
///
/// Each method gives a new frame, and leaves this one usable. Names are checked when a result or
/// the schema is asked for. They ignore letter case and stray spaces, unless that is ambiguous.
#[derive(Clone)]
#[must_use]
pub struct Frame {
    pub(crate) input: Input,
    pub(crate) steps: Vec<Step>,
    pub(crate) settings: Settings,
    pub(crate) provenance: Provenance,
}

impl Frame {
    fn new(source: impl Source + 'static) -> Self {
        Self {
            input: Input::new(Arc::new(source)),
            steps: Vec::new(),
            settings: Settings::default(),
            provenance: Provenance::default(),
        }
    }

    /// Opens a file or a folder, or a [`Csv`](crate::Csv) or [`Files`] with options. Only the schema is read.
    pub fn read(files: impl Into<Files>) -> Result<Self> {
        let files = files.into();
        let source = FileSource::open(files.clone())?;
        let provenance = Provenance::of_inputs(&files.paths, source.paths())?;
        Ok(Self { provenance, ..Self::new(source) })
    }

    /// Arrow batches with the same columns. There must be at least one, which may be empty.
    pub fn from_batches(batches: impl IntoIterator<Item = RecordBatch>) -> Result<Self> {
        let batches: Vec<RecordBatch> = batches.into_iter().collect();
        let first = batches.first().ok_or_else(|| {
            error!(Plan, "no batches were given, so there is no schema; give an empty batch")
        })?;
        MemorySource::new(first.schema(), batches).map(Self::new)
    }

    /// A stream of Arrow batches, which one query can read.
    pub fn from_reader(reader: impl RecordBatchReader + Send + 'static) -> Self {
        Self::new(StreamSource::new(reader))
    }

    /// Untyped rows, which must fit the schema.
    pub fn from_records(
        schema: impl Into<SchemaRef>,
        records: impl IntoIterator<Item = Record>,
    ) -> Result<Self> {
        let (schema, records): (SchemaRef, Vec<Record>) =
            (schema.into(), records.into_iter().collect());
        Self::from_batches([Batch {
            columns: records_to_columns(schema.fields(), &records.iter().collect::<Vec<_>>())?,
            rows: records.len(),
        }
        .with_schema(&schema)?])
    }

    pub(crate) fn with_step(&self, step: Step) -> Self {
        let mut frame = self.clone();
        frame.steps.push(step);
        frame
    }

    fn with_settings(&self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut frame = self.clone();
        change(&mut frame.settings);
        frame
    }

    /// Keeps these columns, in this order.
    pub fn select<'a>(&self, columns: impl IntoIterator<Item = &'a str>) -> Self {
        self.with_step(Step::Select(columns.into_iter().map(str::to_owned).collect()))
    }

    /// Adds a computed column, or replaces the one of that name.
    pub fn with_column(&self, name: &str, value: impl Into<ScalarCall>) -> Self {
        self.with_step(Step::WithColumn(name.to_owned(), value.into()))
    }

    /// Keeps the rows where a boolean column or function is true.
    pub fn filter(&self, condition: impl Into<ScalarCall>) -> Self {
        self.with_step(Step::Filter(condition.into()))
    }

    setters!();

    pub(crate) fn scope(&self) -> Result<Scope> {
        self.input.attempt(|source| Scope::of_source(source.columns(), &self.steps))
    }

    /// The columns. Those of a text file are as a sample suggests, until a query has read further.
    pub fn schema(&self) -> Result<SchemaRef> {
        Ok(Arc::new(Schema::new(self.scope()?.fields())))
    }

    /// Prints the columns as a tree.
    pub fn print_schema(&self) -> Result<()> {
        self.scope().map(|scope| table::print(&schema_tree(&scope.fields())))
    }

    /// Runs `work` with what reads every column, and again if a column turns out to be wider.
    fn scan<T>(&self, work: impl Fn(&dyn Source, &Program, SchemaRef) -> Result<T>) -> Result<T> {
        self.input.attempt(|source| {
            let scope = Scope::of_source(source.columns(), &self.steps)?;
            work(
                source,
                &Program::over_rows(&scope, scope.visible_slots())?,
                Arc::new(Schema::new(scope.fields())),
            )
        })
    }

    fn provenance_of(&self, source: &dyn Source) -> Result<Provenance> {
        let columns = source.columns();
        let (count, mut provenance) = (columns.len(), self.provenance.clone());
        provenance.is_lossless =
            !provenance.has_lost && Scope::of_source(columns, &self.steps)?.keeps_all(count);
        Ok(provenance)
    }

    pub(crate) fn read_all(&self, source: &dyn Source, program: &Program) -> Result<Vec<Batch>> {
        let (reader, tasks) = Reader::open(source, program, &self.settings)?;
        let read = |task: Result<_>| {
            let mut batches = Vec::new();
            reader
                .read(task?, &mut |batch| batch.plain().map(|batch| batches.push(batch)))
                .map(|()| batches)
        };
        Ok(parallel::map(self.settings.thread_count()?, tasks, read)?.concat())
    }

    /// Reads all the rows into memory, in order.
    pub fn collect(&self) -> Result<Table> {
        self.scan(|source, program, schema| {
            let batches = self.read_all(source, program)?;
            let table = Table::new(Arc::clone(&schema), batches, schema.fields().len())?;
            table.made_by(self.provenance_of(source)?, &self.settings)
        })
    }

    /// Prints the first 20 rows, and reads little more than those.
    pub fn show(&self) -> Result<()> {
        let top = self.scan(|source, program, schema| {
            let (reader, mut tasks) = Reader::open(source, program, &self.settings)?;
            let (mut batches, mut wanted) = (Vec::new(), SHOWN_ROWS + 1);
            while wanted > 0
                && let Some(task) = tasks.next()
            {
                reader.read(task?, &mut |batch| {
                    let top = batch.slice(0..batch.rows.min(wanted)).plain()?;
                    wanted -= top.rows;
                    batches.push(top);
                    Ok(())
                })?;
            }
            Table::new(schema, batches, 0)
        });
        top.map(|table| table.show())
    }

    /// Streams the rows to a file, in order, on one thread.
    ///
    /// The file may be an input only if no row or column is dropped.
    pub fn write(&self, output: impl Into<Output>) -> Result<()> {
        let output = output.into();
        self.scan(|source, program, schema| {
            let writer = Writer::create(&output, &schema, &self.provenance_of(source)?)?;
            let (reader, mut tasks) = Reader::open(source, program, &self.settings)?;
            tasks.try_for_each(|task| {
                reader.read(task?, &mut |batch| writer.write(&batch.plain()?.with_schema(&schema)?))
            })?;
            writer.finish()
        })
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scope = Scope::of_source(self.input.source().columns(), &self.steps);
        formatter.debug_tuple("Frame").field(&scope.as_ref().map(Scope::names)).finish()
    }
}
