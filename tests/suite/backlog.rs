//! Rows that wait for their groups give what a plain fold gives.

use std::collections::BTreeSet;

use rand::prelude::*;
use udaf::Result;
use udaf::arrow::array::BooleanArray;
use udaf::arrow::compute::cast;
use udaf::arrow::datatypes::DataType;
use udaf::engine::{Backlog, Operand};
use udaf::functions::{collect_list, collect_set};
use udaf_core::__runtime::decode;
use udaf_runtime::__testing::{Path, Tuning};

use crate::support::{column, frame, results};

const GROUPS: usize = 6000;

#[test]
fn each_group_gets_its_rows_in_order_whatever_their_layout_and_filter() -> Result<()> {
    let dictionary = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
    let layouts = [DataType::Utf8, dictionary, DataType::Utf8View, DataType::LargeUtf8];
    let mut buffers =
        collect_list().bind(&[Operand::column("x", DataType::Utf8)])?.zeros(GROUPS)?;
    let (mut backlog, mut random) = (Backlog::new(200_000), StdRng::seed_from_u64(5));
    let (mut expected, mut waits) = (vec![Vec::new(); GROUPS], 0);
    for batch in 0..60 {
        let groups: Vec<u32> = (0..2000).map(|_| random.random_range(0..GROUPS as u32)).collect();
        let texts: Vec<_> =
            (0..2000).map(|row| (row % 9 > 0).then(|| format!("{batch} {row}"))).collect();
        let flag = |row| (row % 7 > 0).then_some(row % 5 > 0);
        let filter: Option<BooleanArray> = (batch % 2 == 0).then(|| (0..2000).map(flag).collect());
        for row in (0..2000).filter(|&row| filter.is_none() || flag(row) == Some(true)) {
            expected[groups[row] as usize].extend(texts[row].clone());
        }
        let texts = cast(&column(texts), &layouts[batch / 3 % layouts.len()])?;
        backlog.reduce(&mut buffers, &[texts], &groups, filter.as_ref())?;
        waits += usize::from(!backlog.is_empty());
        assert!(backlog.memory() < 200_000);
    }
    backlog.flush(&mut buffers)?;
    assert!(waits > 10 && decode::<Vec<String>>(&buffers.finish(0..GROUPS)?)? == expected);
    Ok(())
}

#[test]
fn a_query_loses_no_row_that_is_waiting() {
    let key = |row: i64| row * row % 1_000_003 % GROUPS as i64;
    let mut lists = vec![Vec::new(); GROUPS];
    (0..300_000).for_each(|row| lists[key(row) as usize].push(row));
    let expected: Vec<_> = (0..).zip(lists).map(|(key, list)| format!("{key}|{list:?}")).collect();
    let texts = column((0..300_000).map(|row| row.to_string()));
    let rows = frame([("k", column((0..300_000).map(key))), ("x", texts)]);
    let query = rows.group_by(["k"]).agg([collect_list().of(["x"])]).threads(1);
    for query in [query.clone(), query.memory_limit(64 << 20)] {
        assert!(results(&query) == expected);
    }
}

#[test]
fn buffers_that_keep_growing_go_to_the_partitions_and_those_that_stop_do_not() {
    const ROWS: i64 = 700_000;
    let key = |row: i64| row * row % 1_000_003 % GROUPS as i64;
    for (different, grows) in [(ROWS, true), (20, false)] {
        let mut sets = vec![BTreeSet::new(); GROUPS];
        (0..ROWS).for_each(|row| sets[key(row) as usize].extend([row % different]));
        let line = |(key, set)| format!("{key}|{:?}", Vec::from_iter(set));
        let values = column((0..ROWS).map(|row| row % different));
        let rows = frame([("k", column((0..ROWS).map(key))), ("x", values)]);
        let (query, tuning) =
            (rows.group_by(["k"]).agg([collect_set().of(["x"])]), Tuning::default());
        assert!(
            results(&query.threads(1).tuned(&tuning)).into_iter().eq((0..).zip(sets).map(line))
        );
        assert_eq!(tuning.trace.reached(Path::Scattered), grows);
    }
}
