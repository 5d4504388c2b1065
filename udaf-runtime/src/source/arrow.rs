//! Arrow files and streams.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::SchemaRef;
use udaf_core::__private::catch_panic;
use udaf_core::Result;

use super::binary::BinaryScan;
use super::listing::Format;
use super::memory::tasks_of;
use super::{Task, Tasks};
use crate::place::InFile;

pub(super) fn inspect(path: &Path, format: Format) -> Result<(SchemaRef, bool)> {
    Ok((arrow_reader(path, format, None)?.schema(), false))
}

fn arrow_reader(
    path: &Path,
    format: Format,
    columns: Option<Vec<usize>>,
) -> Result<Box<dyn RecordBatchReader + Send>> {
    let file = BufReader::new(File::open(path)?);
    Ok(if format == Format::ArrowFile {
        Box::new(FileReader::try_new(file, columns)?)
    } else {
        Box::new(StreamReader::try_new(file, columns)?)
    })
}

impl<'a> BinaryScan<'a> {
    pub(super) fn arrow_tasks(self, format: Format, task_rows: usize) -> Result<Tasks<'a>> {
        let Self { path, size, .. } = self;
        self.check_unchanged(&arrow_reader(path, format, None)?.schema())?;
        let positions = (0..self.columns.len()).collect();
        let mut reader = arrow_reader(path, format, Some(self.columns))?;
        let batches = std::iter::from_fn(move || {
            catch_panic(|| Ok(reader.next().transpose()?)).in_file(path).transpose()
        });
        let tasks = tasks_of(batches, positions, task_rows)
            .map(|task| task.map(|task| Task { weight: 0, ..task }));
        Ok(Box::new(tasks.chain([Ok(Task::new(size, |_| Ok(())))])))
    }
}
