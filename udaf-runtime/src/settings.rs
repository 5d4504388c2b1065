//! How a query runs, as opposed to what it computes.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use udaf_core::engine::BoundAggregate;
use udaf_core::{Result, error};

use crate::trace::Trace;

#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub(crate) threads: Option<usize>,
    pub(crate) memory_limit: Option<usize>,
    pub(crate) spill_folder: Option<PathBuf>,
    pub(crate) reproducible: bool,
    pub(crate) progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    pub(crate) cancel: CancelToken,
    pub(crate) tuning: Tuning,
}

const MOST_THREADS: usize = 1024;
/// Each thread that aggregates needs this much of a memory limit.
const THREAD_BYTES: usize = 1 << 20;
/// Any memory limit is shared out among this many threads' tables, or more.
pub(crate) const LEAST_TABLES: usize = 4;
/// That of a reproducible run is shared out among this many.
pub(crate) const REPRODUCIBLE_TABLES: usize = 64;

impl Settings {
    pub(crate) fn thread_count(&self) -> Result<usize> {
        match self.threads {
            Some(0) => Err(error!(Plan, "a query needs at least one thread")),
            Some(threads) => Ok(threads.min(MOST_THREADS)),
            None => Ok(std::thread::available_parallelism().map_or(1, usize::from)),
        }
    }

    pub(crate) fn check_reproducible<'a>(
        &self,
        mut calls: impl Iterator<Item = &'a BoundAggregate>,
    ) -> Result<()> {
        let volatile = calls.find(|call| self.reproducible && call.signature().volatile);
        volatile.map_or(Ok(()), |call| {
            Err(error!(
                Plan,
                "aggregate `{}` is volatile: the same rows can give different results, so a \
                 `reproducible` query cannot have it",
                call.signature().name
            ))
        })
    }

    /// As many threads as the memory limit has room for.
    pub(crate) fn aggregating_threads(&self) -> Result<usize> {
        let room = |limit: usize| {
            let tables = if self.reproducible { REPRODUCIBLE_TABLES } else { usize::MAX };
            (limit / THREAD_BYTES).clamp(LEAST_TABLES, tables)
        };
        Ok(self.thread_count()?.min(self.memory_limit.map_or(usize::MAX, room)))
    }
}

/// The setters of [`Settings`], for a type with `fn with_settings(&self, impl FnOnce(&mut Settings)) -> Self`.
macro_rules! setters {
    () => {
        /// Runs on this many threads. The default is one for each core.
        pub fn threads(&self, threads: usize) -> Self {
            self.with_settings(|settings| settings.threads = Some(threads))
        }

        /// Keeps keys, tables and buffers within about this many bytes, and spills the rest to disk.
        ///
        /// Results that are collected, and the readers' buffers, come on top. Past four threads, each
        /// needs a megabyte of the limit: see [`Aggregation::thread_count`](crate::Aggregation::thread_count).
        pub fn memory_limit(&self, bytes: usize) -> Self {
            self.with_settings(|settings| settings.memory_limit = Some(bytes))
        }

        /// Spills to this folder, in place of the system's temporary one.
        pub fn spill_folder(&self, folder: impl Into<std::path::PathBuf>) -> Self {
            self.with_settings(|settings| settings.spill_folder = Some(folder.into()))
        }

        /// Gives bit-identical floats at any thread count, for the same input and memory limit.
        ///
        /// A `volatile` aggregate cannot keep that promise, and is refused.
        pub fn reproducible(&self) -> Self {
            self.with_settings(|settings| settings.reproducible = true)
        }

        /// Reports how far the input has been read. Any of the query's threads may call it.
        pub fn on_progress(
            &self,
            report: impl Fn($crate::Progress) + Send + Sync + 'static,
        ) -> Self {
            self.with_settings(|settings| settings.progress = Some(std::sync::Arc::new(report)))
        }

        /// Stops with an error of the kind `Cancelled` once the token is cancelled.
        pub fn cancel_with(&self, token: &$crate::CancelToken) -> Self {
            self.with_settings(|settings| settings.cancel = token.clone())
        }

        #[doc(hidden)]
        pub fn tuned(&self, tuning: &$crate::settings::Tuning) -> Self {
            self.with_settings(|settings| settings.tuning = tuning.clone())
        }
    };
}
pub(crate) use setters;

/// How far a run has read. It starts again if a text column turns out to need a wider type.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The rows read so far.
    pub rows: u64,
    /// The share of the input read so far, from 0 to 1, if its size is known.
    pub fraction: Option<f64>,
}

/// Stops runs from another thread. Its clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops every run that was given this token, within a batch of rows.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) {
            Err(error!(Cancelled, "the query was cancelled"))
        } else {
            Ok(())
        }
    }
}

/// Thresholds that tests lower to reach rare paths, and the record of the paths reached.
#[derive(Clone, Debug)]
pub struct Tuning {
    /// The rows of one task over batches in memory.
    pub task_rows: usize,
    /// The rows that are grouped and reduced at a time.
    pub step_rows: usize,
    /// With this many groups, a thread asks whether its table still pays.
    pub trial_groups: usize,
    /// The bytes below which a partition is not compacted.
    pub compaction_bytes: usize,
    /// The paths reached.
    pub trace: Trace,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            task_rows: 1 << 17,
            step_rows: 1 << 13,
            trial_groups: 1 << 18,
            compaction_bytes: 1 << 18,
            trace: Trace::default(),
        }
    }
}
