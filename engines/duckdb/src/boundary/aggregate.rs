//! An aggregate's callbacks. DuckDB owns the memory of each group, and passes pointers to it.

use std::sync::OnceLock;

use libduckdb_sys as ffi;
use udaf::arrow::array::ArrayRef;
use udaf::engine::{Collation, ForeignState, error};
use udaf::{AggregateFunction, Result};

use super::cast::Casts;
use super::heap::{self, Handle, Heap};
use super::read::BorrowedColumns;
use super::types::logical;
use super::write::write;
use super::{Owned, c_text, collation, guard, keep, read, release};
use crate::binding::Binding;
use crate::overloads;
use crate::parameter::blame_infinity;

/// What DuckDB keeps for an overload.
struct Registered {
    binding: Binding,
    heap: Heap,
    /// That of plain strings.
    collation: Option<Collation>,
    state_bytes: OnceLock<usize>,
}

impl Registered {
    /// The room for a buffer or a handle.
    fn state_bytes(&self) -> usize {
        *self.state_bytes.get_or_init(|| self.binding.state_bytes().max(Handle::BYTES))
    }
}

/// A function that is refused gives an error for every call.
///
/// # Safety
/// The API is loaded, and the connection is open.
pub(super) unsafe fn register(
    connection: ffi::duckdb_connection,
    function: &AggregateFunction,
    is_refused: bool,
    casts: &mut Casts,
    collation: Option<Collation>,
) -> Result<()> {
    let name = c_text(function.name());
    let within = |error| function.blame(error);
    // SAFETY: DuckDB copies what it is given, and keeps the binding for as long as the function.
    unsafe {
        let set = Owned(
            ffi::duckdb_create_aggregate_function_set(name.as_ptr()),
            ffi::duckdb_destroy_aggregate_function_set,
        );
        let overloads = if is_refused {
            overloads::of_any_types(function)
        } else {
            overloads::of_aggregate(function)?
        };
        for overload in overloads {
            let one = Owned(
                ffi::duckdb_create_aggregate_function(),
                ffi::duckdb_destroy_aggregate_function,
            );
            ffi::duckdb_aggregate_function_set_name(one.0, name.as_ptr());
            for parameter in &overload.parameters {
                ffi::duckdb_aggregate_function_add_parameter(
                    one.0,
                    casts.type_of(connection, parameter).map_err(within)?.0,
                );
            }
            // DuckDB tells `update` the number of rows only through a column.
            if overload.parameters.is_empty() {
                let ignored = super::types::owned(ffi::duckdb_create_logical_type(
                    ffi::DUCKDB_TYPE_DUCKDB_TYPE_ANY,
                ));
                ffi::duckdb_aggregate_function_add_parameter(one.0, ignored.0);
            }
            ffi::duckdb_aggregate_function_set_return_type(
                one.0,
                logical(&overload.output).map_err(within)?.0,
            );
            ffi::duckdb_aggregate_function_set_functions(
                one.0,
                Some(size),
                Some(initialize),
                Some(update),
                Some(combine),
                Some(finalize),
            );
            ffi::duckdb_aggregate_function_set_destructor(one.0, Some(destroy));
            ffi::duckdb_aggregate_function_set_special_handling(one.0);
            let binding = Binding::new(function.clone(), overload, is_refused);
            let kept = keep(Registered {
                binding,
                heap: Heap::default(),
                state_bytes: OnceLock::new(),
                collation,
            });
            ffi::duckdb_aggregate_function_set_extra_info(one.0, kept, Some(release::<Registered>));
            ffi::duckdb_add_aggregate_function_to_set(set.0, one.0);
        }
        match ffi::duckdb_register_aggregate_function_set(connection, set.0) {
            ffi::DuckDBSuccess => Ok(()),
            _ => Err(within(error!(Plan, "DuckDB refuses to register it"))),
        }
    }
}

/// # Safety
/// `info` is that of the callback that is running, of an overload from `register`.
unsafe fn registered<'a>(info: ffi::duckdb_function_info) -> &'a Registered {
    // SAFETY: `register` gave every overload one.
    unsafe { &*ffi::duckdb_aggregate_function_get_extra_info(info).cast() }
}

/// # Safety
/// `info` is that of the callback that is running, of an overload from `register`.
unsafe fn run(info: ffi::duckdb_function_info, work: impl FnOnce() -> Result<()>) {
    // SAFETY: `info` is the current callback's.
    unsafe {
        let work =
            || work().map_err(|error| registered(info).binding.calls.function().blame(error));
        guard(work, |message| ffi::duckdb_aggregate_function_set_error(info, message));
    }
}

/// The states of one call are all in DuckDB's memory, or all handles, as its type of buffer decides.
///
/// # Safety
/// `pointers` has `count` entries for `'a`, and `State` is `ForeignState` or `Handle`.
unsafe fn states<'a, State>(
    pointers: *mut ffi::duckdb_aggregate_state,
    count: usize,
) -> &'a [State] {
    if count == 0 {
        return &[];
    }
    // SAFETY: a `ForeignState` and a `Handle` are each a pointer, and DuckDB passes this many.
    unsafe { std::slice::from_raw_parts(pointers.cast(), count) }
}

