//! Runs the stages of a check on each function of an aggregate.

use std::time::Duration;

use arrow_array::ArrayRef;
use arrow_schema::{Field, Fields};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use super::arguments::{Arguments, Hints};
use super::budget::{Budget, DEFAULT_CASES};
use super::constants::candidates;
use super::draw::Source;
use super::equality::Equality;
use super::inputs::{self, Inputs};
use super::law::{self, SAME_AS_EARLIER, UPGRADE, laws_of};
use super::search::Search;
use super::seeds::Seeds;
use super::trial::{Case, Subject};
use super::violation::Violation;
use super::{plain, witness};
use crate::overload::operand::Operand;
use crate::{AggregateFunction, ErrorKind, Result, error};

/// The processor time for seeded rows and large parts, at the default number of cases.
const SEARCH_TIME: Duration = Duration::from_millis(600);
/// How many columns are generated for a variadic argument.
const VARIADIC_COLUMNS: usize = 3;
/// On so many cases, an additional finish shows whether it has a use for some constants.
const SCREENING_CASES: usize = 12;

/// The options of a check.
pub(super) struct Checker {
    pub(super) inputs: Option<Result<Inputs>>,
    pub(super) equality: Option<Equality>,
    pub(super) hints: Hints,
    pub(super) extremes: bool,
    pub(super) cases: u32,
    pub(super) seed: u64,
}

/// One call to check, with its rows.
struct Prepared {
    subject: Subject,
    inputs: Inputs,
    arguments: Arguments,
}

impl Checker {
    /// Gives notes on what it could not show.
    pub(super) fn check(
        &self,
        function: &AggregateFunction,
        constants: &[ArrayRef],
    ) -> Result<Vec<String>, Violation> {
        let mut finishes = function.clone().into_finishes().into_iter().map(|own| own.as_written());
        let first = finishes.next().expect("a function is its own first finish");
        let prepared = self.prepare(&first, constants)?;
        let mut notes = self.run(&first, constants, &prepared)?;
        prepared.iter().try_for_each(|own| {
            own.subject.coverage.check_varied(&own.subject.signature().summary())
        })?;

        let known = prepared[0].subject.signature();
        let given = |field: &Field| {
            let position = known.constants.iter().position(|own| **own == *field)?;
            Some(prepared[0].subject.call.constants()[position].clone())
        };
        for own in &prepared {
            notes.extend(self.check_upgrades(&first, own, &given)?);
        }
        for other in finishes {
            let overload = other.overloads().next().expect("a function has an overload");
            // The author's equality is for the first result's type.
            let can_compare = self.equality.is_none()
                || overload.signature.output.data_type() == known.output.data_type();
            let usable = |constants: Vec<ArrayRef>| {
                let prepared = self.prepare(&other, &constants).ok()?;
                prepared
                    .iter()
                    .all(|own| self.has_varied_results(own))
                    .then_some((constants, prepared))
            };
            match candidates(&other, overload, given).take_while(|_| can_compare).find_map(usable) {
                Some((constants, prepared)) => notes.extend(self.run(&other, &constants, &prepared)?),
                None => notes.push(format!(
                    "`{}` was not checked, as it needs constants, rows or an equality of its own; give \
                     `Laws::of_function` its `finishing({:?})`",
                    overload.signature.summary(),
                    other.name()
                )),
            }
        }
        let mut seen = std::collections::HashSet::new();
        notes.retain(|note| seen.insert(note.clone()));
        Ok(notes)
    }

    fn run(
        &self,
        function: &AggregateFunction,
        constants: &[ArrayRef],
        prepared: &[Prepared],
    ) -> Result<Vec<String>, Violation> {
        let seeds = Seeds::new(constants, function.literals());
        for own @ Prepared { subject, inputs, arguments } in prepared {
            let laws: Vec<_> = laws_of(&subject.call).collect();
            plain::check(subject, &laws, &inputs.cases(arguments), || self.runner())
                .map_err(|violation| self.with_witness(violation, own, &seeds))?;
        }
        let budget = Budget::of(SEARCH_TIME * (self.cases / DEFAULT_CASES).max(1));
        let mut notes = Vec::new();
        for (index, own @ Prepared { subject, .. }) in prepared.iter().enumerate() {
            let share = budget.share(prepared.len() - index);
            let doubts = Search::new(subject, self.source(own, &seeds)).run(self.cases, &share);
            let doubts = doubts.map_err(|violation| self.with_witness(violation, own, &seeds))?;
            let summary = subject.signature().summary();
            // A field is idle whichever function finishes it.
            let idle = subject
                .coverage
                .notes()
                .into_iter()
                .filter(|_| subject.signature().finish_name.is_none());
            notes.extend(idle.chain(doubts).map(|note| format!("`{summary}` passes, but {note}")));
        }
        Ok(notes)
    }

    fn source(&self, Prepared { subject, inputs, arguments }: &Prepared, seeds: &Seeds) -> Source {
        match self.inputs {
            Some(_) => Source::given(inputs, arguments, self.runner(), self.seed),
            None => Source::generated(subject, arguments, seeds, self.runner(), self.seed),
        }
    }

    fn plain_cases(
        &self,
        Prepared { inputs, arguments, .. }: &Prepared,
    ) -> impl Iterator<Item = Case> + use<> {
        let (cases, mut runner) = (inputs.cases(arguments), self.runner());
        std::iter::from_fn(move || Some(cases.new_tree(&mut runner).ok()?.current()))
    }

