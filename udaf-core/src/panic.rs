//! Panics in an author's code, which must reach neither an engine nor another panic.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Error, Result, error};

/// Turns a panic into an error, as each callback of a foreign engine must.
#[inline]
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| Err(error_of(payload)))
}

#[cold]
fn error_of(payload: Box<dyn std::any::Any + Send>) -> Error {
    // A comparison has no other way to fail.
    if let Some(error) = payload.downcast_ref::<Error>() {
        return error.clone();
    }
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
    let error = error!(Panic, "panicked: {}", text.unwrap_or("no message"));
    drop_quietly(payload);
    error
}

/// Runs a destructor. It runs where no error can be returned, and perhaps during another panic, when
/// a second one would abort the process. So its panic goes no further.
pub(crate) fn ignore_panic(destructor: &mut dyn FnMut()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(destructor)) {
        // A payload may panic in turn, and so on without end.
        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
}

/// Drops a value, and survives a panic in its destructor.
#[inline]
pub fn drop_quietly<T>(value: T) {
    drop(CatchOnDrop::new(value));
}

/// A value whose destructor may panic, and does no harm if it does.
pub(crate) struct CatchOnDrop<T>(pub(crate) Option<T>);

impl<T> CatchOnDrop<T> {
    #[inline]
    pub(crate) fn new(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T> Deref for CatchOnDrop<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.as_ref().expect("a value that is taken out is not read")
    }
}

impl<T> Drop for CatchOnDrop<T> {
    #[inline]
    fn drop(&mut self) {
        if const { std::mem::needs_drop::<T>() } && self.0.is_some() {
            ignore_panic(&mut || self.0 = None);
        }
    }
}
