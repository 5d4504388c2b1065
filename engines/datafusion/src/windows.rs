//! Plans the calls of our aggregates in windows.

use std::sync::Arc;

use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::expr_rewriter::FunctionRewrite;
use datafusion::logical_expr::{Expr, WindowFunctionDefinition};

use crate::aggregate::Aggregate;
use crate::operands::of_logical;

#[derive(Debug)]
pub(crate) struct PlanWindows;

impl FunctionRewrite for PlanWindows {
    fn name(&self) -> &str {
        "udaf_windows"
    }

    fn rewrite(
        &self,
        mut expr: Expr,
        schema: &DFSchema,
        _: &ConfigOptions,
    ) -> Result<Transformed<Expr>> {
        if let Expr::WindowFunction(window) = &mut expr
            && let WindowFunctionDefinition::AggregateUDF(function) = &mut window.fun
            && let Some(own) = function.inner().downcast_ref::<Aggregate>()
        {
            let params = &mut window.params;
            let operands = of_logical(&params.args, schema)?;
            let call = own.for_call(&mut params.args, &operands, !params.order_by.is_empty())?;
            *function = Arc::new(call.into());
            return Ok(Transformed::yes(expr));
        }
        Ok(Transformed::no(expr))
    }
}
