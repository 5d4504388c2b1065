//! Kernels allocate nothing for each row.
#![allow(unsafe_code, reason = "an allocator cannot be written without it")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use udaf::chrono::DateTime;
use udaf::functions::{
    approx_count_distinct, count, count_distinct, first, max, max_by, median, mode, percentile,
    top_k,
};
use udaf::prelude::*;
use udaf::{Aggregation, State};

use crate::support::{Folder, column, frame, results};

thread_local!(static ALLOCATED: Cell<(usize, usize)> = const { Cell::new((0, 0)) });

// What this thread has allocated and not freed, and the most that this has been.
thread_local!(static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) });

fn hold(bytes: isize) {
    HELD.with(|held| held.update(|(now, most)| (now + bytes, most.max(now + bytes))));
}

struct Counting;

// SAFETY: every call goes on to the system's allocator, unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // Printing the backtrace of a panic that is then caught takes many megabytes.
        if !std::thread::panicking() {
            ALLOCATED
                .with(|total| total.update(|(calls, bytes)| (calls + 1, bytes + layout.size())));
        }
        hold(layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        hold(-(layout.size() as isize));
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The calls and the bytes that some work allocates on this thread.
pub fn allocations(work: impl FnOnce()) -> (usize, usize) {
    ALLOCATED.set((0, 0));
    work();
    ALLOCATED.get()
}

/// The most bytes that some work holds at once, if it stays on this thread.
pub fn peak_bytes(work: impl FnOnce()) -> usize {
    HELD.set((0, 0));
    work();
    HELD.get().1 as usize
}

#[derive(Row)]
struct Tagged {
    tag: String,
    bin: usize,
}

#[derive(Udaf, Clone)]
struct Histogram(Vec<u64>);

#[udaf::aggregate]
impl Histogram {
    #[zero]
    fn new() -> Self {
        Self(vec![0; 1000])
    }

    #[reduce]
    fn add(&mut self, row: &Tagged) {
        self.0[row.bin] += row.tag.len() as u64;
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own += other);
    }

    #[finish]
    fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}

#[test]
fn a_row_with_a_string_reuses_its_storage_and_the_buffer_is_never_copied() {
    let rows = 0..100_000usize;
    let rows = frame([
        ("tag", column(rows.clone().map(|_| "tag".to_owned()))),
        ("bin", column(rows.map(|row| row % 1000))),
    ]);
    let query = rows.agg([Histogram::column()]).threads(1);
    let (calls, bytes) = allocations(|| assert_eq!(results(&query), ["300000"]));
    assert!(calls < 2000 && bytes < 500_000, "{calls} allocations of {bytes} bytes");
}

#[test]
fn a_median_of_a_million_rows_allocates_in_proportion_to_them() {
    let rows = frame([("x", column((0..1_000_001).map(f64::from)))]);
    let query = rows.agg([median().of(["x"])]).threads(1).memory_limit(1 << 30);
    let (_, bytes) = allocations(|| assert_eq!(results(&query), ["500000.0"]));
    assert!(bytes < 8 * 8_000_000, "{bytes} bytes");
}

#[test]
fn an_argument_of_any_type_allocates_nothing_for_a_row_that_is_not_kept() {
    let ids = || (0..50_000i64).map(|row| row % 10);
    let columns = [
        column(ids().map(|id| format!("value {id}"))),
        column(ids().map(|id| vec![id as u8; 20])),
        column(ids().map(|id| DateTime::from_timestamp(id, 0))),
        column(ids().map(|id| id as u64)),
    ];
    for x in columns {
        let one = [count(), max(), first(), mode(), count_distinct(), approx_count_distinct()];
        let others = [max_by().of(["x", "x"]), top_k().of(["x"]).constant(2)];
        for call in one.iter().map(|function| function.of(["x"])).chain(others) {
            let query = frame([("x", x.clone())]).agg([call.clone()]).threads(1);
            let (calls, _) = allocations(|| assert_eq!(results(&query).len(), 1));
            assert!(calls < 2000, "{calls} allocations for {} in {call:?}", x.data_type());
        }
    }
}

#[test]
fn one_long_key_does_not_pad_every_row_that_is_printed() {
    let long = "k".repeat(50_000);
    let keys = (0..20_000).map(|key| key.to_string()).chain([long.clone()]);
    let query = frame([("k", column(keys))]).group_by(["k"]).agg([count().of([])]).threads(1);
    let (_, bytes) = allocations(|| {
        let text = query.collect().unwrap().sorted().unwrap().render(usize::MAX, usize::MAX);
        assert!(text.contains(&format!("| 9999|      1|\n|{long}|      1|\n+-----+-------+")));
    });
    assert!(bytes < 50 << 20, "{bytes} bytes");
}

#[test]
fn many_calls_are_saved_loaded_and_merged_in_proportion_to_their_number() {
    let cost = |calls: u32| {
        let (folder, rows) = (Folder::new(), frame([("x", column([0.0, 1.0]))]));
        let call = |index| percentile().of(["x"]).constant(f64::from(index) / f64::from(calls));
        let query = rows.agg((1..=calls).map(call)).threads(1);
        allocations(|| {
            query.update(folder.path("s")).unwrap();
            query.update(folder.path("s")).unwrap();
            let stored = [State::load(folder.path("s")).unwrap()];
            let merged = Aggregation::from_states(stored, &udaf::functions::registry());
            assert!(results(&merged.threads(1))[0].ends_with("|1.0"));
        })
    };
    let (few, many) = (cost(250), cost(2000));
    assert!(many.0 < 10 * few.0 && many.1 < 12 * few.1, "{few:?} and {many:?}");
}
