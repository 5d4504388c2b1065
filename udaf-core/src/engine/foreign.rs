//! The state of one group, in memory that an engine allocates and hands back by pointer.
//!
//! ```text
//! owner (8)   a pointer to the call, or null while the state is empty
//! slot        the owner's buffer
//! ```
//!
//! A state names its owner, so it can be merged, finished and freed with nothing else at hand.
//! A call counts its states, a batch at a time, and has one reference to itself while there are any.
#![allow(unsafe_code, reason = "this is the boundary to an engine's memory")]

use std::sync::Arc;
use std::sync::atomic::Ordering::AcqRel;

use arrow_array::{ArrayRef, UInt32Array};
use arrow_select::concat::concat;
use arrow_select::take::take;

use crate::bound::BoundAggregate;
use crate::bound::accumulator::Accumulator;
use crate::bound::guard::Step;
use crate::bound::reduce::Batching;
use crate::kernel::destinations::{Destinations, all_same};
use crate::kernel::operations::Pair;
use crate::kernel::shape::{Placement, WORD_BYTES};
use crate::kernel::slot::Slot;
use crate::{AggregateFunction, Result};

const OWNER_BYTES: usize = WORD_BYTES;

/// A pointer to one group's state, in memory that an engine owns and may move bytewise.
///
/// # Safety
/// For each method: the memory has [`bytes`](Self::bytes) of room for the function of every call that
/// it meets, is aligned to eight, and has been through [`initialize`](Self::initialize). A state that
/// is changed is in use nowhere else.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct ForeignState(*mut u8);

#[expect(clippy::missing_safety_doc, reason = "the type states it for all")]
impl ForeignState {
    /// The size of a state, which is a multiple of eight.
    pub fn bytes(function: &AggregateFunction) -> usize {
        OWNER_BYTES
            + function.all_overloads().map(|overload| overload.slot_bytes).max().unwrap_or(0)
    }

    /// The size of a state that meets no other call than this one.
    pub fn bytes_for(call: &BoundAggregate) -> usize {
        OWNER_BYTES + call.kernel.shape.slot_bytes()
    }

    /// The state at this address. A slice of such addresses may be read as one of states.
    pub fn at(memory: *mut u8) -> Self {
        Self(memory)
    }

    fn slot(self) -> Slot {
        Slot(self.0.wrapping_add(OWNER_BYTES))
    }

    fn header(self) -> *mut *const BoundAggregate {
        self.0.cast()
    }

    /// # Safety
    /// The state is initialized, and the reference is dropped before it is destroyed.
    unsafe fn owner<'a>(self) -> Option<&'a BoundAggregate> {
        // SAFETY: the header is null, or points to a call that counts this state.
        unsafe { self.header().read().as_ref() }
    }

    /// Makes fresh memory an empty state.
    pub unsafe fn initialize(self) {
        // SAFETY: the memory has room for the header.
        unsafe { self.header().write(std::ptr::null()) }
    }

    /// Whether no row has reached it.
    pub unsafe fn is_empty(self) -> bool {
        // SAFETY: the state is initialized.
        unsafe { self.owner().is_none() }
    }

    /// The call whose buffer this holds, unless it is empty.
    unsafe fn call(self) -> Option<Arc<BoundAggregate>> {
        // SAFETY: the header came from `Arc::as_ptr`, and the state keeps the call alive.
        unsafe {
            let owner = self.header().read();
            (!owner.is_null()).then(|| {
                Arc::increment_strong_count(owner);
                Arc::from_raw(owner)
            })
        }
    }

    /// Fills an empty state. The header is written last, so an error or a panic leaves it empty.
    ///
    /// # Safety
    /// `call` came from `Arc::as_ptr`, and something else keeps it alive until `uncounted` is dropped.
    /// `source` holds a buffer of that call.
    #[inline]
    unsafe fn adopt(
        self,
        call: *const BoundAggregate,
        source: Option<Slot>,
        uncounted: &mut UncountedStates,
    ) -> Result<()> {
        // SAFETY: the state is empty, and `source` holds a buffer of this call.
        unsafe {
            self.slot().fill(&(*call).kernel, source)?;
            self.header().write(call);
        }
        if uncounted.call != call {
            *uncounted = UncountedStates { call, states: 0 };
        }
        uncounted.states += 1;
        Ok(())
    }

    /// Makes the state hold a buffer of this call, or of one that is like it.
    ///
    /// # Safety
    /// The state is initialized, and the caller holds the call until `uncounted` is dropped.
    #[inline]
    unsafe fn claim(
        self,
        call: &Arc<BoundAggregate>,
        uncounted: &mut UncountedStates,
    ) -> Result<()> {
        // SAFETY: by the contract above.
        unsafe {
            match self.owner() {
                Some(own) => own.check_same(call),
                None => self.adopt(Arc::as_ptr(call), None, uncounted),
            }
        }
    }

