//! The state of a frame whose start moves. Its rows leave oldest first.

use std::rc::Rc;

use pgrx::pg_sys::Datum;
use udaf::Result;
use udaf::engine::RowAccumulator;
use udaf::engine::varying_constants;

use super::group::ORDER_SYNTAX;
use super::site::{Outlet, Site, SiteCall};
use super::{Invocation, memory, value_of};

struct Frame {
    call: Rc<SiteCall>,
    rows: Box<RowAccumulator>,
}

/// Puts a row in the frame, and then has it added or removed.
///
/// # Safety
/// The first argument is null or one of our frames, and the rest are the operands.
unsafe fn change(
    invocation: Invocation,
    apply: fn(&mut RowAccumulator) -> Result<()>,
) -> Result<Option<Datum>> {
    // SAFETY: the first argument is null or one of our frames, and the rest are the operands.
    unsafe {
        let site = invocation.kept(|| Site::of_aggregate(invocation))?;
        let (state, row) = (&invocation.arguments()[0], &invocation.arguments()[1..]);
        let call = site.call(row)?;
        let frame = match value_of(state) {
            Some(datum) => datum.cast_mut_ptr(),
            None => {
                call.bound.require_order(invocation.has_order(), ORDER_SYNTAX)?;
                let rows = Box::new(RowAccumulator::sliding(&call.bound)?);
                memory::keep(invocation.group_memory()?, Frame { call: Rc::clone(&call), rows })
            }
        };
        let Frame { call: first, rows } = &mut *frame;
        if first.text != call.text {
            return Err(call.bound.blame(varying_constants()));
        }
        site.read(call.bound.argument_types(), row, |at, cell| rows.put(at, cell))?;
        apply(rows).map(|()| Some(frame.into()))
    }
}

/// # Safety
/// The first argument is null or one of our frames, and the rest are the operands.
pub(super) unsafe fn enter(invocation: Invocation) -> Result<Option<Datum>> {
    // SAFETY: the script declares it so.
    unsafe { change(invocation, RowAccumulator::add_row) }
}

/// # Safety
/// The first argument is null or one of our frames, and the rest are the operands.
pub(super) unsafe fn leave(invocation: Invocation) -> Result<Option<Datum>> {
    // SAFETY: the script declares it so.
    unsafe { change(invocation, RowAccumulator::remove_row) }
}

/// # Safety
/// The first argument is null or one of our frames.
pub(super) unsafe fn finish(invocation: Invocation) -> Result<Option<Datum>> {
    // SAFETY: the first argument is null or one of our frames.
    unsafe {
        let outlet = invocation.kept(|| Site::of_aggregate(invocation).map(Outlet::new))?;
        let result = |datum: Datum| {
            let Frame { call, rows } = &mut *datum.cast_mut_ptr();
            rows.finish().map(|own| (own, Rc::clone(call)))
        };
        outlet.write(invocation, value_of(&invocation.arguments()[0]).map(result).transpose()?)
    }
}
