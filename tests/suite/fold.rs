//! However a query is cut up and run, it equals a plain sequential fold.

use std::collections::BTreeMap;
use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use udaf::arrow::array::{ArrayRef, RecordBatch};
use udaf::arrow::compute::cast;
use udaf::arrow::datatypes::DataType;
use udaf::prelude::*;
use udaf::{Aggregation, Call, State, Value, functions};
use udaf_runtime::__testing::{Path, Trace, Tuning};

use crate::support::{assert_fails, column, frame, results};

/// Makes key columns from small numbers, so that keys repeat whatever their type.
type Keys = fn(&[Option<u8>]) -> Vec<ArrayRef>;

fn mapped<T: Column>(ids: &[Option<u8>], key: impl Fn(i64) -> T) -> ArrayRef {
    column(ids.iter().map(|id| id.map(|id| key(id.into()))))
}

fn sparse(ids: &[Option<u8>]) -> ArrayRef {
    mapped(ids, |id| id.wrapping_mul(0x61c8_8646_80b5_83eb))
}

fn text(ids: &[Option<u8>], width: usize) -> ArrayRef {
    mapped(ids, |id| "k".repeat(width + id as usize % 3) + &id.to_string())
}

#[derive(Clone, Debug)]
struct Run {
    batches: Vec<Vec<(Option<u8>, Option<i32>)>>,
    threads: usize,
    task_rows: usize,
    trial_groups: usize,
    memory_limit: Option<usize>,
    is_ordered: bool,
    through_states: bool,
}

prop_compose! {
    fn runs()(
        batches in vec(vec((proptest::option::weighted(0.9, 0..90u8), any::<Option<i32>>()), 0..90), 1..5),
        threads in prop_oneof![8 => 1..5usize, 1 => Just(16), 1 => Just(64)],
        task_rows in 1..120usize,
        trial_groups in prop_oneof![Just(2), Just(1 << 18)],
        memory_limit in proptest::option::of(Just(12_000)),
        is_ordered: bool,
        through_states: bool,
        run_length in prop_oneof![Just(1), 2..40usize],
    ) -> Run {
        let in_runs = |rows: &Vec<(Option<u8>, Option<i32>)>| {
            (0..rows.len()).map(|row| (rows[row - row % run_length].0, rows[row].1)).collect()
        };
        let batches = batches.iter().map(in_runs).collect();
        Run { batches, threads, task_rows, trial_groups, memory_limit, is_ordered, through_states }
    }
}

impl Run {
    fn batches(&self, keys: Keys) -> Vec<RecordBatch> {
        let batch = |rows: &Vec<(Option<u8>, Option<i32>)>| {
            let (ids, values): (Vec<_>, Vec<_>) = rows.iter().copied().unzip();
            let names = ["x", "a", "b", "c", "d"];
            let columns = names.into_iter().zip([vec![column(values)], keys(&ids)].concat());
            RecordBatch::try_from_iter_with_nullable(columns.map(|(n, c)| (n, c, true))).unwrap()
        };
        self.batches.iter().map(batch).collect()
    }

    fn calls(&self) -> Vec<Call> {
        let mut calls = vec![functions::count().of([]), functions::sum().of(["x"])];
        calls.extend(self.is_ordered.then(|| functions::collect_list().of(["x"])));
        calls
    }

    fn actual(&self, keys: Keys, trace: &Trace) -> Vec<Vec<Value>> {
        let tuning = Tuning {
            task_rows: self.task_rows,
            step_rows: if self.task_rows.is_multiple_of(2) { 16 } else { 70 },
            trial_groups: self.trial_groups,
            compaction_bytes: 1,
            trace: trace.clone(),
        };
        let key_count = keys(&[]).len();
        let configured = |query: Aggregation| {
            let query = query.threads(self.threads).tuned(&tuning);
            let limit = self.memory_limit.filter(|_| key_count > 0);
            limit.map_or(query.clone(), |bytes| query.memory_limit(bytes))
        };
        let query = |batches: Vec<RecordBatch>| {
            let keys = ["a", "b", "c", "d"].into_iter().take(key_count);
            configured(Frame::from_batches(batches).unwrap().group_by(keys).agg(self.calls()))
        };
        let query = if self.through_states {
            let partial =
                |batch| query(vec![batch]).partial().unwrap().try_batches().unwrap().to_vec();
            let states = State::from_batches(self.batches(keys).into_iter().flat_map(partial));
            configured(Aggregation::from_states(states.unwrap(), &functions::registry()))
        } else {
            query(self.batches(keys))
        };
        let records = query.collect().unwrap().records().unwrap();
        let mut rows: Vec<_> = records.iter().map(|record| record.values().to_vec()).collect();
        rows.sort();
        rows
    }

