//! Results in memory.

mod arrange;
mod render;
mod rows;
mod sort;
mod top;

use std::fmt;
use std::io::Write;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use udaf_core::__runtime::names;
use udaf_core::__runtime::{decode, struct_array};
use udaf_core::__runtime::{has_default, match_fields};
use udaf_core::{Column, Record, Result, Row};

use self::rows::Rows;
use crate::batch::{Batch, Pending};
use crate::provenance::Provenance;
use crate::settings::Settings;
use crate::write::{Output, Writer};

pub(crate) const SHOWN_ROWS: usize = 20;
const SHOWN_CELL_WIDTH: usize = 20;
/// Smaller batches are joined, so that a small result is one batch.
const BATCH_ROWS: usize = 1 << 13;
const BATCH_BYTES: usize = 16 << 20;

/// Prints as `println!` does, but a reader that has gone away is no reason to panic.
pub(crate) fn print(text: &str) {
    let _ = writeln!(std::io::stdout().lock(), "{text}");
}

/// Rows in memory. An aggregation's table has its keys, then one column for each aggregate.
///
/// `Display` draws what [`show`](Self::show) prints.
#[derive(Clone, Debug)]
pub struct Table {
    schema: SchemaRef,
    rows: Arc<Rows>,
    key_count: usize,
    provenance: Provenance,
    /// Those of the query that made it.
    threads: usize,
}

impl Table {
    pub(crate) fn new(schema: SchemaRef, parts: Vec<Batch>, key_count: usize) -> Result<Self> {
        let (mut joined, mut pending) = (Vec::new(), Pending::default());
        for part in parts.into_iter().filter(|part| part.rows > 0) {
            if part.rows >= BATCH_ROWS / 8 {
                joined.extend(pending.take()?);
            }
            pending.push(part);
            if pending.has_reached(BATCH_ROWS / 8, BATCH_BYTES) {
                joined.extend(pending.take()?);
            }
        }
        joined.extend(pending.take()?);
        let mut batches: Vec<_> =
            joined.into_iter().map(|batch| batch.with_schema(&schema)).collect::<Result<_>>()?;
        if batches.is_empty() {
            batches.push(RecordBatch::new_empty(Arc::clone(&schema)));
        }
        Ok(Self {
            schema,
            rows: Rows::new(batches),
            key_count,
            provenance: Provenance::default(),
            threads: 1,
        })
    }

    pub(crate) fn made_by(self, provenance: Provenance, settings: &Settings) -> Result<Self> {
        Ok(Self { provenance, threads: settings.thread_count()?, ..self })
    }

    /// The rows, in at least one batch.
    pub fn batches(&self) -> &[RecordBatch] {
        self.rows.batches()
    }

    /// The columns.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.rows.count
    }

    /// Decodes the rows. Fields find their columns by name, or by position if no name matches.
    pub fn rows<T: Row + Column>(&self) -> Result<Vec<T>> {
        let (columns, wanted) = (self.schema.fields(), T::row_fields());
        if match_fields(columns, &wanted).is_none() {
            for field in wanted.iter().filter(|field| !has_default(field)) {
                names::find("column", field.name(), &names::of_fields(columns))?;
            }
        }
        let mut rows = Vec::with_capacity(self.row_count());
        for batch in self.batches() {
            let whole = struct_array(columns, batch.columns().to_vec(), None, batch.num_rows())?;
            rows.append(&mut decode(&whole)?);
        }
        Ok(rows)
    }

    /// The rows, untyped.
    pub fn records(&self) -> Result<Vec<Record>> {
        let rows = self
            .batches()
            .iter()
            .flat_map(|batch| (0..batch.num_rows()).map(move |row| (batch, row)));
        rows.map(|(batch, row)| Record::read(self.schema.fields(), batch.columns(), row)).collect()
    }

    /// Prints the first 20 rows, with cells cut to 20 characters.
    pub fn show(&self) {
        print(&self.to_string());
    }

    /// Draws at most this many rows. A `cell_width` of zero cuts nothing, and aligns to the left.
    pub fn render(&self, rows: usize, cell_width: usize) -> String {
        render::render(&self.schema, self.batches(), rows, cell_width)
    }

    /// Writes the rows, in order. A file that they were made from is not replaced by less.
    pub fn write(&self, output: impl Into<Output>) -> Result<()> {
        let output = output.into();
        let writer = Writer::create(&output, &self.schema, &self.provenance)?;
        self.batches().iter().try_for_each(|batch| writer.write(batch))?;
        writer.finish()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(SHOWN_ROWS, SHOWN_CELL_WIDTH))
    }
}
