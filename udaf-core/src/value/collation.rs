//! The order of strings under an engine's collation.
//!
//! `Ord` takes no context, so a call's collation is set for the thread while its methods run. An
//! aggregate that only carries strings never meets it, and one that compares them is refused only
//! if the engine cannot say how.

use std::borrow::Cow;
use std::cell::Cell;
use std::cmp::Ordering;

use crate::{Error, Value, error};

/// How the strings of an [`Operand`](crate::engine::Operand) compare, if not by their bytes.
///
/// A remedy is what the user may write to compare bytes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Collation {
    /// Different bytes are different strings, and the engine's function orders them.
    Ordered {
        /// It is given `id`, and two strings that differ.
        compare: fn(u32, &str, &str) -> Ordering,
        /// The engine's number for the collation.
        id: u32,
        /// See above.
        remedy: &'static str,
    },
    /// Strings compare as they would with each letter in lower case.
    Lowercase {
        /// See above.
        remedy: &'static str,
    },
    /// Different bytes are different strings, in an order that cannot be known.
    UnknownOrder {
        /// See above.
        remedy: &'static str,
    },
    /// Different bytes may be one string, as where letter case is ignored.
    UnknownEquality {
        /// See above.
        remedy: &'static str,
    },
}

thread_local! {
    static CURRENT: Cell<Option<Collation>> = const { Cell::new(None) };
}

impl Collation {
    /// Tells collations apart. That of which less is known is the greater.
    pub(crate) fn key(self) -> (u8, u32) {
        match self {
            Self::Ordered { id, .. } => (0, id),
            Self::Lowercase { .. } => (1, 0),
            Self::UnknownOrder { .. } => (2, 0),
            Self::UnknownEquality { .. } => (3, 0),
        }
    }

    pub(crate) fn current() -> Option<Self> {
        CURRENT.get()
    }

    /// Without a collation, that of any call around this one stays.
    #[inline]
    pub(crate) fn during<T>(own: Option<Self>, work: impl FnOnce() -> T) -> T {
        struct Reset(Option<Collation>);
        impl Drop for Reset {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _reset = own.map(|own| Reset(CURRENT.replace(Some(own))));
        work()
    }

    /// The error for an aggregate that would compare the strings by their bytes.
    #[cold]
    pub fn refusal(self) -> Error {
        let (Self::Ordered { remedy, .. }
        | Self::Lowercase { remedy }
        | Self::UnknownOrder { remedy }
        | Self::UnknownEquality { remedy }) = self;
        error!(Plan, "it cannot compare these values under their collation; {remedy}")
    }

    fn refuse(self) -> ! {
        std::panic::resume_unwind(Box::new(self.refusal()))
    }
}

#[inline]
pub(super) fn compare(left: &str, right: &str) -> Ordering {
    match CURRENT.get() {
        None => left.cmp(right),
        Some(_) if left == right => Ordering::Equal,
        Some(Collation::Ordered { compare, id, .. }) => compare(id, left, right),
        Some(Collation::Lowercase { .. }) => lowercase(left).cmp(lowercase(right)),
        Some(unknown) => unknown.refuse(),
    }
}

/// One letter for each, as Unicode's simple mapping has it.
fn lowercase(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter_map(|own| own.to_lowercase().next())
}

/// The same bytes for all strings that are equal. It fails the call if they cannot be known.
#[inline]
pub(super) fn canonical(text: &str) -> Cow<'_, str> {
    match CURRENT.get() {
        Some(unknown @ Collation::UnknownEquality { .. }) => unknown.refuse(),
        Some(Collation::Lowercase { .. }) => lowercase(text).collect::<String>().into(),
        _ => text.into(),
    }
}

/// Fails the call unless the value's bytes stand for all values that equal it.
pub(crate) fn require_canonical(value: &Value) {
    match (CURRENT.get(), value) {
        (Some(Collation::Lowercase { .. }), Value::String(text)) if canonical(text) == *text => {}
        (Some(own @ (Collation::UnknownEquality { .. } | Collation::Lowercase { .. })), _) => {
            own.refuse()
        }
        _ => {}
    }
}