/// # Safety
/// `pointers` has `count` entries, each of an initialized state.
unsafe fn are_handles(pointers: *mut ffi::duckdb_aggregate_state, count: usize) -> bool {
    // SAFETY: the states are initialized. One that is empty reads the same either way.
    unsafe {
        states::<Handle>(pointers, count).iter().find_map(|own| own.is_handle()) == Some(true)
    }
}

/// # Safety
/// `info` is that of the callback that is running, of an overload from `register`.
unsafe extern "C" fn size(info: ffi::duckdb_function_info) -> u64 {
    // SAFETY: `info` is this callback's.
    unsafe { registered(info).state_bytes() as u64 }
}

/// # Safety
/// The state is memory of the size that `size` gave, aligned to eight.
unsafe extern "C" fn initialize(
    _: ffi::duckdb_function_info,
    mut state: ffi::duckdb_aggregate_state,
) {
    // SAFETY: the memory has the size that `size` gave.
    unsafe { states::<ForeignState>(&raw mut state, 1)[0].initialize() }
}

/// # Safety
/// `info` is that of the callback that is running, of an overload from `register`. There is an
/// initialized state for each row of the chunk, in use on no other thread.
unsafe extern "C" fn update(
    info: ffi::duckdb_function_info,
    input: ffi::duckdb_data_chunk,
    targets: *mut ffi::duckdb_aggregate_state,
) {
    // SAFETY: there is a state for each row, and this thread has them to itself. No lent column
    // outlives this callback: a call keeps only constants, which are copied, a backlog copies numbers,
    // a buffer owns what it holds, an author's method borrows for the length of its call, and an error is text.
    unsafe {
        run(info, || {
            let own @ Registered { binding, heap, collation, .. } = registered(info);
            let parameters = &binding.overload.parameters;
            let borrowed = BorrowedColumns::of(parameters.len() - binding.overload.constants);
            let (columns, rows @ 1..) = read::columns(input, parameters, Some(&borrowed))? else {
                return Ok(());
            };
            let call =
                binding.call(&columns, &collation::of_columns(input, parameters, *collation))?;
            let arguments = &columns[..call.argument_count()];
            let reduced = match call.has_heap() {
                true => heap.reduce(&call, arguments, states(targets, rows)),
                false => {
                    assert!(ForeignState::bytes_for(&call) <= own.state_bytes());
                    ForeignState::reduce(&call, arguments, states(targets, rows))
                }
            };
            reduced.map_err(|error| blame_infinity(error, &columns))
        });
    }
}

/// # Safety
/// `info` is that of the callback that is running, of an overload from `register`. There are
/// `count` initialized states on each side. The targets are in use on no other thread, and nothing
/// changes the sources.
unsafe extern "C" fn combine(
    info: ffi::duckdb_function_info,
    sources: *mut ffi::duckdb_aggregate_state,
    targets: *mut ffi::duckdb_aggregate_state,
    count: u64,
) {
    // SAFETY: this thread has the targets to itself. The sources may be shared, and are only read.
    unsafe {
        let count = count as usize;
        run(info, || match are_handles(sources, count) {
            true => registered(info).heap.merge(states(targets, count), states(sources, count)),
            false => ForeignState::merge(states(targets, count), states(sources, count)),
        });
    }
}

/// # Safety
/// `info` is that of the callback that is running, of an overload from `register`. There are
/// `count` initialized states, in use on no other thread, and `result` has room for them from
/// `offset` on.
unsafe extern "C" fn finalize(
    info: ffi::duckdb_function_info,
    sources: *mut ffi::duckdb_aggregate_state,
    result: ffi::duckdb_vector,
    count: u64,
    offset: u64,
) {
    // SAFETY: `result` has room. The states are this thread's, since DuckDB's own quantiles sort theirs:
    // https://github.com/duckdb/duckdb/blob/v2.0.1/extension/core_functions/aggregate/holistic/mad.cpp
    unsafe {
        let count = count as usize;
        let of_nothing = || registered(info).binding.result_of_nothing();
        let give =
            |first, results: ArrayRef| write(result, offset as usize + first, &results, None);
        run(info, || match are_handles(sources, count) {
            _ if count == 0 => Ok(()),
            true => registered(info).heap.finish(states(sources, count), of_nothing, give),
            false => give(0, ForeignState::finish(states(sources, count), of_nothing)?),
        });
    }
}

/// # Safety
/// There are `count` initialized states, which are not used again.
unsafe extern "C" fn destroy(targets: *mut ffi::duckdb_aggregate_state, count: u64) {
    // SAFETY: DuckDB is done with these states.
    unsafe {
        match are_handles(targets, count as usize) {
            true => heap::destroy(states(targets, count as usize)),
            false => ForeignState::destroy(states(targets, count as usize)),
        }
    }
}
