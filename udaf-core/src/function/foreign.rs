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

use arrow_array::{Array, ArrayRef, BinaryArray, UInt32Array};
use arrow_select::concat::concat;
use arrow_select::take::take;

use super::AggregateFunction;
use super::accumulator::{Accumulator, Step};
use super::bound::{BoundAggregate, named};
use crate::error::catch_panic;
use crate::kernel::batch::SHORTEST_RUN;
use crate::kernel::slots::{OWNER_BYTES, Slot, States};
use crate::{Result, error};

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
            + function
                .overloads
                .iter()
                .chain(&function.numeric_overloads)
                .chain(&function.specializations)
                .map(|overload| overload.slot_bytes)
                .max()
                .unwrap_or(0)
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

    /// The reference lasts until the state is destroyed.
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
    pub unsafe fn call(self) -> Option<Arc<BoundAggregate>> {
        // SAFETY: the header came from `Arc::as_ptr`, and the state keeps the call alive.
        unsafe {
            let owner = self.header().read();
            (!owner.is_null()).then(|| {
                Arc::increment_strong_count(owner);
                Arc::from_raw(owner)
            })
        }
    }

    /// Fills an empty state. The header is written last, so a failure leaves it empty.
    ///
    /// `call` came from `Arc::as_ptr`, and something else keeps it alive until `adopted` is dropped.
    unsafe fn adopt(
        self,
        call: *const BoundAggregate,
        source: Option<Slot>,
        adopted: &mut Adopted,
    ) -> Result<()> {
        let step = if source.is_some() { Step::Clone } else { Step::Zero };
        // SAFETY: the state is empty, and `source` holds a buffer of this call.
        unsafe {
            (*call).guard(step, || (*call).prototype.fill(self.slot(), source))?;
            self.header().write(call);
        }
        if adopted.call != call {
            *adopted = Adopted { call, states: 0 };
        }
        adopted.states += 1;
        Ok(())
    }

    /// Adds each row to its state. Nothing keeps the columns.
    pub unsafe fn reduce(
        call: &Arc<BoundAggregate>,
        columns: &[ArrayRef],
        states: &[Self],
    ) -> Result<()> {
        let (owner, mut adopted) = (Arc::as_ptr(call), Adopted::NONE);
        // SAFETY: the state is initialized, and the caller holds the call.
        let mut claim = |pointer| unsafe {
            match Self(pointer).owner() {
                Some(own) => check_alike(own, call),
                None => Self(pointer).adopt(owner, None, &mut adopted),
            }
        };
        // SAFETY: `Self` is a transparent pointer.
        let pointers = unsafe { &*(std::ptr::from_ref(states) as *const [*mut u8]) };
        let step = if call.form.takes_states() { Step::Merge } else { Step::Reduce };
        call.guard(step, || {
            let arguments = call.prepare(columns, states.len())?;
            let selection = call.selection(&arguments, None);
            // A group whose rows are all skipped gets its zero too.
            if selection.is_some() || call.form.takes_states() {
                pointers.iter().try_for_each(|&pointer| claim(pointer))?;
            }
            if call.form.takes_states() {
                let rows: Vec<usize> =
                    (0..states.len()).filter(|&row| arguments[0].is_valid(row)).collect();
                let unpacked = call.unpack(&arguments[0], &rows)?;
                // SAFETY: each state now holds this call's type of buffer.
                return rows.iter().enumerate().try_for_each(|(source, &row)| unsafe {
                    unpacked.merge_out(states[row].slot(), source)
                });
            }
            if call.batches() && selection.is_none() && is_one_long_run(pointers) {
                claim(pointers[0])?;
                // SAFETY: the state now holds this call's type of buffer.
                return call.guard(Step::Batch, || unsafe {
                    call.prototype.reduce_batch_into(&arguments, states[0].slot(), states.len())
                });
            }
            let selection = selection.as_ref();
            let states = States { pointers, selection, owner: owner.cast(), claim: &mut claim };
            // SAFETY: a state that `claim` has passed holds this call's type of buffer.
            unsafe { call.prototype.reduce_into(&arguments, states) }
        })
    }

    /// Merges each source into its target. Sources are only read, and may be shared between threads.
    pub unsafe fn merge(targets: &[Self], sources: &[Self]) -> Result<()> {
        let mut adopted = Adopted::NONE;
        // SAFETY: all are initialized, and slots are touched only by a call that is like their
        // owner. A source keeps its call alive.
        targets.iter().zip(sources).try_for_each(|(target, source)| unsafe {
            match (target.owner(), source.owner()) {
                (_, None) => Ok(()),
                (None, _) => {
                    target.adopt(source.header().read(), Some(source.slot()), &mut adopted)
                }
                (Some(own), Some(other)) => {
                    check_alike(own, other)?;
                    own.guard(Step::Merge, || {
                        own.prototype.merge_slots(target.slot(), source.slot())
                    })
                }
            }
        })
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
            let results = results.map(|call| Self::finish_filled(&call, &filled)).transpose()?;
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

    unsafe fn finish_filled(call: &Arc<BoundAggregate>, states: &[Self]) -> Result<ArrayRef> {
        // SAFETY: the states are initialized, and are read only if their owners are like this call.
        unsafe {
            for state in states {
                check_alike(state.owner().expect("an empty state is not finished"), call)?;
            }
            let slots: Vec<Slot> = states.iter().map(|state| state.slot()).collect();
            let in_place = || call.prototype.finish_slots(&slots).transpose();
            if !call.form.gives_state()
                && let Some(results) = call.guard(Step::Finish, in_place)?
            {
                return call.restored(results);
            }
            Self::clones(call, &slots)?.finish(0..states.len())
        }
    }

    /// Like [`finish`](Self::finish) for one state, which is changed in place of being cloned.
    pub unsafe fn finish_in_place(
        self,
        of_nothing: impl FnOnce() -> Result<ArrayRef>,
    ) -> Result<ArrayRef> {
        // SAFETY: the state is initialized, and holds a buffer of its own call.
        unsafe {
            match self.owner().filter(|call| !call.form.gives_state()) {
                Some(call) => call.guard(Step::Finish, || {
                    call.restored(call.prototype.finish_slot(self.slot())?)
                }),
                None => Self::finish(&[self], of_nothing),
            }
        }
    }

    /// The bytes that it owns outside the engine's memory. Measuring them may walk the buffer.
    pub unsafe fn heap_size(self) -> Result<usize> {
        // SAFETY: the state is initialized, and holds a buffer of its own call.
        unsafe {
            let size = |call: &BoundAggregate| {
                call.guard(Step::Measure, || Ok(call.prototype.slot_heap_size(self.slot())))
            };
            self.owner().map_or(Ok(0), size)
        }
    }

    /// An accumulator with a clone of each state's buffer. None of them may be empty.
    pub unsafe fn to_accumulator(
        call: &Arc<BoundAggregate>,
        states: &[Self],
    ) -> Result<Accumulator> {
        // SAFETY: the states are initialized, and are read only if their owners are like this call.
        unsafe {
            for state in states {
                check_alike(state.owner().expect("an empty state has no buffer"), call)?;
            }
            Self::clones(call, &states.iter().map(|state| state.slot()).collect::<Vec<_>>())
        }
    }

    /// Merges in one buffer of an accumulator.
    pub unsafe fn merge_group(self, buffers: &Accumulator, group: usize) -> Result<()> {
        let (call, mut adopted) = (buffers.bound(), Adopted::NONE);
        // SAFETY: the state is initialized, and holds this call's type of buffer once it is claimed.
        call.guard(Step::Merge, || unsafe {
            match self.owner() {
                Some(own) => check_alike(own, call)?,
                None => self.adopt(Arc::as_ptr(call), None, &mut adopted)?,
            }
            buffers.kernel.merge_out(self.slot(), group)
        })
    }

    /// The buffer as a state value, for another process to merge; none if no row has reached it.
    pub unsafe fn state_value(self) -> Result<Option<Vec<u8>>> {
        // SAFETY: the state is initialized, and holds a buffer of its own call.
        unsafe {
            let Some(call) = self.call() else { return Ok(None) };
            let values = Self::clones(&call, &[self.slot()])?.state_values(0..1)?;
            Ok(Some(values.value(0).to_vec()))
        }
    }

    /// Merges in a value that [`state_value`](Self::state_value) gave for this call.
    pub unsafe fn merge_state_value(self, call: &Arc<BoundAggregate>, value: &[u8]) -> Result<()> {
        let values: ArrayRef = Arc::new(BinaryArray::from_vec(vec![value]));
        let buffer = call.guard(Step::Merge, || call.unpack(&values, &[0]))?;
        // SAFETY: the state is initialized.
        unsafe { self.merge_group(&Accumulator::new(Arc::clone(call), buffer), 0) }
    }

    /// Each slot holds a buffer of this call.
    unsafe fn clones(call: &Arc<BoundAggregate>, slots: &[Slot]) -> Result<Accumulator> {
        let mut clones = call.accumulator();
        call.guard(Step::Clone, || {
            // SAFETY: by the contract above.
            unsafe { clones.kernel.copy_in(slots) };
            Ok(())
        })?;
        Ok(clones)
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
                // An engine cannot be told of a panic in a destructor.
                let _ = catch_panic(|| {
                    own.prototype.empty(state.slot());
                    Ok(())
                });
                if owner != call {
                    release(std::mem::replace(&mut call, owner), std::mem::take(&mut freed));
                }
                freed += 1;
            }
            release(call, freed);
        }
    }
}

/// States that a call has yet to count. It counts them when this is dropped, even by a panic.
struct Adopted {
    call: *const BoundAggregate,
    states: usize,
}

impl Adopted {
    const NONE: Self = Self { call: std::ptr::null(), states: 0 };
}

impl Drop for Adopted {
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

fn is_one_long_run(pointers: &[*mut u8]) -> bool {
    pointers.len() >= SHORTEST_RUN && pointers[1..] == pointers[..pointers.len() - 1]
}

/// Two calls may touch each other's buffers if they run the same code with the same constants.
#[inline]
fn check_alike(own: &BoundAggregate, other: &BoundAggregate) -> Result<()> {
    if std::ptr::eq(own, other) { Ok(()) } else { check_twins(own, other) }
}

#[cold]
fn check_twins(own: &BoundAggregate, other: &BoundAggregate) -> Result<()> {
    if own.is_twin(other) {
        return Ok(());
    }
    Err(named(&own.name, error!(Plan, "its constants must be the same in every row")))
}
