//! Idle buffers in temporary files, which have no name and go with the process.
//!
//! Nearly all are of queries that have ended. So that the disk does not fill, only two files are kept.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, SeekFrom};
use std::sync::{Arc, Mutex, Weak};

use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use udaf::arrow::array::{ArrayRef, AsArray, RecordBatch, UInt64Array};
use udaf::arrow::datatypes::{DataType, Field, Schema, UInt64Type};
use udaf::engine::{BoundAggregate, ForeignState, error};
use udaf::{Error, Result};

use super::rope::Rope;
use crate::boundary::lock;

/// A file is full after this many rounds, or after fewer if it is large. A running query makes few.
const MOST_ROUNDS: usize = 4096;
const LEAST_ROUNDS: usize = 64;
const MOST_BYTES: u64 = 512 << 20;
/// Buffers are copied to be written, this many at a time.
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
    groups: usize,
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
    pub(super) fn park(
        &mut self,
        call: &Arc<BoundAggregate>,
        ropes: &[Option<Rope>],
    ) -> Result<Parked> {
        if ropes.iter().flatten().any(Rope::is_shared) {
            return Err(error!(
                Memory,
                "a window's groups would each take a copy of what they share"
            ));
        }
        let (file, generation) = self.file()?;
        let mut output = lock(&file);
        let start = output.seek(SeekFrom::End(0)).map_err(in_file)?;
        let fields = [("index", DataType::UInt64), ("buffer", call.buffer_type())];
        let schema =
            Arc::new(Schema::new(fields.map(|(name, own)| Field::new(name, own, true)).to_vec()));
        let mut writer = StreamWriter::try_new(BufWriter::new(&mut *output), &schema)?;
        let kept: Vec<_> =
            (0u64..).zip(ropes).filter_map(|(index, rope)| Some((index, rope.as_ref()?))).collect();
        for batch in kept.chunks(BATCH_GROUPS) {
            let wholes = batch.iter().map(|(_, rope)| rope.contents().whole(false));
            let (states, _made): (Vec<_>, Vec<_>) = wholes.collect::<Result<_>>()?;
            // SAFETY: the states are of this call's function, and are only read.
            let buffers = unsafe {
                if states.iter().any(|own| own.is_empty()) {
                    return Err(error!(Memory, "a group has no buffer yet"));
                }
                ForeignState::to_accumulator(call, &states)?
            };
            let indexes: ArrayRef =
                Arc::new(batch.iter().map(|(index, _)| *index).collect::<UInt64Array>());
            writer.write(&RecordBatch::try_new(
                Arc::clone(&schema),
                vec![indexes, buffers.encode(0..batch.len())?],
            )?)?;
        }
        writer.finish()?;
        writer.flush()?;
        drop(writer);
        let bytes = output.stream_position().map_err(in_file)?;
        drop(output);
        lock(&CURRENT).bytes = bytes;
        Ok(Parked { file, generation, start, groups: ropes.len() })
    }
}

impl Parked {
    pub(super) fn is_expired(&self) -> bool {
        self.generation + 1 < lock(&CURRENT).generation
    }

    pub(super) fn read(
        &self,
        call: &Arc<BoundAggregate>,
        buffer_bytes: usize,
    ) -> Result<Vec<Option<Rope>>> {
        let mut ropes: Vec<_> = (0..self.groups).map(|_| None).collect();
        let mut input = lock(&self.file);
        input.seek(SeekFrom::Start(self.start)).map_err(in_file)?;
        for batch in StreamReader::try_new(BufReader::new(&mut *input), None)? {
            let batch = batch?;
            let buffers = call.accumulator().decode(batch.column(1))?;
            for (group, &index) in
                batch.column(0).as_primitive::<UInt64Type>().values().iter().enumerate()
            {
                let rope: &Rope = ropes[index as usize].insert(Rope::new(buffer_bytes));
                // SAFETY: the state is new, and has room for a buffer of this call.
                unsafe { rope.open().merge_group(&buffers, group)? };
            }
        }
        Ok(ropes)
    }
}
