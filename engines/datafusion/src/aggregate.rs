//! An aggregate as DataFusion plans it.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::function::{
    AccumulatorArgs, AggregateFunctionSimplification, StateFieldsArgs,
};
use datafusion::logical_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion::logical_expr::{
    Accumulator, AggregateUDFImpl, Documentation, Expr, GroupsAccumulator, Signature, Volatility,
    aggregate_doc_sections, expr,
};
use udaf::AggregateFunction;
use udaf::arrow::compute::SortOptions;
use udaf::arrow::datatypes::DataType::Struct;
use udaf::engine::{Operand, Single, Window};

use crate::accumulator::{Measured, PlannedCall};
use crate::bridge::{convert, scalar_out, type_in, type_out};
use crate::groups::Grouped;
use crate::operands::{self, of_physical, of_types};

/// The optimiser takes any function of such a name for the built-in, and rewrites it as one.
const REWRITTEN_NAMES: [&str; 3] = ["sum", "min", "max"];
const ORDER_SYNTAX: &str = "(x ORDER BY time)";

/// One of our aggregates, as a function or as one call of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Aggregate {
    /// What it runs.
    pub function: AggregateFunction,
    /// The result for no rows, once the call is known. DataFusion asks for it without the arguments.
    pub result_of_nothing: Option<ScalarValue>,
    name: String,
    aliases: Vec<String>,
    signature: Signature,
    documentation: Documentation,
}

impl Aggregate {
    /// Wraps a function.
    pub fn new(function: AggregateFunction, result_of_nothing: Option<ScalarValue>) -> Self {
        let own = function.name().to_owned();
        let (name, aliases) = match REWRITTEN_NAMES.contains(&own.as_str()) {
            true => (format!("udaf_{own}"), vec![own]),
            false => (own, Vec::new()),
        };
        let syntax = function.summaries();
        let section = aggregate_doc_sections::DOC_SECTION_GENERAL;
        Self {
            name,
            aliases,
            signature: Signature::user_defined(volatility(function.is_volatile())),
            documentation: Documentation::builder(section, function.doc(), syntax.join("\n"))
                .build(),
            function,
            result_of_nothing,
        }
    }

    /// The same function for one call, with its constants checked.
    ///
    /// `arguments` gains a placeholder if it is empty. An ordered aggregate needs `has_order`.
    pub(crate) fn for_call(
        &self,
        arguments: &mut Vec<Expr>,
        operands: &[Operand],
        has_order: bool,
    ) -> Result<Self> {
        let bound = self.function.bind(operands).map_err(convert)?;
        bound.require_order(has_order, ORDER_SYNTAX).map_err(convert)?;
        if arguments.is_empty() {
            arguments.push(operands::placeholder()?);
        }
        // If `finish` refuses no rows, that is an error only where there are none.
        Ok(Self { result_of_nothing: scalar_out(bound.result_of_nothing()).ok(), ..self.clone() })
    }

    fn bind(&self, call: &AccumulatorArgs<'_>) -> Result<PlannedCall> {
        let bound = self.function.bind(&of_physical(call)?).map_err(convert)?;
        let signature = bound.signature();
        if call.ignore_nulls && signature.input.iter().any(|field| field.is_nullable()) {
            let name = self.function.name();
            return plan_err!("aggregate `{name}` sees nulls; use FILTER in place of IGNORE NULLS");
        }
        let keys = call.order_bys.iter().filter(|_| signature.ordered);
        let order = keys.map(|key| {
            let options = SortOptions::new(key.options.descending, key.options.nulls_first);
            Ok((type_in(&key.expr.data_type(call.schema)?)?, options))
        });
        let order: Vec<_> = order.collect::<Result<_>>()?;
        let columns = (0..bound.argument_count()).chain((call.exprs.len()..).take(order.len()));
        let bound = bound.with_clauses(call.is_distinct, &order).map_err(convert)?;
        Ok(PlannedCall { bound, columns: columns.collect() })
    }
}

pub(crate) fn volatility(is_volatile: bool) -> Volatility {
    if is_volatile { Volatility::Volatile } else { Volatility::Immutable }
}