    /// Adds each row to its state. Nothing keeps the columns.
    pub unsafe fn reduce(
        call: &Arc<BoundAggregate>,
        columns: &[ArrayRef],
        states: &[Self],
    ) -> Result<()> {
        let (owner, mut uncounted) = (Arc::as_ptr(call), UncountedStates::NONE);
        let placement = call.kernel.shape.placement();
        // SAFETY: the states are initialized, and this thread has them to itself. Once claimed, each
        // holds this call's type of buffer.
        unsafe {
            // `Self` is a transparent pointer.
            let pointers = std::slice::from_raw_parts(states.as_ptr().cast(), states.len());
            // A group whose rows are all skipped gets its zero too.
            let distinct = if all_same(pointers) { &states[..1] } else { states };
            call.guard(Step::Zero, || {
                let mut strangers = distinct.iter().filter(|own| own.header().read() != owner);
                strangers.try_for_each(|state| state.claim(call, &mut uncounted))
            })?;
            let boxes: Vec<_>;
            let destinations = if placement == Placement::Boxed {
                boxes = states.iter().map(|own| own.slot().address(placement)).collect();
                Destinations::listed(&call.kernel, &boxes, 0)
            } else {
                Destinations::listed(&call.kernel, pointers, OWNER_BYTES)
            };
            call.reduce(columns, None, destinations, Batching::ForLongRuns)
        }
    }

    /// Merges each source into its target. Sources are only read, and may be shared between threads.
    pub unsafe fn merge(targets: &[Self], sources: &[Self]) -> Result<()> {
        let (mut uncounted, mut waiting) = (UncountedStates::NONE, WaitingMerges::default());
        // SAFETY: all are initialized, and slots are touched only by a call that is like their
        // owner. A source keeps its call alive. Merges keep their order, and run before their
        // target is cloned.
        unsafe {
            for (target, source) in targets.iter().zip(sources) {
                match (target.owner(), source.owner()) {
                    (_, None) => {}
                    (None, Some(call)) => {
                        waiting.run()?;
                        call.guard(Step::Clone, || {
                            target.adopt(
                                source.header().read(),
                                Some(source.slot()),
                                &mut uncounted,
                            )
                        })?;
                    }
                    (Some(own), Some(other)) => {
                        own.check_same(other)?;
                        waiting.push(own, target.slot(), source.slot())?;
                    }
                }
            }
            waiting.run()
        }
    }

    /// One result for each of at least one state, which are only read.
    ///
    /// A state that no row has reached knows no call, so `of_nothing` gives its result, as one row.
    pub unsafe fn finish(
        states: &[Self],
        of_nothing: impl FnOnce() -> Result<ArrayRef>,
    ) -> Result<ArrayRef> {
        // SAFETY: the states are initialized.
        unsafe {
            let filled: Vec<Self> = states.iter().copied().filter(|own| !own.is_empty()).collect();
            let results = filled.first().and_then(|state| state.call());
            let results =
                results.map(|call| Self::finish_filled(&call, &filled, false)).transpose()?;
            let all = match results {
                Some(results) if filled.len() == states.len() => return Ok(results),
                Some(results) => concat(&[&results, &of_nothing()?])?,
                None => of_nothing()?,
            };
            let mut next = 0..;
            let position =
                |own: &Self| if own.is_empty() { Some(filled.len() as u32) } else { next.next() };
            Ok(take(&all, &states.iter().map(position).collect::<UInt32Array>(), None)?)
        }
    }

    /// # Safety
    /// No state is empty. If they `may_change`, they differ, and are in use nowhere else.
    unsafe fn finish_filled(
        call: &Arc<BoundAggregate>,
        states: &[Self],
        may_change: bool,
    ) -> Result<ArrayRef> {
        // SAFETY: each of these slots holds this call's type of buffer.
        unsafe {
            let slots = Self::slots(call, states)?;
            let in_place = || Slot::finish(&call.kernel, &slots, may_change).transpose();
            if !call.form.gives_state()
                && let Some(results) = call.guard(Step::Finish, in_place)?
            {
                return call.restored(results);
            }
            Self::to_accumulator(call, states)?.finish(0..states.len())
        }
    }

    /// It is an error unless each holds a buffer of this call, or of one that is like it.
    ///
    /// # Safety
    /// The states are initialized.
    unsafe fn slots(call: &BoundAggregate, states: &[Self]) -> Result<Vec<Slot>> {
        let slot = |state: &Self| {
            // SAFETY: by the contract above.
            let owner = unsafe { state.owner() }.expect("an empty state has no buffer");
            owner.check_same(call).map(|()| state.slot())
        };
        states.iter().map(slot).collect()
    }

    /// Like [`finish`](Self::finish) for one state, which is changed in place of being cloned.
    pub unsafe fn finish_in_place(
        self,
        of_nothing: impl FnOnce() -> Result<ArrayRef>,
    ) -> Result<ArrayRef> {
        // SAFETY: the state is initialized, and holds a buffer of its own call.
        unsafe {
            self.call().map_or_else(of_nothing, |call| Self::finish_filled(&call, &[self], true))
        }
    }

    /// The bytes that it owns outside the engine's memory. Measuring them may walk the buffer.
    pub unsafe fn heap_size(self) -> Result<usize> {
        // SAFETY: the state is initialized, and holds a buffer of its own call.
        unsafe {
            let size = |call: &BoundAggregate| {
                call.guard(Step::Measure, || Ok(self.slot().heap_size(&call.kernel)))
            };
            self.owner().map_or(Ok(0), size)
        }
    }