    fn with_witness(&self, mut violation: Violation, own: &Prepared, seeds: &Seeds) -> Violation {
        if violation.law.is_some_and(law::is_of_merge) && !own.subject.signature().volatile {
            let mut source = self.source(own, seeds);
            let is_seeded = source.seeded_cases() > 0;
            let in_turn = |(turn, plain): (usize, Case)| {
                if is_seeded && turn % 2 == 1 { source.seeded(turn / 2) } else { plain }
            };
            let cases = self.plain_cases(own).take(self.cases as usize).enumerate().map(in_turn);
            violation.message.extend(
                witness::find(&own.subject, &own.arguments, cases).map(|own| format!("\n{own}")),
            );
        }
        violation
    }

    /// Whether some rows give different results, and none a panic.
    fn has_varied_results(&self, own: &Prepared) -> bool {
        let result = |case: Case| {
            let trial = own.subject.on(&case);
            trial.result(&trial.sequential())
        };
        let results: Vec<_> = self.plain_cases(own).take(SCREENING_CASES).map(result).collect();
        let mut values = results.iter().flatten();
        results.iter().all(|own| !own.as_ref().is_err_and(|own| own.kind() == ErrorKind::Panic))
            && values.next().is_some_and(|first| values.any(|own| own != first))
    }

    /// An earlier version that gives the same results must give them after its upgrade too.
    fn check_upgrades(
        &self,
        function: &AggregateFunction,
        Prepared { subject, inputs, arguments }: &Prepared,
        given: &dyn Fn(&Field) -> Option<ArrayRef>,
    ) -> Result<Vec<String>, Violation> {
        let Some(chosen) = &subject.call.conversion else { return Ok(Vec::new()) };
        let (cases, mut notes) = (inputs.cases(arguments), Vec::new());
        for earlier in AggregateFunction::earlier_versions(&chosen.overload) {
            let signature = earlier.signatures().next().expect("a function has a signature");
            let constants = signature
                .constants
                .iter()
                .map(|own| given(own).or_else(|| function.default_of(own)));
            let call = constants
                .collect::<Option<Vec<_>>>()
                .and_then(|own| earlier.bind(&operands(&subject.fields, &own)).ok());
            let upgrading = call.map(|call| subject.upgrading(call));
            let check =
                |subject: &Subject, law| plain::check(subject, &[law], &cases, || self.runner());
            match upgrading.filter(|own| check(own, &SAME_AS_EARLIER).is_ok()) {
                Some(upgrading) => check(&upgrading, &UPGRADE)?,
                None => notes.push(format!(
                    "`{}` passes, but its upgrade from version {} was not checked, as that gives other results",
                    subject.signature().summary(),
                    signature.version
                )),
            }
        }
        Ok(notes)
    }

    fn prepare(
        &self,
        function: &AggregateFunction,
        constants: &[ArrayRef],
    ) -> Result<Vec<Prepared>> {
        let signatures: Vec<_> = function
            .signatures()
            .filter(|signature| signature.constants.len() == constants.len())
            .filter(|own| {
                own.variadic.is_none_or(|first| own.input.len() == first + VARIADIC_COLUMNS)
            })
            .collect();
        let first = signatures.first().ok_or_else(|| {
            error!(Plan, "`{}` does not take {} constants", function.name(), constants.len())
        })?;
        if let Some(given) = &self.inputs {
            let inputs = given.clone()?.spread(first);
            let subject = self.subject(function, &inputs.fields, constants)?;
            let arguments = self.hints.for_given(subject.signature(), &inputs.fields)?;
            return Ok(vec![Prepared { subject, inputs, arguments }]);
        }
        let types = signatures.into_iter().flat_map(inputs::resolved_types).collect();
        let generated = |(fields, arguments): (Fields, Arguments)| {
            let inputs = Inputs::generated(&fields, &arguments, self.extremes);
            Ok(Prepared { subject: self.subject(function, &fields, constants)?, inputs, arguments })
        };
        self.hints.for_generated(types)?.into_iter().map(generated).collect()
    }

    fn subject(
        &self,
        function: &AggregateFunction,
        fields: &Fields,
        constants: &[ArrayRef],
    ) -> Result<Subject> {
        let operands = operands(fields, constants);
        let call = function.bind(&operands).map_err(|error| match error.kind() {
            ErrorKind::Panic if !constants.is_empty() => {
                let given: Vec<_> = operands[fields.len()..].iter().map(Operand::name).collect();
                error.within(format_args!("with the constants ({})", given.join(", ")))
            }
            _ => error,
        })?;
        Ok(Subject::new(call, fields.clone(), self.equality.clone()))
    }

    fn runner(&self) -> TestRunner {
        let config = Config {
            cases: self.cases,
            failure_persistence: None,
            max_shrink_iters: 4096,
            ..Config::default()
        };
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &self.seed.to_le_bytes().repeat(4));
        TestRunner::new_with_rng(config, random)
    }
}

fn operands(fields: &Fields, constants: &[ArrayRef]) -> Vec<Operand> {
    let columns =
        fields.iter().map(|field| Operand::column(field.name(), field.data_type().clone()));
    columns.chain(constants.iter().cloned().map(Operand::constant)).collect()
}
