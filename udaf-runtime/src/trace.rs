//! Records which rare paths a run has taken, so that a test can assert that it reached them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

/// A path that a run may take.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Path {
    AscendingKeys,
    DirectKeys,
    OneWordKeys,
    TwoWordKeys,
    ThreeWordKeys,
    WideKeys,
    TextKeys,
    GeneralKeys,
    DictionaryKeys,
    KeyRuns,
    KeyMigration,
    PassThrough,
    Compaction,
    Spill,
    Repartition,
    DistinctRows,
    Scattered,
    KeyRanges,
    SortedByTime,
    KeyInPieces,
}

/// A set of [`Path`]s, shared by its clones.
#[derive(Clone, Debug, Default)]
pub struct Trace(Arc<AtomicU32>);

impl Trace {
    pub(crate) fn note(&self, path: Path) {
        self.0.fetch_or(1 << path as u32, Ordering::Relaxed);
    }

    /// Whether a run took this path.
    pub fn reached(&self, path: Path) -> bool {
        self.0.load(Ordering::Relaxed) & (1 << path as u32) != 0
    }
}
