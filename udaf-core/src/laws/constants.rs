//! Constants to try where the author has given none: for an additional finish, or for a sample of stored state.

use arrow_array::ArrayRef;
use arrow_schema::Field;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::arguments::Arguments;
use super::draw::Random;
use super::inputs::Inputs;
use super::seeds::Seeds;
use crate::overload::Overload;
use crate::overload::operand::Operand;
use crate::{AggregateFunction, IntoConstant, Value, value};

const DRAWN_VALUES: usize = 24;
const MOST_LISTS: usize = 96;

/// Values for one constant: generated ones, and the literals in the aggregate's methods.
fn pool(field: &Field, seeds: &Seeds, runner: &mut TestRunner) -> Vec<ArrayRef> {
    let strategy = Inputs::generated(&vec![field.clone()].into(), &Arguments::default(), false).row;
    let drawn = (0..DRAWN_VALUES).filter_map(|_| strategy.new_tree(runner).ok()?.current().pop());
    let drawn = drawn.filter_map(|own: Value| value::build(field.data_type(), &[&own]).ok());
    // A fraction is a common constant, and few generated numbers are one.
    let texts =
        seeds.numbers.iter().chain(&[0.5]).map(f64::to_string).chain(seeds.texts.iter().cloned());
    let written =
        texts.filter_map(|text| Operand::constant(text.into_array().ok()?).constant_as(field).ok());
    written.chain(drawn).collect()
}

/// Lists of all the constants of an overload, which the aggregate may refuse. `given` has those that are settled.
pub(super) fn candidates(
    function: &AggregateFunction,
    overload: &Overload,
    given: impl Fn(&Field) -> Option<ArrayRef>,
) -> impl Iterator<Item = Vec<ArrayRef>> {
    let (seeds, mut runner) = (Seeds::new(&[], function.literals()), TestRunner::deterministic());
    let pools: Vec<Vec<ArrayRef>> = (overload.signature.constants.iter())
        .map(|field| match given(field).or_else(|| function.default_of(field)) {
            Some(value) => vec![value],
            None => pool(field, &seeds, &mut runner),
        })
        .collect();
    let count =
        pools.iter().fold(1, |count: usize, own| count.saturating_mul(own.len() * own.len()));
    let mut random = Random(0);
    (0..count.min(MOST_LISTS))
        .filter_map(move |_| pools.iter().map(|own| random.pick(own).cloned()).collect())
}