impl AggregateUDFImpl for Aggregate {
    fn name(&self) -> &str {
        &self.name
    }

    fn aliases(&self) -> &[String] {
        &self.aliases
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&self.documentation)
    }

    /// The kernels widen their own arguments, by the same rules in every engine.
    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        Ok(types.to_vec())
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        let field = |data_type: &DataType| Arc::new(Field::new("", data_type.clone(), true));
        Ok(self.return_field(&types.iter().map(field).collect::<Vec<_>>())?.data_type().clone())
    }

    fn return_field(&self, fields: &[FieldRef]) -> Result<FieldRef> {
        let signature = self.function.signature_for(&of_types(fields)?).map_err(convert)?;
        Ok(Arc::new(Field::new(&self.name, type_out(signature.output.data_type())?, true)))
    }

    fn state_fields(&self, call: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        let order = call.ordering_fields.iter().map(|key| type_in(key.data_type()));
        let (operands, order) = (of_types(call.input_fields)?, order.collect::<Result<Vec<_>>>()?);
        let buffer =
            self.function.buffer_for(&operands, call.is_distinct, &order).map_err(convert)?;
        let name = format_state_name(call.name, "buffer");
        Ok(vec![Arc::new(Field::new(name, type_out(&Struct(buffer))?, true))])
    }

    /// The sort keys are asked for, but no sort: the buffer keeps its rows and sorts them itself.
    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        match self.function.is_ordered() {
            true => AggregateOrderSensitivity::Beneficial,
            false => AggregateOrderSensitivity::Insensitive,
        }
    }

    fn with_beneficial_ordering(
        self: Arc<Self>,
        _: bool,
    ) -> Result<Option<Arc<dyn AggregateUDFImpl>>> {
        Ok(Some(self))
    }

    /// Plans a call. DataFusion has no such hook for one in a window, which `windows` plans.
    fn simplify(&self) -> Option<AggregateFunctionSimplification> {
        let this = self.result_of_nothing.is_none().then(|| self.clone())?;
        Some(Box::new(move |expr::AggregateFunction { mut params, .. }, context| {
            let operands = operands::of_logical(&params.args, context.schema())?;
            let call = this.for_call(&mut params.args, &operands, !params.order_by.is_empty())?;
            Ok(Expr::AggregateFunction(expr::AggregateFunction {
                func: Arc::new(call.into()),
                params,
            }))
        }))
    }

    fn default_value(&self, _: &DataType) -> Result<ScalarValue> {
        if let Some(result) = &self.result_of_nothing {
            return Ok(result.clone());
        }
        let first = self.function.signatures().next().filter(|_| !self.function.is_overloaded());
        let Some(signature) = first.filter(|signature| signature.constants.is_empty()) else {
            let name = self.function.name();
            return plan_err!(
                "aggregate `{name}` has no result for no rows: either `finish` fails, or the \
                 function is used in a window without `register`"
            );
        };
        let columns =
            signature.input.iter().map(|own| Operand::column("", own.data_type().clone()));
        let bound = self.function.bind(&columns.collect::<Vec<_>>());
        scalar_out(bound.and_then(|bound| bound.result_of_nothing()))
    }

    fn accumulator(&self, call: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        let call = self.bind(&call)?;
        Ok(Measured::new(Single::new(&call.bound), call)?)
    }

    fn create_sliding_accumulator(
        &self,
        call: AccumulatorArgs<'_>,
    ) -> Result<Box<dyn Accumulator>> {
        let call = self.bind(&call)?;
        Ok(Measured::new(Window::new(&call.bound), call)?)
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs<'_>) -> bool {
        true
    }

    fn create_groups_accumulator(
        &self,
        call: AccumulatorArgs<'_>,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        let (has_order, call) = (!call.order_bys.is_empty(), self.bind(&call)?);
        call.bound.require_order(has_order, ORDER_SYNTAX).map_err(convert)?;
        Ok(Measured::new(Ok(Grouped::new(&call)), call)?)
    }
}
