//! States whose closures captured different values do not merge.

use udaf::functions::{self, collect_list, count, sum};
use udaf::prelude::*;
use udaf::{Aggregation, Result, ScalarFunction, State};

use crate::support::{assert_fails, column, edit_manifest, frame, results};

fn above(least: i64) -> ScalarFunction {
    ScalarFunction::new("above", move |x: i64| x > least)
}

fn rows() -> Frame {
    frame([("x", column([1i64, 3, 7]))])
}

fn merged(states: impl IntoIterator<Item = State>) -> Aggregation {
    Aggregation::from_states(states, &functions::registry())
}

/// The function in each place that it can have, with the result of the rows twice over, above 2.
fn queries(function: &ScalarFunction) -> [(Aggregation, &'static str); 6] {
    let (call, total) = (function.of(["x"]), || sum().of(["x"]));
    let computed = rows().with_column("big", call.clone());
    let not = ScalarFunction::new("not", |flag: bool| !flag).of(["big"]);
    let sorted = collect_list().of(["x"]).order_by_desc(["big"]).order_by(["x"]);
    [
        (rows().filter(call.clone()).agg([total()]), "20"),
        (rows().agg([total().filter(call)]), "20"),
        (computed.group_by(["big"]).agg([total()]), "false|2 true|20"),
        (computed.agg([functions::bool_and().of(["big"])]), "false"),
        (computed.filter(not).agg([total()]), "2"),
        (computed.agg([sorted]), "[3, 3, 7, 7, 1, 1]"),
    ]
}

fn as_released(state: &State) -> Result<State> {
    edit_manifest(state, |manifest| {
        manifest.as_object_mut().unwrap().remove("closures");
        for list in ["keys", "aggregates"] {
            for record in manifest[list].as_array_mut().unwrap() {
                record.as_object_mut().unwrap().remove("closures");
            }
        }
    })
}

#[test]
fn other_captured_values_are_refused() -> Result<()> {
    let pairs = [
        (above(2), above(5)),
        (above(2).identified("2"), above(5).identified("5")),
        (ScalarFunction::new("above", |x: i64| x > 2), above(5)),
    ];
    for (own, other) in pairs {
        for ((own, _), (other, _)) in queries(&own).into_iter().zip(queries(&other)) {
            let states = [as_released(&own.partial()?)?, own.partial()?, other.partial()?];
            for query in [other.with_states([own.partial()?]), merged(states)] {
                assert_fails(query.collect(), &["`above`", "constants", "identified"]);
            }
        }
    }
    Ok(())
}

#[test]
fn the_same_closure_a_stated_identity_and_a_released_state_merge() -> Result<()> {
    let (one, named) = (above(2), || above(2).identified("least=2"));
    for (own, other, is_released) in
        [(one.clone(), one, false), (named(), named(), false), (above(2), above(2), true)]
    {
        for ((own, expected), (other, _)) in queries(&own).into_iter().zip(queries(&other)) {
            let state = if is_released { as_released(&own.partial()?)? } else { own.partial()? };
            for query in [other.with_states([state.clone()]), merged([state, other.partial()?])] {
                assert_eq!(results(&query).join(" "), expected);
            }
        }
    }
    Ok(())
}

#[test]
fn the_refusal_gives_the_identity_that_continues_the_state() -> Result<()> {
    let query = |function: ScalarFunction| rows().filter(function.of(["x"])).agg([count().of([])]);
    let state = query(above(2)).partial()?;
    let refusal = query(above(2)).with_states([state.clone()]).collect().unwrap_err().to_string();
    let vouched = above(2).identified(refusal.split('"').nth(1).unwrap());
    assert_eq!(results(&query(vouched).with_states([state])), ["4"]);
    Ok(())
}

#[test]
fn calls_that_read_the_same_keep_their_own_buffers() -> Result<()> {
    let [low, high] = [2, 5].map(|least| sum().of(["x"]).filter(above(least).of(["x"])));
    let state = rows().agg([low.clone(), high.clone()]).partial()?;
    assert_eq!(results(&merged([as_released(&state)?])), ["10|7"]);
    assert_eq!(results(&rows().agg([high, low]).with_states([state])), ["14|20"]);
    Ok(())
}
