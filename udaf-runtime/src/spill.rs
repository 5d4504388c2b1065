//! Batches on disk. The files have no name, so they vanish however the run or the process ends.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use udaf_core::{Error, Result};

use crate::batch::Batch;
use crate::ipc;
use crate::parallel::lock;

/// Enough that threads seldom wait for each other, and few enough for any limit on open files.
const FILE_COUNT: usize = 16;

pub(crate) struct SpillFiles {
    folder: PathBuf,
    files: [Mutex<Option<File>>; FILE_COUNT],
}

pub(crate) struct Spilled {
    file: usize,
    start: u64,
    bytes: usize,
    pub(crate) rows: usize,
    /// Whether the batch holds encoded buffers, not rows.
    pub(crate) are_buffers: bool,
}

impl SpillFiles {
    pub(crate) fn new(folder: Option<PathBuf>) -> Self {
        Self { folder: folder.unwrap_or_else(std::env::temp_dir), files: Default::default() }
    }

    pub(crate) fn write(&self, part: usize, batch: Batch, are_buffers: bool) -> Result<Spilled> {
        let rows = batch.rows;
        let bytes = ipc::to_bytes(batch)?;
        let start = self.with_file(part % FILE_COUNT, |file| {
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(&bytes).map(|()| start)
        })?;
        Ok(Spilled { file: part % FILE_COUNT, start, bytes: bytes.len(), rows, are_buffers })
    }

    pub(crate) fn read(&self, spilled: &Spilled) -> Result<Batch> {
        let mut bytes = Vec::with_capacity(spilled.bytes);
        self.with_file(spilled.file, |file| {
            file.seek(SeekFrom::Start(spilled.start))?;
            file.take(spilled.bytes as u64).read_to_end(&mut bytes)
        })?;
        ipc::from_bytes(bytes)
    }

    fn with_file<T>(
        &self,
        index: usize,
        work: impl FnOnce(&mut File) -> std::io::Result<T>,
    ) -> Result<T> {
        let outcome = match &mut *lock(&self.files[index]) {
            Some(file) => work(file),
            unopened => {
                tempfile::tempfile_in(&self.folder).and_then(|file| work(unopened.insert(file)))
            }
        };
        outcome.map_err(|cause| {
            Error::from(cause).within(format_args!("cannot spill to {}", self.folder.display()))
        })
    }
}
