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
//!
//! Buffers are compared by their results, so they need no `PartialEq` or `Debug`.

mod equality;
mod inputs;
mod law;

use std::fmt;

use arrow_array::ArrayRef;
pub use proptest;
use proptest::strategy::{BoxedStrategy, Strategy};
use proptest::test_runner::{Config, RngAlgorithm, TestCaseError, TestError, TestRng, TestRunner};

use self::equality::Equality;
use self::inputs::{Case, Inputs};
use self::law::{LAWS, Subject};
use crate::aggregate::{Constants, Given, NoConstants};
use crate::function::operand::Operand;
use crate::{Aggregate, AggregateFunction, Column, Error, IntoConstant, Result, error};

const DEFAULT_CASES: u32 = 256;

/// Checks every law on generated rows. Call it in a test.
///
/// # Panics
/// If a law is broken, with the law, a shrunk input and both results.
#[track_caller]
pub fn check<A: Aggregate<Constants: NoConstants<A>>>() {
    Laws::of::<A>().check();
}

/// A law check with options.
///
/// By default, numbers are small multiples of 1/4 and floats are compared to nine digits, so
/// rounding and overflow raise no alarm. Two errors count as equal results.
#[must_use = "call `check` or `run`"]
pub struct Laws {
    function: AggregateFunction,
    constants: Result<Vec<ArrayRef>>,
    inputs: Option<Result<Inputs>>,
    equality: Option<Equality>,
    extremes: bool,
    cases: u32,
    seed: u64,
}

impl Laws {
    /// For an aggregate without constants.
    pub fn of<A: Aggregate<Constants: NoConstants<A>>>() -> Self {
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
        Self {
            function,
            constants: Ok(Vec::new()),
            inputs: None,
            equality: None,
            extremes: false,
            cases: DEFAULT_CASES,
            seed: 0,
        }
    }

    /// Gives the next constant of an erased aggregate.
    pub fn constant(mut self, value: impl IntoConstant) -> Self {
        self.constants =
            self.constants.and_then(|earlier| Ok([earlier, vec![value.into_array()?]].concat()));
        self
    }

    /// Draws from these rows. Each is the one argument, or a tuple of several.
    pub fn rows(self, rows: impl IntoIterator<Item = impl IntoConstant>) -> Self {
        Self { inputs: Some(Inputs::among(rows.into_iter())), ..self }
    }

    /// Draws rows from a [`proptest`] strategy.
    pub fn strategy<T: Column + fmt::Debug>(
        self,
        rows: impl Strategy<Value = T> + 'static,
    ) -> Self {
        Self { inputs: Some(Ok(Inputs::from_strategy(rows))), ..self }
    }

    /// Compares results with this, such as within a sketch's error. `T` is the result's type.
    pub fn equality<T: Column>(self, are_equal: impl Fn(&T, &T) -> bool + 'static) -> Self {
        Self { equality: Some(equality::given(are_equal)), ..self }
    }

    /// Also generates NaN, infinities and the largest and smallest numbers.
    ///
    /// A plain integer overflow shows only where it panics, as it does under `cargo test`.
    pub fn extremes(self) -> Self {
        Self { extremes: true, ..self }
    }

    /// Tries each law on this many inputs. The default is 256.
    pub fn cases(self, cases: u32) -> Self {
        Self { cases, ..self }
    }

    /// Draws other inputs. A seed gives the same ones in every run.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Like [`run`](Self::run), for a test.
    ///
    /// # Panics
    /// If a law is broken, with the law, a shrunk input and both results.
    #[track_caller]
    pub fn check(&self) {
        if let Err(violation) = self.run() {
            panic!("{violation}");
        }
    }

    /// Checks every law, and gives the first that is broken.
    pub fn run(&self) -> Result<(), Violation> {
        let constants = self.constants.clone()?;
        let signatures: Vec<_> = self
            .function
            .signatures()
            .filter(|signature| signature.constants.len() == constants.len())
            .collect();
        let all_inputs = match (&self.inputs, signatures.first()) {
            (_, None) => Err(error!(
                Plan,
                "`{}` does not take {} constants",
                self.function.name(),
                constants.len()
            ))?,
            (Some(given), Some(first)) => vec![given.clone()?.spread(first)],
            (None, _) => signatures
                .iter()
                .flat_map(|signature| Inputs::generated(signature, self.extremes))
                .collect(),
        };
        for inputs in all_inputs {
            let columns = inputs
                .fields
                .iter()
                .map(|field| Operand::column(field.name(), field.data_type().clone()));
            let call = self.function.bind(
                &columns
                    .chain(constants.iter().cloned().map(Operand::constant))
                    .collect::<Vec<_>>(),
            )?;
            let equality =
                self.equality.clone().unwrap_or_else(|| equality::approximate(call.signature()));
            self.run_laws(&Subject::new(call, inputs.fields.clone(), equality), &inputs.cases())?;
        }
        Ok(())
    }

    fn run_laws(&self, subject: &Subject, cases: &BoxedStrategy<Case>) -> Result<(), Violation> {
        let config = Config {
            cases: self.cases,
            failure_persistence: None,
            max_shrink_iters: 4096,
            ..Config::default()
        };
        for law in LAWS.iter().filter(|law| (law.applies)(subject.signature())) {
            let random =
                TestRng::from_seed(RngAlgorithm::ChaCha, &self.seed.to_le_bytes().repeat(4));
            let outcome = TestRunner::new_with_rng(config.clone(), random)
                .run(cases, |case| (law.try_on)(subject, &case).map_err(TestCaseError::fail));
            if let Err(TestError::Fail(evidence, _) | TestError::Abort(evidence)) = outcome {
                let message = format!(
                    "`{}` breaks the law that {}\n{}",
                    subject.signature().summary(),
                    law.name,
                    evidence.message()
                );
                return Err(Violation { law: Some(law.name), message });
            }
        }
        Ok(subject.check_not_vacuous()?)
    }
}

/// A broken law, or the reason why the laws could not be checked.
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
pub struct Violation {
    law: Option<&'static str>,
    message: String,
}

impl Violation {
    /// The law, as the [table](self) words it. None if the check itself could not run.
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

impl fmt::Debug for Laws {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Laws").field("function", &self.function).finish_non_exhaustive()
    }
}
