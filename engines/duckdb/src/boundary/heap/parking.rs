//! Idle buffers in temporary files, which have no name and go with the process.
//!
//! Nearly all are of queries that have ended. So that the disk does not fill, only two files are kept.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, SeekFrom};
use std::sync::{Arc, Mutex, Weak};

use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use udaf::arrow::array::RecordBatch;
use udaf::arrow::datatypes::{Field, Schema};
use udaf::engine::{BoundAggregate, error};
use udaf::{Error, Result};

use super::ropes::Ropes;
use crate::boundary::lock;

/// A file is full after this many rounds, or after fewer if it is large. A running query makes few.
const MOST_ROUNDS: usize = 4096;
const LEAST_ROUNDS: usize = 64;
const MOST_BYTES: u64 = 512 << 20;
/// Buffers are encoded this many at a time.
const BATCH_GROUPS: usize = 1024;

struct Current {
    file: Weak<Mutex<File>>,
    /// How many files have been full.
    generation: usize,
    rounds: usize,
    bytes: u64,
}

static CURRENT: Mutex<Current> =
    Mutex::new(Current { file: Weak::new(), generation: 0, rounds: 0, bytes: 0 });

/// The arenas that are found idle at one time.
#[derive(Default)]
pub(super) struct Round {
    /// With its generation.
    file: Option<(Arc<Mutex<File>>, usize)>,
    has_started_a_file: bool,
}

pub(super) struct Parked {
    file: Arc<Mutex<File>>,
    generation: usize,
    start: u64,
}

fn in_file(cause: std::io::Error) -> Error {
    error!(Io, "cannot keep its groups in a temporary file: {cause}")
}

impl Round {
    pub(super) fn has_started_a_file(&self) -> bool {
        self.has_started_a_file
    }

    fn file(&mut self) -> Result<(Arc<Mutex<File>>, usize)> {
        if let Some(own) = &self.file {
            return Ok(own.clone());
        }
        let mut current = lock(&CURRENT);
        let is_full =
            current.rounds >= if current.bytes > MOST_BYTES { LEAST_ROUNDS } else { MOST_ROUNDS };
        let file = match current.file.upgrade().filter(|_| !is_full) {
            Some(file) => file,
            None => {
                let file = Arc::new(Mutex::new(tempfile::tempfile().map_err(in_file)?));
                let generation = current.generation + usize::from(is_full);
                *current = Current { file: Arc::downgrade(&file), generation, rounds: 0, bytes: 0 };
                self.has_started_a_file = true;
                file
            }
        };
        current.rounds += 1;
        Ok(self.file.insert((file, current.generation)).clone())
    }

    /// Nothing is using the ropes.
    pub(super) fn park(&mut self, ropes: &mut Ropes) -> Result<Parked> {
        let buffers = ropes.flatten()?.ok_or_else(|| {
            error!(Memory, "a window's groups would each take a copy of what they share")
        })?;
        let (file, generation) = self.file()?;
        let mut output = lock(&file);
        let start = output.seek(SeekFrom::End(0)).map_err(in_file)?;
        let field = Field::new("buffer", buffers.bound().buffer_type(), true);
        let (schema, groups) = (Arc::new(Schema::new(vec![field])), buffers.group_count());
        let mut writer = StreamWriter::try_new(BufWriter::new(&mut *output), &schema)?;
        for start in (0..groups).step_by(BATCH_GROUPS) {
            let encoded = buffers.encode(start..groups.min(start + BATCH_GROUPS))?;
            writer.write(&RecordBatch::try_new(Arc::clone(&schema), vec![encoded])?)?;
        }
        writer.finish()?;
        writer.flush()?;
        drop(writer);
        let bytes = output.stream_position().map_err(in_file)?;
        drop(output);
        lock(&CURRENT).bytes = bytes;
        Ok(Parked { file, generation, start })
    }
}

impl Parked {
    pub(super) fn is_expired(&self) -> bool {
        self.generation + 1 < lock(&CURRENT).generation
    }

    pub(super) fn read(&self, call: &Arc<BoundAggregate>) -> Result<Ropes> {
        let (mut all, mut input) = (call.accumulator(), lock(&self.file));
        input.seek(SeekFrom::Start(self.start)).map_err(in_file)?;
        for batch in StreamReader::try_new(BufReader::new(&mut *input), None)? {
            let buffers = all.decode(batch?.column(0))?;
            let groups = (all.group_count() as u32..).take(buffers.group_count());
            all.absorb(buffers, &groups.collect::<Vec<_>>())?;
        }
        Ok(Ropes::of(all))
    }
}
