//! Drops an author's values, whose destructors may panic.
//!
//! A destructor runs where no error can be returned, and perhaps during another panic, when a
//! second one would abort the process. So its panic is caught on the spot, and goes no further.

use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Drops a value, and survives a panic in its destructor. It costs nothing unless there is one.
#[inline]
pub fn drop_quietly<T>(value: T) {
    if std::mem::needs_drop::<T>()
        && let Err(payload) = catch_unwind(AssertUnwindSafe(|| drop(value)))
    {
        // A payload may panic in turn, and so on without end.
        std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
}

/// A value that is dropped quietly, unless it is taken out.
pub(crate) struct Quiet<T>(pub(crate) Option<T>);

impl<T> Quiet<T> {
    #[inline]
    pub(crate) fn new(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T> Deref for Quiet<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.as_ref().expect("a value that is taken out is not read")
    }
}

impl<T> Drop for Quiet<T> {
    #[inline]
    fn drop(&mut self) {
        drop_quietly(self.0.take());
    }
}

/// A `Vec`, or its iterator, whose elements are dropped quietly one by one.
#[derive(Default)]
pub(crate) struct EachQuiet<C: IntoIterator + Default>(pub(crate) C);

impl<C: IntoIterator + Default> EachQuiet<C> {
    pub(crate) fn take(&mut self) -> C {
        std::mem::take(&mut self.0)
    }
}

impl<C: IntoIterator + Default> Deref for EachQuiet<C> {
    type Target = C;

    #[inline]
    fn deref(&self) -> &C {
        &self.0
    }
}

impl<C: IntoIterator + Default> DerefMut for EachQuiet<C> {
    #[inline]
    fn deref_mut(&mut self) -> &mut C {
        &mut self.0
    }
}

impl<C: IntoIterator + Default> Drop for EachQuiet<C> {
    fn drop(&mut self) {
        if std::mem::needs_drop::<C::Item>() {
            self.take().into_iter().for_each(drop_quietly);
        }
    }
}
