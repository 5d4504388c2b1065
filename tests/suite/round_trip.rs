//! Whatever we write reads back equal, given its schema where the format has none.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use udaf::arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use udaf::arrow::compute::{cast, take};
use udaf::arrow::datatypes::{DataType, TimeUnit};
use udaf::chrono::{DateTime, Utc};
use udaf::prelude::*;
use udaf::{Decimal, Files, Output};

use crate::support::{Folder, column};

const MOST_ROWS: usize = 6;

fn values<T: Column + std::fmt::Debug>(
    value: impl Strategy<Value = T> + 'static,
) -> BoxedStrategy<ArrayRef> {
    vec(option::weighted(0.8, value), MOST_ROWS).prop_map(column).boxed()
}

fn text() -> impl Strategy<Value = String> {
    let pieces = [
        "",
        " ",
        "a",
        "é",
        ",",
        "\t",
        ";",
        "|",
        "\"",
        "\n",
        "\r\n",
        "\\",
        "1",
        "007",
        "1.5",
        "NA",
        "true",
        "=",
        "c0",
        "2024-01-01",
        "NaN",
        "{",
        "$",
    ];
    vec(select(pieces.to_vec()), 0..4).prop_map(|pieces| pieces.concat())
}

/// From the year 1 to 9999.
fn instant() -> impl Strategy<Value = DateTime<Utc>> {
    (-62_135_596_800_000_000..253_402_300_800_000_000i64)
        .prop_map(|micros| DateTime::from_timestamp_micros(micros).unwrap())
}

fn double() -> impl Strategy<Value = f64> {
    prop_oneof![any::<f64>(), select(vec![f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e300, 2.0])]
}

fn any_column() -> impl Strategy<Value = ArrayRef> {
    let digits = 10i128.pow(38) - 1;
    let decimal = || (-digits..=digits).prop_map(Decimal::<3>::from_units);
    let bytes = || vec(any::<u8>(), 0..3);
    let nanoseconds =
        |ticks| cast(&ticks, &DataType::Timestamp(TimeUnit::Nanosecond, None)).unwrap();
    let others = proptest::strategy::Union::new([
        values(any::<bool>()),
        values(any::<i8>()),
        values(any::<i16>()),
        values(any::<i32>()),
        values(any::<i64>()),
        values(any::<u8>()),
        values(any::<u16>()),
        values(any::<u32>()),
        values(any::<u64>()),
        values(any::<i128>()),
        values(any::<u128>()),
        values(any::<f32>()),
        values(double()),
        values(decimal()),
        values(bytes()),
        values(instant()),
        values(instant().prop_map(|instant| instant.naive_utc())),
        values(instant().prop_map(|instant| instant.date_naive())),
        values(any::<i64>()).prop_map(nanoseconds).boxed(),
        values(vec(option::of(text()), 0..3)),
        values(vec(vec(double(), 0..2), 0..3)),
        values(any::<[i64; 2]>()),
        values((option::of(text()), instant(), decimal(), bytes(), any::<i128>())),
        values(btree_map(text(), option::of(any::<u64>()), 0..3)),
        values(btree_map(any::<i64>(), text(), 0..3)),
        values(instant().prop_map(|instant| BTreeMap::from([(instant, true)]))),
    ]);
    prop_oneof![1 => values(text()), 2 => others]
}

/// Some rows are null in every column.
fn table() -> impl Strategy<Value = RecordBatch> {
    (vec(any_column(), 1..4), vec(proptest::bool::weighted(0.8), 0..=MOST_ROWS)).prop_map(
        |(columns, kept)| {
            let rows: UInt32Array =
                (0..).zip(kept).map(|(row, is_kept)| is_kept.then_some(row)).collect();
            let named = |(index, all)| (format!("c{index}"), take(all, &rows, None).unwrap(), true);
            RecordBatch::try_from_iter_with_nullable(
                columns.iter().map(AsRef::as_ref).enumerate().map(named),
            )
            .unwrap()
        },
    )
}

#[test]
fn every_type_reads_back_equal_from_every_format() {
    let folder = Folder::new();
    let config = Config {
        cases: 400,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let check = |table: RecordBatch| {
        let rows = Frame::from_batches([table.clone()]).unwrap();
        let expected = rows.collect().unwrap().records().unwrap();
        for name in ["a.csv", "a.tsv", "a.jsonl", "a.parquet", "a.arrow"] {
            let path = folder.path(name);
            rows.write(Output::new(&path).exact_text()).unwrap();
            let files = match name {
                "a.parquet" | "a.arrow" => Files::new([&path]),
                _ => Files::new([&path]).schema(table.schema().as_ref().clone()),
            };
            let found = Frame::read(files).and_then(|rows| rows.collect()?.records());
            let text = String::from_utf8(std::fs::read(&path).unwrap()).unwrap_or_default();
            let is_equal = found.as_ref().is_ok_and(|found| *found == expected);
            prop_assert!(is_equal, "{name} has {text:?}: {:?}", found.err());
        }
        Ok(())
    };
    let outcome =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
            .run(&table(), check);
    outcome.unwrap();
}
