//! A derived average beside the built-in `avg` and a hand-written row accumulator, and sliding frames.

use std::sync::Arc;
use std::time::Instant;

use datafusion::arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Float64Type};
use datafusion::common::{Result, ScalarValue};
use datafusion::datasource::MemTable;
use datafusion::logical_expr::{Accumulator, Volatility};
use datafusion::prelude::*;
use rand::prelude::*;
use udaf::{Registry, Udaf};

const ROWS: usize = 10_000_000;
const WINDOW_ROWS: usize = 500_000;
const BATCH_ROWS: usize = 8192;
const ROUNDS: usize = 11;

#[derive(Udaf, Clone, Debug, Default)]
struct Derived {
    sum: f64,
    count: f64,
}

#[udaf::aggregate]
impl Derived {
    #[reduce]
    fn add(&mut self, x: f64) {
        self.sum += x;
        self.count += 1.0;
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.sum += other.sum;
        self.count += other.count;
    }

    #[finish]
    fn mean(&self) -> Option<f64> {
        (self.count > 0.0).then(|| self.sum / self.count)
    }
}

impl Accumulator for Derived {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        values[0].as_primitive::<Float64Type>().iter().flatten().for_each(|x| self.add(x));
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let total = |at: usize| states[at].as_primitive::<Float64Type>().values().iter().sum();
        self.combine(&Self { sum: total(0), count: total(1) });
        Ok(())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.sum.into(), self.count.into()])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(self.mean().into())
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}

fn context(rows: usize, key: impl Fn(usize, &mut StdRng) -> i64) -> Result<SessionContext> {
    let (context, mut random) = (SessionContext::new(), StdRng::seed_from_u64(1));
    let mut partitions = vec![Vec::new(); context.copied_config().target_partitions()];
    let count = partitions.len();
    for (index, start) in (0..rows).step_by(BATCH_ROWS).enumerate() {
        let rows = start..rows.min(start + BATCH_ROWS);
        let keys = Int64Array::from_iter_values(rows.clone().map(|row| key(row, &mut random)));
        let values = Float64Array::from_iter_values(rows.map(|_| random.random()));
        let columns: [(_, ArrayRef); 2] = [("k", Arc::new(keys)), ("x", Arc::new(values))];
        partitions[index % count].push(RecordBatch::try_from_iter(columns)?);
    }
    context
        .register_table("t", Arc::new(MemTable::try_new(partitions[0][0].schema(), partitions)?))?;
    udaf_datafusion::register(&context, &Registry::new().with::<Derived>().expect("one name"))?;
    context.register_udaf(create_udaf(
        "by_hand",
        vec![DataType::Float64],
        Arc::new(DataType::Float64),
        Volatility::Immutable,
        Arc::new(|_| Ok(Box::new(Derived::default()))),
        Arc::new(vec![DataType::Float64; 2]),
    ));
    Ok(context)
}

/// Runs the queries in turn, and prints each one's median time and its median ratio to the first.
async fn compare(title: &str, context: &SessionContext, queries: &[(&str, String)]) -> Result<()> {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let mut times = Vec::new();
        for (_, sql) in queries {
            let start = Instant::now();
            context.sql(sql).await?.collect().await?;
            times.push(start.elapsed().as_secs_f64());
        }
        rounds.push(times);
    }
    let median = |figure: &dyn Fn(&Vec<f64>) -> f64| {
        let mut figures: Vec<f64> = rounds.iter().map(figure).collect();
        *figures.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1
    };
    for (index, (name, _)) in queries.iter().enumerate() {
        let (seconds, ratio) =
            (median(&|times| times[index]), median(&|times| times[index] / times[0]));
        println!("{title:<16} {name:<10} {seconds:.3} s  ratio {ratio:.2}");
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    for groups in [100, 100_000] {
        let queries = ["avg", "derived", "by_hand"]
            .map(|f| (f, format!("SELECT k, {f}(x) FROM t GROUP BY k")));
        let context = context(ROWS, |_, random| random.random_range(0..groups))?;
        compare(&format!("{groups} groups"), &context, &queries).await?;
    }
    let frame = |rows| format!("SELECT derived(x) OVER (ORDER BY k ROWS {rows} PRECEDING) FROM t");
    let frames = [("10 rows", frame(9)), ("1000 rows", frame(999))];
    compare("sliding frame", &context(WINDOW_ROWS, |row, _| row as i64)?, &frames).await
}
