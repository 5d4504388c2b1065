//! Arrow files and streams.

use std::fs::File;
use std::path::Path;

use arrow_schema::SchemaRef;
use udaf_core::Result;

use super::binary::BinaryScan;
use super::listing::Format;
use super::memory::tasks_of;
use super::{Task, Tasks};
use crate::ipc::Reader;
use crate::place::InFile;

/// The schema, and whether the file has no rows.
pub(super) fn inspect(path: &Path, format: Format) -> Result<(SchemaRef, bool)> {
    let reader = open(path, format)?;
    Ok((reader.schema().clone(), !reader.has_rows()?))
}

fn open(path: &Path, format: Format) -> Result<Reader<File>> {
    let file = File::open(path)?;
    if format == Format::ArrowFile { Reader::file(file) } else { Reader::stream(file) }
}

impl<'a> BinaryScan<'a> {
    pub(super) fn arrow_tasks(self, format: Format, task_rows: usize) -> Result<Tasks<'a>> {
        let Self { path, size, .. } = self;
        let mut reader = open(path, format)?;
        self.check_unchanged(reader.schema())?;
        let positions = (0..self.columns.len()).collect();
        let columns = self.columns;
        let batches =
            std::iter::from_fn(move || reader.next_batch(Some(&columns)).in_file(path).transpose());
        let tasks = tasks_of(batches, positions, task_rows)
            .map(|task| task.map(|task| Task { weight: 0, ..task }));
        Ok(Box::new(tasks.chain([Ok(Task::new(size, |_| Ok(())))])))
    }
}
