//! The aggregates that the first release lacked, and state values of format 2, over [`rows`].

use udaf::prelude::*;
use udaf::{Aggregation, Result, State, functions};

use super::{assert_results, merge_call, rows, sample};

pub const CALLS: [(&str, &str); 35] = [
    ("count_if b", "3"),
    ("bit_and n", "1"),
    ("bit_or n", "7"),
    ("bit_xor n", "0"),
    ("product n", "105"),
    ("exact_sum x", "8"),
    ("collect_set s", "[a, b, c]"),
    ("histogram s", "{a -> 1, b -> 2, c -> 1}"),
    ("entropy s", "1.5"),
    ("approx_top_k s", "[{b, 2}, {a, 1}, {c, 1}]"),
    ("approx_top_k s =1", "[{b, 2}]"),
    ("approx_top_k s =1 10", "[{b, 2}]"),
    ("percentile_disc n =0.5", "3"),
    ("mad n", "2"),
    ("regr_count x n", "4"),
    ("regr_avgx x n", "4"),
    ("regr_avgy x n", "2"),
    ("regr_sxx x n", "20"),
    ("regr_sxy x n", "10"),
    ("regr_syy x n", "5"),
    ("time_weighted_avg n x", "1.5"),
    ("counter_increase n x", "3"),
    ("ohlc n x", "{0.5, 3.5, 0.5, 3.5}"),
    ("session_count n =1", "4"),
    ("window_funnel n b b =9", "2"),
    ("any_value s", "a"),
    ("mean x", "2"),
    ("stddev n", "2.581988897471611"),
    ("variance n", "6.666666666666667"),
    ("array_agg s", "[a, b, c, b]"),
    ("string_agg s", "abcb"),
    ("string_agg s =+", "a+b+c+b"),
    ("percentile n =0.25", "2.5"),
    ("percentile n =[0,1]", "[1.0, 7.0]"),
    ("approx_percentile n =0.5", "3"),
];

#[test]
fn the_state_file() -> Result<()> {
    let state = State::load(sample("v1-newer.state"))?;
    let table = Aggregation::from_states([state], &functions::registry()).collect()?;
    assert_results(&table, &CALLS);
    assert_results(&table, &[("distinct", "3")]);
    Ok(())
}

#[test]
fn the_state_values() -> Result<()> {
    let merges = CALLS.map(|(text, _)| merge_call(text, &rows()));
    assert_results(&Frame::read(sample("v2-values.arrow"))?.agg(merges).collect()?, &CALLS);
    Ok(())
}
