//! The state of a group.
//!
//! ```text
//! partial result   the length of the call's description (4) | the description | a state value
//! ```

use std::cell::RefCell;
use std::rc::Rc;

use pgrx::pg_sys::{self, Datum};
use udaf::Result;
use udaf::engine::varying_constants;
use udaf::engine::{ForeignState, error};

use super::queue::{Measured, Queue, Shared};
use super::site::{Outlet, Site, SiteCall};
use super::types::with_header;
use super::{Invocation, allocation, memory, value_of};

pub(super) const ORDER_SYNTAX: &str = "(x ORDER BY time), or in its window";

/// A result may take a copy of its buffer. For a smaller one than this there is always room.
const LEAST_CHECKED: usize = 1 << 20;

struct Group {
    queue: Shared,
    buffer: Measured,
}

impl Group {
    fn create(invocation: Invocation, queue: &Shared) -> Result<Datum> {
        let (context, bytes) =
            (invocation.group_memory()?, ForeignState::bytes(&queue.borrow().call.function));
        // SAFETY: the state has room, and is in the same context as the group that frees it.
        unsafe {
            let state = ForeignState::at(pg_sys::MemoryContextAlloc(context, bytes).cast());
            state.initialize();
            let buffer = Measured::new(state, invocation.hash_memory() == Some(context));
            Ok(memory::keep(context, Self { queue: Rc::clone(queue), buffer }).into())
        }
    }

    /// # Safety
    /// The datum is one that `create` gave, and its context is alive.
    #[inline]
    unsafe fn at<'a>(datum: Datum) -> &'a Self {
        // SAFETY: by the contract above.
        unsafe { &*datum.cast_mut_ptr() }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // The server frees groups only between our calls, so the queue is not in use.
        self.queue.borrow_mut().forget(&self.buffer);
        // SAFETY: nothing refers to the state any more, and its memory is freed only afterwards.
        unsafe { ForeignState::destroy(&[self.buffer.state]) }
    }
}

/// The queue of a place's latest call.
#[derive(Default)]
struct Latest(RefCell<Option<Shared>>);

impl Latest {
    fn queue(
        &self,
        invocation: Invocation,
        is_current: impl Fn(&Rc<SiteCall>) -> bool,
        make: impl FnOnce() -> Result<Rc<SiteCall>>,
    ) -> Result<Shared> {
        let is_usable =
            |queue: &Shared| is_current(&queue.borrow().call) && !queue.borrow().has_failed();
        let known = self.0.borrow().clone().filter(is_usable);
        let new = || {
            Ok(Rc::clone(self.0.borrow_mut().insert(Queue::new(make()?, invocation.hash_memory()))))
        };
        known.map_or_else(new, Ok)
    }
}

/// # Safety
/// The first argument is null or one of our groups, and the rest are the operands.
#[inline(always)]
pub(super) unsafe fn step(invocation: Invocation) -> Result<Option<Datum>> {
    // SAFETY: the first argument is null or one of our groups, and the rest are the operands.
    unsafe {
        let (site, latest) =
            invocation.kept(|| Ok((Site::of_aggregate(invocation)?, Latest::default())))?;
        let (state, row) = (&invocation.arguments()[0], &invocation.arguments()[1..]);
        let call = site.call(row)?;
        let datum = match value_of(state) {
            Some(datum) => datum,
            None => {
                let ordered = || call.bound.require_order(invocation.has_order(), ORDER_SYNTAX);
                let make = || ordered().map(|()| Rc::clone(&call));
                Group::create(
                    invocation,
                    &latest.queue(invocation, |known| Rc::ptr_eq(known, &call), make)?,
                )?
            }
        };
        let group = Group::at(datum);
        let queue = &mut *group.queue.borrow_mut();
        if !Rc::ptr_eq(&queue.call, &call) && queue.call.text != call.text {
            return Err(call.bound.blame(varying_constants()));
        }
        site.read(&call.gathered, row, |at, cell| queue.rows.push(at, cell))?;
        queue.end_row(&group.buffer)?;
        Ok(Some(datum))
    }
}

/// # Safety
/// The first argument is null or one of our groups.
pub(super) unsafe fn finish(invocation: Invocation) -> Result<Option<Datum>> {
    // SAFETY: the first argument is null or one of our groups.
    unsafe {
        let outlet = invocation.kept(|| Site::of_aggregate(invocation).map(Outlet::new))?;
        let result = |datum| {
            let Group { queue, buffer } = Group::at(datum);
            let queue = &mut *queue.borrow_mut();
            queue.flush()?;
            if buffer.heap() > LEAST_CHECKED {
                allocation::require(buffer.heap())
                    .map_err(|error| queue.call.bound.blame(error))?;
            }
            let result = buffer.state.finish_in_place(|| queue.call.bound.result_of_nothing());
            result.map(|own| (own, Rc::clone(&queue.call)))
        };
        outlet.write(invocation, value_of(&invocation.arguments()[0]).map(result).transpose()?)
    }
}

/// # Safety
/// The only argument is one of our groups.
pub(super) unsafe fn serialize(invocation: Invocation) -> Result<Option<Datum>> {
    // SAFETY: the function is strict, so its argument is one of our groups.
    let Group { queue, buffer } = unsafe { Group::at(invocation.arguments()[0].value) };
    queue.borrow_mut().flush()?;
    queue.borrow().require_room()?;
    // SAFETY: the state is initialized.
    let value = unsafe { buffer.state.state_value() }?.unwrap_or_default();
    let text = &queue.borrow().call.text;
    Ok(Some(with_header(&[&(text.len() as u32).to_le_bytes()[..], text, &value].concat())))
}

/// The bytes are left as they are, since only `combine` ever takes them.
///
/// # Safety
/// The first argument is a `bytea`.
pub(super) unsafe fn deserialize(invocation: Invocation) -> Result<Option<Datum>> {
    // SAFETY: the function is strict, so its first argument is a `bytea`.
    Ok(Some(
        unsafe { pg_sys::pg_detoast_datum_copy(invocation.arguments()[0].value.cast_mut_ptr()) }
            .into(),
    ))
}

/// # Safety
/// The first argument is null or one of our groups, and the second is null or from `deserialize`.
pub(super) unsafe fn combine(invocation: Invocation) -> Result<Option<Datum>> {
    let [own, partial] = [0, 1].map(|at| value_of(&invocation.arguments()[at]));
    let Some(partial) = partial else { return Ok(own) };
    // SAFETY: the first argument is null or one of our groups, and the second is from `deserialize`.
    unsafe {
        let parts = pgrx::varlena_to_byte_slice(partial.cast_mut_ptr()).split_first_chunk();
        let parts = parts
            .and_then(|(length, rest)| rest.split_at_checked(u32::from_le_bytes(*length) as usize));
        let (text, value) = parts.ok_or_else(|| error!(State, "a partial result is damaged"))?;
        let latest = invocation.kept(|| Ok(Latest::default()))?;
        let queue =
            latest.queue(invocation, |known| known.text == text, || SiteCall::described(text))?;
        let datum = own.map_or_else(|| Group::create(invocation, &queue), Ok)?;
        if !value.is_empty() {
            let Group { queue: own, buffer } = Group::at(datum);
            own.borrow().require_room()?;
            buffer.state.merge_state_value(&queue.borrow().call.bound, value)?;
            own.borrow_mut().measure(buffer)?;
        }
        Ok(Some(datum))
    }
}
