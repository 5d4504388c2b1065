//! Threads that share a queue of work.

use std::sync::{Mutex, MutexGuard, PoisonError};

use udaf_core::engine::catch_panic;
use udaf_core::{Error, Result};

/// A panic is reported as the run's error, so a lock that it poisoned need not be.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Each thread folds the items that it takes, with their positions, into a state of its own.
///
/// After a failure no item is started, and the error of the earliest item is returned, whatever the timing.
pub(crate) fn fold<Item, State: Send>(
    threads: usize,
    items: impl Iterator<Item = Result<Item>> + Send,
    start: impl Fn() -> State + Sync,
    step: impl Fn(&mut State, usize, Item) -> Result<()> + Sync,
) -> Result<Vec<State>> {
    let threads = threads.min(items.size_hint().1.unwrap_or(usize::MAX));
    let queue = Mutex::new((Some(items), 0));
    let work = || -> Result<State, (usize, Error)> {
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
    };
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        // If the system refuses a thread, the others do its share.
        let helpers: Vec<_> = (1..threads)
            .map_while(|_| std::thread::Builder::new().spawn_scoped(scope, work).ok())
            .collect();
        let own = work();
        helpers
            .into_iter()
            .map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .chain([own])
            .collect()
    });
    match outcomes
        .iter()
        .filter_map(|outcome| outcome.as_ref().err())
        .min_by_key(|(position, _)| *position)
    {
        Some((_, error)) => Err(error.clone()),
        None => Ok(outcomes.into_iter().flatten().collect()),
    }
}

pub(crate) fn for_each<Item>(
    threads: usize,
    items: impl Iterator<Item = Item> + Send,
    step: impl Fn(Item) -> Result<()> + Sync,
) -> Result<()> {
    fold(threads, items.map(Ok), || (), |(), _, item| step(item)).map(drop)
}

/// The results in the order of the items.
pub(crate) fn map<Item, Output: Send>(
    threads: usize,
    items: impl Iterator<Item = Item> + Send,
    step: impl Fn(Item) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let numbered = fold(threads, items.map(Ok), Vec::new, |outputs, position, item| {
        step(item).map(|output| outputs.push((position, output)))
    })?;
    let mut numbered: Vec<_> = numbered.into_iter().flatten().collect();
    numbered.sort_by_key(|(position, _)| *position);
    Ok(numbered.into_iter().map(|(_, output)| output).collect())
}

/// The contents of a lock that no thread needs any more.
pub(crate) fn unlock<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}
