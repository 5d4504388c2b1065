//! Checks that an aggregate gives one answer however its rows are split, merged and stored.
//!
//! | law | it holds if |
//! |---|---|
//! | finish can be repeated | finishing twice, or before more rows, changes nothing |
//! | the encoding round-trips | a stored buffer goes on as the original does |
//! | zero is an identity | merging with the zero, on either side, changes nothing |
//! | merge is commutative | `a + b` equals `b + a`; not asked of an `ordered` aggregate |
//! | merge is associative | `(a + b) + c` equals `a + (b + c)` |
//! | every split equals the sequential fold | merged parts equal one pass over the rows |
//! | reduce works after merge | rows may follow a merge |
//! | retract undoes reduce | taking out the oldest rows equals never having added them |
//! | windows give the same results | the aggregate that is given to [`in_windows`](AggregateFunction::in_windows) agrees, as rows come and go |
//! | distinct rows give the same result | the aggregate that is given to [`over_distinct`](AggregateFunction::over_distinct) agrees |
//! | an upgraded buffer behaves like a new one | state of an earlier version that gives the same results still does after its upgrade |
//! | a batch equals its rows | `#[reduce(batch)]` equals `#[reduce]` on each row in turn; the other laws use `#[reduce]` alone |
//!
//! Buffers are compared by their results, so they need no `PartialEq` or `Debug`. Each `#[finish]` is
//! checked in turn.
//!
//! The laws are tried on small plain rows, then on rows seeded from the constants and from the
//! literals in the aggregate's `impl` block, then on parts of thousands of rows. On the last two,
//! what overflow, rounding or a sketch's approximation can explain is no violation.

mod arguments;
mod axis;
mod budget;
mod chance;
mod checker;
mod constants;
mod coverage;
mod doubt;
mod draw;
mod equality;
mod evidence;
mod inputs;
mod law;
mod leaves;
mod pinned;
mod place;
mod plain;
mod search;
mod seeds;
mod shrink;
mod trial;
mod violation;
mod witness;

use std::fmt;
use std::io::Write;
use std::ops::RangeBounds;

use arrow_array::ArrayRef;
use proptest::strategy::Strategy;

use self::arguments::Hints;
use self::budget::DEFAULT_CASES;
use self::checker::Checker;
use self::inputs::Inputs;
pub use self::pinned::check_stored_forms;
pub use self::violation::Violation;
use crate::author::aggregate::Given;
use crate::author::constants::{Constants, NoConstants};
use crate::{Aggregate, AggregateFunction, Column, IntoConstant, Result, Signature};
pub use proptest;

/// A test harness hides what `eprintln!` prints in a test that passes.
fn print_note(note: &str) {
    drop(std::io::stderr().write_all(format!("note: {note}\n").as_bytes()));
}

/// Checks every law on generated rows. Call it in a test.
///
/// # Panics
/// If a law is broken, with the law, a shrunk input and both results.
#[track_caller]
pub fn check<A: Aggregate<Required: NoConstants<A>>>() {
    Laws::of::<A>().check();
}

/// A law check with options.
///
/// By default, rounding and overflow raise no alarm, and two errors count as equal results.
#[must_use = "call `check` or `run`"]
pub struct Laws {
    function: AggregateFunction,
    constants: Result<Vec<ArrayRef>>,
    checker: Checker,
}

impl Laws {
    /// For an aggregate without constants, or with a default for each.
    pub fn of<A: Aggregate<Required: NoConstants<A>>>() -> Self {
        Self::of_function(AggregateFunction::new::<A>())
    }

    /// For an aggregate with these constants: one value, or a tuple of several.
    pub fn with<A: Aggregate>(constants: Given<'_, A>) -> Self {
        Self {
            constants: A::Constants::to_arrays(constants),
            ..Self::of_function(AggregateFunction::new::<A>())
        }
    }

    /// For each overload of an erased aggregate that takes as many constants as are given.
    pub fn of_function(function: AggregateFunction) -> Self {
        let mut hints = Hints::default();
        let sorted = function.signatures().find(|own| own.sorted_by.is_some());
        sorted.into_iter().flat_map(Signature::sort_keys).for_each(|key| hints.sort_with_ties(key));
        let checker = Checker {
            inputs: None,
            equality: None,
            hints,
            extremes: false,
            cases: DEFAULT_CASES,
            seed: 0,
        };
        Self { function, constants: Ok(Vec::new()), checker }
    }

    /// Gives the next constant of an erased aggregate.
    pub fn constant(mut self, value: impl IntoConstant) -> Self {
        self.constants =
            self.constants.and_then(|earlier| Ok([earlier, vec![value.into_array()?]].concat()));
        self
    }

    /// Draws from these rows. Each is the one argument, or a tuple of several.
    pub fn rows(mut self, rows: impl IntoIterator<Item = impl IntoConstant>) -> Self {
        self.checker.inputs = Some(Inputs::among(rows.into_iter()));
        self
    }

    /// Draws rows from a [`proptest`] strategy.
    pub fn strategy<T: Column + fmt::Debug>(
        mut self,
        rows: impl Strategy<Value = T> + 'static,
    ) -> Self {
        self.checker.inputs = Some(Ok(Inputs::from_strategy(rows)));
        self
    }

    /// Says that rows arrive in ascending order of this argument or row field, as under `order_by`.
    ///
    /// A further call names the argument that breaks ties.
    pub fn sorted_by(mut self, argument: &str) -> Self {
        self.checker.hints.sort_by(argument);
        self
    }

    /// Keeps an argument or row field within a range of numbers, dates or times, such as `1..=100`.
    pub fn range<T: IntoConstant + Clone>(
        mut self,
        argument: &str,
        range: impl RangeBounds<T>,
    ) -> Self {
        self.checker.hints.limit(argument, &range);
        self
    }

    /// Compares results with this, such as within a sketch's error. `T` is the result's type.
    pub fn equality<T: Column>(mut self, are_equal: impl Fn(&T, &T) -> bool + 'static) -> Self {
        self.checker.equality = Some(equality::given(are_equal));
        self
    }

    /// Also generates NaN, infinities and the largest and smallest numbers.
    ///
    /// A plain integer overflow shows only where it panics, as it does under `cargo test`.
    pub fn extremes(mut self) -> Self {
        self.checker.extremes = true;
        self
    }

    /// Tries each law on this many inputs. The default is 256.
    pub fn cases(mut self, cases: u32) -> Self {
        self.checker.cases = cases;
        self
    }

    /// Draws other inputs. A seed gives the same ones in every run.
    pub fn seed(mut self, seed: u64) -> Self {
        self.checker.seed = seed;
        self
    }

    /// Like [`run`](Self::run), for a test. It prints any [`notes`](Self::notes).
    ///
    /// # Panics
    /// If a law is broken, with the law, a shrunk input and both results.
    #[track_caller]
    pub fn check(&self) {
        match self.notes() {
            Ok(notes) => notes.iter().for_each(|note| print_note(note)),
            Err(violation) => panic!("{violation}"),
        }
    }

    /// Checks every law, and gives the first that is broken.
    pub fn run(&self) -> Result<(), Violation> {
        self.notes().map(drop)
    }

    /// Like [`run`](Self::run), and says what a check that passed could not show, such as that a
    /// buffer field never left its zero.
    pub fn notes(&self) -> Result<Vec<String>, Violation> {
        self.checker.check(&self.function, &self.constants.clone()?)
    }
}

impl fmt::Debug for Laws {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Laws").field("function", &self.function).finish_non_exhaustive()
    }
}
