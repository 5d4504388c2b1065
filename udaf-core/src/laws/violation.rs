//! A law that does not hold, with the rows that show it.

use std::fmt;

use crate::Error;

/// A broken law, or the reason why the laws could not be checked.
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
pub struct Violation {
    pub(super) law: Option<&'static str>,
    pub(super) message: String,
}

impl Violation {
    /// The law, as the [table](super) words it. None if `zero` or `reduce` panicked, or the check
    /// itself could not run.
    pub fn law(&self) -> Option<&str> {
        self.law
    }
}

impl From<Error> for Violation {
    fn from(error: Error) -> Self {
        Self { law: None, message: format!("cannot check the laws: {error}") }
    }
}

impl fmt::Debug for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
