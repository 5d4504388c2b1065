//! The traits that the macros implement, and those through which they judge an author's types.

use std::fmt::Display;
use std::ops::Range;

use arrow_array::ArrayRef;

use super::constants::{Constants, Defaults};
use super::literal::Literal;
use crate::column::argument::Arguments;
use crate::{Column, Error, ErrorKind, Result, error};

/// An aggregate's buffer: what one group remembers. Derive it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an aggregate's buffer",
    label = "this struct does not derive `Udaf`",
    note = "add `#[derive(Udaf, Clone)]` to the struct"
)]
pub trait Udaf: Column + Clone {
    /// Set by `#[udaf(version = …)]`. State stored under another version is refused, unless the
    /// struct `upgrades` that one.
    const VERSION: u32;
    #[doc(hidden)]
    const DOC: &'static str;

    #[doc(hidden)]
    fn earlier_versions<V: Versions>(_: &mut V) {}
}

/// Collects the buffers that one upgrades, the newest first.
pub trait Versions {
    /// Adds one. `name` is what an aggregate on it is called by default.
    fn add_buffer<Old: Udaf, New: Udaf>(
        &mut self,
        name: &'static str,
        upgrade: fn(Old) -> Result<New>,
    );

    /// Says that the last one still has its methods.
    fn add_aggregate<Old: Aggregate>(&mut self);
}

/// A buffer with its methods. `#[udaf::aggregate]` implements it; its members are private.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an aggregate",
    label = "this type has no `#[udaf::aggregate]` impl",
    note = "put `#[udaf::aggregate]` on an `impl` block with `#[reduce]`, `#[merge]` and \
            `#[finish]` methods"
)]
pub trait Aggregate: Sized + 'static {
    /// `Self`, through a gate that reports a missing derive once.
    #[doc(hidden)]
    type Buffer: Udaf;
    #[doc(hidden)]
    type Arguments: Arguments;
    #[doc(hidden)]
    type Constants: Constants;
    /// `()` if a call needs no constants.
    #[doc(hidden)]
    type Required;
    #[doc(hidden)]
    type Output: Column;
    #[doc(hidden)]
    const DESCRIPTION: Description;
    /// If so, the macro writes `finish_shared`, and otherwise `finish_buffer`.
    #[doc(hidden)]
    const FINISH_ONLY_READS: bool = false;

    #[doc(hidden)]
    fn literals() -> Literal;

    #[doc(hidden)]
    fn other_finishes<F: Finishes>(_: &mut F) {}

    #[doc(hidden)]
    fn trailing_defaults() -> Defaults;

    #[doc(hidden)]
    fn check_constants(constants: &ConstantValues<Self>) -> Result<()>;

    #[doc(hidden)]
    fn zero_buffer(constants: &ConstantValues<Self>) -> Result<Self::Buffer>;

    #[doc(hidden)]
    fn reduce_row(
        buffer: &mut Self::Buffer,
        row: Passed<'_, Self>,
        constants: &ConstantValues<Self>,
    ) -> Result<()>;

    #[doc(hidden)]
    fn reduce_batch(
        _: &mut Self::Buffer,
        _columns: &[ArrayRef],
        _rows: Range<usize>,
        _: &ConstantValues<Self>,
    ) -> Result<()> {
        Err(error!(Plan, "there is no `#[reduce(batch)]` method"))
    }

    #[doc(hidden)]
    fn retract_row(
        _: &mut Self::Buffer,
        _: Passed<'_, Self>,
        _: &ConstantValues<Self>,
    ) -> Result<()> {
        Err(error!(Plan, "there is no `#[retract]` method"))
    }

    #[doc(hidden)]
    fn merge_buffer(
        buffer: &mut Self::Buffer,
        other: Other<'_, Self::Buffer>,
        constants: &ConstantValues<Self>,
    ) -> Result<()>;

    #[doc(hidden)]
    #[inline]
    fn finish_buffer(
        buffer: &mut Self::Buffer,
        constants: &ConstantValues<Self>,
    ) -> Result<Self::Output> {
        Self::finish_shared(buffer, constants)
    }

    #[doc(hidden)]
    fn finish_shared(_: &Self::Buffer, _: &ConstantValues<Self>) -> Result<Self::Output> {
        Err(error!(Plan, "`#[finish]` changes the buffer"))
    }
}

/// Collects an aggregate's additional `#[finish]` methods. Each is an aggregate on the same buffer.
pub trait Finishes {
    /// Adds one.
    fn add<A: Aggregate>(&mut self);
}

/// An aggregate's constants, as a call holds them.
pub type ConstantValues<A> = <<A as Aggregate>::Constants as Constants>::Owned;
/// An aggregate's constants, as a caller gives them: one value, or a tuple of several.
pub type Given<'a, A> = <<A as Aggregate>::Constants as Constants>::Given<'a>;
/// One row of an aggregate's arguments.
pub type Passed<'a, A> = <<A as Aggregate>::Arguments as Arguments>::Passed<'a>;

