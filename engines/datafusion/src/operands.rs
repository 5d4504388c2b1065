//! DataFusion's arguments as our operands.

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::scalar::ScalarStructBuilder;
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, ExprSchemable, lit};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_expr::expressions::Literal;
use udaf::engine::Operand;

use crate::bridge::{array_in, type_in};

const PLACEHOLDER: &str = "udaf.no_arguments";

/// DataFusion cannot run an aggregate without arguments, so such a call is given this one.
pub(crate) fn placeholder() -> Result<Expr> {
    let field = Field::new(PLACEHOLDER, DataType::Boolean, false);
    ScalarStructBuilder::new().with_scalar(field, ScalarValue::from(true)).build().map(lit)
}

fn is_placeholder(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Struct(fields) if fields.find(PLACEHOLDER).is_some())
}

/// `constant` gives the value of the argument at a position, if it is known.
fn operands(
    fields: &[FieldRef],
    constant: impl Fn(usize) -> Option<ScalarValue>,
) -> Result<Vec<Operand>> {
    let given = fields.iter().enumerate().filter(|(_, field)| !is_placeholder(field.data_type()));
    let operand = |(index, field): (usize, &FieldRef)| match constant(index) {
        Some(value) => array_in(&value.to_array()?).map(Operand::constant),
        None => Ok(Operand::column(field.name(), type_in(field.data_type())?)),
    };
    given.map(operand).collect()
}

pub(crate) fn of_types(fields: &[FieldRef]) -> Result<Vec<Operand>> {
    operands(fields, |_| None)
}

/// Constants are folded here, since a call is planned ahead of the optimiser.
pub(crate) fn of_logical(arguments: &[Expr], schema: &DFSchema) -> Result<Vec<Operand>> {
    let fields = arguments.iter().map(|argument| Ok(argument.to_field(schema)?.1));
    let simplifier = ExprSimplifier::new(SimplifyContext::builder().build());
    operands(&fields.collect::<Result<Vec<_>>>()?, |index| {
        let argument = Some(&arguments[index]).filter(|argument| !argument.any_column_refs())?;
        let coerced = simplifier.coerce(argument.clone(), schema).ok()?;
        simplifier.simplify(coerced).ok()?.as_literal().cloned()
    })
}

pub(crate) fn of_physical(call: &AccumulatorArgs<'_>) -> Result<Vec<Operand>> {
    operands(call.expr_fields, |index| {
        call.exprs[index].downcast_ref::<Literal>().map(|literal| literal.value().clone())
    })
}
