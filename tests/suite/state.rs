//! Partial results: merging, rolling up, retries and changing buffers.

use udaf::chrono::NaiveDate;
use udaf::functions::{self, approx_count_distinct, count, first, sum, time_bucket, top_k};
use udaf::prelude::*;
use udaf::{Aggregate, Aggregation, Call, Result, State};

use crate::support::{Folder, assert_fails, column, frame, lines, results, texts};

fn numbers(values: impl IntoIterator<Item = i64>) -> Frame {
    frame([("x", column(values))])
}

fn merged(states: impl IntoIterator<Item = State>) -> Aggregation {
    Aggregation::from_states(states, &functions::registry())
}

#[test]
fn states_of_other_constants_columns_or_types_are_refused() -> Result<()> {
    let top = |k: i32| numbers([1, 2, 3]).agg([top_k().of(["x"]).constant(k)]).partial();
    assert_fails(merged([top(2)?, top(3)?]).collect(), &["top_k(x, 2)", "top_k(x, 3)"]);
    let total = |rows: Frame, name| rows.agg([sum().of([name])]).partial();
    let (own, other) = (total(numbers([1]), "x")?, total(frame([("y", column([1]))]), "y")?);
    assert_fails(merged([own.clone(), other]).collect(), &["sum(x)", "sum(y)"]);
    let floats = total(frame([("x", column([1.0]))]), "x")?;
    assert_fails(merged([own, floats]).collect(), &["double", "long"]);
    Ok(())
}

#[test]
fn a_filter_is_part_of_what_a_state_means() -> Result<()> {
    let rows = frame([("keep", column([true, false]))]);
    let all = rows.agg([count().of([])]);
    let some =
        [rows.filter("keep").agg([count().of([])]), rows.agg([count().of([]).filter("keep")])];
    for query in some {
        assert_fails(all.with_states([query.partial()?]).collect(), &["keep"]);
    }
    Ok(())
}

#[test]
fn days_roll_up_to_months_unless_an_aggregate_is_ordered() -> Result<()> {
    let days =
        [(1, 30), (1, 31), (2, 1)].map(|(month, day)| NaiveDate::from_ymd_opt(2026, month, day));
    let rows =
        frame([("day", column(days)), ("shop", texts(["a", "b", "a"])), ("x", column([1, 2, 4]))]);
    let state = |call: Call| rows.group_by(["day", "shop"]).agg([call]).partial();
    let totals = merged([state(sum().of(["x"]))?]);
    let months = totals.with_column("month", time_bucket().of(["day"]).constant("month"));
    assert_eq!(results(&months.roll_up(["month"])), ["2026-01-01|3", "2026-02-01|4"]);
    assert_eq!(results(&totals.roll_up([])), ["7"]);
    assert_fails(merged([state(first().of(["x"]))?]).roll_up(["shop"]).collect(), &["ordered"]);
    Ok(())
}

#[test]
fn a_retry_is_refused_and_leaves_the_state_unchanged() -> Result<()> {
    let folder = Folder::new();
    let stored = folder.path("state");
    let add =
        |name, text| Frame::read(folder.file(name, text))?.agg([sum().of(["x"])]).update(&stored);
    add("monday.csv", "x\n1\n")?;
    add("tuesday.csv", "x\n2\n")?;
    let before = std::fs::read(&stored)?;
    assert_fails(add("tuesday.csv", "x\n2\n"), &["tuesday.csv", "twice"]);
    assert_fails(add("copy.csv", "x\n2\n"), &["copy.csv", "tuesday.csv", "label"]);
    assert_eq!(std::fs::read(&stored)?, before);

    let state = State::load(&stored)?;
    assert_eq!(state.contributions().collect::<Vec<_>>(), ["monday.csv", "tuesday.csv"]);
    assert_eq!(results(&merged([state.clone()])), ["3"]);
    assert_fails(merged([state.clone(), state]).collect(), &["twice"]);
    Ok(())
}

#[test]
fn of_runs_that_update_at_once_none_is_lost() -> Result<()> {
    let folder = Folder::new();
    let stored = folder.path("state");
    let run = |x: i64| numbers([1 << x]).agg([sum().of(["x"])]).label(&x.to_string());
    std::thread::scope(|scope| {
        for x in 0..8 {
            let stored = &stored;
            scope.spawn(move || run(x).update(stored).unwrap());
        }
    });
    let loaded = State::load(&stored)?;
    assert_eq!(results(&merged([loaded.clone()])), ["255"]);

    run(8).update(&stored)?;
    assert_fails(run(9).with_states([loaded]).save(&stored), &["another run has added `8`"]);
    Ok(())
}

#[test]
fn an_update_never_drops_a_stored_aggregate() -> Result<()> {
    let folder = Folder::new();
    numbers([1]).agg([sum().of(["x"]), count().of([])]).update(folder.path("s"))?;
    assert_fails(numbers([2]).agg([count().of([])]).update(folder.path("s")), &["sum(x)", "lose"]);
    Ok(())
}

