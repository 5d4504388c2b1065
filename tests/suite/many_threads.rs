//! Far more threads than cores give the answers of a plain fold.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use udaf::Result;
use udaf::functions::{collect_list, count_distinct, median, sum};
use udaf::prelude::*;
use udaf_runtime::__testing::Tuning;

use crate::support::{Folder, column, frame, lines, results};

const ROWS: i64 = 100_000;

fn key(row: i64) -> i64 {
    row * row % 1_000_003 % 20_011
}

fn rows() -> Frame {
    let texts = (0..ROWS).map(|row| (row % 11 > 0).then(|| (row % 7).to_string()));
    let lists = (0..ROWS).map(|row| vec![row; row as usize % 3]);
    frame([
        ("k", column((0..ROWS).map(key))),
        ("x", column(0..ROWS)),
        ("text", column(texts)),
        ("list", column(lists)),
    ])
}

fn small_tasks() -> Tuning {
    Tuning { task_rows: 700, ..Tuning::default() }
}

#[test]
fn groups_and_one_group_with_a_limit_and_without() {
    let mut groups = BTreeMap::<i64, (i64, BTreeSet<i64>)>::new();
    for row in 0..ROWS {
        let (total, texts) = groups.entry(key(row)).or_default();
        *total += row;
        texts.extend((row % 11 > 0).then_some(row % 7));
    }
    let expected: Vec<_> = groups
        .iter()
        .map(|(key, (total, texts))| format!("{key}|{total}|{}", texts.len()))
        .collect();
    let grouped = rows().group_by(["k"]).agg([sum().of(["x"]), count_distinct().of(["text"])]);
    let whole = rows().agg([median().of(["x"]), count_distinct().of(["k"])]);
    for threads in [16, 64] {
        for (query, expected) in
            [(&grouped, &expected), (&whole, &vec![format!("49999.5|{}", groups.len())])]
        {
            let query = query.tuned(&small_tasks()).threads(threads);
            assert!(results(&query) == *expected);
            assert!(results(&query.memory_limit(threads << 20)) == *expected);
        }
    }
}

#[test]
fn one_row_group_is_shared_out_and_keeps_its_order() -> Result<()> {
    static TASKS: AtomicUsize = AtomicUsize::new(0);
    let folder = Folder::new();
    rows().collect()?.write(folder.path("rows.parquet"))?;
    let read = Frame::read(folder.path("rows.parquet"))?.tuned(&small_tasks()).threads(16);
    let counted = read.on_progress(|_| _ = TASKS.fetch_add(1, Relaxed));
    assert!(lines(&counted.collect()?) == lines(&rows().collect()?));
    assert_eq!(TASKS.load(Relaxed), 32);
    let list = results(&read.agg([collect_list().of(["x"])]));
    assert!(list == [format!("{:?}", Vec::from_iter(0..ROWS))]);
    Ok(())
}
