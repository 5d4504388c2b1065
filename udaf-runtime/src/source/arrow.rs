//! Arrow files and streams.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use arrow_schema::SchemaRef;
use udaf_core::Result;

use super::binary::BinaryScan;
use super::listing::Format;
use super::{BatchSink, Task, Tasks};
use crate::batch::Batch;
use crate::ipc::{Encoded, Reader};
use crate::place::InFile;

/// The schema, and whether the file has no rows.
pub(super) fn inspect(path: &Path, format: Format) -> Result<(SchemaRef, bool)> {
    let reader = open(path, format)?;
    Ok((reader.schema().clone(), !reader.has_rows()?))
}

fn open(path: &Path, format: Format) -> Result<Reader> {
    let file = File::open(path)?;
    if format == Format::ArrowFile { Reader::file(file) } else { Reader::stream(file) }
}

/// A batch that is decoded by the first task that needs it.
struct Shared {
    encoded: Encoded,
    decoded: OnceLock<Result<Batch>>,
}

impl Shared {
    fn decoded(&self, columns: &[usize]) -> &Result<Batch> {
        self.decoded.get_or_init(|| Ok(Batch::from(&self.encoded.decode(Some(columns))?)))
    }
}

struct Slice {
    batch: Arc<Shared>,
    rows: Range<usize>,
    /// A batch's second slice would wait for the first, so it decodes the next batch meanwhile.
    ahead: Option<Arc<Shared>>,
}

impl Slice {
    fn read(self, columns: &[usize], path: &Path, sink: BatchSink<'_>) -> Result<()> {
        if let Some(ahead) = self.ahead {
            // An error is kept for that batch's own tasks.
            let _ = ahead.decoded(columns);
        }
        let batch = self.batch.decoded(columns).clone().in_file(path)?;
        if self.rows.is_empty() { Ok(()) } else { sink(batch.slice(self.rows)) }
    }
}

/// A batch without rows has a slice too, since decoding it may show damage.
fn slices(mut reader: Reader, most_rows: usize) -> impl Iterator<Item = Result<Slice>> + Send {
    let share = |encoded| Arc::new(Shared { encoded, decoded: OnceLock::new() });
    let mut batches = std::iter::from_fn(move || reader.next_encoded().transpose())
        .map(move |found| found.map(share))
        .peekable();
    let mut rest = None;
    std::iter::from_fn(move || {
        let next = rest.take().map(Ok).or_else(|| Some(batches.next()?.map(|batch| (batch, 0))))?;
        Some(next.map(|(batch, start): (Arc<Shared>, usize)| {
            let end = batch.encoded.row_count().min(start + most_rows);
            rest = (end < batch.encoded.row_count()).then(|| (Arc::clone(&batch), end));
            let ahead = (start == most_rows).then(|| batches.peek()?.clone().ok()).flatten();
            Slice { batch, rows: start..end, ahead }
        }))
    })
}

impl<'a> BinaryScan<'a> {
    /// The tasks are cut by the batches' headers, and read and decode the bodies themselves.
    pub(super) fn arrow_tasks(self, format: Format, task_rows: usize) -> Result<Tasks<'a>> {
        let Self { path, size, .. } = self;
        let reader = open(path, format)?;
        self.check_unchanged(reader.schema())?;
        let columns: Arc<[usize]> = self.columns.into();
        let mut slices = slices(reader, task_rows);
        let mut next_task = move || {
            let (mut own, mut rows) = (Vec::new(), 0);
            while rows * 2 < task_rows
                && let Some(slice) = slices.next().transpose().in_file(path)?
            {
                rows += slice.rows.len();
                own.push(slice);
            }
            let columns = Arc::clone(&columns);
            Ok((!own.is_empty()).then(|| {
                Task::new(0, move |sink| {
                    own.into_iter().try_for_each(|slice| slice.read(&columns, path, sink))
                })
            }))
        };
        let tasks = std::iter::from_fn(move || next_task().transpose());
        Ok(Box::new(tasks.chain([Ok(Task::new(size, |_| Ok(())))])))
    }
}
