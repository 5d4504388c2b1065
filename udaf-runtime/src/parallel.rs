//! Threads that share a queue of work.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::JoinHandle;

use rayon_core::{ThreadPool, ThreadPoolBuilder};
use udaf_core::engine::catch_panic;
use udaf_core::{Error, Result};

/// A panic is reported as the run's error, so a lock that it poisoned need not be.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The caller's thread, and helpers that serve every stage of a run. They start when they are
/// first needed, and have ended once this is dropped, so a process may fork between two runs.
pub(crate) struct Threads {
    count: usize,
    /// None if the system has refused a thread. The caller then does all the work.
    helpers: OnceLock<(Option<ThreadPool>, Vec<JoinHandle<()>>)>,
}

impl Threads {
    pub(crate) fn new(count: usize) -> Self {
        Self { count, helpers: OnceLock::new() }
    }

    pub(crate) fn count(&self) -> usize {
        self.count
    }

    fn helpers(&self) -> Option<&ThreadPool> {
        let start = || {
            let mut started = Vec::new();
            let builder =
                ThreadPoolBuilder::new().num_threads(self.count - 1).spawn_handler(|own| {
                    std::thread::Builder::new()
                        .spawn(|| own.run())
                        .map(|handle| started.push(handle))
                });
            (builder.build().ok(), started)
        };
        self.helpers.get_or_init(start).0.as_ref()
    }

    /// Runs `work` on this many threads at once.
    fn each<T: Send>(&self, threads: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
        let Some(helpers) = (threads > 1).then(|| self.helpers()).flatten() else {
            return vec![work()];
        };
        let outcomes = Mutex::new(Vec::new());
        let run = || {
            let outcome = work();
            lock(&outcomes).push(outcome);
        };
        helpers.in_place_scope(|scope| {
            (1..threads).for_each(|_| scope.spawn(|_| run()));
            run();
        });
        unlock(outcomes)
    }

    /// Each thread folds the items that it takes, with their positions, into a state of its own.
    ///
    /// After a failure no item is started, and the error of the earliest item is returned, whatever the timing.
    pub(crate) fn fold<Item, State: Send>(
        &self,
        items: impl Iterator<Item = Result<Item>> + Send,
        start: impl Fn() -> State + Sync,
        step: impl Fn(&mut State, usize, Item) -> Result<()> + Sync,
    ) -> Result<Vec<State>> {
        let threads = self.count.min(items.size_hint().1.unwrap_or(usize::MAX));
        let queue = Mutex::new((Some(items), 0));
        let outcomes = self.each(threads, || -> Result<State, (usize, Error)> {
            let mut state = start();
            loop {
                let mut guard = lock(&queue);
                let position = guard.1;
                guard.1 += 1;
                let next = catch_panic(|| guard.0.as_mut().and_then(Iterator::next).transpose());
                if !matches!(next, Ok(Some(_))) {
                    guard.0 = None;
                }
                drop(guard);
                let Some(item) = next.map_err(|error| (position, error))? else { return Ok(state) };
                if let Err(error) = catch_panic(|| step(&mut state, position, item)) {
                    lock(&queue).0 = None;
                    return Err((position, error));
                }
            }
        });
        let errors = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
        match errors.min_by_key(|(position, _)| *position) {
            Some((_, error)) => Err(error.clone()),
            None => Ok(outcomes.into_iter().flatten().collect()),
        }
    }

    pub(crate) fn for_each<Item>(
        &self,
        items: impl Iterator<Item = Item> + Send,
        step: impl Fn(Item) -> Result<()> + Sync,
    ) -> Result<()> {
        self.fold(items.map(Ok), || (), |(), _, item| step(item)).map(drop)
    }

    /// The results in the order of the items.
    pub(crate) fn map<Item, Output: Send>(
        &self,
        items: impl Iterator<Item = Item> + Send,
        step: impl Fn(Item) -> Result<Output> + Sync,
    ) -> Result<Vec<Output>> {
        let numbered = self.fold(items.map(Ok), Vec::new, |outputs, position, item| {
            step(item).map(|output| outputs.push((position, output)))
        })?;
        let mut numbered: Vec<_> = numbered.into_iter().flatten().collect();
        numbered.sort_by_key(|(position, _)| *position);
        Ok(numbered.into_iter().map(|(_, output)| output).collect())
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        let (pool, started) = self.helpers.take().unwrap_or_default();
        drop(pool);
        started.into_iter().for_each(|helper| drop(helper.join()));
    }
}

/// [`Threads::map`] for a single stage, on no more threads than it has items.
pub(crate) fn map<Item, Output: Send>(
    threads: usize,
    items: impl Iterator<Item = Item> + Send,
    step: impl Fn(Item) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    Threads::new(threads.min(items.size_hint().1.unwrap_or(usize::MAX))).map(items, step)
}

/// The contents of a lock that no thread needs any more.
pub(crate) fn unlock<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}
