//! Results in files.

use udaf::arrow::array::RecordBatch;
use udaf::chrono::NaiveDate;
use udaf::functions::sum;
use udaf::prelude::*;
use udaf::{Output, Result};

use crate::support::{Folder, assert_fails, column, frame, lines, texts};

#[test]
fn every_format_reads_back() -> Result<()> {
    let folder = Folder::new();
    let rows = frame([
        ("text", texts(["a,\"b\"\nc", "é"])),
        ("n", column([Some(i64::MIN), None])),
        ("x", column([0.1 + 0.2, f64::NAN])),
        ("day", column([NaiveDate::from_ymd_opt(2026, 2, 1); 2])),
    ]);
    let expected =
        ["a,\"b\"\nc|-9223372036854775808|0.30000000000000004|2026-02-01", "é|NULL|NaN|2026-02-01"];
    for name in ["a.csv", "a.tsv", "a.jsonl", "a.parquet", "a.arrow"] {
        rows.write(folder.path(name))?;
        assert_eq!(lines(&Frame::read(folder.path(name))?.collect()?), expected, "{name}");
    }
    assert_fails(rows.write(folder.path("a.xlsx")), &["a.xlsx", ".parquet"]);
    Ok(())
}

#[test]
fn a_row_of_nulls_and_an_empty_text_read_back_without_a_schema() -> Result<()> {
    let (folder, text) = (Folder::new(), |text: &str| Some(text.to_owned()));
    let tables = [
        frame([("n", column([Some(1), None, Some(2)]))]),
        frame([("s", column([None, text("a"), text(""), None]))]),
        frame([("s", column([text(""), None])), ("n", column([Some(1), None]))]),
    ];
    for rows in tables {
        rows.write(folder.path("a.csv"))?;
        assert_eq!(lines(&Frame::read(folder.path("a.csv"))?.collect()?), lines(&rows.collect()?));
    }
    Ok(())
}

#[test]
fn a_result_without_rows_keeps_its_columns() -> Result<()> {
    let folder = Folder::new();
    let none = frame([("k", column(0..0))]).group_by(["k"]).agg([sum().of(["k"])]);
    for name in ["a.csv", "a.parquet", "a.arrow"] {
        none.write(folder.path(name))?;
        let table = Frame::read(folder.path(name))?.collect()?;
        assert_eq!(table.batches().iter().map(RecordBatch::num_columns).max(), Some(2));
    }
    Ok(())
}

#[test]
fn text_that_a_spreadsheet_would_run_stays_text() -> Result<()> {
    let folder = Folder::new();
    let rows = frame([("=a", texts(["=1+1", "@x", "-2", "+cmd"])), ("n", column([-1; 4]))]);
    rows.write(folder.path("safe.csv"))?;
    rows.write(Output::new(folder.path("exact.csv")).exact_text())?;
    let text = |name| std::fs::read_to_string(folder.path(name));
    assert_eq!(text("safe.csv")?, "'=a,n\n'=1+1,-1\n'@x,-1\n-2,-1\n'+cmd,-1\n");
    assert_eq!(text("exact.csv")?, "=a,n\n=1+1,-1\n@x,-1\n-2,-1\n+cmd,-1\n");
    Ok(())
}

#[test]
fn a_failed_run_leaves_the_old_file_and_nothing_else() -> Result<()> {
    let folder = Folder::new();
    let target = folder.file("totals.csv", "old");
    let overflowing = frame([("x", column([i64::MAX, 1]))]).agg([sum().of(["x"])]);
    assert_fails(overflowing.write(&target), &["overflows"]);
    assert_eq!(std::fs::read_to_string(&target)?, "old");
    assert_eq!(folder.names(), ["totals.csv"]);
    Ok(())
}
