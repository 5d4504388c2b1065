//! Buffers that own memory. DuckDB holds only a handle to each, for two reasons.
//!
//! It never frees the groups that it has not scanned, as after a `LIMIT`: see `Destroy` in
//! <https://github.com/duckdb/duckdb/blob/v2.0.1/src/execution/radix_partitioned_hashtable.cpp>.
//! Nor does it say when a query ends. So buffers live in [`arena`]s, which leave memory when idle.
//!
//! And DuckDB does not say whether it will use a state again after merging it into another. A window
//! merges the same states into thousands, so they must share them, as [`ropes`].

mod arena;
mod parking;
mod piece;
mod ropes;
mod waiting;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use udaf::Result;
use udaf::arrow::array::{Array, ArrayRef, UInt32Array};
use udaf::arrow::compute::take;
use udaf::collections::HashSet;
use udaf::engine::{BoundAggregate, ForeignState};

use self::arena::{Place, Visit, indexes};

/// A pointer to a state in DuckDB's memory: an arena's id with the lowest bit set, then an index.
///
/// The first word of a `ForeignState` is an aligned pointer, and that of an empty state is zero.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Handle(*mut [usize; 2]);

impl Handle {
    pub(super) const BYTES: usize = size_of::<[usize; 2]>();

    /// None if the state is empty.
    ///
    /// # Safety
    /// The state is initialized.
    pub(super) unsafe fn is_handle(self) -> Option<bool> {
        // SAFETY: the state is initialized.
        let first = unsafe { (*self.0)[0] };
        (first != 0).then_some(first & 1 == 1)
    }

    /// # Safety
    /// The state is initialized, and is empty or a handle.
    unsafe fn place(self) -> Option<Place> {
        // SAFETY: the state is initialized, and the second word is set with the first.
        unsafe {
            self.is_handle()?
                .then(|| Place { arena: (*self.0)[0] >> 1, index: (*self.0)[1] as u32 })
        }
    }

    /// # Safety
    /// The state has room for a handle, and is in use on no other thread.
    unsafe fn set(self, place: Place) {
        // SAFETY: the state has room, and this thread has it to itself.
        unsafe { self.0.write([place.arena << 1 | 1, place.index as usize]) };
    }
}

/// The arena and the indexes, if all the states are handles to the same one. It takes one pass.
///
/// # Safety
/// Each state is empty or a handle.
unsafe fn in_one_arena(states: &[Handle]) -> Option<(usize, Vec<u32>)> {
    // SAFETY: by the contract above.
    unsafe {
        let (arena, mut indexes) = (states.first()?.place()?.arena, vec![0; states.len()]);
        for (index, state) in indexes.iter_mut().zip(states) {
            *index = state.place().filter(|own| own.arena == arena)?.index;
        }
        Some((arena, indexes))
    }
}

/// The buffers of one overload, which are freed with it.
pub(super) struct Heap {
    id: usize,
}

impl Default for Heap {
    fn default() -> Self {
        static LAST_ID: AtomicUsize = AtomicUsize::new(0);
        Self { id: LAST_ID.fetch_add(1, Relaxed) }
    }
}

impl Heap {
    /// The place of each state. One that is empty is given a group of this call.
    ///
    /// # Safety
    /// Each is empty or a handle of this heap, and is in use on no other thread.
    unsafe fn places(
        &self,
        call: &Arc<BoundAggregate>,
        states: &[Handle],
        visit: &mut Visit,
    ) -> Result<Vec<Place>> {
        // SAFETY: by the contract above.
        unsafe {
            let is_empty = |own: &&Handle| own.is_handle().is_none();
            if states.iter().any(|own| is_empty(&own)) {
                visit.add(self.id, call, |add| {
                    states.iter().filter(is_empty).for_each(|own| own.set(add()));
                })?;
            }
            Ok(states.iter().map(|own| own.place().expect("each has been given one")).collect())
        }
    }

    /// # Safety
    /// Each target is empty or a handle of this heap, and is in use on no other thread.
    pub(super) unsafe fn reduce(
        &self,
        call: &Arc<BoundAggregate>,
        columns: &[ArrayRef],
        targets: &[Handle],
    ) -> Result<()> {
        let mut visit = Visit::default();
        // SAFETY: by the contract above.
        let usual = unsafe { in_one_arena(targets) };
        let reduce = |visit: &mut Visit, arena, indexes: &[u32], columns: &[ArrayRef]| {
            let arena = visit.arena(arena)?;
            arena.call.check_same(call)?;
            arena.write().reduce(columns, indexes)
        };
        if let Some((arena, indexes)) = usual {
            return reduce(&mut visit, arena, &indexes, columns);
        }
        // SAFETY: by the contract above.
        let places = unsafe { self.places(call, targets, &mut visit) }?;
        if places.iter().all(|own| own.is_beside(&places[0])) {
            return reduce(&mut visit, places[0].arena, &indexes(&places), columns);
        }
        // The task has moved between threads.
        let mut rows: Vec<(Place, u32)> = places.into_iter().zip(0..).collect();
        rows.sort_by_key(|(place, _)| place.arena);
        rows.chunk_by(|left, right| left.0.is_beside(&right.0)).try_for_each(|run| {
            let (places, rows): (Vec<_>, Vec<_>) = run.iter().copied().unzip();
            let rows = UInt32Array::from(rows);
            let columns = columns.iter().map(|own| Ok(take(own, &rows, None)?));
            let columns = columns.collect::<Result<Vec<_>>>()?;
            reduce(&mut visit, places[0].arena, &indexes(&places), &columns)
        })
    }

