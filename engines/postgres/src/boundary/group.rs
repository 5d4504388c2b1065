//! The state of a group. Rows wait in one queue for all the groups of a call, and are reduced in batches.
//!
//! ```text
//! partial result   the length of the call's description (4) | the description | a state value
//! ```

use std::cell::RefCell;
use std::rc::Rc;

use pgrx::pg_sys::{self, Datum};
use udaf::engine::{ForeignState, RowBuffer, error};
use udaf::{Error, Result};

use super::site::{Call, Outlet, Site};
use super::types::with_header;
use super::{Invocation, memory, value_of};

const BATCH_ROWS: usize = 1024;
/// Rows may be large, so their bytes are looked at this often.
const REVIEWED_ROWS: usize = 32;
const BATCH_BYTES: usize = 1 << 20;
pub(super) const ORDER_SYNTAX: &str = "(x ORDER BY time), or in its window";

/// The rows of one call that have yet to reach their states.
struct Queue {
    call: Rc<Call>,
    rows: RowBuffer,
    states: Vec<ForeignState>,
    /// A failure that could not be reported when it came.
    fault: Option<Error>,
}

type Shared = Rc<RefCell<Queue>>;

impl Queue {
    fn new(call: Rc<Call>) -> Shared {
        let rows = RowBuffer::new(call.bound.argument_types());
        Rc::new(RefCell::new(Self { call, rows, states: Vec::new(), fault: None }))
    }

    fn flush(&mut self) -> Result<()> {
        if !self.states.is_empty() {
            let columns = self.rows.batch(0..self.states.len());
            // SAFETY: a group empties the queue before its state is freed.
            let reduce = |columns: Vec<_>| unsafe {
                ForeignState::reduce(&self.call.bound, &columns, &self.states)
            };
            self.fault = self.fault.take().or(columns.and_then(reduce).err());
            self.rows.truncate(0);
            self.states.clear();
        }
        self.fault.clone().map_or(Ok(()), |error| Err(self.call.bound.blame(error)))
    }
}

struct Group {
    queue: Shared,
    state: ForeignState,
}

impl Group {
    fn create(invocation: Invocation, queue: &Shared) -> Result<Datum> {
        let (context, bytes) =
            (invocation.group_memory()?, ForeignState::bytes(&queue.borrow().call.function));
        // SAFETY: the state has room, and is in the same context as the group that frees it.
        unsafe {
            let state = ForeignState::at(pg_sys::MemoryContextAlloc(context, bytes).cast());
            state.initialize();
            Ok(memory::keep(context, Self { queue: Rc::clone(queue), state }).into())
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
        drop(self.queue.borrow_mut().flush());
        // SAFETY: nothing refers to the state any more, and its memory is freed only afterwards.
        unsafe { ForeignState::destroy(&[self.state]) }
    }
}

/// The queue of a place's latest call.
#[derive(Default)]
struct Latest(RefCell<Option<Shared>>);

impl Latest {
    fn queue(
        &self,
        is_current: impl Fn(&Rc<Call>) -> bool,
        make: impl FnOnce() -> Result<Rc<Call>>,
    ) -> Result<Shared> {
        let known = self.0.borrow().clone().filter(|queue| is_current(&queue.borrow().call));
        known.map_or_else(|| Ok(Rc::clone(self.0.borrow_mut().insert(Queue::new(make()?)))), Ok)
    }
}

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
                Group::create(invocation, &latest.queue(|known| Rc::ptr_eq(known, &call), make)?)?
            }
        };
        let group = Group::at(datum);
        let queue = &mut *group.queue.borrow_mut();
        if !Rc::ptr_eq(&queue.call, &call) && queue.call.text != call.text {
            return Err(call
                .bound
                .blame(error!(Plan, "its constants must be the same in every row")));
        }
        site.read(&call, row, |at, cell| queue.rows.push(at, cell))?;
        queue.states.push(group.state);
        let waiting = queue.states.len();
        if waiting.is_multiple_of(REVIEWED_ROWS)
            && (waiting >= BATCH_ROWS || queue.rows.bytes() >= BATCH_BYTES)
        {
            queue.flush()?;
        }
        Ok(Some(datum))
    }
}

pub(super) unsafe fn finish(invocation: Invocation) -> Result<Option<Datum>> {
    // SAFETY: the first argument is null or one of our groups.
    unsafe {
        let outlet =
            invocation.kept(|| Outlet::new(invocation, Site::of_aggregate(invocation)?))?;
        let result = |datum| {
            let Group { queue, state } = Group::at(datum);
            queue.borrow_mut().flush()?;
            ForeignState::finish(&[*state], || queue.borrow().call.bound.result_of_nothing())
        };
        outlet.write(value_of(&invocation.arguments()[0]).map(result).transpose()?)
    }
}

pub(super) unsafe fn serialize(invocation: Invocation) -> Result<Option<Datum>> {
    // SAFETY: the function is strict, so its argument is one of our groups.
    let Group { queue, state } = unsafe { Group::at(invocation.arguments()[0].value) };
    queue.borrow_mut().flush()?;
    // SAFETY: the state is initialized.
    let value = unsafe { state.state_value() }?.unwrap_or_default();
    let text = &queue.borrow().call.text;
    Ok(Some(with_header(&[&(text.len() as u32).to_le_bytes()[..], text, &value].concat())))
}

/// The bytes are left as they are, since only `combine` ever takes them.
pub(super) unsafe fn deserialize(invocation: Invocation) -> Result<Option<Datum>> {
    // SAFETY: the function is strict, so its first argument is a `bytea`.
    Ok(Some(
        unsafe { pg_sys::pg_detoast_datum_copy(invocation.arguments()[0].value.cast_mut_ptr()) }
            .into(),
    ))
}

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
        let queue = latest.queue(|known| known.text == text, || Call::described(text))?;
        let datum = own.map_or_else(|| Group::create(invocation, &queue), Ok)?;
        if !value.is_empty() {
            Group::at(datum).state.merge_state_value(&queue.borrow().call.bound, value)?;
        }
        Ok(Some(datum))
    }
}
