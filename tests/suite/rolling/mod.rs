//! Rolling results, and results as of another frame's rows.

mod range_join;
mod times;

use udaf::arrow::array::{AsArray, RecordBatchIterator};
use udaf::arrow::datatypes::Float64Type;
use udaf::functions::{approx_percentile, avg, count, median, sum};
use udaf::laws::Laws;
use udaf::prelude::*;
use udaf::{AggregateFunction, Call, CancelToken, ErrorKind, Result, RollingAggregation};
use udaf_runtime::__testing::{Path, Tuning};

use crate::support::{Folder, assert_fails, batch, column, frame, lines, texts};

/// The last column of each row.
#[track_caller]
fn last_cells(query: &RollingAggregation) -> Vec<String> {
    let cell = |line: String| line.rsplit('|').next().unwrap().to_owned();
    lines(&query.collect().unwrap()).into_iter().map(cell).collect()
}

fn events() -> Frame {
    frame([
        ("user", texts(["a", "b", "a", "a"])),
        ("time", column([Some(3), Some(1), Some(1), None::<i64>])),
        ("x", column([1i64, 2, 4, 8])),
    ])
}

fn total() -> Call {
    sum().of(["x"])
}

#[test]
fn each_row_keeps_its_columns_and_its_place() -> Result<()> {
    let calls = [total().within(2), total().last(2), count().of([]).name("ever")];
    let table = events().group_by(["user"]).rolling("time").agg(calls).collect()?;
    let names: Vec<_> = table.schema().fields().iter().map(|own| own.name().as_str()).collect();
    assert_eq!(names, ["user", "time", "x", "sum(x) within 2", "sum(x) last 2", "ever"]);
    assert_eq!(
        lines(&table),
        ["a|3|1|1|5|2", "b|1|2|2|2|1", "a|1|4|4|4|1", "a|NULL|8|NULL|NULL|NULL"]
    );
    Ok(())
}

#[test]
fn no_rows_give_no_rows_and_no_events_give_empty_windows() -> Result<()> {
    let none = events().filter(udaf::ScalarFunction::new("never", |_: i64| false).of(["x"]));
    assert_eq!(none.rolling("time").agg([total()]).collect()?.row_count(), 0);
    assert_eq!(events().rolling("time").at(&none).agg([total()]).collect()?.row_count(), 0);
    let counts = none.group_by(["user"]).rolling("time").at(events()).agg([count().of([])]);
    assert_eq!(last_cells(&counts), ["0", "0", "0", "NULL"]);
    Ok(())
}

#[test]
fn mistakes_are_named_at_planning() {
    let rolling = events().group_by(["user"]).rolling("time");
    let refuses = |call: Call, words| assert_fails(rolling.agg([call]).schema(), words);
    refuses(total().within(0), &["`sum`", "`0`", "positive"]);
    refuses(total().within(-1.5), &["-1.5", "positive"]);
    refuses(total().within(f64::NAN), &["NaN", "positive"]);
    refuses(total().within("7 days"), &["7 days", "must be a number"]);
    refuses(total().last(0), &["`last`", "at least 1"]);
    refuses(total().last(2).within(2), &["several windows"]);
    refuses(total().name("x"), &["two result columns", "`x`"]);
    assert_fails(rolling.agg([] as [Call; 0]).schema(), &["needs an aggregate"]);
    assert_fails(events().rolling("user").agg([total()]).schema(), &["`user`", "is string"]);
    assert_fails(events().agg([total().last(2)]).schema(), &["`sum`", "`rolling`"]);

    let at = |labels: Frame| rolling.at(labels).agg([total()]).schema();
    assert_fails(at(events().select(["time"])), &["`at`", "`user`"]);
    assert_fails(at(events().select(["user"])), &["`at`", "`time`"]);
    assert_fails(at(events().with_column("user", "x")), &["`user`", "string", "long"]);
    let sketch = approx_percentile().of(["x"]).constant(0.5);
    assert_fails(rolling.agg([sketch]).reproducible().schema(), &["volatile"]);
}

