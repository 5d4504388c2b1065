//! A global sum with a batch reduce beside Arrow's own `sum` kernel, both on one thread.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use rand::prelude::*;
use udaf::arrow::array::{ArrayRef, AsArray, Float64Array, RecordBatch};
use udaf::arrow::datatypes::Float64Type;
use udaf::prelude::*;

const ROWS: usize = 10_000_000;
const BATCH_ROWS: usize = 100_000;
const ROUNDS: usize = 51;
const LANES: usize = 8;

#[derive(Udaf, Clone, Default)]
struct Total(f64);

#[udaf::aggregate]
impl Total {
    #[reduce]
    fn add(&mut self, x: f64) {
        self.0 += x;
    }

    #[reduce(batch)]
    fn add_all(&mut self, x: &[f64]) {
        let (chunks, rest) = x.as_chunks::<LANES>();
        let add = |sums: [f64; LANES], x: &[f64; LANES]| std::array::from_fn(|i| sums[i] + x[i]);
        self.0 += chunks.iter().fold([0.0; LANES], add).iter().chain(rest).sum::<f64>();
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.0 += other.0;
    }

    #[finish]
    fn total(&self) -> f64 {
        self.0
    }
}

fn batches() -> Vec<RecordBatch> {
    let mut random = StdRng::seed_from_u64(2);
    let batch = |_| {
        let values = Float64Array::from_iter_values((0..BATCH_ROWS).map(|_| random.random()));
        RecordBatch::try_from_iter([("x", Arc::new(values) as ArrayRef)]).unwrap()
    };
    (0..ROWS / BATCH_ROWS).map(batch).collect()
}

fn with_arrow(batches: &[RecordBatch]) -> f64 {
    let columns = batches.iter().map(|batch| batch.column(0).as_primitive::<Float64Type>());
    columns.filter_map(arrow_arith::aggregate::sum).sum()
}

fn timed(work: impl FnOnce() -> f64) -> (f64, f64) {
    let start = Instant::now();
    (black_box(work()), start.elapsed().as_secs_f64())
}

fn main() -> udaf::Result<()> {
    let batches = batches();
    let query = Frame::from_batches(batches.clone())?.agg([Total::of(["x"])]).threads(1);
    let with_udaf =
        || query.collect().unwrap().batches()[0].column(0).as_primitive::<Float64Type>().value(0);
    let round = |_| {
        let (ours, theirs) = (timed(with_udaf), timed(|| with_arrow(black_box(&batches))));
        assert!((ours.0 / theirs.0 - 1.0).abs() < 1e-9, "{} is not {}", ours.0, theirs.0);
        [ours.1, theirs.1, ours.1 / theirs.1]
    };
    let mut rounds: Vec<[f64; 3]> = (0..ROUNDS).map(round).collect();
    let [ours, theirs, ratio] = [0, 1, 2].map(|at| {
        rounds.sort_by(|left, right| left[at].total_cmp(&right[at]));
        rounds[ROUNDS / 2][at]
    });
    println!("global sum  udaf {ours:.4} s  Arrow {theirs:.4} s  ratio {ratio:.2} (target 1.1)");
    Ok(())
}
