//! The functions that the server calls.
//!
//! pgrx turns the server's errors into panics, and `answer` turns them back. So nothing here
//! calls the server from inside udaf's own guard, which would swallow an error or a cancellation.
#![allow(unsafe_code, reason = "this is the boundary to the server")]

mod frame;
mod group;
pub(crate) mod load;
mod memory;
mod read;
mod scalar;
mod site;
mod types;
mod write;

use std::ffi::CStr;

use pgrx::pg_sys::{self, Datum, NullableDatum};
use pgrx::{PgLogLevel, PgSqlErrorCode};
use udaf::{Error, ErrorKind, Result};

use self::types::Type;

/// One call by the server. It is valid until that returns.
#[derive(Clone, Copy)]
struct Invocation(pg_sys::FunctionCallInfo);

impl Invocation {
    #[inline]
    fn arguments(&self) -> &[NullableDatum] {
        // SAFETY: the server passes this many.
        unsafe { (*self.0).args.as_slice((*self.0).nargs as usize) }
    }

    /// The name that the script gave the function.
    fn name(self) -> String {
        // SAFETY: a function that is being called has a name.
        unsafe { CStr::from_ptr(pg_sys::get_func_name((*(*self.0).flinfo).fn_oid)) }
            .to_string_lossy()
            .into_owned()
    }

    /// The types of the arguments from this one on.
    fn types(self, first: usize) -> Result<Vec<Type>> {
        let of = |(argument, at): (&NullableDatum, i32)| {
            // SAFETY: the argument has the type that the server says.
            unsafe {
                Type::new(pg_sys::get_fn_expr_argtype((*self.0).flinfo, at), value_of(argument))
            }
        };
        self.arguments().iter().zip(0..).skip(first).map(of).collect()
    }

    fn result_type(self) -> Result<Type> {
        // SAFETY: there is no value to misread.
        unsafe { Type::new(pg_sys::get_fn_expr_rettype((*self.0).flinfo), None) }
    }

    /// What this place in the query keeps between calls.
    ///
    /// # Safety
    /// Each exported function asks for one type only.
    #[inline]
    unsafe fn kept<'a, T>(self, make: impl FnOnce() -> Result<T>) -> Result<&'a T> {
        // SAFETY: `fn_extra` is ours, and lasts as long as `fn_mcxt`.
        unsafe {
            let place = (*self.0).flinfo;
            if (*place).fn_extra.is_null() {
                (*place).fn_extra = memory::keep((*place).fn_mcxt, make()?).cast();
            }
            Ok(&*(*place).fn_extra.cast())
        }
    }

    /// The memory of the current group or frame.
    fn group_memory(self) -> Result<pg_sys::MemoryContext> {
        let mut memory = std::ptr::null_mut();
        // SAFETY: it only looks at the call.
        match unsafe { pg_sys::AggCheckCallContext(self.0, &raw mut memory) } {
            0 => Err(Error::new(ErrorKind::Plan, "only an aggregate may call this function")),
            _ => Ok(memory),
        }
    }

    /// Whether an aggregate has an ORDER BY, of its own or in its window.
    fn has_order(self) -> bool {
        // SAFETY: the context is that of an aggregate, or else of a window.
        unsafe {
            match pg_sys::AggGetAggref(self.0).as_ref() {
                Some(call) => !call.aggorder.is_null() || !call.aggdistinct.is_null(),
                None if pgrx::is_a((*self.0).context, pg_sys::NodeTag::T_WindowAggState) => {
                    let plan = (*(*self.0).context.cast::<pg_sys::PlanState>()).plan;
                    (*plan.cast::<pg_sys::WindowAgg>()).ordNumCols > 0
                }
                None => false,
            }
        }
    }
}

#[inline]
fn value_of(argument: &NullableDatum) -> Option<Datum> {
    (!argument.isnull).then_some(argument.value)
}

#[cold]
fn raise(error: &Error) -> ! {
    let code = match error.kind() {
        ErrorKind::Plan => PgSqlErrorCode::ERRCODE_INVALID_PARAMETER_VALUE,
        ErrorKind::Function | ErrorKind::Panic => {
            PgSqlErrorCode::ERRCODE_EXTERNAL_ROUTINE_EXCEPTION
        }
        _ => PgSqlErrorCode::ERRCODE_DATA_EXCEPTION,
    };
    let message = error.to_string().replace('\0', "\\0");
    pg_sys::panic::ErrorReport::new(code, message, "udaf").report(PgLogLevel::ERROR);
    unreachable!("an error does not return")
}

#[inline(always)]
unsafe fn answer(
    call: pg_sys::FunctionCallInfo,
    work: unsafe fn(Invocation) -> Result<Option<Datum>>,
) -> Datum {
    // SAFETY: the server has called, and nothing with a destructor is outside the guard.
    unsafe {
        pg_sys::panic::pgrx_extern_c_guard(|| {
            let result = work(Invocation(call)).unwrap_or_else(|error| raise(&error));
            (*call).isnull = result.is_none();
            result.unwrap_or(Datum::from(0))
        })
    }
}

macro_rules! export {
    ($($symbol:literal = $work:path;)*) => {$(
        const _: () = {
            #[unsafe(export_name = $symbol)]
            unsafe extern "C-unwind" fn function(call: pg_sys::FunctionCallInfo) -> Datum {
                // SAFETY: the script declares it with the arguments that it takes.
                unsafe { answer(call, $work) }
            }

            #[unsafe(export_name = concat!("pg_finfo_", $symbol))]
            extern "C" fn convention() -> &'static pg_sys::Pg_finfo_record {
                &pg_sys::Pg_finfo_record { api_version: 1 }
            }
        };
    )*};
}

export! {
    "udaf_step" = group::step;
    "udaf_final" = group::finish;
    "udaf_combine" = group::combine;
    "udaf_serialize" = group::serialize;
    "udaf_deserialize" = group::deserialize;
    "udaf_enter" = frame::enter;
    "udaf_leave" = frame::leave;
    "udaf_frame" = frame::finish;
    "udaf_scalar" = scalar::evaluate;
    "udaf_finish" = scalar::finish;
}