#[test]
fn floats_do_not_drift_after_a_large_value_has_left() {
    /// Its `retract` would leave rounding behind.
    #[derive(Udaf, Clone, Default)]
    struct Sum(f64);

    #[udaf::aggregate]
    impl Sum {
        #[reduce]
        fn add(&mut self, x: f64) {
            self.0 += x;
        }
        #[retract]
        fn remove(&mut self, x: f64) {
            self.0 -= x;
        }
        #[merge]
        fn combine(&mut self, other: &Self) {
            self.0 += other.0;
        }
        #[finish]
        fn total(&self) -> f64 {
            self.0
        }
    }

    for large in [1e30, f64::INFINITY, f64::NAN] {
        let rows =
            frame([("time", column(0..6i64)), ("x", column([0.5, large, 0.25, 1.0, 3.0, 5.0]))]);
        let end = |call: Call| last_cells(&rows.rolling("time").agg([call.last(2)])).split_off(3);
        assert_eq!(end(Sum::of(["x"])), ["1.25", "4.0", "8.0"]);
        assert_eq!(end(total()), ["1.25", "4.0", "8.0"]);
        assert_eq!(end(avg().of(["x"])), ["0.625", "2.0", "4.0"]);
        assert_eq!(end(median().of(["x"])), ["0.625", "2.0", "4.0"]);
    }
}

/// Counts its different values. `FORGETS` makes one that windows cannot trust.
#[derive(Udaf, Clone, Default)]
struct Counted<const FORGETS: bool>(std::collections::BTreeMap<i64, i64>);

#[udaf::aggregate(name = "counted")]
impl<const FORGETS: bool> Counted<FORGETS> {
    #[reduce]
    fn add(&mut self, x: i64) {
        *self.0.entry(x).or_default() += 1;
    }
    #[retract]
    fn remove(&mut self, x: i64) -> Result<(), &'static str> {
        let count = self.0.entry(x).or_default();
        *count -= 1;
        if *count <= 0 || FORGETS {
            self.0.remove(&x);
        }
        if x == 1234 { Err("it is stuck") } else { Ok(()) }
    }
    #[merge]
    fn combine(&mut self, other: &Self) {
        other.0.iter().for_each(|(x, times)| *self.0.entry(*x).or_default() += times);
    }
    #[finish]
    fn count(&self) -> i64 {
        self.0.len() as i64
    }
}

#[test]
fn an_author_can_give_windows_another_aggregate_and_the_laws_check_it() {
    let with = |other| udaf::functions::count_distinct().in_windows(other);
    let (right, wrong) =
        (AggregateFunction::new::<Counted<false>>(), AggregateFunction::new::<Counted<true>>());
    let laws = |function| Laws::of_function(function).rows([1i64, 2, 3]).run();
    laws(with(right.clone())).unwrap();
    assert!(laws(with(wrong)).unwrap_err().to_string().contains("windows give the same results"));

    let rolled = |x: [i64; 4]| {
        let rows = frame([("time", column(0..4i64)), ("x", column(x))]);
        rows.rolling("time").agg([with(right.clone()).of(["x"]).last(2)])
    };
    assert_eq!(last_cells(&rolled([7, 7, 8, 8])), ["1", "1", "2", "1"]);
    assert_fails(
        rolled([1234, 7, 8, 8]).collect(),
        &["`count_distinct`", "retract (`remove`)", "stuck"],
    );
}

fn numbers(rows: i64, time: impl Fn(i64) -> i64) -> Frame {
    let x = (0..rows).map(|row| 1.0 / (row + 3) as f64);
    frame([
        ("key", column((0..rows).map(|row| row % 2))),
        ("time", column((0..rows).map(time))),
        ("x", column(x)),
    ])
}

#[test]
fn only_unsorted_keys_are_sorted_and_a_large_one_is_shared_out() -> Result<()> {
    for is_sorted in [true, false] {
        let tuning = Tuning { task_rows: 64, ..Tuning::default() };
        let rows = numbers(1000, |row| if is_sorted { row } else { -row });
        rows.rolling("time").agg([total().last(9)]).threads(4).tuned(&tuning).collect()?;
        assert_eq!(tuning.trace.reached(Path::SortedByTime), !is_sorted);
        assert!(tuning.trace.reached(Path::KeyInPieces));
    }
    Ok(())
}

