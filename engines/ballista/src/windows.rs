//! Refuses the parts of a window that DataFusion's plan format leaves out on the way to an executor.

use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, Result, plan_err};
use datafusion::logical_expr::expr::NullTreatment;
use datafusion::logical_expr::expr_rewriter::FunctionRewrite;
use datafusion::logical_expr::{Expr, WindowFunctionDefinition};

#[derive(Debug)]
pub(crate) struct RefuseWhatIsLost;

impl FunctionRewrite for RefuseWhatIsLost {
    fn name(&self) -> &str {
        "udaf_ballista_windows"
    }

    fn rewrite(&self, expr: Expr, _: &DFSchema, _: &ConfigOptions) -> Result<Transformed<Expr>> {
        if let Expr::WindowFunction(window) = &expr {
            let name = window.fun.name();
            if window.params.filter.is_some() {
                return plan_err!(
                    "Ballista would drop the FILTER of `{name}` in a window; if the function skips \
                     nulls, give it CASE WHEN condition THEN x END instead"
                );
            }
            if matches!(window.fun, WindowFunctionDefinition::WindowUDF(_))
                && window.params.null_treatment == Some(NullTreatment::IgnoreNulls)
            {
                return plan_err!(
                    "Ballista would drop the IGNORE NULLS of `{name}`; leave the nulls out with \
                     WHERE, or run the query in DataFusion"
                );
            }
        }
        Ok(Transformed::no(expr))
    }
}
