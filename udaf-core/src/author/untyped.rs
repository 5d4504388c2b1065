//! Aggregates whose types are known only at run time.

use arrow_schema::{DataType, Schema};

use crate::{Record, Result, Value};

/// An aggregate that declares its types at run time, as Spark's `UserDefinedAggregateFunction`
/// does. [`AggregateFunction::untyped`](crate::AggregateFunction::untyped) makes it callable.
///
/// It works on [`Record`]s of dynamic values, so a derived aggregate is several times faster.
pub trait UntypedAggregate: Send + Sync + 'static {
    /// The arguments. A nullable one sees nulls; a null in any other skips the row.
    fn input_schema(&self) -> Schema;

    /// The fields of the buffer.
    fn buffer_schema(&self) -> Schema;

    /// The type of the result.
    fn data_type(&self) -> DataType;

    /// Whether the same rows always give the same result.
    fn deterministic(&self) -> bool {
        true
    }

    /// Whether the result depends on the order of rows.
    fn ordered(&self) -> bool {
        false
    }

    /// The buffer's version. State stored under another is refused.
    fn version(&self) -> u32 {
        1
    }

    /// Sets up the buffer of a new group, whose fields start as nulls.
    fn initialize(&self, buffer: &mut Record) -> Result<()>;

    /// Adds one row to the buffer.
    fn update(&self, buffer: &mut Record, input: &Record) -> Result<()>;

    /// Adds another buffer to this one.
    fn merge(&self, buffer: &mut Record, other: &Record) -> Result<()>;

    /// The result of a group.
    fn evaluate(&self, buffer: &Record) -> Result<Value>;
}
