//! Buffers that own memory. DuckDB holds only a handle to each, for two reasons.
//!
//! It never frees the groups that it has not scanned, as after a `LIMIT`: see `Destroy` in
//! <https://github.com/duckdb/duckdb/blob/v2.0.1/src/execution/radix_partitioned_hashtable.cpp>.
//! Nor does it say when a query ends. So buffers live in [`arena`]s, which leave memory when idle.
//!
//! And a window merges the same states into thousands of others, which must share them as a [`rope`].

mod arena;
mod parking;
mod rope;

use std::sync::Arc;

use udaf::Result;
use udaf::arrow::array::ArrayRef;
use udaf::engine::{BoundAggregate, ForeignState};

use self::arena::{Owner, Place, Visit};
use self::rope::{Buffer, Contents};

/// Buffers are merged for finishing in batches of about this size.
const MOST_BYTES_MERGED: usize = 4 << 20;

/// A pointer to a state in DuckDB's memory: an arena's id with the lowest bit set, then an index.
///
/// The first word of a `ForeignState` is an aligned pointer, and that of an empty state is zero.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Handle(*mut [usize; 2]);

impl Handle {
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
            self.is_handle()?.then(|| Place { arena: (*self.0)[0] >> 1, index: (*self.0)[1] })
        }
    }

    /// # Safety
    /// The state has room for a handle, and is in use on no other thread.
    unsafe fn set(self, place: Place) {
        // SAFETY: the state has room, and this thread has it to itself.
        unsafe { self.0.write([place.arena << 1 | 1, place.index]) };
    }
}

/// The buffers of one overload, which are freed with it.
pub(super) struct Heap {
    buffer_bytes: usize,
}

impl Heap {
    pub(super) fn new(buffer_bytes: usize) -> Self {
        Self { buffer_bytes }
    }

    /// The room for a buffer or a handle.
    pub(super) fn state_bytes(&self) -> usize {
        self.buffer_bytes.max(size_of::<[usize; 2]>())
    }

    /// It does not move once it has buffers.
    fn owner(&self) -> Owner {
        Owner { id: std::ptr::from_ref(self).addr(), buffer_bytes: self.buffer_bytes }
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
        let mut states = Vec::with_capacity(targets.len());
        // SAFETY: this thread has the states to itself, and the visit keeps their buffers in memory.
        unsafe {
            if targets.iter().any(|own| own.is_handle().is_none()) {
                visit.add(self.owner(), call, |add| {
                    for own in targets.iter().filter(|own| own.is_handle().is_none()) {
                        own.set(add());
                    }
                })?;
            }
            let places: Vec<Place> = targets.iter().filter_map(|own| own.place()).collect();
            visit.each(&places, |rope| {
                states.push(rope.open());
                Ok(())
            })?;
            ForeignState::reduce(call, columns, &states)
        }
    }

    /// In order, since a target may be the source of the next pair.
    ///
    /// # Safety
    /// Each state is empty or a handle of this heap. The targets are in use on no other thread.
    pub(super) unsafe fn merge(&self, targets: &[Handle], sources: &[Handle]) -> Result<()> {
        let mut visit = Visit::default();
        // SAFETY: this thread has the targets to itself, and the visit keeps the buffers in memory.
        unsafe {
            for (target, source) in targets.iter().zip(sources) {
                let Some(source) = source.place() else { continue };
                let share = visit.one(source, |rope| rope.share())?;
                if target.is_handle().is_none() {
                    let call = visit.call_of(source)?;
                    visit.add(self.owner(), &call, |add| target.set(add()))?;
                }
                visit.each(target.place().as_slice(), |rope| rope.append(&share))?;
            }
        }
        Ok(())
    }

    /// Gives the results in order, a batch at a time.
    ///
    /// # Safety
    /// Each source is empty or a handle of this heap, and nothing changes it meanwhile.
    pub(super) unsafe fn finish(
        &self,
        sources: &[Handle],
        of_nothing: impl Fn() -> Result<ArrayRef>,
        mut give: impl FnMut(ArrayRef) -> Result<()>,
    ) -> Result<()> {
        let (mut visit, empty) = (Visit::default(), Buffer::new(self.buffer_bytes));
        let (mut batch, mut bytes, mut may_abridge) = (Vec::new(), 0, true);
        // SAFETY: nothing changes the states, and the visit keeps their buffers in memory.
        unsafe {
            for (source, left) in sources.iter().zip((0..sources.len()).rev()) {
                let own = source.place().map(|place| visit.one(place, |rope| Ok(rope.contents())));
                let own = own.transpose()?.unwrap_or_else(|| Contents::of(&empty));
                bytes += own.merged_bytes();
                batch.push(own);
                if left > 0 && bytes < MOST_BYTES_MERGED {
                    continue;
                }
                // Abridged pieces are refused where they overlap, and then all rows are needed.
                let abridged = (may_abridge && batch.iter().any(Contents::abridges)).then(|| {
                    rope::finish(&batch, true, &of_nothing)
                        .inspect_err(|_| may_abridge = false)
                        .ok()
                });
                give(
                    abridged
                        .flatten()
                        .map_or_else(|| rope::finish(&batch, false, &of_nothing), Ok)?,
                )?;
                batch.clear();
                bytes = 0;
            }
        }
        visit.seal();
        Ok(())
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        arena::discard(|own| own.owner.id == self.owner().id);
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
