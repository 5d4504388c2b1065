//! An aggregate's callbacks. DuckDB owns the memory of each group, and passes pointers to it.

use libduckdb_sys as ffi;
use udaf::engine::{ForeignState, error};
use udaf::{AggregateFunction, Result};

use super::cast::Casts;
use super::read::Loan;
use super::types::logical;
use super::write::write;
use super::{Owned, c_text, guard, keep, read, release};
use crate::binding::Binding;
use crate::overloads;
use crate::parameter::blame_infinity;

pub(super) unsafe fn register(
    connection: ffi::duckdb_connection,
    function: &AggregateFunction,
    casts: &mut Casts,
) -> Result<()> {
    let name = c_text(function.name());
    let within = |error| function.blame(error);
    // SAFETY: DuckDB copies what it is given, and keeps the binding for as long as the function.
    unsafe {
        let set = Owned(
            ffi::duckdb_create_aggregate_function_set(name.as_ptr()),
            ffi::duckdb_destroy_aggregate_function_set,
        );
        for overload in overloads::of_aggregate(function)? {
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
            let binding = keep(Binding::new(function.clone(), overload));
            ffi::duckdb_aggregate_function_set_extra_info(one.0, binding, Some(release::<Binding>));
            ffi::duckdb_add_aggregate_function_to_set(set.0, one.0);
        }
        match ffi::duckdb_register_aggregate_function_set(connection, set.0) {
            ffi::DuckDBSuccess => Ok(()),
            _ => Err(within(error!(Plan, "DuckDB refuses to register it"))),
        }
    }
}

unsafe fn binding<'a>(info: ffi::duckdb_function_info) -> &'a Binding {
    // SAFETY: `register` gave every overload one.
    unsafe { &*ffi::duckdb_aggregate_function_get_extra_info(info).cast() }
}

unsafe fn run(info: ffi::duckdb_function_info, work: impl FnOnce() -> Result<()>) {
    // SAFETY: `info` is the current callback's.
    unsafe {
        let work = || work().map_err(|error| binding(info).calls.function().blame(error));
        guard(work, |message| ffi::duckdb_aggregate_function_set_error(info, message));
    }
}

unsafe fn states<'a>(
    pointers: *mut ffi::duckdb_aggregate_state,
    count: usize,
) -> &'a [ForeignState] {
    if count == 0 {
        return &[];
    }
    // SAFETY: a `ForeignState` is a pointer, and DuckDB passes this many.
    unsafe { std::slice::from_raw_parts(pointers.cast(), count) }
}

unsafe extern "C" fn size(info: ffi::duckdb_function_info) -> u64 {
    // SAFETY: `info` is this callback's.
    ForeignState::bytes(unsafe { binding(info).calls.function() }) as u64
}

unsafe extern "C" fn initialize(
    _: ffi::duckdb_function_info,
    mut state: ffi::duckdb_aggregate_state,
) {
    // SAFETY: the memory has the size that `size` gave.
    unsafe { states(&raw mut state, 1)[0].initialize() }
}

unsafe extern "C" fn update(
    info: ffi::duckdb_function_info,
    input: ffi::duckdb_data_chunk,
    targets: *mut ffi::duckdb_aggregate_state,
) {
    // SAFETY: there is a state for each row, and this thread has them to itself. No lent column
    // outlives this callback: a call keeps only constants, which are copied, a buffer owns what it
    // holds, an author's method borrows for the length of its call, and an error is text.
    unsafe {
        run(info, || {
            let binding = binding(info);
            let parameters = &binding.overload.parameters;
            let loan = Loan::of(parameters.len() - binding.overload.constants);
            let (columns, rows @ 1..) = read::columns(input, parameters, Some(&loan))? else {
                return Ok(());
            };
            let call = binding.call(&columns)?;
            ForeignState::reduce(&call, &columns[..call.argument_count()], states(targets, rows))
                .map_err(|error| blame_infinity(error, &columns))
        });
    }
}

unsafe extern "C" fn combine(
    info: ffi::duckdb_function_info,
    sources: *mut ffi::duckdb_aggregate_state,
    targets: *mut ffi::duckdb_aggregate_state,
    count: u64,
) {
    // SAFETY: this thread has the targets to itself. The sources may be shared, and are only read.
    unsafe {
        let [targets, sources] = [targets, sources].map(|own| states(own, count as usize));
        run(info, || ForeignState::merge(targets, sources));
    }
}

unsafe extern "C" fn finalize(
    info: ffi::duckdb_function_info,
    sources: *mut ffi::duckdb_aggregate_state,
    result: ffi::duckdb_vector,
    count: u64,
    offset: u64,
) {
    // SAFETY: the states are only read, and `result` has room for them.
    unsafe {
        run(info, || match states(sources, count as usize) {
            [] => Ok(()),
            sources => {
                let results = ForeignState::finish(sources, || binding(info).result_of_nothing())?;
                write(result, offset as usize, &results, None)
            }
        });
    }
}

unsafe extern "C" fn destroy(targets: *mut ffi::duckdb_aggregate_state, count: u64) {
    // SAFETY: DuckDB is done with these states.
    unsafe { ForeignState::destroy(states(targets, count as usize)) }
}
