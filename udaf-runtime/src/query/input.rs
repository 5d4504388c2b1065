//! A frame's source over the attempts of a query, and the reading of it.

use std::sync::{Arc, Mutex};

use arrow_schema::Field;
use udaf_core::{ErrorKind, Result};

use super::program::Program;
use crate::batch::Batch;
use crate::parallel::lock;
use crate::settings::{Progress, Settings};
use crate::source::{Authority, Request, Source, Task};

/// A reproducible run is cut without regard to its threads.
const REPRODUCIBLE_TASKS: usize = 16;

/// Shared by a frame's clones, so that what one query learns of the types serves the next.
#[derive(Clone)]
pub(crate) struct Input(Arc<Mutex<Arc<dyn Source>>>);

impl Input {
    pub(crate) fn new(source: Arc<dyn Source>) -> Self {
        Self(Arc::new(Mutex::new(source)))
    }

    pub(crate) fn source(&self) -> Arc<dyn Source> {
        Arc::clone(&lock(&self.0))
    }

    pub(crate) fn with_types(&self, types: &[Field], authority: Authority) -> Self {
        self.source().with_types(types, authority).map_or_else(|| self.clone(), Self::new)
    }

    /// Runs `work`, and again for as long as its failure teaches the source something.
    pub(crate) fn attempt<T>(&self, mut work: impl FnMut(&dyn Source) -> Result<T>) -> Result<T> {
        loop {
            let source = self.source();
            let error = match work(source.as_ref()) {
                Err(error) if error.kind() != ErrorKind::Cancelled => error,
                outcome => return outcome,
            };
            let successor = match source.widened()? {
                None if error.kind() == ErrorKind::Plan => source.surveyed()?,
                widened => widened,
            };
            *lock(&self.0) = successor.ok_or(error)?;
        }
    }
}

/// Reads a source's tasks through a program, and reports progress.
pub(crate) struct Reader<'a> {
    program: &'a Program,
    settings: &'a Settings,
    weight: Option<u64>,
    pub(crate) task_count: Option<usize>,
    /// The rows and the weight read so far.
    done: Mutex<(u64, u64)>,
}

impl<'a> Reader<'a> {
    pub(crate) fn open(
        source: &'a dyn Source,
        program: &'a Program,
        settings: &'a Settings,
    ) -> Result<(Self, impl Iterator<Item = Result<Task<'a>>> + Send)> {
        settings.cancel.check()?;
        let scan = source.scan(Request {
            columns: program.columns.clone(),
            roles: program.roles().collect(),
            needs: program.needs.clone(),
            task_rows: settings.tuning.task_rows,
            least_tasks: if settings.reproducible {
                REPRODUCIBLE_TASKS
            } else {
                2 * settings.thread_count()?
            },
        })?;
        Ok((
            Self {
                program,
                settings,
                weight: scan.weight,
                task_count: scan.task_count,
                done: Mutex::default(),
            },
            scan.tasks,
        ))
    }

    pub(crate) fn read(
        &self,
        task: Task<'_>,
        sink: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let mut rows = 0;
        (task.read)(&mut |batch| {
            self.settings.cancel.check()?;
            rows += batch.rows as u64;
            sink(self.program.run(batch)?)
        })?;
        if let Some(report) = &self.settings.progress {
            // Under the lock, so that reports never go backwards.
            let mut done = lock(&self.done);
            *done = (done.0 + rows, done.1 + task.weight);
            report(Progress {
                rows: done.0,
                fraction: self.weight.map(|weight| (done.1 as f64 / weight.max(1) as f64).min(1.0)),
            });
        }
        Ok(())
    }
}