    fn expected(&self, keys: Keys) -> Vec<Vec<Value>> {
        let mut groups = BTreeMap::<Vec<Value>, Vec<Option<i32>>>::new();
        if keys(&[]).is_empty() {
            groups.insert(Vec::new(), Vec::new());
        }
        for &(id, x) in self.batches.iter().flatten() {
            let read = |key: &ArrayRef| udaf::engine::value::read(key, 0).unwrap();
            groups.entry(keys(&[id]).iter().map(read).collect()).or_default().push(x);
        }
        let row = |(mut row, seen): (Vec<Value>, Vec<Option<i32>>)| {
            let values: Vec<i64> = seen.iter().flatten().map(|&x| x.into()).collect();
            row.push((seen.len() as i64).into());
            row.push(values.iter().copied().reduce(|sum, x| sum + x).into());
            row.extend(self.is_ordered.then(|| values.into()));
            row
        };
        groups.into_iter().map(row).collect()
    }
}

fn check(keys: Keys, paths: &[Path]) {
    let trace = Trace::default();
    let config = Config { cases: 48, failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
        .run(&runs(), |run| {
            prop_assert_eq!(run.actual(keys, &trace), run.expected(keys));
            Ok(())
        })
        .unwrap();
    let stages = [Path::PassThrough, Path::Spill, Path::Compaction];
    for &path in paths.iter().chain(if paths.is_empty() { &[][..] } else { &stages }) {
        assert!(trace.reached(path), "no case reached {path:?}");
    }
}

#[test]
fn without_keys() {
    check(|_| Vec::new(), &[]);
}

#[test]
fn small_integers() {
    check(
        |ids| vec![mapped(ids, |id| id as i16 - 40)],
        &[Path::DirectKeys, Path::KeyMigration, Path::KeyRuns],
    );
}

#[test]
fn short_strings_and_flags() {
    check(|ids| vec![text(ids, 0), mapped(ids, |id| id % 2 == 0)], &[Path::OneWordKeys]);
}

#[test]
fn sparse_integers() {
    check(|ids| vec![sparse(ids)], &[Path::TwoWordKeys]);
}

#[test]
fn floats_and_sparse_integers() {
    check(|ids| vec![mapped(ids, |id| id as f64 - 9.5), sparse(ids)], &[Path::ThreeWordKeys]);
}

#[test]
fn many_columns() {
    check(|ids| vec![sparse(ids), text(ids, 20), sparse(ids), text(ids, 5)], &[Path::WideKeys]);
}

#[test]
fn long_strings() {
    check(|ids| vec![text(ids, 70)], &[Path::TextKeys, Path::KeyRuns]);
}

#[test]
fn strings_that_differ_in_one_bit_anywhere() {
    let flipped = |id: i64| {
        let mut bytes = vec![0x55u8; 24];
        bytes[id as usize * 7 % 24] ^= 1 << (id % 7);
        bytes.truncate(24 - id as usize / 80);
        bytes
    };
    let keys: Vec<Vec<u8>> = (0..90).map(flipped).collect();
    for first in 0..keys.len() {
        let mut order = keys.clone();
        order.rotate_left(first);
        let rows = frame([("k", column([order.clone(), order].concat()))]);
        let tuning = Tuning { step_rows: 2, ..Tuning::default() };
        let query = rows.group_by(["k"]).agg([functions::count().of([])]).tuned(&tuning);
        let counts = query.collect().unwrap().records().unwrap();
        assert_eq!(counts.len(), keys.len());
        assert!(counts.iter().all(|row| row.get::<i64>(1).unwrap() == 2));
    }
}

#[test]
fn many_groups_in_a_crowded_table() {
    let key = |row: i64| (row * row % 5_003).wrapping_mul(0x61c8_8646_80b5_83eb) >> 2;
    let rows = frame([("k", column((0..30_000).map(key))), ("x", column(0..30_000i64))]);
    let mut sums = BTreeMap::<i64, i64>::new();
    (0..30_000).for_each(|row| *sums.entry(key(row)).or_default() += row);
    let expected: Vec<_> = sums.iter().map(|(key, sum)| format!("{key}|{sum}")).collect();
    assert_eq!(results(&rows.group_by(["k"]).agg([functions::sum().of(["x"])])), expected);
}

#[test]
fn keys_that_rise_all_the_way_or_only_in_parts() {
    type Key = fn(i64) -> Option<i64>;
    let shapes: [(Key, bool); 5] = [
        (|row| Some(row / 3 - 9000), true),
        (|row| Some(i64::MAX - (59_999 - row) / 5000), true),
        (|row| Some(row % 7000 * 2 + row / 7000), false),
        (|row| (row != 30_001).then_some(row), false),
        (|row| Some(if row == 59_999 { 7 } else { row / 2 }), false),
    ];
    for (key, is_sorted) in shapes {
        let mut sums = BTreeMap::<Option<i64>, i64>::new();
        (0..60_000).for_each(|row| *sums.entry(key(row)).or_default() += row);
        let text = |key: &Option<i64>| key.map_or("NULL".into(), |key| key.to_string());
        let expected: Vec<_> =
            sums.iter().map(|(key, sum)| format!("{}|{sum}", text(key))).collect();
        let rows = frame([("k", column((0..60_000).map(key))), ("x", column(0..60_000i64))]);
        for threads in [1, 3, 16] {
            let tuning = Tuning { task_rows: 7000, step_rows: 2000, ..Tuning::default() };
            let query = rows.group_by(["k"]).agg([functions::sum().of(["x"])]).tuned(&tuning);
            assert!(results(&query.threads(threads)) == expected);
            assert!(tuning.trace.reached(Path::AscendingKeys));
            assert!(!is_sorted || tuning.trace.reached(Path::KeyRanges));
        }
    }
}

#[test]
fn nested_keys() {
    let lists = |ids: &[Option<u8>]| vec![mapped(ids, |id| vec![(id, id as f64); id as usize % 3])];
    check(lists, &[Path::GeneralKeys]);
}

#[test]
fn dictionaries() {
    let keys = |ids: &[Option<u8>]| {
        let dictionary = DataType::Dictionary(DataType::Int16.into(), DataType::Utf8.into());
        vec![cast(&text(ids, 3), &dictionary).unwrap()]
    };
    check(keys, &[Path::DictionaryKeys]);
}

#[test]
fn dictionaries_among_several_keys() {
    let keys = |ids: &[Option<u8>]| {
        let coded = |key: ArrayRef| {
            cast(
                &key,
                &DataType::Dictionary(DataType::Int16.into(), key.data_type().clone().into()),
            )
        };
        let (short, number) = (mapped(ids, |id| (id % 4).to_string()), mapped(ids, |id| id / 20));
        vec![coded(short).unwrap(), mapped(ids, |id| id % 5), coded(number).unwrap()]
    };
    check(keys, &[Path::DictionaryKeys]);
}

#[test]
fn string_views() {
    check(|ids| vec![cast(&text(ids, 9), &DataType::Utf8View).unwrap()], &[Path::OneWordKeys]);
}

#[test]
fn keys_that_differ_only_in_length_or_zero_bytes_stay_apart() {
    let keys = ["", "\0", "a", "a\0", "a\0\0\0\0\0\0\0", "a\0\0\0\0\0\0\0\0"];
    let rows = frame([("k", crate::support::texts(keys.into_iter().chain(keys)))]);
    let counts = results(&rows.group_by(["k"]).agg([functions::count().of([])]));
    assert_eq!(counts, keys.map(|key| format!("{key}|2")));
}

#[test]
fn rows_that_jump_among_many_heaps_go_to_the_partitions_in_order() {
    const GROUPS: i64 = 90_001;
    let keys = (0..3 * GROUPS).map(|row| row * row % 1_000_003 % GROUPS);
    let mut lists = std::collections::BTreeMap::<i64, Vec<i64>>::new();
    (0..).zip(keys.clone()).for_each(|(row, key)| lists.entry(key).or_default().push(row));
    let rows = frame([("k", column(keys)), ("x", column(0..3 * GROUPS))]);
    let tuning = Tuning { task_rows: 1 << 16, step_rows: 1 << 10, ..Tuning::default() };
    let query = rows.group_by(["k"]).agg([functions::collect_list().of(["x"])]);
    let expected = lists.iter().map(|(key, list)| format!("{key}|{list:?}"));
    assert!(results(&query.tuned(&tuning).threads(1)).into_iter().eq(expected));
    assert!(tuning.trace.reached(Path::Scattered));
}

#[test]
fn reproducible_floats_are_identical_at_any_thread_count() {
    let values = (0..20_000).map(|row| f64::from(row).sin() * 10f64.powi(row % 13));
    let keys = column((0..20_000).map(|row| row % 7));
    let rows = frame([("k", Arc::clone(&keys)), ("x", column(values))]);
    let tuning = Tuning { task_rows: 100, ..Tuning::default() };
    let calls = [functions::sum().of(["x"]), functions::var_pop().of(["x"])];
    let query = rows.group_by(["k"]).agg(calls).tuned(&tuning).reproducible();
    for threads in [2, 3, 16, 64] {
        assert_eq!(results(&query.threads(threads)), results(&query.threads(1)));
    }
}

#[test]
fn a_reproducible_query_refuses_an_aggregate_that_draws_at_random() {
    let call = functions::approx_percentile().of(["x"]).constant(0.5);
    let query = frame([("x", column(0..9))]).agg([call]).reproducible();
    assert_fails(query.collect(), &["`approx_percentile`", "volatile"]);
}
