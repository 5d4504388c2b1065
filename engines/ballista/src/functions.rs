//! Functions travel by name. An aggregate also brings its definition, which the receiver checks.
//!
//! ```text
//! definition (text) | 0 | the call's result for no rows, if it is known (a DataFusion literal)
//! ```

use std::sync::Arc;

use datafusion::common::{Result, exec_datafusion_err, exec_err};
use datafusion::logical_expr::{AggregateUDF, Expr, ScalarUDF, lit};
use datafusion_proto::bytes::Serializeable;
use udaf::arrow::datatypes::DataType;
use udaf::engine::types::type_name;
use udaf::{AggregateFunction, Registry, Signature};
use udaf_datafusion::__support::Aggregate;

#[derive(Debug)]
pub(crate) struct Functions {
    pub(crate) registry: Registry,
    /// Which kind of process this is, for messages.
    pub(crate) role: &'static str,
}

fn definition(function: &AggregateFunction) -> String {
    let describe = |signature: &Signature| {
        let buffer = type_name(&DataType::Struct(signature.buffer.clone()));
        format!("{} with version {} of {buffer}", signature.summary(), signature.version)
    };
    function.signatures().map(describe).collect::<Vec<_>>().join("; ")
}

impl Functions {
    pub(crate) fn encode_aggregate(function: &AggregateUDF, bytes: &mut Vec<u8>) -> Result<()> {
        if let Some(own) = function.inner().downcast_ref::<Aggregate>() {
            bytes.extend(definition(&own.function).bytes().chain([0]));
            if let Some(result) = &own.result_of_nothing {
                bytes.extend(lit(result.clone()).to_bytes()?);
            }
        }
        Ok(())
    }

    pub(crate) fn decode_aggregate(&self, name: &str, bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
        let function = self.registry.aggregate(name).map_err(|_| self.lacks(name))?;
        let mut parts = bytes.splitn(2, |&byte| byte == 0);
        let (theirs, ours) = (parts.next().unwrap_or_default(), definition(&function));
        if theirs != ours.as_bytes() {
            let (role, theirs) = (self.role, String::from_utf8_lossy(theirs));
            return exec_err!(
                "{role} has another version of aggregate `{name}`: it has {ours}, but the query \
                 has {theirs}"
            );
        }
        let result = parts.next().filter(|result| !result.is_empty()).map(Expr::from_bytes);
        let result = result.transpose()?.and_then(|result| result.as_literal().cloned());
        Ok(Arc::new(Aggregate::new(function, result).into()))
    }

    pub(crate) fn decode_scalar(&self, name: &str) -> Result<Arc<ScalarUDF>> {
        let function = self.registry.scalar(name).map_err(|_| self.lacks(name))?;
        Ok(Arc::new(udaf_datafusion::scalar_udf(function)))
    }

    fn lacks(&self, name: &str) -> datafusion::error::DataFusionError {
        exec_datafusion_err!(
            "{} lacks the function `{name}`; start it from the same registry",
            self.role
        )
    }
}
