//! Aggregates whose types are known only at run time.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field, Schema};

use super::rows::Targets;
use super::{Kernel, Logic};
use crate::aggregate::Other;
use crate::column::Heap;
use crate::types::nested::struct_array;
use crate::value::{heap_size_of, records_to_columns};
use crate::{Record, Result, Signature, Value, error};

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

pub(crate) fn signature(name: &str, aggregate: &dyn UntypedAggregate) -> Signature {
    Signature {
        name: name.to_lowercase(),
        doc: String::new(),
        input: aggregate.input_schema().fields,
        takes_row: false,
        constants: Default::default(),
        buffer: aggregate.buffer_schema().fields,
        output: Field::new(name, aggregate.data_type(), true),
        version: aggregate.version(),
        ordered: aggregate.ordered(),
        volatile: !aggregate.deterministic(),
        retracts: false,
        variadic: None,
        sorted_by: None,
        shares_state: false,
    }
}

pub(crate) fn kernel(
    aggregate: Arc<dyn UntypedAggregate>,
    signature: &Signature,
) -> Box<dyn Kernel> {
    super::new(Untyped { aggregate, signature: signature.clone() })
}

struct Untyped {
    aggregate: Arc<dyn UntypedAggregate>,
    signature: Signature,
}

impl Logic for Untyped {
    type Buffer = Record;
    const HEAP: Heap = Heap::Deep;

    fn zero(&self) -> Result<Record> {
        let mut buffer = Record::empty(&self.signature.buffer);
        self.aggregate.initialize(&mut buffer)?;
        Ok(buffer)
    }

    fn reduce(&self, arguments: &[ArrayRef], targets: impl Targets<Record>) -> Result<()> {
        let mut input = Record::empty(&self.signature.input);
        targets.each(|buffer, row| {
            for (value, column) in input.values.iter_mut().zip(arguments) {
                crate::value::read_into(column, row, value)?;
            }
            self.aggregate.update(buffer, &input)
        })
    }

    fn merge(&self, buffer: &mut Record, other: Other<'_, Record>) -> Result<()> {
        self.aggregate.merge(buffer, other.shared())
    }

    fn finish(&self, buffers: &mut [Record]) -> Result<ArrayRef> {
        let results: Vec<Value> =
            buffers.iter().map(|buffer| self.aggregate.evaluate(buffer)).collect::<Result<_>>()?;
        crate::value::build(self.signature.output.data_type(), &results.iter().collect::<Vec<_>>())
            .map_err(|cause| error!(Function, "the result: {cause}"))
    }

    fn encode(&self, buffers: &[Record]) -> Result<ArrayRef> {
        let fields = &self.signature.buffer;
        struct_array(fields, records_to_columns(fields, buffers)?, None, buffers.len())
    }

    fn decode(&self, encoded: &ArrayRef) -> Result<Vec<Record>> {
        let fields = &self.signature.buffer;
        let column = |field: &Arc<Field>| {
            let found =
                encoded.as_struct_opt().and_then(|buffers| buffers.column_by_name(field.name()));
            found.cloned().ok_or_else(|| error!(State, "the field `{}` is missing", field.name()))
        };
        let columns: Vec<ArrayRef> = fields.iter().map(column).collect::<Result<_>>()?;
        (0..encoded.len()).map(|row| Record::read(fields, &columns, row)).collect()
    }

    fn heap_size(buffer: &Record) -> usize {
        heap_size_of(&buffer.values)
    }
}
