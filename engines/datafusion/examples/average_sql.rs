//! An untyped aggregate, called by name in an expression.

use datafusion::prelude::*;
use udaf::arrow::datatypes::{DataType, Field, Schema};
use udaf::{AggregateFunction, Record, Registry, Result, UntypedAggregate, Value};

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

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = SessionContext::new();
    let registry =
        Registry::new().with_aggregate(AggregateFunction::untyped("average", Average))?;
    udaf_datafusion::register(&context, &registry)?;

    let numbers = dataframe!("input" => [1.0, 2.0, 3.0, 4.0, 5.0])?;
    let average = context.parse_sql_expr("average(input) as average", numbers.schema())?;
    Ok(numbers.aggregate(vec![], vec![average])?.show().await?)
}
