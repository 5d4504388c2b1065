//! The module as a Polars plugin. Polars may call it many times, so the last call stays bound.

mod boundary;
mod groups;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use arrow_ipc::reader::StreamReader;
use serde::Deserialize;
use udaf::arrow::array::{ArrayRef, AsArray, UInt32Array};
use udaf::arrow::compute::take;
use udaf::arrow::datatypes::{DataType, Field};
use udaf::engine::types::{
    DECIMAL_DIGITS, INT128, OrderedColumn, convert_losslessly, map_children,
};
use udaf::engine::{BoundAggregate, BoundScalar, Operand, error};
use udaf::{Registry, Result};

use self::groups::Argument;

/// The keywords that `expressions.py` gives the plugin. Polars pickles them.
#[derive(Deserialize)]
struct Keywords {
    name: String,
    /// An Arrow stream of one row.
    constants: serde_bytes::ByteBuf,
    /// For each input, whether it has a list for each group.
    are_lists: Vec<bool>,
    threads: usize,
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
    are_lists: Vec<bool>,
    threads: usize,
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
        let (Keywords { name, are_lists, threads, .. }, constants) =
            parse(keywords).ok_or_else(|| error!(Plan, "the expression is of another release"))?;
        let argument = |(input, &is_list): (&Field, &bool)| match input.data_type() {
            DataType::LargeList(element) if is_list => {
                element.as_ref().clone().with_name(input.name())
            }
            _ => input.clone(),
        };
        let arguments: Vec<Field> = inputs.iter().zip(&are_lists).map(argument).collect();
        let ordered: Vec<_> = arguments.iter().map(OrderedColumn::of).collect();
        let columns = arguments.iter().zip(&ordered).map(|(own, ordered)| {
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
            are_lists,
            threads,
            function,
            output,
        });
        LATEST.set(Some(Rc::clone(&call)));
        Ok(call)
    }

    fn run(&self, columns: Vec<ArrayRef>) -> Result<ArrayRef> {
        let argument =
            |((column, &is_list), ordered): ((ArrayRef, &bool), &Option<OrderedColumn>)| {
                let lists = column.as_list_opt::<i64>().filter(|_| is_list);
                let values = lists.map_or(&column, |own| own.values());
                let values =
                    ordered.as_ref().map_or(Ok(Arc::clone(values)), |own| own.convert(values))?;
                Ok(Argument { values, offsets: lists.map(|own| own.offsets().clone()) })
            };
        let arguments = columns.into_iter().zip(&self.are_lists).zip(&self.ordered).map(argument);
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let result = match &self.function {
            Function::Aggregate(call) => {
                groups::results(call, arguments, self.threads).map_err(|error| call.blame(error))?
            }
            Function::Scalar(call) => {
                let rows =
                    arguments.iter().map(|own| own.values.len()).find(|own| *own != 1).unwrap_or(1);
                let column = |Argument { values, .. }| match values.len() != 1 || rows == 1 {
                    true => Ok(values),
                    false => take(&values, &UInt32Array::from_value(0, rows), None),
                };
                call.evaluate(
                    &arguments.into_iter().map(column).collect::<Result<Vec<_>, _>>()?,
                    rows,
                )?
            }
        };
        convert_losslessly(&result, self.output.data_type())
    }
}

/// With the constants.
fn parse(keywords: &[u8]) -> Option<(Keywords, Vec<Operand>)> {
    let keywords: Keywords = serde_pickle::from_slice(keywords, Default::default()).ok()?;
    let constants = StreamReader::try_new(&keywords.constants[..], None).ok()?.next()?.ok()?;
    Some((keywords, constants.columns().iter().cloned().map(Operand::constant).collect()))
}

/// Polars has no decimal of over 38 digits.
fn lowered(own: &DataType) -> DataType {
    match own {
        _ if *own == INT128 => DataType::Decimal128(DECIMAL_DIGITS, 0),
        _ => map_children(own, |child| child.clone().with_data_type(lowered(child.data_type()))),
    }
}
