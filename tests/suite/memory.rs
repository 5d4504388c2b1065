//! Heap accounting, the memory limit and spilling.

use std::collections::HashMap;

use udaf::functions::{collect_list, median};
use udaf::prelude::*;
use udaf::{Aggregation, CancelToken, ErrorKind, Result};
use udaf_runtime::__testing::{Path, Tuning};

use crate::support::{Folder, assert_fails, batch, column, frame, results};

macro_rules! holder {
    ($name:ident, $(#[$option:meta])? $type:ty, |$held:ident, $x:ident| $add:expr) => {
        #[derive(Udaf, Clone, Default)]
        struct $name($(#[$option])? $type);

        #[udaf::aggregate]
        impl $name {
            #[reduce]
            fn add(&mut self, $x: u64) {
                let $held = &mut self.0;
                $add;
            }

            #[merge]
            fn combine(&mut self, other: Self) {
                self.0.extend(other.0);
            }

            #[finish]
            fn size(&self) -> usize {
                self.0.len()
            }
        }
    };
}

holder!(Bins, Vec<u64>, |bins, x| bins.push(x));
holder!(SerdeBins, #[udaf(serde)] Vec<u64>, |bins, x| bins.push(x));
holder!(Texts, Vec<String>, |texts, x| texts.push(format!("{x:1000}")));
holder!(Lists, HashMap<u64, Vec<u8>>, |lists, x| lists.insert(x, vec![0; 1000]));

#[test]
fn the_heap_of_every_kind_of_field_is_counted() -> Result<()> {
    let held = [
        (Bins::of(["x"]), 800),
        (SerdeBins::of(["x"]), 800),
        (Texts::of(["x"]), 100_000),
        (Lists::of(["x"]), 100_000),
    ];
    for (call, least) in held {
        let mut running = frame([("x", column(0..0u64))]).agg([call]).running()?;
        running.results()?;
        let empty = running.memory();
        running.push(&batch([("x", column(0..100u64))]))?;
        let grown = running.memory() - empty;
        assert!((least..3 * least).contains(&grown), "{grown} bytes, for {least}");
    }
    Ok(())
}

static MEASURED: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);

#[allow(clippy::ptr_arg, reason = "it takes the field's type")]
fn measure(values: &Vec<u64>) -> usize {
    MEASURED.fetch_add(values.len(), std::sync::atomic::Ordering::Relaxed);
    values.len() * 32
}

holder!(Measured, #[udaf(serde, heap_size = measure)] Vec<u64>, |values, x| values.push(x));

#[test]
fn accounting_visits_each_element_a_bounded_number_of_times() {
    let tuning = Tuning { step_rows: 10, ..Tuning::default() };
    let query = frame([("x", column(0..20_000u64))]).agg([Measured::of(["x"])]);
    assert_eq!(results(&query.tuned(&tuning).memory_limit(1 << 30)), ["20000"]);
    let visits = MEASURED.load(std::sync::atomic::Ordering::Relaxed);
    assert!((20_000..20 * 20_000).contains(&visits), "{visits} visits");
}

const ROWS: i32 = 60_000;

fn spilling(groups: i32, folder: &Folder, tuning: &Tuning) -> Aggregation {
    frame([("k", column((0..ROWS).map(|row| row % groups))), ("x", column(0..ROWS))])
        .group_by(["k"])
        .agg([median().of(["x"])])
        .tuned(tuning)
        .memory_limit(20_000)
        .spill_folder(folder.path(""))
}

fn small_tasks() -> Tuning {
    Tuning { task_rows: 1000, step_rows: 250, ..Tuning::default() }
}

#[test]
fn partitions_that_outgrow_the_limit_are_split_and_leave_no_files() {
    let (folder, tuning) = (Folder::new(), small_tasks());
    let expected: Vec<_> = (0..20_000).map(|key| format!("{key}|{}.0", key + 20_000)).collect();
    assert_eq!(results(&spilling(20_000, &folder, &tuning)), expected);
    assert!(tuning.trace.reached(Path::Spill) && tuning.trace.reached(Path::Repartition));
    assert!(folder.names().is_empty());
}

#[test]
fn one_group_that_cannot_fit_is_a_clear_error() {
    let (folder, tuning) = (Folder::new(), small_tasks());
    assert_fails(spilling(1, &folder, &tuning).collect(), &["`median`", "the group `0`", "20000"]);
    assert!(tuning.trace.reached(Path::Spill) && folder.names().is_empty());
}

#[test]
fn cancelling_leaves_no_files() {
    let (folder, tuning, token) = (Folder::new(), small_tasks(), CancelToken::new());
    let query = spilling(20_000, &folder, &tuning).cancel_with(&token);
    let query = query.on_progress(move |done| {
        if done.rows > 5000 {
            token.cancel();
        }
    });
    assert_eq!(query.collect().unwrap_err().kind(), ErrorKind::Cancelled);
    assert!(tuning.trace.reached(Path::Spill) && folder.names().is_empty());
}

#[test]
fn a_limit_has_room_for_a_thread_in_each_megabyte() -> Result<()> {
    let query = frame([("x", column([1]))]).agg([median().of(["x"])]).threads(100);
    let limited = |megabytes: usize| query.memory_limit(megabytes << 20);
    let queries =
        [query.clone(), limited(256), limited(16), limited(1), limited(256).reproducible()];
    assert_eq!(
        queries.iter().map(Aggregation::thread_count).collect::<Result<Vec<_>>>()?,
        [100, 100, 16, 4, 64]
    );
    Ok(())
}

#[test]
fn a_missing_spill_folder_is_named() {
    let folder = Folder::new();
    let query = spilling(20_000, &folder, &small_tasks()).spill_folder(folder.path("gone"));
    assert_fails(query.collect(), &["cannot spill", "gone"]);
}

#[test]
fn batches_are_cut_by_bytes() -> Result<()> {
    let rows = frame([("k", column(0..40)), ("x", column((0..40).map(|_| "x".repeat(1 << 20))))]);
    let query = rows.group_by(["k"]).agg([collect_list().of(["x"])]).threads(1);
    let table = query.collect()?;
    assert_eq!(table.row_count(), 40);
    assert!(table.batches().iter().all(|batch| batch.num_rows() <= 32));
    Ok(())
}
