//! The runtime beside plain loops on the same threads: a `HashMap` of averages, and a global sum.

use std::collections::HashMap;
use std::hash::Hash;
use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use rand::prelude::*;
use udaf::arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array, RecordBatch, StringArray};
use udaf::arrow::datatypes::{Float64Type, Int64Type};
use udaf::prelude::*;

const ROWS: usize = 10_000_000;
const BATCH_ROWS: usize = 100_000;
const ROUNDS: usize = 15;

#[derive(Udaf, Clone, Default)]
struct Average {
    sum: f64,
    count: i64,
}

#[udaf::aggregate]
impl Average {
    #[reduce]
    fn add(&mut self, x: f64) {
        self.sum += x;
        self.count += 1;
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.sum += other.sum;
        self.count += other.count;
    }

    #[finish]
    fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }
}

fn batches(groups: i64) -> Vec<RecordBatch> {
    let mut random = StdRng::seed_from_u64(2);
    let batch = |_| {
        let keys: Vec<i64> = (0..BATCH_ROWS).map(|_| random.random_range(0..groups)).collect();
        let names = StringArray::from_iter_values(keys.iter().map(|key| format!("id{key:010}")));
        let values = Float64Array::from_iter_values(keys.iter().map(|_| random.random()));
        let columns: [(_, ArrayRef); 3] = [
            ("x", Arc::new(values)),
            ("integer", Arc::new(Int64Array::from(keys))),
            ("string", Arc::new(names)),
        ];
        RecordBatch::try_from_iter(columns).unwrap()
    };
    (0..ROWS / BATCH_ROWS).map(batch).collect()
}

fn values(batch: &RecordBatch) -> &[f64] {
    batch.column(0).as_primitive::<Float64Type>().values()
}

fn on_each_core<'a, T: Send>(
    batches: &'a [RecordBatch],
    work: impl Fn(&'a [RecordBatch]) -> T + Sync,
) -> Vec<T> {
    let share = batches.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from));
    std::thread::scope(|scope| {
        let threads: Vec<_> = batches.chunks(share).map(|own| scope.spawn(|| work(own))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn with_hash_map<'a, K: Hash + Eq + Send, Keys: Iterator<Item = K>>(
    batches: &'a [RecordBatch],
    keys: impl Fn(&'a RecordBatch) -> Keys + Sync,
) -> usize {
    let mut maps = on_each_core(batches, |own| {
        let mut map = HashMap::<K, Average>::new();
        for batch in own {
            keys(batch).zip(values(batch)).for_each(|(key, &x)| map.entry(key).or_default().add(x));
        }
        map
    });
    let mut all = maps.swap_remove(0);
    maps.into_iter().flatten().for_each(|(key, part)| all.entry(key).or_default().combine(&part));
    black_box(all.into_iter().map(|(key, average)| (key, average.mean())).collect::<Vec<_>>()).len()
}

fn with_plain_loop(batches: &[RecordBatch]) -> usize {
    let parts = on_each_core(batches, |own| {
        let mut average = Average::default();
        own.iter().for_each(|batch| values(batch).iter().for_each(|&x| average.add(x)));
        average
    });
    black_box(parts);
    1
}

/// Both sides return their number of groups.
fn compare(title: &str, query: &udaf::Aggregation, plain: impl Fn() -> usize) {
    let timed = |work: &dyn Fn() -> usize| {
        let start = Instant::now();
        (work(), start.elapsed().as_secs_f64())
    };
    let round = |_| {
        let (ours, theirs) = (timed(&|| query.collect().unwrap().row_count()), timed(&plain));
        assert_eq!(ours.0, theirs.0);
        [ours.1, theirs.1, ours.1 / theirs.1]
    };
    let mut rounds: Vec<[f64; 3]> = (0..ROUNDS).map(round).collect();
    let [ours, theirs, ratio] = [0, 1, 2].map(|at| {
        rounds.select_nth_unstable_by(ROUNDS / 2, |left, right| left[at].total_cmp(&right[at])).1
            [at]
    });
    println!("{title:<22} udaf {ours:.4} s  plain {theirs:.4} s  ratio {ratio:.2}");
}

fn main() -> udaf::Result<()> {
    for groups in [100, 100_000] {
        let batches = batches(groups);
        let frame = Frame::from_batches(batches.clone())?;
        let by = |key| frame.group_by([key]).agg([Average::of(["x"])]);
        compare(&format!("{groups} integer keys"), &by("integer"), || {
            with_hash_map(&batches, |batch| {
                batch.column(1).as_primitive::<Int64Type>().values().iter().copied()
            })
        });
        compare(&format!("{groups} string keys"), &by("string"), || {
            with_hash_map(&batches, |batch| batch.column(2).as_string::<i32>().iter())
        });
        if groups == 100 {
            compare("no keys", &frame.agg([Average::of(["x"])]), || with_plain_loop(&batches));
        }
    }
    Ok(())
}
