//! Combinators and companions, on aggregates as users write them.

use udaf::functions::{self, approx_percentile, avg, count, percentile, time_weighted_avg};
use udaf::prelude::*;
use udaf::{Aggregation, Call, Result};

use crate::support::{assert_fails, column, frame, lines, results, texts};

fn named(name: &str, columns: &[&str]) -> Call {
    functions::registry().aggregate(name).unwrap().of(columns.iter().copied())
}

fn days() -> Frame {
    frame([
        ("day", column([1, 1, 2, 2, 3])),
        ("month", texts(["jan", "jan", "jan", "jan", "feb"])),
        ("t", column([10i64, 0, 40, 20, 50])),
        ("x", column([2.0, 1.0, 9.0, 4.0, 2.0])),
    ])
}

fn by_day(state: Call) -> Result<Frame> {
    days().group_by(["month", "day"]).agg([state.name("s")]).collect()?.to_frame()
}

#[test]
fn distinct_holds_across_partial_results() -> Result<()> {
    let part = |xs: [f64; 2]| {
        frame([("x", column(xs))]).agg([avg().of(["x"]).distinct(), avg().of(["x"])]).partial()
    };
    let states = [part([1.0, 1.0])?, part([1.0, 5.0])?];
    assert_eq!(results(&Aggregation::from_states(states, &functions::registry())), ["3.0|2.0"]);
    Ok(())
}

#[test]
fn each_gives_a_centroid_of_floats_of_either_width() {
    let wide = frame([("v", column([vec![1.0, 10.0], vec![3.0, 20.0]]))]);
    let narrow = frame([("v", column([vec![1f32, 10.0], vec![3.0, 20.0]]))]);
    for rows in [wide, narrow] {
        let calls = [avg().each().of(["v"]), named("percentile_each", &["v"]).constant(1.0)];
        assert_eq!(results(&rows.agg(calls)), ["[2.0, 15.0]|[3.0, 20.0]"]);
    }
}

#[test]
fn days_roll_up_to_months_and_one_state_gives_any_percentile() -> Result<()> {
    let daily = by_day(named("percentile_state", &["x"]).constant(0.5))?;
    let merged = named("percentile_merge_state", &["s"]).constant(0.5).name("s");
    let monthly = daily.group_by(["month"]).agg([merged]).collect()?.to_frame()?;
    let finish = functions::registry().scalar("percentile_finish")?;
    let monthly = monthly.with_column("p", finish.of(["s"]).constant(1.0));
    let query =
        monthly.group_by(["month", "p"]).agg([named("percentile_merge", &["s"]).constant(0.0)]);
    assert_eq!(results(&query), ["feb|2.0|2.0", "jan|9.0|1.0"]);
    Ok(())
}

#[test]
fn a_constant_that_shapes_the_buffer_may_not_differ() -> Result<()> {
    let daily = by_day(named("session_count_state", &["t"]).constant(10))?;
    let merge = |gap: i64| named("session_count_merge", &["s"]).constant(None::<i64>).constant(gap);
    assert_eq!(results(&daily.agg([merge(10)])), ["2"]);
    assert_fails(daily.agg([merge(20)]).collect(), &["session_count"]);
    Ok(())
}

#[test]
fn sorted_state_values_merge_unless_their_ranges_overlap() -> Result<()> {
    let state = || named("time_weighted_avg_state", &["t", "x"]).name("s");
    let merge =
        || named("time_weighted_avg_merge", &["s"]).constant(None::<i64>).constant(None::<f64>);
    // (1·10 + 2·10 + 4·20 + 9·10) / 50
    assert_eq!(results(&days().agg([time_weighted_avg().of(["t", "x"])])), ["4.0"]);
    assert_eq!(results(&by_day(state())?.agg([merge()])), ["4.0"]);
    let interleaved = days().group_by(["x"]).agg([state()]).collect()?.to_frame()?;
    assert_fails(interleaved.agg([merge()]).collect(), &["time_weighted_avg", "overlap"]);
    Ok(())
}

#[test]
fn a_sorted_state_value_does_not_grow_with_its_rows() -> Result<()> {
    let size = |rows: i64| -> Result<usize> {
        let query =
            frame([("t", column(0..rows))]).agg([named("counter_increase_state", &["t", "t"])]);
        Ok(lines(&query.collect()?)[0].len())
    };
    assert!(size(5000)? < 2 * size(2)?);
    Ok(())
}

#[test]
fn a_list_constant() {
    let calls = [
        percentile().of(["x"]).constant(vec![0.0, 0.5]),
        approx_percentile().of(["x"]).constant(1),
    ];
    assert_eq!(results(&days().agg(calls)), ["[1.0, 2.0]|9.0"]);
}

#[derive(Row)]
struct Tally {
    inside: i64,
}

/// Its `Row` is private, and its constants are references to owned types.
#[derive(Udaf, Clone, Default)]
pub struct Entropy(i64);

#[udaf::aggregate]
impl Entropy {
    #[reduce]
    #[allow(clippy::ptr_arg, reason = "people write it so")]
    fn add(&mut self, x: f32, #[param] wanted: &Vec<f32>) {
        self.0 += i64::from(wanted.contains(&x));
    }

    #[merge]
    fn merge(&mut self, other: &Self) {
        self.0 += other.0;
    }

    #[finish]
    fn tally(&self) -> Tally {
        Tally { inside: self.0 }
    }
}

#[test]
fn a_users_function_replaces_a_standard_one_or_a_companion() -> Result<()> {
    let own = |name| udaf::AggregateFunction::new::<Entropy>().renamed(name);
    for name in ["entropy", "sum", "sum_state", "sum_each", "sum_finish", "time_bucket"] {
        let added_last = functions::registry().with_aggregate(own(name))?;
        let mut standard =
            functions::registry().aggregates().cloned().collect::<Vec<_>>().into_iter();
        let added_first = standard
            .try_fold(Registry::new().with_aggregate(own(name))?, Registry::with_aggregate)?;
        for registry in [added_last, added_first] {
            let call = registry.aggregate(name)?.of(["x"]).constant(vec![2.0, 9.0]);
            assert_eq!(results(&days().agg([call])), ["{3}"]);
            assert_eq!(registry.names().filter(|known| known == name).count(), 1);
            assert_fails(
                registry.with_aggregate(count().renamed(name)),
                &[name, "already registered"],
            );
        }
    }
    Ok(())
}

#[test]
fn a_double_that_no_float_holds_is_refused() {
    let query = frame([("x", column([1e300]))])
        .agg([udaf::AggregateFunction::new::<Entropy>().of(["x"]).constant(vec![1.0])]);
    assert_fails(query.collect(), &["entropy", "1e300"]);
}
