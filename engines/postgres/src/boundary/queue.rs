//! Rows wait in one queue for all the groups of a call, and are reduced in batches.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use pgrx::pg_sys;
use udaf::engine::{ForeignState, RowBuffer, error};
use udaf::{Error, Result};

use super::allocation;
use super::site::SiteCall;

const BATCH_ROWS: usize = 1024;
/// Rows may be large, so their bytes are looked at this often.
const REVIEWED_ROWS: usize = 32;
const BATCH_BYTES: usize = 1 << 20;
/// The server allocates this much by itself, and so touches none of it.
const LEAST_BALLAST: usize = 64 << 10;
/// It refuses a gigabyte.
const MOST_BALLAST: usize = 256 << 20;

/// A group's buffer, with what is known of its heap.
pub(super) struct Measured {
    pub(super) state: ForeignState,
    /// Whether it is in the memory of a hash aggregation.
    is_hashed: bool,
    heap: Cell<usize>,
    rows: Cell<usize>,
    /// Measuring may walk the buffer, so it waits until the rows have grown by a part.
    next_measure: Cell<usize>,
}

impl Measured {
    pub(super) fn new(state: ForeignState, is_hashed: bool) -> Self {
        Self { state, is_hashed, heap: 0.into(), rows: 0.into(), next_measure: 1.into() }
    }

    pub(super) fn heap(&self) -> usize {
        self.heap.get()
    }
}

pub(super) struct Queue {
    pub(super) call: Rc<SiteCall>,
    pub(super) rows: RowBuffer,
    states: Vec<ForeignState>,
    /// Once a batch has failed, no group has all its rows.
    fault: Option<Error>,
    has_heap: bool,
    /// The groups of waiting rows that are to be measured after them.
    due: Vec<*const Measured>,
    /// The heap of all the groups, and the largest of one.
    heap: usize,
    largest: usize,
    hash_memory: Option<pg_sys::MemoryContext>,
    /// The heap of hashed groups that the server has not been shown.
    unseen: usize,
}

pub(super) type Shared = Rc<RefCell<Queue>>;

impl Queue {
    pub(super) fn new(call: Rc<SiteCall>, hash_memory: Option<pg_sys::MemoryContext>) -> Shared {
        let (rows, has_heap) = (RowBuffer::new(&call.gathered), call.bound.has_heap());
        let (states, due) = (Vec::new(), Vec::new());
        Rc::new(RefCell::new(Self {
            call,
            rows,
            states,
            fault: None,
            has_heap,
            due,
            heap: 0,
            largest: 0,
            hash_memory,
            unseen: 0,
        }))
    }

    pub(super) fn has_failed(&self) -> bool {
        self.fault.is_some()
    }

    /// Ends a row whose cells have been pushed.
    ///
    /// # Safety
    /// The group stays where it is until it is given to `forget`.
    #[inline(always)]
    pub(super) unsafe fn end_row(&mut self, group: &Measured) -> Result<()> {
        self.states.push(group.state);
        if self.has_heap {
            let rows = group.rows.get() + 1;
            group.rows.set(rows);
            if rows >= group.next_measure.get() {
                group.next_measure.set(usize::MAX);
                self.due.push(group);
            }
        }
        let waiting = self.states.len();
        let is_full = waiting.is_multiple_of(REVIEWED_ROWS)
            && (waiting >= BATCH_ROWS || self.rows.bytes() >= BATCH_BYTES);
        if is_full { self.flush() } else { Ok(()) }
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        if !self.states.is_empty() && self.fault.is_none() {
            self.fault = self.reduce().err();
        }
        self.clear();
        self.fault.clone().map_or(Ok(()), |error| Err(self.call.bound.blame(error)))
    }

    fn clear(&mut self) {
        self.rows.truncate(0);
        self.states.clear();
        self.due.clear();
    }

    fn reduce(&mut self) -> Result<()> {
        self.require_room()?;
        let columns = self.rows.batch(0..self.states.len())?;
        // SAFETY: the queue is emptied before any of its groups is freed.
        unsafe {
            ForeignState::reduce(&self.call.bound, &columns, &self.states)?;
            std::mem::take(&mut self.due).into_iter().try_for_each(|group| self.measure(&*group))
        }
    }

    /// Every buffer may double at once, and a table that does so is copied.
    pub(super) fn require_room(&self) -> Result<()> {
        if self.heap < BATCH_BYTES { Ok(()) } else { allocation::require(self.heap + self.largest) }
    }

    pub(super) fn measure(&mut self, group: &Measured) -> Result<()> {
        // SAFETY: the state is initialized.
        let heap = unsafe { group.state.heap_size() }?;
        let growth = heap.saturating_sub(group.heap());
        group.heap.set(group.heap() + growth);
        group.next_measure.set(group.rows.get() + group.rows.get() / 4 + 1);
        (self.heap, self.largest) = (self.heap + growth, self.largest.max(heap));
        self.unseen += if group.is_hashed { growth } else { 0 };
        // The server spills by what its own memory holds, so that gets as much, which is never used.
        while let Some(memory) = self.hash_memory.filter(|_| self.unseen >= LEAST_BALLAST) {
            let bytes = self.unseen.min(MOST_BALLAST);
            // SAFETY: the context lasts as long as the query.
            unsafe { pg_sys::MemoryContextAlloc(memory, bytes) };
            self.unseen -= bytes;
        }
        Ok(())
    }

    /// For a group that is being freed. Rows are waiting only if its query has been given up.
    pub(super) fn forget(&mut self, group: &Measured) {
        if !self.states.is_empty() {
            self.fault =
                Some(error!(Plan, "the server has dropped a group whose rows were waiting"));
            self.clear();
        }
        self.heap -= group.heap();
        self.largest = self.largest.min(self.heap);
    }
}
