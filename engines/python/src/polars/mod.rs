//! The module as a Polars plugin. Polars calls it once for each group, so the last call stays bound.

mod boundary;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use arrow_ipc::reader::StreamReader;
use udaf::arrow::array::{ArrayRef, UInt32Array};
use udaf::arrow::compute::take;
use udaf::arrow::datatypes::{DataType, Field};
use udaf::engine::types::{
    DECIMAL_DIGITS, INT128, convert_losslessly, has_variables, is_unread, map_children,
};
use udaf::engine::{BoundAggregate, BoundScalar, Operand, Single, error};
use udaf::{AggregateFunction, Registry, Result};

/// Polars pickles a plugin's keywords. In ours, this is followed by the function's name, a space,
/// its constants as an Arrow stream in hexadecimal, and another space.
const MARK: &str = "udaf call ";

static REGISTRY: OnceLock<Registry> = OnceLock::new();

pub(crate) fn serve(registry: &Registry) {
    REGISTRY.get_or_init(|| registry.clone());
}

enum Function {
    Aggregate(Arc<BoundAggregate>),
    Scalar(BoundScalar),
}

struct Call {
    keywords: Vec<u8>,
    inputs: Vec<Field>,
    function: Function,
    output: DataType,
}

thread_local! {
    static LATEST: RefCell<Option<Rc<Call>>> = const { RefCell::new(None) };
}

impl Call {
    fn of(keywords: &[u8], inputs: Vec<Field>) -> Result<Rc<Self>> {
        let known = LATEST.with_borrow(Clone::clone);
        if let Some(call) = known.filter(|call| call.keywords == keywords && call.inputs == inputs)
        {
            return Ok(call);
        }
        let registry = REGISTRY
            .get()
            .ok_or_else(|| error!(Plan, "import the module of these functions first"))?;
        let (name, constants) =
            parse(keywords).ok_or_else(|| error!(Plan, "the expression is of another release"))?;
        let columns = inputs.iter().map(|own| Operand::column(own.name(), own.data_type().clone()));
        let columns: Vec<Operand> = columns.collect();
        let (output, function) = match registry.scalar(&name) {
            Ok(scalar) => {
                let bound = scalar.bind(&columns)?;
                (lowered(bound.output_type()), Function::Scalar(bound))
            }
            Err(_) => {
                let function = registry.aggregate(&name)?;
                check_enums(&function, &inputs)?;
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
        let call = Rc::new(Self { keywords: keywords.to_vec(), inputs, function, output });
        LATEST.set(Some(Rc::clone(&call)));
        Ok(call)
    }

    fn run(&self, mut columns: Vec<ArrayRef>) -> Result<ArrayRef> {
        // A literal comes as one row.
        let lengths = columns.iter().map(|column| column.len());
        let rows = lengths.filter(|length| *length != 1).max().unwrap_or(1);
        for column in columns.iter_mut().filter(|column| column.len() == 1 && rows != 1) {
            *column = take(column, &UInt32Array::from_value(0, rows), None)?;
        }
        let result = match &self.function {
            Function::Scalar(call) => call.evaluate(&columns, rows)?,
            Function::Aggregate(call) => {
                let mut buffer = Single::new(call)?;
                buffer.reduce(&columns[..call.argument_count().min(columns.len())], rows)?;
                buffer.finish()?
            }
        };
        convert_losslessly(&result, &self.output)
    }
}

fn parse(keywords: &[u8]) -> Option<(String, Vec<Operand>)> {
    let text = String::from_utf8_lossy(keywords);
    let mut words = text.split_once(MARK)?.1.split(' ');
    let (name, digits) = (words.next()?, words.next()?);
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    let bytes: Vec<u8> = (0..digits.len()).step_by(2).map(byte).collect::<Option<_>>()?;
    let constants = StreamReader::try_new(&bytes[..], None).ok()?.next()?.ok()?;
    Some((name.to_owned(), constants.columns().iter().cloned().map(Operand::constant).collect()))
}

/// An `Any` would compare the labels as text.
fn check_enums(function: &AggregateFunction, inputs: &[Field]) -> Result<()> {
    let is_open = |at: usize| {
        let mut declared =
            function.signatures().filter_map(|own| Some(own.input.get(at)?.data_type()));
        declared.any(|own| has_variables(own) && !is_unread(own))
    };
    match inputs.iter().enumerate().find(|(at, own)| own.dict_is_ordered() == Some(true) && is_open(*at)) {
        Some(_) => Err(function.blame(error!(
            Plan,
            "in an expression it does not see the order of an Enum; cast that to String, or use `aggregate`"
        ))),
        None => Ok(()),
    }
}

/// Polars has no decimal of over 38 digits.
fn lowered(own: &DataType) -> DataType {
    match own {
        _ if *own == INT128 => DataType::Decimal128(DECIMAL_DIGITS, 0),
        _ => map_children(own, |child| child.clone().with_data_type(lowered(child.data_type()))),
    }
}
