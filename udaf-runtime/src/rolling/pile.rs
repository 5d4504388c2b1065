//! Batches that wait, in memory for as long as there is room, and then on disk.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use udaf_core::Result;

use super::run::Run;
use crate::batch::Batch;
use crate::parallel::{lock, unlock};
use crate::spill::{SpillFiles, Spilled};
use crate::trace::{Path, Trace};

#[derive(Default)]
pub(super) struct Pile {
    pub(super) parts: Vec<Part>,
    /// Whether its rows get results, and are still in input order, with no column of their positions.
    pub(super) needs_positions: bool,
}

pub(super) struct Part {
    pub(super) rows: usize,
    pub(super) bytes: usize,
    place: Place,
}

enum Place {
    Memory(Batch),
    Disk(Arc<SpillFiles>, Spilled),
}

impl Part {
    pub(super) fn load(&self) -> Result<Batch> {
        match &self.place {
            Place::Memory(batch) => Ok(batch.clone()),
            Place::Disk(files, spilled) => files.read(spilled),
        }
    }
}

/// Takes the batches of a pile from any thread.
pub(super) struct Filler {
    files: Arc<SpillFiles>,
    room: usize,
    bytes: AtomicUsize,
    parts: Mutex<Vec<(usize, Part)>>,
    trace: Trace,
}

impl Run<'_> {
    /// They go when their last part does.
    pub(super) fn spill_files(&self) -> Arc<SpillFiles> {
        Arc::new(SpillFiles::new(self.settings.spill_folder.clone()))
    }
}

impl Filler {
    pub(super) fn new(run: &Run<'_>, files: Arc<SpillFiles>, room: usize) -> Self {
        let trace = run.settings.tuning.trace.clone();
        Self { files, room, bytes: AtomicUsize::new(0), parts: Mutex::default(), trace }
    }

    /// The pile is in the order of `rank`. Batches of one rank stay in theirs.
    pub(super) fn push(&self, rank: usize, batch: Batch) -> Result<()> {
        let (rows, bytes) = (batch.rows, batch.bytes());
        if rows == 0 {
            return Ok(());
        }
        let place = match self.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes <= self.room {
            true => Place::Memory(batch),
            false => {
                self.trace.note(Path::Spill);
                Place::Disk(Arc::clone(&self.files), self.files.write(rank, batch, false)?)
            }
        };
        lock(&self.parts).push((rank, Part { rows, bytes, place }));
        Ok(())
    }

    pub(super) fn into_pile(self) -> Pile {
        let mut parts = unlock(self.parts);
        parts.sort_by_key(|(rank, _)| *rank);
        Pile { parts: parts.into_iter().map(|(_, part)| part).collect(), needs_positions: false }
    }
}
