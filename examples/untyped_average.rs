//! An aggregate that declares its types at run time, as with Spark's `UserDefinedAggregateFunction`.

use udaf::arrow::datatypes::{DataType, Field, Schema};
use udaf::prelude::*;
use udaf::{AggregateFunction, Record, Result, UntypedAggregate, Value};

struct Average;

impl UntypedAggregate for Average {
    fn input_schema(&self) -> Schema {
        Schema::new(vec![Field::new("input", DataType::Float64, false)])
    }

    fn buffer_schema(&self) -> Schema {
        Schema::new(vec![
            Field::new("sum", DataType::Float64, false),
            Field::new("count", DataType::Int64, false),
        ])
    }

    fn data_type(&self) -> DataType {
        DataType::Float64
    }

    fn deterministic(&self) -> bool {
        true
    }

    fn initialize(&self, buffer: &mut Record) -> Result<()> {
        buffer.set(0, 0.0)?;
        buffer.set(1, 0)
    }

    fn update(&self, buffer: &mut Record, input: &Record) -> Result<()> {
        buffer.set(0, buffer.get::<f64>(0)? + input.get::<f64>(0)?)?;
        buffer.set(1, buffer.get::<i64>(1)? + 1)
    }

    fn merge(&self, buffer: &mut Record, other: &Record) -> Result<()> {
        buffer.set(0, buffer.get::<f64>(0)? + other.get::<f64>(0)?)?;
        buffer.set(1, buffer.get::<i64>(1)? + other.get::<i64>(1)?)
    }

    fn evaluate(&self, buffer: &Record) -> Result<Value> {
        let (sum, count) = (buffer.get::<f64>(0)?, buffer.get::<i64>(1)?);
        Ok((count > 0).then(|| sum / count as f64).into())
    }
}

fn main() -> Result<()> {
    let schema = Schema::new(vec![Field::new("input", DataType::Float64, false)]);
    let numbers =
        Frame::from_records(schema, (1..=5).map(|number| Record::new([f64::from(number)])))?;

    let registry =
        Registry::new().with_aggregate(AggregateFunction::untyped("average", Average))?;
    numbers.agg([registry.aggregate("average")?.of(["input"]).name("average")]).show()
}
