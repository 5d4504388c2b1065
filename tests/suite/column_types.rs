//! Every column type survives as an argument, a buffer field and a result.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::fmt::Debug;

use udaf::arrow::compute::cast;
use udaf::arrow::datatypes::{DataType, TimeUnit};
use udaf::chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use udaf::prelude::*;
use udaf::{Aggregation, Decimal};

use crate::support::{assert_fails, column, frame, results, texts};

#[derive(Udaf, Clone)]
struct Keep<T: Column + Clone>(Vec<(T,)>);

#[udaf::aggregate(ordered)]
impl<T: Column + Clone> Keep<T> {
    #[zero]
    fn new() -> Self {
        Self(Vec::new())
    }

    #[reduce]
    fn add(&mut self, x: &(T,)) {
        self.0.push(x.clone());
    }

    #[merge]
    fn append(&mut self, mut later: Self) {
        self.0.append(&mut later.0);
    }

    #[finish]
    fn all(&self) -> Vec<(T,)> {
        self.0.clone()
    }
}

/// Through Arrow columns, and through a state value.
#[track_caller]
fn survives<T: Column + Clone + PartialEq + Debug>(value: T) {
    let values = vec![(value.clone(),), (value,)];
    let rows = frame([("x", column(values.clone()))]);
    let registry = Registry::new().with::<Keep<T>>().unwrap();
    let call = |name, column| [registry.aggregate(name).unwrap().of([column]).name("s")];

    let stored =
        Aggregation::from_states([rows.agg(call("keep", "x")).partial().unwrap()], &registry);
    let states = rows.agg(call("keep_state", "x")).collect().unwrap();
    let merged =
        Frame::from_batches(states.batches().to_vec()).unwrap().agg(call("keep_merge", "s"));
    for query in [stored, merged] {
        let table = query.collect().unwrap();
        let kept: Vec<Vec<(T,)>> =
            udaf_core::__runtime::decode(table.batches()[0].column(0)).unwrap();
        assert_eq!(kept[0], values);
    }
}

#[derive(Row, Clone, Debug, PartialEq)]
struct Inner {
    flag: Option<bool>,
    #[udaf(serde)]
    shape: Shape,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
enum Shape {
    Point,
    Circle { radius: f64 },
}

#[derive(Column, Clone, Debug, PartialEq)]
struct Meters(f64);

#[test]
fn numbers_over_their_whole_range() {
    survives((i8::MIN, i16::MIN, i32::MIN, i64::MIN, i128::MIN, i128::MAX));
    survives((u8::MAX, u16::MAX, u32::MAX, u64::MAX, usize::MAX, u128::MAX));
    survives((true, f32::MIN_POSITIVE, f64::NEG_INFINITY, Decimal::<2>::from_units(-1999)));
}

#[test]
fn text_bytes_and_times() {
    let instant = DateTime::from_timestamp_micros(-1_234_567).unwrap();
    survives((
        "é\0".to_owned(),
        vec![0u8, 255],
        instant,
        instant.naive_utc(),
        instant.date_naive(),
    ));
}

#[test]
fn collections_and_structs() {
    survives((Some(None::<i32>), vec![Some(1), None], [[1.5, 2.5]; 2], VecDeque::from([1u8])));
    survives((
        HashMap::from([("a".to_owned(), vec![1]), ("b".to_owned(), vec![])]),
        BTreeMap::from([(None, 1), (Some(2), 3)]),
        HashSet::from([3, 1, 2]),
        BTreeSet::from([(1, 2)]),
    ));
    let inner = |shape| Inner { flag: None, shape };
    survives((vec![inner(Shape::Point), inner(Shape::Circle { radius: 2.0 })], Meters(1.0)));
}

#[derive(Udaf, Clone, Default)]
struct Bytes(usize);

#[udaf::aggregate]
impl Bytes {
    #[reduce]
    fn add(&mut self, text: &str) {
        self.0 += text.len();
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.0 += other.0;
    }

    #[finish]
    fn total(&self) -> usize {
        self.0
    }
}

#[test]
fn every_string_layout_is_a_string() {
    let dictionary = DataType::Dictionary(DataType::Int8.into(), DataType::LargeUtf8.into());
    for layout in [DataType::LargeUtf8, DataType::Utf8View, dictionary] {
        let text = cast(&texts(["ab", "more than twelve bytes", "ab"]), &layout).unwrap();
        assert_eq!(results(&frame([("x", text.slice(1, 2))]).agg([Bytes::of(["x"])])), ["24"]);
    }
}

#[test]
fn a_type_that_does_not_fit_names_the_aggregate_the_argument_and_both_types() {
    let query = frame([("x", column([1i64]))]).agg([Bytes::of(["x"])]);
    assert_fails(query.schema(), &["`bytes`", "`text`", "string", "long"]);
}

#[test]
fn nothing_narrows() {
    #[derive(Row, Debug)]
    struct Narrow {
        x: i32,
    }
    assert_fails(frame([("x", column([1i64]))]).typed::<Narrow>(), &["integer", "long"]);
    assert_fails(frame([("x", column([1.0]))]).typed::<Narrow>(), &["integer", "double"]);
}

#[test]
fn timestamps_of_any_unit_are_read_exactly() {
    #[derive(Row)]
    struct Times {
        local: NaiveDateTime,
        instant: DateTime<Utc>,
    }
    let ticks =
        |unit, zone| cast(&column([86_400_001i64]), &DataType::Timestamp(unit, zone)).unwrap();
    let rows = frame([
        ("local", ticks(TimeUnit::Millisecond, None)),
        ("instant", ticks(TimeUnit::Nanosecond, Some("+05:00".into()))),
    ]);
    let Times { local, instant } = rows.typed().unwrap().rows().unwrap().remove(0);
    assert_eq!(
        Some(local),
        NaiveDate::from_ymd_opt(1970, 1, 2).unwrap().and_hms_milli_opt(0, 0, 0, 1)
    );
    assert_eq!(instant.timestamp_nanos_opt(), Some(86_400_001));
}
