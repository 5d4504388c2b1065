//! Runs `udaf` aggregates and scalar functions in DataFusion.
//!
//! ```
//! use datafusion::prelude::*;
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let registry = udaf::Registry::new().with_aggregate(udaf::functions::top_k())?;
//! let context = SessionContext::new();
//! udaf_datafusion::register(&context, &registry)?;
//! context.sql("SELECT top_k(x, 2) FROM (VALUES (1), (3), (2)) t(x)").await?.show().await?;
//! # Ok(())
//! # }
//! ```

mod accumulator;
mod aggregate;
mod bridge;
mod groups;
mod operands;
mod scalar;
mod windows;

use std::sync::Arc;

pub use datafusion;
use datafusion::common::{Result, plan_datafusion_err};
use datafusion::execution::FunctionRegistry;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF};
use datafusion::prelude::SessionContext;
use udaf::{AggregateFunction, Registry, ScalarFunction};

/// Registers every function, with the companions of each aggregate.
///
/// A name that the context already has is an error, and then nothing is registered.
pub fn register(context: &SessionContext, registry: &Registry) -> Result<()> {
    let is_taken = |name: &str| {
        context.udf(name).is_ok() || context.udaf(name).is_ok() || context.udwf(name).is_ok()
    };
    let registry = udaf::engine::claim_names(registry, "DataFusion", is_taken)
        .map_err(|error| plan_datafusion_err!("{error}, or use `register_replacing`"))?;
    register_replacing(context, registry)
}

/// Like [`register`], but takes the place of any function of the same name, built-in or not.
pub fn register_replacing(context: &SessionContext, registry: &Registry) -> Result<()> {
    let state = context.state_ref();
    let mut state = state.write();
    for name in registry.names() {
        state.deregister_udf(&name)?;
        state.deregister_udwf(&name)?;
    }
    for function in registry.aggregates_with_companions() {
        state.register_udaf(Arc::new(aggregate_udf(function)))?;
    }
    for function in registry.scalars_with_companions() {
        state.register_udf(Arc::new(scalar_udf(function)))?;
    }
    state.register_function_rewrite(Arc::new(windows::PlanWindows))
}

/// One aggregate for the DataFrame API. It needs no registration.
pub fn aggregate_udf(function: AggregateFunction) -> AggregateUDF {
    aggregate::Aggregate::new(function, None).into()
}

/// One scalar function for the DataFrame API. It needs no registration.
pub fn scalar_udf(function: ScalarFunction) -> ScalarUDF {
    scalar::Scalar::new(function).into()
}

/// What `udaf-ballista` uses. It may change in any release.
#[doc(hidden)]
pub mod __support {
    pub use crate::aggregate::Aggregate;
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/datafusion.md")]
mod manual {}
