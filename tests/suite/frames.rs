//! Frames, datasets and tables.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use udaf::arrow::datatypes::{DataType, Field, Schema};
use udaf::functions::{count, sum};
use udaf::prelude::*;
use udaf::{CancelToken, ErrorKind, Record, Result, ScalarFunction};
use udaf_runtime::__testing::Tuning;

use crate::support::{assert_fails, column, frame, lines, results, texts};

#[derive(Row, Clone, Debug, PartialEq)]
struct Sale {
    shop: String,
    amount: Option<i64>,
}

fn sale(shop: &str, amount: Option<i64>) -> Sale {
    Sale { shop: shop.to_owned(), amount }
}

fn sales() -> Dataset<Sale> {
    let rows = [("a", Some(4)), ("b", Some(0)), ("a", Some(-2)), ("c", None)];
    Dataset::from_rows(rows.map(|(shop, amount)| sale(shop, amount))).unwrap()
}

#[test]
fn results_decode_into_rows() -> Result<()> {
    let totals = sales().group_by(["shop"]).agg([sum().of(["amount"]).name("amount")]);
    let expected = [sale("a", Some(2)), sale("b", Some(0)), sale("c", None)];
    assert_eq!(totals.collect()?.sorted()?.rows::<Sale>()?, expected);
    Ok(())
}

#[test]
fn scalar_functions_give_columns_filters_and_keys() {
    let sign = ScalarFunction::new("sign", i64::signum);
    let is_positive = ScalarFunction::new("is_positive", |x: i64| x > 0).of(["amount"]);
    let signs = sales().with_column("sign", sign.of(["amount"]));
    let query = signs.group_by(["sign"]).agg([count().of([]), count().of([]).filter(is_positive)]);
    assert_eq!(results(&query), ["NULL|1|0", "-1|1|0", "0|1|0", "1|1|1"]);
}

#[test]
fn each_filter_of_a_call_holds() {
    let rows = frame([
        ("a", column([Some(true), Some(true), Some(false), None])),
        ("b", column([true, false, true, true])),
        ("x", column([1, 2, 4, 8])),
    ]);
    assert_eq!(results(&rows.agg([sum().of(["x"]).filter("a").filter("b")])), ["1"]);
}

#[test]
fn a_filter_guards_a_function_that_can_fail() -> Result<()> {
    let share =
        ScalarFunction::new("share", |x: i64| 8i64.checked_div(x).ok_or("division by zero"));
    let is_set = ScalarFunction::new("is_set", |x: Option<i64>| x.unwrap_or(0) != 0);
    let shares = |rows: &Frame| rows.with_column("x", share.of(["amount"])).select(["x"]).collect();
    assert_eq!(lines(&shares(&sales().filter(is_set.of(["amount"])))?), ["2", "-4"]);
    assert_fails(shares(&sales()), &["`share`", "division by zero"]);
    Ok(())
}

#[test]
fn columns_are_found_in_any_case_and_an_unknown_one_suggests_the_nearest() {
    assert_eq!(results(&sales().agg([sum().of([" AMOUNT"])])), ["2"]);
    assert_fails(sales().agg([sum().of(["amuont"])]).collect(), &["did you mean `amount`"]);
    let twins = frame([("x", column([1])), ("X", column([2]))]);
    assert_eq!(results(&twins.agg([sum().of(["X"])])), ["2"]);
    assert_fails(twins.select([" x"]).schema(), &["ambiguous"]);
}

#[test]
fn records_must_fit_their_schema() {
    let schema = Schema::new(vec![Field::new("input", DataType::Float64, false)]);
    assert_fails(Frame::from_records(schema, [Record::new(["one"])]), &["`input`", "double"]);
}

#[test]
fn a_table_is_drawn_as_spark_draws_it() -> Result<()> {
    let rows = frame([
        ("t", texts(["平均工资", "a very long text that is cut"])),
        ("d", column([3750.0, f64::NAN])),
        ("l", column([vec![Some(1), None], vec![]])),
        ("m", column([None, Some(BTreeMap::from([("k".to_owned(), 1)]))])),
    ]);
    let expected = "\
+--------------------+------+---------+--------+
|                   t|     d|        l|       m|
+--------------------+------+---------+--------+
|            平均工资|3750.0|[1, NULL]|    NULL|
|a very long text ...|   NaN|       []|{k -> 1}|
+--------------------+------+---------+--------+
";
    assert_eq!(rows.collect()?.to_string(), expected);
    let long = frame([("n", column(0..21))]).collect()?.to_string();
    assert!(long.ends_with("| 19|\n+---+\nonly showing top 20 rows\n"), "{long}");
    let hostile = frame([("\x1b[2J", texts(["a\nb\x07"]))]).collect()?.to_string();
    assert!(hostile.contains(r"|\u{1b}[2J|") && hostile.contains(r"a\nb\u{7}"), "{hostile}");
    Ok(())
}

#[test]
fn progress_runs_forwards_to_the_end_and_a_run_can_be_cancelled() {
    let tuning = Tuning { task_rows: 100, ..Tuning::default() };
    let query = frame([("x", column(0..1000))]).agg([sum().of(["x"])]).tuned(&tuning);
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let reported =
        query.on_progress(move |done| log.lock().unwrap().push((done.rows, done.fraction)));
    assert_eq!(results(&reported), ["499500"]);
    let expected: Vec<_> = (1..=10).map(|task| (task * 100, Some(task as f64 / 10.0))).collect();
    assert_eq!(*seen.lock().unwrap(), expected);

    let token = CancelToken::new();
    let cancelled = query.cancel_with(&token).on_progress(move |_| token.cancel());
    assert_eq!(cancelled.collect().unwrap_err().kind(), ErrorKind::Cancelled);
}