    /// In order, since a target may be the source of a later pair.
    ///
    /// # Safety
    /// Each state is empty or a handle of this heap. The targets are in use on no other thread.
    pub(super) unsafe fn merge(&self, targets: &[Handle], sources: &[Handle]) -> Result<()> {
        let (mut visit, mut changed) = (Visit::default(), HashSet::default());
        let (mut next_targets, mut next_sources) = (Vec::new(), Vec::new());
        changed.reserve(targets.len());
        // SAFETY: by the contract above.
        unsafe {
            for (target, source) in targets.iter().zip(sources) {
                if changed.contains(&source.0) {
                    self.merge_at_once(&next_targets, &next_sources, &mut visit)?;
                    (changed, next_targets, next_sources) = Default::default();
                }
                if let Some(place) = source.place() {
                    changed.insert(target.0);
                    next_targets.push(*target);
                    next_sources.push(place);
                }
            }
            self.merge_at_once(&next_targets, &next_sources, &mut visit)
        }
    }

    /// All sources are read before any target is changed, so that no thread holds two locks.
    ///
    /// # Safety
    /// Each target is empty or a handle of this heap, and is in use on no other thread.
    unsafe fn merge_at_once(
        &self,
        targets: &[Handle],
        mut sources: &[Place],
        visit: &mut Visit,
    ) -> Result<()> {
        let Some(first) = sources.first() else { return Ok(()) };
        let call = Arc::clone(&visit.arena(first.arena)?.call);
        // SAFETY: by the contract above.
        let targets = unsafe { self.places(&call, targets, visit) }?;
        for targets in targets.chunk_by(Place::is_beside) {
            let mut shares = Vec::new();
            let sources = sources.split_off(..targets.len()).unwrap_or_default();
            for sources in sources.chunk_by(Place::is_beside) {
                let arena = visit.arena(sources[0].arena)?;
                arena.call.check_same(&call)?;
                arena.share(&indexes(sources), &mut shares)?;
            }
            let arena = visit.arena(targets[0].arena)?;
            arena.call.check_same(&call)?;
            arena.write().append(&indexes(targets), shares)?;
        }
        Ok(())
    }

    /// Gives the results a batch at a time, each with the position of its first state.
    ///
    /// # Safety
    /// Each source is empty or a handle of this heap, and is in use on no other thread.
    pub(super) unsafe fn finish(
        &self,
        sources: &[Handle],
        of_nothing: impl Fn() -> Result<ArrayRef>,
        mut give: impl FnMut(usize, ArrayRef) -> Result<()>,
    ) -> Result<()> {
        let (mut visit, mut nothing) = (Visit::default(), None);
        let (mut positions, mut places) = (Vec::new(), Vec::new());
        for (position, source) in sources.iter().enumerate() {
            // SAFETY: by the contract above.
            if let Some(place) = unsafe { source.place() } {
                positions.push(position);
                places.push(place);
            } else {
                give(position, nothing.get_or_insert_with(&of_nothing).clone()?)?;
            }
        }
        let mut positions = &positions[..];
        let mut give = |results: ArrayRef| {
            let (own, mut start) = (positions.split_off(..results.len()).unwrap_or_default(), 0);
            own.chunk_by(|left, right| left + 1 == *right).try_for_each(|run| {
                start += run.len();
                give(run[0], results.slice(start - run.len(), run.len()))
            })
        };
        // The groups of a run differ, so they can be taken out together, and finished with no lock.
        for run in places.chunk_by(|left, right| left.is_beside(right) && left.index < right.index)
        {
            let (arena, indexes) = (visit.arena(run[0].arena)?, indexes(run));
            let mut taken = arena.write().take(&indexes)?;
            taken.finish(&mut give)?;
            arena.write().swap(&indexes, &mut taken)?;
        }
        visit.seal();
        Ok(())
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        arena::discard(|own| own.owner == self.id);
    }
}

/// # Safety
/// Each target is empty or a handle, and is not used again.
pub(super) unsafe fn destroy(targets: &[Handle]) {
    // SAFETY: DuckDB is done with these states.
    let places = targets.iter().filter_map(|own| unsafe {
        own.place().inspect(|_| ForeignState::at(own.0.cast()).initialize())
    });
    arena::free(&places.collect::<Vec<_>>());
}