    /// An accumulator with a clone of each state's buffer. None of them may be empty.
    unsafe fn to_accumulator(call: &Arc<BoundAggregate>, states: &[Self]) -> Result<Accumulator> {
        // SAFETY: the states are initialized, and are read only if their owners are like this call.
        unsafe {
            let slots = Self::slots(call, states)?;
            let clones = call.guard(Step::Clone, || Ok(Slot::clones(&call.kernel, &slots)))?;
            Ok(Accumulator::new(Arc::clone(call), clones))
        }
    }

    /// Merges in one buffer of an accumulator.
    unsafe fn merge_group(self, buffers: &Accumulator, group: usize) -> Result<()> {
        let (call, mut uncounted) = (buffers.bound(), UncountedStates::NONE);
        // SAFETY: the state is initialized, and holds this call's type of buffer once it is claimed.
        unsafe {
            call.guard(Step::Zero, || self.claim(call, &mut uncounted))?;
            call.guard(Step::Merge, || self.slot().merge_from(&buffers.buffers, group))
        }
    }

    /// The buffer as a state value, for another process to merge; none if no row has reached it.
    pub unsafe fn state_value(self) -> Result<Option<Vec<u8>>> {
        // SAFETY: the state is initialized, and holds a buffer of its own call.
        unsafe {
            let Some(call) = self.call() else { return Ok(None) };
            let values = Self::to_accumulator(&call, &[self])?.state_values(0..1)?;
            Ok(Some(values.value(0).to_vec()))
        }
    }

    /// Merges in a value that [`state_value`](Self::state_value) gave for this call.
    pub unsafe fn merge_state_value(self, call: &Arc<BoundAggregate>, value: &[u8]) -> Result<()> {
        let encoded = call.guard(Step::Merge, || call.unpack_all([value].into_iter()))?;
        // SAFETY: the state is initialized.
        unsafe { self.merge_group(&call.accumulator().decode(&encoded)?, 0) }
    }

    /// Frees what the states hold, and leaves them empty.
    pub unsafe fn destroy(states: &[Self]) {
        let (mut call, mut freed) = (std::ptr::null(), 0);
        // SAFETY: each state is freed and uncounted once, since its header is cleared first. Its
        // call lives until then.
        unsafe {
            for state in states {
                let owner = state.header().replace(std::ptr::null());
                let Some(own) = owner.as_ref() else { continue };
                if own.has_heap() {
                    state.slot().empty(&own.kernel);
                }
                if owner != call {
                    release(std::mem::replace(&mut call, owner), std::mem::take(&mut freed));
                }
                freed += 1;
            }
            release(call, freed);
        }
    }
}

/// Merges of one call, which its kernel runs together.
#[derive(Default)]
struct WaitingMerges<'a> {
    call: Option<&'a BoundAggregate>,
    pairs: Vec<Pair>,
}

impl<'a> WaitingMerges<'a> {
    /// # Safety
    /// Until they are run, both slots hold buffers of this call, and the target is in use nowhere else.
    #[inline]
    unsafe fn push(&mut self, call: &'a BoundAggregate, target: Slot, source: Slot) -> Result<()> {
        if !self.call.is_some_and(|own| std::ptr::eq(own, call)) {
            self.run()?;
            self.call = Some(call);
        }
        let placement = call.kernel.shape.placement();
        // SAFETY: by the contract above.
        self.pairs.push(unsafe {
            Pair { target: target.address(placement), source: source.address(placement) }
        });
        Ok(())
    }

    #[inline]
    fn run(&mut self) -> Result<()> {
        let Some(call) = self.call.filter(|_| !self.pairs.is_empty()) else { return Ok(()) };
        // SAFETY: by the contract of `push`.
        let merged = call.guard(Step::Merge, || unsafe { Slot::merge(&call.kernel, &self.pairs) });
        self.pairs.clear();
        merged
    }
}

/// States that a call has yet to count. It counts them when this is dropped, even by a panic.
struct UncountedStates {
    call: *const BoundAggregate,
    states: usize,
}

impl UncountedStates {
    const NONE: Self = Self { call: std::ptr::null(), states: 0 };
}

impl Drop for UncountedStates {
    fn drop(&mut self) {
        // SAFETY: `adopt` has the call kept alive until now. The count cannot fall to zero again
        // before the reference is taken, since these states are still this thread's alone.
        unsafe {
            if self.states > 0 && (*self.call).foreign_states.fetch_add(self.states, AcqRel) == 0 {
                Arc::increment_strong_count(self.call);
            }
        }
    }
}

/// # Safety
/// The call has counted this many states, which no longer name it.
unsafe fn release(call: *const BoundAggregate, states: usize) {
    // SAFETY: the last states give up the reference that the first ones took.
    unsafe {
        if states > 0 && (*call).foreign_states.fetch_sub(states, AcqRel) == states {
            Arc::decrement_strong_count(call);
        }
    }
}
