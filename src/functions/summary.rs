//! Spark's `summary()`.

use super::sketch::{QuantileSketch, Ranked};
use super::{avg, count, max, min, stddev_samp};
use crate::arrow::array::{Array, AsArray};
use crate::arrow::datatypes::{DataType, Field, Schema};
use crate::engine::value::format_cell;
use crate::{AggregateFunction, Call, Frame, Record, Result, Table, Udaf, Value};

const STATISTICS: [&str; 8] = ["count", "mean", "stddev", "min", "25%", "50%", "75%", "max"];
const EXACT_VALUES: u16 = 10_000;

#[derive(Udaf, Clone)]
struct Quartiles<T: Ranked> {
    sketch: QuantileSketch<T>,
}

#[udaf::aggregate(volatile)]
impl<T: Ranked> Quartiles<T> {
    #[zero]
    fn new() -> Self {
        Self { sketch: QuantileSketch::of_size(EXACT_VALUES) }
    }

    #[reduce]
    fn add(&mut self, x: T) {
        self.sketch.add(x);
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.sketch.merge(&other.sketch);
    }

    #[finish]
    fn quartiles(&self) -> (Option<T>, Option<T>, Option<T>) {
        [0.25, 0.5, 0.75].map(|p| self.sketch.quantile(p)).into()
    }
}

/// Gives a [`Frame`] its `summary`.
pub trait Summary {
    /// The count, mean, stddev, min, quartiles and max of each numeric or string column, as text.
    ///
    /// As in Spark, a quartile is one of the values. Past 10,000 of them it is an estimate.
    fn summary(&self) -> Result<Table>;
}

impl Summary for Frame {
    // As the standard aggregates are.
    #[cfg_attr(debug_assertions, inline)]
    fn summary(&self) -> Result<Table> {
        // A text file's types may only be settled by the run itself.
        loop {
            let schema = self.schema()?;
            let outcome = summarize(self, &schema);
            if self.schema()? == schema {
                return outcome;
            }
        }
    }
}

#[cfg_attr(debug_assertions, inline)]
fn summarize(frame: &Frame, schema: &Schema) -> Result<Table> {
    let described =
        |field: &&Field| field.data_type().is_numeric() || field.data_type().is_string();
    let fields: Vec<&Field> = schema.fields().iter().map(AsRef::as_ref).filter(described).collect();
    let quartiles = AggregateFunction::new::<Quartiles<i64>>().or::<Quartiles<f64>>();
    let calls = |field: &&Field| -> Vec<Call> {
        let functions = match field.data_type().is_numeric() {
            true => vec![count(), avg(), stddev_samp(), min(), quartiles.clone(), max()],
            false => vec![count(), min(), max()],
        };
        functions.iter().map(|function| function.of([field.name().as_str()])).collect()
    };
    let results = frame.agg(fields.iter().flat_map(calls).chain([count().of([])])).collect()?;
    let parts = results.batches()[0].columns().iter().flat_map(|column| {
        column.as_struct_opt().map_or(std::slice::from_ref(column), |parts| parts.columns())
    });
    let mut cells =
        parts.map(|column| Value::from(column.is_valid(0).then(|| format_cell(column, 0))));

    let mut rows = STATISTICS.map(|name| vec![Value::from(name)]);
    for field in &fields {
        for (row, name) in rows.iter_mut().zip(STATISTICS) {
            let applies = field.data_type().is_numeric() || matches!(name, "count" | "min" | "max");
            row.push(applies.then(|| cells.next()).flatten().unwrap_or_default());
        }
    }
    let names = ["summary"].into_iter().chain(fields.iter().map(|field| field.name().as_str()));
    let schema =
        Schema::new(names.map(|name| Field::new(name, DataType::Utf8, true)).collect::<Vec<_>>());
    Frame::from_records(schema, rows.map(Record::new))?.collect()
}