/// What the macro knows of an aggregate apart from its types.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Description {
    pub name: &'static str,
    /// Empty if its `#[finish]` gives none.
    pub finish_name: &'static str,
    pub doc: &'static str,
    pub argument_names: &'static [&'static str],
    pub constant_names: &'static [&'static str],
    pub methods: Methods,
    pub ordered: bool,
    pub volatile: bool,
    pub sorted_by: &'static [&'static str],
    pub merges: bool,
    /// Whether each constant is one that no buffer depends on.
    pub finish_only: &'static [bool],
    /// The same for the constants of the aggregate's first function.
    pub first_finish_only: &'static [bool],
}

/// The author's name for each method; empty where there is none.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Methods {
    pub zero: &'static str,
    pub reduce: &'static str,
    pub batch: &'static str,
    pub retract: &'static str,
    pub merge: &'static str,
    pub finish: &'static str,
}

/// The buffer being merged in. It is cloned only if it is shared and the author wants to own it.
pub enum Other<'a, B> {
    /// Still in use elsewhere.
    Shared(&'a B),
    /// Given up: the holder drops whatever is left.
    Spare(&'a mut Option<B>),
}

impl<'a, B> Other<'a, B> {
    #[inline]
    pub(crate) fn shared(self) -> &'a B {
        match self {
            Self::Shared(buffer) => buffer,
            Self::Spare(buffer) => buffer.as_ref().expect("a spare buffer is merged once"),
        }
    }
}

/// The second argument of `#[merge]`.
#[diagnostic::on_unimplemented(
    message = "`#[merge]` must take another `{B}`, not `{Self}`",
    label = "expected `&Self` or `Self`",
    note = "`#[merge]` combines two buffers of the same aggregate; `#[reduce]` takes the input"
)]
pub trait MergeOperand<'a, B> {
    /// The operand in the form that the author asked for.
    fn from_other(other: Other<'a, B>) -> Self;
}

#[diagnostic::do_not_recommend]
impl<'a, B> MergeOperand<'a, B> for &'a B {
    #[inline]
    fn from_other(other: Other<'a, B>) -> Self {
        other.shared()
    }
}

#[diagnostic::do_not_recommend]
impl<'a, B: Clone> MergeOperand<'a, B> for B {
    #[inline]
    fn from_other(other: Other<'a, B>) -> Self {
        match other {
            Other::Shared(buffer) => buffer.clone(),
            Other::Spare(buffer) => buffer.take().expect("a spare buffer is merged once"),
        }
    }
}

#[cold]
fn failure(cause: impl Display) -> Error {
    Error::new(ErrorKind::Function, cause)
}

/// What `#[check]`, `#[zero]`, `#[reduce]`, `#[retract]` and `#[merge]` may return.
#[diagnostic::on_unimplemented(
    message = "this method must return `{T}`, or a `Result` of it whose error is `Display`",
    label = "it returns `{Self}`"
)]
pub trait Outcome<T> {
    /// The value, or the author's error.
    fn into_result(outcome: Self) -> Result<T>;
}

#[diagnostic::do_not_recommend]
impl<T> Outcome<T> for T {
    #[inline]
    fn into_result(outcome: T) -> Result<T> {
        Ok(outcome)
    }
}

#[diagnostic::do_not_recommend]
impl<T, E: Display> Outcome<T> for Result<T, E> {
    #[inline]
    fn into_result(outcome: Self) -> Result<T> {
        outcome.map_err(failure)
    }
}

/// What `#[finish]` and a scalar function may return.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be a result")]
pub trait Returned {
    /// The column type of the result.
    type Output: Column;

    /// The value, or the author's error.
    fn into_output(returned: Self) -> Result<Self::Output>;
}

#[diagnostic::do_not_recommend]
impl<T: Column> Returned for T {
    type Output = T;

    #[inline]
    fn into_output(returned: T) -> Result<T> {
        Ok(returned)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Returned, E: Display> Returned for Result<T, E> {
    type Output = T::Output;

    #[inline]
    fn into_output(returned: Self) -> Result<T::Output> {
        T::into_output(returned.map_err(failure)?)
    }
}

macro_rules! borrowed_result {
    ($($type:ty => $owned:ty, |$returned:ident| $convert:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Returned for $type {
            type Output = $owned;

            fn into_output($returned: Self) -> Result<$owned> {
                Ok($convert)
            }
        }
    )*};
}
borrowed_result! {
    &str => String, |text| text.to_owned();
    Option<&str> => Option<String>, |text| text.map(str::to_owned);
    Vec<&str> => Vec<String>, |texts| texts.into_iter().map(str::to_owned).collect();
}

/// The zero of an aggregate without a `#[zero]` method.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no zero",
    label = "an aggregate needs an empty buffer to start from",
    note = "derive `Default`, or mark a function that returns `Self` with `#[zero]`"
)]
pub trait DefaultZero {
    /// The type's `Default`.
    fn default_zero() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> DefaultZero for T {
    #[inline]
    fn default_zero() -> Self {
        T::default()
    }
}

/// Names a type whose lifetimes are elided, as the return type of `fn(&'static ()) -> T`.
pub trait Elided {
    /// The type, with `'static` for each lifetime.
    type Type;
}

impl<T> Elided for fn(&'static ()) -> T {
    type Type = T;
}
