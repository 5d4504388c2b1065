//! Gathers a new state: in memory, or past its share of a memory limit in a file without a name.

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_ipc::writer::StreamWriter;
use arrow_schema::{Schema, SchemaRef};
use udaf_core::{Error, Result};

use super::State;
use super::parts::{Parts, Permit, SMALL_BYTES};
use crate::batch::Batch;
use crate::ipc::Reader;
use crate::place::file_name;
use crate::provenance::Provenance;
use crate::settings::Settings;
use crate::table::Table;

pub(crate) struct Spool {
    /// The state's columns. Its description comes last, since it counts the groups.
    columns: SchemaRef,
    most_bytes: usize,
    folder: PathBuf,
    rows: usize,
    bytes: usize,
    held: Vec<Batch>,
    file: Option<(StreamWriter<BufWriter<File>>, Permit)>,
}

fn cannot_spill(error: Error, folder: &Path) -> Error {
    error.within(format_args!("cannot spill to {}", file_name(folder)))
}

impl Spool {
    pub(crate) fn new(schema: &Schema, settings: &Settings) -> Self {
        Self {
            columns: Arc::new(Schema::new(schema.fields().clone())),
            most_bytes: settings.memory_limit.map_or(usize::MAX, |all| SMALL_BYTES.max(all / 8)),
            folder: settings.spill_folder.clone().unwrap_or_else(std::env::temp_dir),
            rows: 0,
            bytes: 0,
            held: Vec::new(),
            file: None,
        }
    }

    pub(crate) fn push(&mut self, batch: Batch) -> Result<()> {
        self.rows += batch.rows;
        self.bytes += batch.bytes();
        self.held.push(batch);
        if self.bytes <= self.most_bytes {
            return Ok(());
        }
        self.spill().map_err(|error| cannot_spill(error, &self.folder))
    }

    fn spill(&mut self) -> Result<()> {
        if self.file.is_none()
            && let Some(permit) = Permit::take()
        {
            let file = tempfile::tempfile_in(&self.folder)?;
            self.file = Some((StreamWriter::try_new_buffered(file, &self.columns)?, permit));
        }
        let Some((writer, _)) = &mut self.file else { return Ok(()) };
        self.held
            .drain(..)
            .try_for_each(|held| Ok(writer.write(&held.with_schema(&self.columns)?)?))
    }

    pub(crate) fn row_count(&self) -> usize {
        self.rows
    }

    pub(crate) fn finish(self, schema: SchemaRef, provenance: Provenance) -> Result<State> {
        let Some((writer, permit)) = self.file else {
            let joined = Table::new(Arc::clone(&schema), self.held, 0)?;
            return State::new(Parts::in_memory(schema, joined.batches().to_vec()), provenance);
        };
        let reopen = || {
            let file = writer.into_inner()?.into_inner().map_err(|cause| cause.into_error())?;
            Parts::of_file(schema, Reader::stream(file)?, Some(permit))
        };
        State::new(reopen().map_err(|error| cannot_spill(error, &self.folder))?, provenance)
    }
}
