//! The one error type.

use std::fmt;
use std::sync::Arc;

use arrow_schema::ArrowError;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something failed. The message names the file, column or aggregate at fault.
///
/// `Debug` prints the message too, so the error reads well when `main` returns it.
/// `source()` gives the I/O, Arrow or Parquet error behind it, if there is one.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    names_function: bool,
    cause: Option<Arc<Cause>>,
}

/// It is only ever read, so it need not cost `Error` its `UnwindSafe`.
type Cause = std::panic::AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>;

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The query is wrong: an unknown name, a type that does not fit, a bad constant.
    Plan,
    /// The input holds something that cannot be read.
    Data,
    /// An aggregate or scalar function returned an error.
    Function,
    /// An aggregate or scalar function panicked.
    Panic,
    /// Stored state is damaged, or does not fit the query.
    State,
    /// A file could not be read or written.
    Io,
    /// The work does not fit the memory limit.
    Memory,
    /// The run was cancelled.
    Cancelled,
}

impl Error {
    /// An error with a message of the caller's.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details { kind, message, names_function: false, cause: None }))
    }

    /// An error with the message of another, which is its `source()`.
    #[doc(hidden)]
    #[cold]
    pub fn caused_by(kind: ErrorKind, cause: Box<dyn std::error::Error + Send + Sync>) -> Self {
        let mut error = Self::new(kind, &cause);
        error.0.cause = Some(Arc::new(std::panic::AssertUnwindSafe(cause)));
        error
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Says where the error arose, ahead of its message.
    #[cold]
    #[must_use]
    pub fn within(mut self, place: impl fmt::Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// Like `within`, but only once, since adapters nest one function's kernels.
    pub(crate) fn within_function(mut self, place: impl fmt::Display) -> Self {
        if std::mem::replace(&mut self.0.names_function, true) { self } else { self.within(place) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.as_ref().map(|cause| cause.0.as_ref() as _)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::IoError(_, cause) => cause.into(),
            other => Self::caused_by(ErrorKind::Data, other.into()),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::caused_by(ErrorKind::Io, error.into())
    }
}

/// Builds an [`Error`] from the name of an [`ErrorKind`] and a format string.
///
/// ```
/// let error = udaf_core::engine::error!(Data, "{} is not a date", 32);
/// assert_eq!(error.kind(), udaf_core::ErrorKind::Data);
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, ::core::format_args!($($message)+))
    };
}
