//! Our errors as DataFusion's.

use datafusion::error::DataFusionError;
use udaf::{Error, ErrorKind};

pub(crate) fn convert(error: Error) -> DataFusionError {
    match error.kind() {
        ErrorKind::Plan => DataFusionError::Plan(error.to_string()),
        ErrorKind::Memory => DataFusionError::ResourcesExhausted(error.to_string()),
        _ => DataFusionError::External(Box::new(error)),
    }
}