#[test]
fn new_text_is_read_with_the_stored_types() -> Result<()> {
    let folder = Folder::new();
    let query = |text| {
        Ok::<_, udaf::Error>(
            Frame::read(folder.file("day.csv", text))?.group_by(["code"]).agg([sum().of(["x"])]),
        )
    };
    let state = query("code,x\n007,0.5\n12,1\n")?.partial()?;
    assert_eq!(results(&query("code,x\n12,2\n")?.with_states([state])), ["007|0.5", "12|3.0"]);
    Ok(())
}

#[test]
fn sketches_of_one_set_merge_whatever_the_integer_width() -> Result<()> {
    let sketch = |x| frame([("x", x)]).agg([approx_count_distinct().of(["x"])]).partial();
    let both = merged([sketch(column(1..=1000i32))?, sketch(column(1..=1000i64))?]);
    assert!((950..1050).contains(&results(&both)[0].parse::<i32>().unwrap()));
    Ok(())
}

macro_rules! release {
    ($(#[$option:meta])? $name:ident { $($fields:tt)* }, $sum:ident) => {
        #[derive(Udaf, Clone, Default)]
        $(#[$option])?
        struct $name { $($fields)* }

        #[udaf::aggregate(name = "mean")]
        impl $name {
            #[reduce]
            fn add(&mut self, x: i32) {
                self.$sum = self.$sum.saturating_add(x.into());
                self.count += 1;
            }

            #[merge]
            fn combine(&mut self, other: &Self) {
                self.$sum += other.$sum;
                self.count += other.count;
            }

            #[finish]
            fn mean(&self) -> f64 {
                self.$sum as f64 / self.count as f64
            }
        }
    };
}

release!(Original { sum: i64, count: i64 }, sum);
release!(Evolved { count: i64, #[udaf(default)] notes: Vec<String>, #[udaf(rename = "sum")] total: i64 }, total);
release!(Renamed { total: i64, count: i64 }, total);
release!(Widened { sum: i128, count: i64 }, sum);
release!(
    #[udaf(version = 2)]
    Raised { sum: i64, count: i64 },
    sum
);

/// Finishes a state, and a state value, of `Original` with a later release.
fn finish_with<A: Aggregate>() -> Result<[Result<Vec<String>>; 2]> {
    let rows = frame([("x", column([1, 2, 6]))]);
    let (old, new) = (Registry::new().with::<Original>()?, Registry::new().with::<A>()?);
    let state = rows.agg([Original::of(["x"])]).partial()?;
    let values = rows.agg([old.aggregate("mean_state")?.of(["x"]).name("s")]).collect()?;
    let values = Frame::from_batches(values.batches().to_vec())?;
    let queries = [
        Aggregation::from_states([state], &new),
        values.agg([new.aggregate("mean_merge")?.of(["s"])]),
    ];
    Ok(queries.map(|query| Ok(lines(&query.collect()?))))
}

#[test]
fn reordered_renamed_and_added_fields_load_old_state() -> Result<()> {
    for outcome in finish_with::<Evolved>()? {
        assert_eq!(outcome?, ["3.0"]);
    }
    Ok(())
}

#[test]
fn any_other_change_is_spelled_out() -> Result<()> {
    let refusals = [
        (finish_with::<Renamed>()?, "the stored field `sum` is gone"),
        (finish_with::<Widened>()?, "`sum` was stored as long and is now int128"),
        (finish_with::<Raised>()?, "version 1 of its buffer, but the aggregate is at version 2"),
    ];
    for ([state, value], difference) in refusals {
        assert_fails(state, &[difference]);
        assert_fails(value, &["another version of its buffer"]);
    }
    Ok(())
}

#[test]
fn a_state_value_of_another_call_or_with_any_byte_changed_is_refused() -> Result<()> {
    let registry = functions::registry();
    let made = numbers([1, 2, 3]).agg([registry.aggregate("top_k_state")?.of(["x"]).constant(2)]);
    let value: Vec<u8> =
        udaf_core::__runtime::decode(made.collect()?.batches()[0].column(0))?.remove(0);
    let finish = |value: Vec<u8>, k: i32| {
        let call = registry.aggregate("top_k_merge")?.of(["s"]).constant(None::<i64>).constant(k);
        frame([("s", column([value]))]).agg([call]).collect()
    };
    assert_eq!(lines(&finish(value.clone(), 2)?), ["[3, 2]"]);
    assert_fails(finish(value.clone(), 3), &["top_k(2)", "top_k(3)"]);
    for position in 0..value.len() {
        let mut changed = value.clone();
        changed[position] ^= 1;
        assert_fails(finish(changed, 2), &["damaged"]);
        assert_fails(finish(value[..position].to_vec(), 2), &["damaged"]);
    }
    Ok(())
}
