//! The aggregation that stays open.

use udaf::functions::{collect_list, median, sum};
use udaf::prelude::*;
use udaf::{Aggregation, ErrorKind, Result, State};
use udaf_runtime::__testing::Tuning;

use crate::support::{Folder, assert_fails, batch, column, frame, lines};

#[derive(Row)]
struct Reading {
    minute: i64,
    x: i64,
}

fn readings(rows: &[(i64, i64)]) -> Vec<Reading> {
    rows.iter().map(|&(minute, x)| Reading { minute, x }).collect()
}

fn by_minute(call: udaf::Call) -> Aggregation {
    Dataset::from_rows(readings(&[])).unwrap().group_by(["minute"]).agg([call])
}

#[test]
fn results_leave_the_buffers_usable_on_any_thread() -> Result<()> {
    let mut running = by_minute(median().of(["x"])).running()?;
    let medians = std::thread::spawn(move || {
        [10, 20, 30, 40, 50].map(|x| {
            running.push_rows(&readings(&[(0, x)])).unwrap();
            lines(&running.results().unwrap()).remove(0)
        })
    });
    assert_eq!(medians.join().unwrap(), ["0|10.0", "0|15.0", "0|20.0", "0|25.0", "0|30.0"]);
    Ok(())
}

#[test]
fn rows_may_follow_a_merge() -> Result<()> {
    let total = |values: &[i64]| frame([("x", column(values.to_vec()))]).agg([sum().of(["x"])]);
    let mut running = total(&[1]).with_states([total(&[2, 3]).partial()?]).running()?;
    running.push(&batch([("x", column([4i64]))]))?;
    assert_eq!(lines(&running.results()?), ["10"]);
    Ok(())
}

#[test]
fn finished_groups_are_handed_over_and_forgotten() -> Result<()> {
    let mut running = by_minute(sum().of(["x"])).running()?;
    running.push_rows(&readings(&[(1, 1), (2, 2), (1, 4)]))?;
    assert_eq!(lines(&running.take_finished(|key| Ok(key.get::<i64>(0)? < 2))?), ["1|5"]);
    running.push_rows(&readings(&[(1, 8), (2, 16)]))?;
    assert_eq!(lines(&running.results()?.sorted()?), ["1|8", "2|18"]);
    Ok(())
}

#[test]
fn a_failed_push_changes_nothing() -> Result<()> {
    let picky = udaf_conformance::registry().aggregate("picky")?;
    let mut running = by_minute(picky.of(["x"])).running()?;
    running.push_rows(&readings(&[(1, 1)]))?;
    assert_fails(running.push_rows(&readings(&[(1, 1), (2, 1), (1, -1)])), &["negative"]);
    assert_fails(running.push_rows(&readings(&[(1, 1), (1, 13)])), &["unlucky"]);
    assert_fails(running.push(&batch([("minute", column([1i64]))])), &["`x`"]);
    assert_eq!(lines(&running.results()?), ["1|1"]);
    Ok(())
}

#[test]
fn it_is_restored_with_the_labels_that_it_has_seen() -> Result<()> {
    let (folder, query) = (Folder::new(), by_minute(sum().of(["x"])));
    let rows = batch([("x", column([5i32])), ("minute", column([1i64]))]);
    let mut running = query.running()?;
    running.push_labelled("offset 0", &rows)?;
    running.save(folder.path("s"))?;

    let mut restored = query.with_states([State::load(folder.path("s"))?]).running()?;
    assert_eq!(restored.push_labelled("offset 0", &rows).unwrap_err().kind(), ErrorKind::State);
    restored.push_labelled("offset 1", &rows)?;
    restored.save(folder.path("s"))?;
    assert_eq!(lines(&restored.results()?), ["1|10"]);
    Ok(())
}

fn in_small_tasks(call: udaf::Call, threads: usize) -> Aggregation {
    by_minute(call).threads(threads).tuned(&Tuning { task_rows: 16, ..Tuning::default() })
}

#[test]
fn a_large_push_keeps_the_order_of_its_rows() -> Result<()> {
    let mut running = in_small_tasks(collect_list().of(["x"]), 4).running()?;
    for push in [0..5, 5..900, 900..2000] {
        running.push_rows(&push.map(|x| Reading { minute: x % 3, x }).collect::<Vec<_>>())?;
    }
    let list = |minute: i64| (minute..2000).step_by(3).collect::<Vec<_>>();
    let expected = [0, 1, 2].map(|minute| format!("{minute}|{:?}", list(minute)));
    assert_eq!(lines(&running.results()?.sorted()?), expected);
    Ok(())
}

#[test]
fn a_large_push_that_fails_changes_nothing() -> Result<()> {
    let picky = udaf_conformance::registry().aggregate("picky")?;
    let mut running = in_small_tasks(picky.of(["x"]), 4).running()?;
    running.push_rows(&readings(&[(1, 1)]))?;
    for (bad, word) in [(-1, "negative"), (13, "unlucky")] {
        let rows: Vec<_> = (0..500).map(|minute| (minute, 1)).chain([(1, bad)]).collect();
        assert_fails(running.push_rows(&readings(&rows)), &[word]);
    }
    assert_eq!(lines(&running.results()?), ["1|1"]);
    Ok(())
}

#[derive(Udaf, Clone, Default)]
struct RoundedSum(f64);

#[udaf::aggregate]
impl RoundedSum {
    #[reduce]
    fn add(&mut self, x: i64) {
        self.0 += 1.0 / x as f64;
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

#[test]
fn a_reproducible_push_gives_the_same_bits_on_any_number_of_threads() -> Result<()> {
    let rows: Vec<_> = (1..5000).map(|x| Reading { minute: x % 3, x }).collect();
    let sums = |threads| {
        let mut running =
            in_small_tasks(RoundedSum::of(["x"]), threads).reproducible().running()?;
        running.push_rows(&rows)?;
        running.results()?.sorted().map(|table| lines(&table))
    };
    assert_eq!([sums(2)?, sums(5)?], [sums(1)?, sums(1)?]);
    Ok(())
}
