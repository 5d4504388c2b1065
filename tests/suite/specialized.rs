//! The faster ways to a result give that of the general way.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use udaf::arrow::array::ArrayRef;
use udaf::arrow::compute::cast;
use udaf::arrow::datatypes::{DataType, TimeUnit};
use udaf::collections::HashSet;
use udaf::functions::{
    approx_count_distinct, collect_set, count, count_distinct, first, max, min, sum,
};
use udaf::prelude::*;
use udaf::{AggregateFunction, Aggregation, Any, AnyAs, Registry, Result};
use udaf_runtime::__testing::{Path, Tuning};

use crate::support::{Folder, assert_fails, column, frame, results};

trait Key: Column + Clone + Ord + Hash {}

impl<T: Column + Clone + Ord + Hash> Key for T {}

#[derive(Udaf, Clone)]
struct Different<T: Key>(HashSet<T>);

#[udaf::aggregate]
impl<T: Key> Different<T> {
    #[zero]
    fn new() -> Self {
        Self(HashSet::default())
    }

    #[reduce]
    fn add(&mut self, x: &T) {
        self.0.insert(x.clone());
    }

    #[merge]
    fn combine(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The values in order, and whether `Any` held them.
    #[finish]
    fn sorted(&self) -> (Vec<T>, bool) {
        let mut values: Vec<T> = self.0.iter().cloned().collect();
        values.sort();
        (values, std::any::type_name::<T>() == std::any::type_name::<Any>())
    }
}

fn general() -> AggregateFunction {
    AggregateFunction::new::<Different<Any>>()
}

fn special() -> AggregateFunction {
    general()
        .specialized::<Different<AnyAs<i64>>>()
        .specialized::<Different<AnyAs<f64>>>()
        .specialized::<Different<AnyAs<i128>>>()
        .specialized::<Different<AnyAs<String>>>()
}

fn columns_of_every_family() -> Vec<ArrayRef> {
    let numbers = column([Some(7), None, Some(-3), Some(7), Some(100), Some(0)]);
    let long = "a text that is too long to be held inline";
    let words = [Some("b"), Some(long), None, Some(""), Some("é"), Some("b")];
    let words = column(words.map(|word| word.map(String::from)));
    let dictionary = |values| DataType::Dictionary(DataType::Int8.into(), Box::new(values));
    let from_numbers = [
        DataType::Int8,
        DataType::Int64,
        DataType::UInt32,
        DataType::Float32,
        DataType::Date32,
        DataType::Decimal64(9, 2),
        DataType::Decimal128(30, 5),
        DataType::Timestamp(TimeUnit::Second, None),
        DataType::Timestamp(TimeUnit::Millisecond, Some("Europe/Berlin".into())),
        DataType::Timestamp(TimeUnit::Nanosecond, None),
        dictionary(DataType::Int32),
    ];
    let from_words =
        [DataType::Utf8, DataType::LargeUtf8, DataType::Utf8View, dictionary(DataType::Utf8)];
    let floats = column([0.0, -0.0, f64::NAN, -f64::NAN, f64::NEG_INFINITY, -1.5]);
    let numbers = from_numbers.iter().map(|to| cast(&numbers, to).unwrap());
    numbers.chain(from_words.iter().map(|to| cast(&words, to).unwrap())).chain([floats]).collect()
}

#[test]
fn a_specialization_runs_and_gives_the_values_and_the_type_of_any() -> Result<()> {
    for x in columns_of_every_family() {
        let rows = frame([("x", x.clone())]);
        let [general, special] = [general(), special()].map(|own| rows.agg([own.of(["x"])]));
        assert_eq!(special.collect()?.schema(), general.collect()?.schema());
        let expected = results(&general)[0].replace("true", "false");
        assert_eq!(results(&special), [expected], "{}", x.data_type());
    }
    let flags = frame([("x", column([true]))]);
    assert_eq!(
        results(&flags.agg([special().of(["x"])])),
        results(&flags.agg([general().of(["x"])]))
    );
    Ok(())
}

#[test]
fn a_time_past_the_calendar_is_refused_either_way() {
    let micros = DataType::Timestamp(TimeUnit::Microsecond, None);
    let times = [
        cast(&column([0, i32::MAX]), &DataType::Date32),
        cast(&column([-i32::MAX, 0]), &DataType::Date32),
        cast(&column([0, i64::MAX]), &micros),
        cast(&column([-i64::MAX, 0]), &micros),
    ];
    for x in times {
        let rows = frame([("x", x.unwrap())]);
        for function in [general(), special()] {
            assert_fails(rows.agg([function.of(["x"])]).collect(), &["out of range"]);
        }
    }
}

#[test]
fn state_does_not_tell_a_specialization_from_any() -> Result<()> {
    for x in columns_of_every_family() {
        let rows = frame([("x", x.clone())]);
        for (writer, reader) in [(general(), special()), (special(), general())] {
            let state = rows.agg([writer.of(["x"])]).partial()?;
            let expected = results(&rows.agg([reader.of(["x"])]));
            let registry = Registry::new().with_aggregate(reader)?;
            let merged = Aggregation::from_states([state], &registry);
            assert_eq!(results(&merged), expected, "{}", x.data_type());
        }
    }
    Ok(())
}

#[test]
fn distinct_rows_give_the_sizes_of_sets_with_and_without_spilling() {
    let pairs: Vec<(i64, Option<i64>)> =
        (0..30_000).map(|row| (row % 7, (row % 7 > 0).then_some(row * row % 9973))).collect();
    let mut sets = BTreeMap::<i64, BTreeSet<i64>>::new();
    for (key, value) in &pairs {
        sets.entry(*key).or_default().extend(value);
    }
    let by_key: Vec<_> = sets.iter().map(|(key, set)| format!("{key}|{}", set.len())).collect();
    let in_all = sets.values().flatten().collect::<BTreeSet<_>>().len().to_string();

    let (keys, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    let values = column(values);
    for x in [cast(&values, &DataType::Utf8).unwrap(), values] {
        let rows = frame([("k", column(keys.clone())), ("x", x)]);
        for limit in [20_000, usize::MAX] {
            let tuning = Tuning { task_rows: 1000, ..Tuning::default() };
            let run = |query: Aggregation| results(&query.tuned(&tuning).memory_limit(limit));
            assert_eq!(run(rows.group_by(["k"]).agg([count_distinct().of(["x"])])), by_key);
            assert_eq!(run(rows.agg([count_distinct().of(["x"])])), [in_all.as_str()]);
            assert!(tuning.trace.reached(Path::DistinctRows));
            assert_eq!(tuning.trace.reached(Path::Spill), limit < usize::MAX);
        }
    }
}

#[test]
fn repeats_are_kept_for_a_call_that_counts_them_and_no_rows_count_as_none() {
    let rows = frame([("x", column([1, 1, 2])), ("y", column([None, Some(5), None]))]);
    assert_eq!(results(&rows.agg([count_distinct().of(["x"]), sum().of(["x"])])), ["2|4"]);
    let both = ["x", "y"].map(|name| count_distinct().of([name]));
    assert_eq!(results(&rows.agg(both)), ["2|1"]);
    assert_eq!(results(&rows.group_by(["x"]).agg([count_distinct().of(["x"])])), ["1|1", "2|1"]);
    assert_eq!(results(&frame([("x", column(0..0))]).agg([count_distinct().of(["x"])])), ["0"]);
}

#[test]
fn strings_from_parquet_give_what_they_give_in_memory() -> Result<()> {
    let folder = Folder::new();
    let words = |different: usize, gap: usize| {
        column((1..3000).map(|row| (row % gap > 0).then(|| format!("word {}", row % different))))
    };
    for (different, gap) in [(5, 7), (5, 9999), (9999, 7), (9999, 9999)] {
        let keys = column((1..3000).map(|row| row % 3));
        let rows = frame([("k", keys), ("x", words(different, gap))]);
        let path = folder.path(&format!("{different}-{gap}.parquet"));
        rows.write(&path)?;
        let functions = [count(), max(), first(), count_distinct(), approx_count_distinct()];
        let alone = functions.iter().map(|function| vec![function.of(["x"])]);
        for calls in alone.chain([vec![count().of(["x"]), max().of(["x"])]]) {
            let ask = |rows: &Frame| results(&rows.group_by(["k"]).agg(calls.clone()).threads(1));
            assert_eq!(ask(&Frame::read(&path)?), ask(&rows));
        }
    }
    Ok(())
}

#[test]
fn strings_of_every_length_compare_and_count_by_their_bytes_in_every_layout() {
    // They share long beginnings, and end in a byte that is zero, plain or part of a letter.
    let text = |row: usize| "x".repeat(row * 7 % 31) + ["", "\0", "a", "é", "y"][row % 5];
    let (keys, rows) = ((0..4000).map(|row| row as i64 % 13), 0..4000);
    let mut expected = BTreeMap::<i64, BTreeSet<String>>::new();
    keys.clone().zip(rows.clone()).for_each(|(key, row)| {
        expected.entry(key).or_default().insert(text(row));
    });
    let line = |(key, set): (&i64, &BTreeSet<String>)| {
        let all: Vec<_> = set.iter().map(String::as_str).collect();
        format!("{key}|{}|{}|[{}]", all[0], all[all.len() - 1], all.join(", "))
    };
    let dictionary = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
    for layout in [DataType::Utf8, DataType::Utf8View, dictionary] {
        let texts = cast(&column(rows.clone().map(text)), &layout).unwrap();
        let rows = frame([("k", column(keys.clone())), ("x", texts)]);
        let calls = [min(), max(), collect_set()].map(|own| own.of(["x"]));
        let found = results(&rows.group_by(["k"]).agg(calls));
        assert_eq!(found, expected.iter().map(line).collect::<Vec<_>>(), "{layout}");
    }
}
