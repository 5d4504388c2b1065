//! The functions that the server calls.
//!
//! pgrx turns the server's errors into panics, and `answer` turns them back. So nothing here
//! calls the server from inside udaf's own guard, which would swallow a cancellation. Only strings are
//! compared there, which checks for none.
#![allow(unsafe_code, reason = "this is the boundary to the server")]

mod allocation;
mod collation;
mod frame;
mod group;
mod labels;
pub(crate) mod load;
mod memory;
mod numeric;
mod plan;
mod queue;
mod read;
mod scalar;
mod site;
mod text;
mod types;
mod write;

use std::ffi::c_char;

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
    fn name(self) -> Result<String> {
        // SAFETY: a function that is being called has a name.
        unsafe { text::from_c(pg_sys::get_func_name((*(*self.0).flinfo).fn_oid)) }
    }

    /// The one that the server has derived from the arguments.
    fn collation(self) -> pg_sys::Oid {
        // SAFETY: the call is under way.
        unsafe { (*self.0).fncollation }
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

    /// `record` is the modifier of an anonymous record in it.
    fn result_type(self, record: Option<i32>) -> Result<Type> {
        // SAFETY: the call is under way.
        Type::with_record(unsafe { pg_sys::get_fn_expr_rettype((*self.0).flinfo) }, record)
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
}

#[inline]
fn value_of(argument: &NullableDatum) -> Option<Datum> {
    (!argument.isnull).then_some(argument.value)
}

/// An error as the server takes it. Its message is in the server's memory.
#[cold]
fn described(error: &Error) -> (PgSqlErrorCode, *const c_char) {
    let code = match error.kind() {
        ErrorKind::Plan => PgSqlErrorCode::ERRCODE_INVALID_PARAMETER_VALUE,
        ErrorKind::Function | ErrorKind::Panic => {
            PgSqlErrorCode::ERRCODE_EXTERNAL_ROUTINE_EXCEPTION
        }
        ErrorKind::Memory => PgSqlErrorCode::ERRCODE_OUT_OF_MEMORY,
        _ => PgSqlErrorCode::ERRCODE_DATA_EXCEPTION,
    };
    // SAFETY: the message is a C string.
    (code, unsafe { pg_sys::pstrdup(text::message(&error.to_string()).as_ptr()) })
}

/// pgrx's own reports, and its wrapper of this function, take the message for UTF-8.
///
/// # Safety
/// It jumps to the server, so no frame that it leaves may have a destructor that matters.
#[cold]
unsafe fn report(level: PgLogLevel, code: PgSqlErrorCode, message: *const c_char) -> ! {
    unsafe extern "C-unwind" {
        fn ThrowErrorData(data: *mut pg_sys::ErrorData);
    }
    let (elevel, sqlerrcode, message) = (level as i32, code as i32, message.cast_mut());
    let mut data = pg_sys::ErrorData { elevel, sqlerrcode, message, ..Default::default() };
    // SAFETY: the server copies the message.
    unsafe { ThrowErrorData(&raw mut data) };
    unreachable!("an error does not return")
}

/// # Safety
/// `call` is the server's, for a function whose arguments are those that the work expects.
#[inline(always)]
unsafe fn answer(
    call: pg_sys::FunctionCallInfo,
    work: unsafe fn(Invocation) -> Result<Option<Datum>>,
) -> Datum {
    // SAFETY: the server has called, and nothing with a destructor is outside the guard.
    unsafe {
        let outcome = pg_sys::panic::pgrx_extern_c_guard(|| {
            let _called = allocation::Called::new();
            work(Invocation(call)).map_err(|error| described(&error))
        });
        let result =
            outcome.unwrap_or_else(|(code, message)| report(PgLogLevel::ERROR, code, message));
        (*call).isnull = result.is_none();
        result.unwrap_or(Datum::from(0))
    }
}

macro_rules! export {
    ($($symbol:literal = $work:path;)*) => {$(
        const _: () = {
            /// # Safety
            /// The server is calling the function that the script declares for this.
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
