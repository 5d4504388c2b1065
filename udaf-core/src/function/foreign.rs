//! The state of one group, in memory that an engine allocates and hands back by pointer.
//!
//! ```text
//! owner (8)   a counted reference to the call, or null while the state is empty
//! slot        the owner's buffer
//! ```
//!
//! A state names its owner, so it can be merged, finished and freed with nothing else at hand.
#![allow(unsafe_code, reason = "this is the boundary to an engine's memory")]

use std::sync::Arc;

use arrow_array::{Array, ArrayRef};

use super::AggregateFunction;
use super::accumulator::Step;
use super::bound::{BoundAggregate, named};
use crate::error::catch_panic;
use crate::kernel::slots::Slot;
use crate::{Accumulator, Result, error};

const OWNER_BYTES: usize = 8;

/// A pointer to one state.
///
/// # Safety
/// For each method: the memory has [`bytes`](Self::bytes) of room for the function of every call
/// that is given, is aligned to eight, and has been through [`initialize`](Self::initialize). A
/// state that is changed is in use nowhere else.
#[derive(Clone, Copy)]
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
                .chain(&function.specializations)
                .map(|overload| overload.slot_bytes)
                .max()
                .unwrap_or(0)
    }

    fn slot(self) -> Slot {
        Slot(self.0.wrapping_add(OWNER_BYTES))
    }

    fn header(self) -> *mut *const BoundAggregate {
        self.0.cast()
    }

    /// The reference lasts until the state is destroyed.
    unsafe fn owner<'a>(self) -> Option<&'a BoundAggregate> {
        // SAFETY: the header is null, or holds a count of the call.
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
        // SAFETY: the header came from `Arc::into_raw`, and its count keeps the call alive.
        unsafe {
            let owner = self.header().read();
            (!owner.is_null()).then(|| {
                Arc::increment_strong_count(owner);
                Arc::from_raw(owner)
            })
        }
    }

    /// Fills an empty state. The header is written last, so a failure leaves it empty.
    unsafe fn adopt(self, call: Arc<BoundAggregate>, source: Option<Slot>) -> Result<()> {
        // SAFETY: the state is empty, and `source` holds a buffer of this call.
        unsafe {
            let step = if source.is_some() { Step::Clone } else { Step::Zero };
            call.guard(step, || call.prototype.fill(self.slot(), source))?;
            self.header().write(Arc::into_raw(call));
        }
        Ok(())
    }

    /// Adds each row to its state.
    pub unsafe fn reduce(
        call: &Arc<BoundAggregate>,
        columns: &[ArrayRef],
        states: &[Self],
    ) -> Result<()> {
        for state in states {
            // SAFETY: the state is initialized.
            unsafe {
                if state.header().read() != Arc::as_ptr(call) {
                    state.owner().map_or_else(
                        || state.adopt(Arc::clone(call), None),
                        |owner| check_alike(owner, call),
                    )?;
                }
            }
        }
        let step = if call.form.takes_states() { Step::Merge } else { Step::Reduce };
        call.guard(step, || {
            let arguments = call.prepare(columns, states.len())?;
            let selection = call.selection(&arguments, None);
            if !call.form.takes_states() {
                // SAFETY: `Self` is a transparent pointer, and each state now holds this call's type of buffer.
                return unsafe {
                    call.prototype.reduce_into(
                        &arguments,
                        &*(std::ptr::from_ref(states) as *const [*mut u8]),
                        OWNER_BYTES,
                        selection.as_ref(),
                    )
                };
            }
            let rows: Vec<usize> =
                (0..states.len()).filter(|&row| arguments[0].is_valid(row)).collect();
            let unpacked = call.unpack(&arguments[0], &rows)?;
            // SAFETY: each state now holds this call's type of buffer.
            rows.iter().enumerate().try_for_each(|(source, &row)| unsafe {
                unpacked.merge_out(states[row].slot(), source)
            })
        })
    }

    /// Merges in a state, which is only read, and which may be shared between threads.
    pub unsafe fn merge(self, source: Self) -> Result<()> {
        // SAFETY: both are initialized, and slots are touched only by a call that is like their owner.
        unsafe {
            match (self.owner(), source.owner()) {
                (Some(own), Some(other)) => check_alike(own, other).and_then(|()| {
                    own.guard(Step::Merge, || own.prototype.merge_slots(self.slot(), source.slot()))
                }),
                _ => source.call().map_or(Ok(()), |call| self.adopt(call, Some(source.slot()))),
            }
        }
    }

    /// Clones the buffers of some states, with the zero for an empty one.
    pub unsafe fn gather(call: &Arc<BoundAggregate>, states: &[Self]) -> Result<Accumulator> {
        let mut gathered = call.accumulator();
        for state in states {
            // SAFETY: the state is initialized, and is read only if its owner is like this call.
            unsafe {
                match state.owner() {
                    Some(owner) => {
                        check_alike(owner, call)?;
                        call.guard(Step::Clone, || {
                            gathered.kernel.copy_in(state.slot());
                            Ok(())
                        })?
                    }
                    None => gathered.grow(gathered.group_count() + 1)?,
                }
            }
        }
        Ok(gathered)
    }

    /// Frees what the state holds, and leaves it empty.
    pub unsafe fn destroy(self) {
        // SAFETY: the header's count is taken over once, since the header is cleared first.
        unsafe {
            let owner = self.header().replace(std::ptr::null());
            if !owner.is_null() {
                let owner = Arc::from_raw(owner);
                // An engine cannot be told of a panic in a destructor.
                let _ = catch_panic(|| {
                    owner.prototype.empty(self.slot());
                    Ok(())
                });
            }
        }
    }
}

/// Two calls may touch each other's buffers if they run the same code with the same constants.
fn check_alike(own: &BoundAggregate, other: &BoundAggregate) -> Result<()> {
    let type_of = |call: &BoundAggregate| (call.prototype.as_ref() as &dyn std::any::Any).type_id();
    if std::ptr::eq(own, other)
        || (own.fingerprint() == other.fingerprint() && type_of(own) == type_of(other))
    {
        return Ok(());
    }
    Err(named(&own.name, error!(Plan, "its constants must be the same in every row")))
}