#[test]
fn a_reproducible_query_has_the_same_bits_on_any_threads() -> Result<()> {
    let tuning = Tuning { task_rows: 64, step_rows: 16, ..Tuning::default() };
    let query = numbers(3000, |row| row * 7919 % 1000).group_by(["key"]).rolling("time");
    let query = query.agg([total().within(90), total().name("all")]).reproducible().tuned(&tuning);
    for query in [query.clone(), query.memory_limit(1 << 17)] {
        assert_eq!(lines(&query.threads(1).collect()?), lines(&query.threads(5).collect()?));
    }
    Ok(())
}

#[test]
fn results_stream_to_a_file_in_order_and_never_over_an_input() -> Result<()> {
    let (folder, rows) = (Folder::new(), 20_000);
    numbers(rows, |row| -row).write(folder.path("in.parquet"))?;
    let source = Frame::read(folder.path("in.parquet"))?;
    let query = source.rolling("time").agg([avg().of(["time"]).last(3)]).memory_limit(1 << 16);
    query.spill_folder(folder.0.path()).write(folder.path("out.arrow"))?;
    let written = Frame::read(folder.path("out.arrow"))?.collect()?;
    let means = written
        .batches()
        .iter()
        .flat_map(|own| own.column(3).as_primitive::<Float64Type>().values());
    let expected = (0..rows).map(|row| -(row + (rows - 1).min(row + 2)) as f64 / 2.0);
    assert!(means.copied().eq(expected));
    assert_eq!(folder.names(), ["in.parquet", "out.arrow"]);

    assert_fails(query.write(folder.path("in.parquet")), &["is an input"]);
    let as_labels = numbers(9, |row| row).rolling("time").at(&source).agg([total()]);
    assert_fails(as_labels.write(folder.path("in.parquet")), &["is an input"]);
    let token = CancelToken::new();
    let cancelled = query.cancel_with(&token).stream(|_| {
        token.cancel();
        Ok(())
    });
    assert_eq!(cancelled.unwrap_err().kind(), ErrorKind::Cancelled);
    Ok(())
}

#[test]
fn labels_whose_keys_look_like_numbers_meet_keys_of_text() -> Result<()> {
    let folder = Folder::new();
    let events = Frame::read(folder.file("events.csv", "user,time,x\n7,1,10\nguest,1,20\n"))?;
    let labels = Frame::read(folder.file("labels.csv", "User;Time\n7;2\n8;2\n"))?;
    let query = events.group_by(["user"]).rolling("time").at(labels).agg([total()]);
    assert_eq!(lines(&query.collect()?), ["7|2|10", "8|2|NULL"]);
    Ok(())
}

#[test]
fn a_key_that_a_range_on_disk_reaches_only_by_its_null_times_loses_no_rows() {
    let (rows, key_rows) = (0..6000i64, 600);
    let time = |row: i64| (row % key_rows >= 300).then_some(1_000_000 + row % key_rows);
    let events = frame([
        ("key", column(rows.clone().map(|row| row / key_rows))),
        ("time", column(rows.map(time))),
    ]);
    let labels = frame([("key", column(0..10i64)), ("time", column([1_000_310i64; 10]))]);
    let query = events.group_by(["key"]).rolling("time").at(labels).agg([count().of([])]);
    let tuning = Tuning { step_rows: 4, ..Tuning::default() };
    for limit in [1 << 16, 80_000, 100_000, 1 << 17] {
        assert_eq!(last_cells(&query.tuned(&tuning).memory_limit(limit)), ["10"; 10]);
    }
}

#[test]
fn labels_may_widen_while_the_events_are_a_stream() -> Result<()> {
    let (folder, events) =
        (Folder::new(), batch([("time", column([1i64])), ("x", column([5i64]))]));
    let labels = folder.file("labels.csv", format!("time,y\n{}2,0.5\n", "1,0\n".repeat(400_000)));
    let events =
        Frame::from_reader(RecordBatchIterator::new([Ok(events.clone())], events.schema()));
    let table = events.rolling("time").at(Frame::read(labels)?).agg([total()]).collect()?;
    assert_eq!(lines(&table.sort_by_desc(["time"])?.head(1)), ["2|0.5|5"]);
    Ok(())
}
