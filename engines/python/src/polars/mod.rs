//! The module as a Polars plugin. Polars calls it once for each group, so the last call stays bound.

mod boundary;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use arrow_ipc::reader::StreamReader;
use serde::Deserialize;
use udaf::arrow::array::{ArrayRef, UInt32Array};
use udaf::arrow::compute::take;
use udaf::arrow::datatypes::{DataType, Field};
use udaf::engine::types::{
    DECIMAL_DIGITS, INT128, OrderedColumn, convert_losslessly, map_children,
};
use udaf::engine::{BoundAggregate, BoundScalar, Operand, Single, error};
use udaf::{Registry, Result};

/// The keywords that `expressions.py` gives the plugin. Polars pickles them.
#[derive(Deserialize)]
struct Keywords {
    name: String,
    /// An Arrow stream of one row.
    constants: serde_bytes::ByteBuf,
    are_scalars: Vec<bool>,
}

static REGISTRY: OnceLock<Registry> = OnceLock::new();

pub(crate) fn serve(registry: &Registry) {
    REGISTRY.get_or_init(|| registry.clone());
}

enum Function {
    Aggregate(Arc<BoundAggregate>),
    Scalar(BoundScalar),
}

struct PluginCall {
    keywords: Vec<u8>,
    inputs: Vec<Field>,
    /// For each input, what makes enums of its ordered categories.
    ordered: Vec<Option<OrderedColumn>>,
    /// For each input, whether it is one value that stands for every row.
    are_scalars: Vec<bool>,
    function: Function,
    output: Field,
}

thread_local! {
    static LATEST: RefCell<Option<Rc<PluginCall>>> = const { RefCell::new(None) };
}

impl PluginCall {
    fn of(keywords: &[u8], inputs: Vec<Field>) -> Result<Rc<Self>> {
        // Equal fields may differ in whether their dictionaries are ordered, and two Enums in their order.
        let has_enums = inputs.iter().any(|own| OrderedColumn::of(own).is_some());
        let known = LATEST.with_borrow(Clone::clone).filter(|_| !has_enums);
        if let Some(call) = known.filter(|call| call.keywords == keywords && call.inputs == inputs)
        {
            return Ok(call);
        }
        let registry = REGISTRY
            .get()
            .ok_or_else(|| error!(Plan, "import the module of these functions first"))?;
        let (name, constants, are_scalars) =
            parse(keywords).ok_or_else(|| error!(Plan, "the expression is of another release"))?;
        let ordered: Vec<_> = inputs.iter().map(OrderedColumn::of).collect();
        let columns = inputs.iter().zip(&ordered).map(|(own, ordered)| {
            Operand::column(
                own.name(),
                ordered.as_ref().map_or_else(|| own.data_type().clone(), OrderedColumn::data_type),
            )
        });
        let columns: Vec<Operand> = columns.collect();
        let (output, function) = match registry.scalar(&name) {
            Ok(scalar) => {
                let bound = scalar.bind(&columns)?;
                (lowered(bound.output_type()), Function::Scalar(bound))
            }
            Err(_) => {
                let function = registry.aggregate(&name)?.typed_by_states();
                // An aggregate of no arguments is given an expression, just to count its rows.
                let has_arguments = function.signatures().any(|own| !own.input.is_empty());
                let columns = if has_arguments || function.form().takes_states() {
                    &columns[..]
                } else {
                    &[]
                };
                let bound = function.bind(&[columns, &constants].concat())?;
                (lowered(bound.signature().output.data_type()), Function::Aggregate(bound))
            }
        };
        // A result is named as the first input is, like that of any expression.
        let output = Field::new(inputs.first().map_or("", |first| first.name()), output, true);
        let call = Rc::new(Self {
            keywords: keywords.to_vec(),
            inputs,
            ordered,
            are_scalars,
            function,
            output,
        });
        LATEST.set(Some(Rc::clone(&call)));
        Ok(call)
    }

    fn run(&self, mut columns: Vec<ArrayRef>) -> Result<ArrayRef> {
        // In a scalar function, Polars has already matched the lengths.
        let is_scalar =
            |at: usize| self.are_scalars.get(at).copied().unwrap_or(columns[at].len() == 1);
        let lengths: Vec<_> =
            (0..columns.len()).filter(|&at| !is_scalar(at)).map(|at| columns[at].len()).collect();
        let rows = lengths.first().copied().unwrap_or(1);
        if let (Some(other), Function::Aggregate(call)) =
            (lengths.iter().find(|own| **own != rows), &self.function)
        {
            return Err(call.blame(error!(
                Data,
                "its arguments have {rows} and {other} rows; filter them alike"
            )));
        }
        for (column, ordered) in columns.iter_mut().zip(&self.ordered) {
            if column.len() == 1 && rows != 1 {
                *column = take(column, &UInt32Array::from_value(0, rows), None)?;
            }
            if let Some(ordered) = ordered {
                *column = ordered.convert(column)?;
            }
        }
        let result = match &self.function {
            Function::Scalar(call) => call.evaluate(&columns, rows)?,
            Function::Aggregate(call) => {
                let mut buffer = Single::new(call)?;
                buffer.reduce(&columns[..call.argument_count().min(columns.len())], rows)?;
                buffer.finish()?
            }
        };
        convert_losslessly(&result, self.output.data_type())
    }
}

fn parse(keywords: &[u8]) -> Option<(String, Vec<Operand>, Vec<bool>)> {
    let Keywords { name, constants, are_scalars } =
        serde_pickle::from_slice(keywords, Default::default()).ok()?;
    let constants = StreamReader::try_new(&constants[..], None).ok()?.next()?.ok()?;
    let constants = constants.columns().iter().cloned().map(Operand::constant).collect();
    Some((name, constants, are_scalars))
}

/// Polars has no decimal of over 38 digits.
fn lowered(own: &DataType) -> DataType {
    match own {
        _ if *own == INT128 => DataType::Decimal128(DECIMAL_DIGITS, 0),
        _ => map_children(own, |child| child.clone().with_data_type(lowered(child.data_type()))),
    }
}
