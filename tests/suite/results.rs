//! A result is sorted, cut, spread and queried again.

use udaf::Result;
use udaf::functions::{count, max, ohlc, sum};
use udaf::prelude::*;

use crate::support::{assert_fails, column, frame, lines, results, texts};

fn totals() -> Result<Table> {
    let xs = column([Some(5i64), Some(1), Some(2), None, Some(9)]);
    let rows = frame([("k", texts(["a", "b", "b", "c", "d"])), ("x", xs)]);
    rows.group_by(["k"])
        .agg([sum().of(["x"]).name("total"), ohlc().of(["x", "x"]).name("bar")])
        .collect()
}

fn keys(table: &Table) -> String {
    lines(table).iter().map(|line| &line[..1]).collect()
}

#[test]
fn it_sorts_by_any_column_and_gives_the_first_rows() -> Result<()> {
    assert_eq!(keys(&totals()?.sort_by(["total"])?), "cbad");
    assert_eq!(keys(&totals()?.sort_by_desc(["TOTAL"])?.head(2)), "da");
    assert_eq!((totals()?.head(0).row_count(), totals()?.head(9).row_count()), (0, 4));
    assert_fails(totals()?.sort_by(["totl"]), &["did you mean `total`"]);
    Ok(())
}

#[test]
fn a_struct_spreads_into_columns() -> Result<()> {
    let spread = totals()?.sorted()?.spread("bar")?;
    assert_eq!(lines(&spread)[1..3], ["b|3|1.0|2.0|1.0|2.0", "c|NULL|NULL|NULL|NULL|NULL"]);
    assert_eq!(spread.schema().field(2).name(), "open");
    assert_fails(totals()?.spread("total"), &["`total`", "struct"]);
    Ok(())
}

#[test]
fn it_is_filtered_and_aggregated_again() -> Result<()> {
    let is_large = udaf::ScalarFunction::new("is_large", |total: i64| total > 4);
    let large = totals()?.to_frame()?.filter(is_large.of(["total"]));
    assert_eq!(results(&large.agg([count().of([]), max().of(["total"])])), ["2|9"]);
    Ok(())
}
