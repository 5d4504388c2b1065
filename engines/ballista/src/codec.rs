//! Ballista's own codecs, with our functions added.

use std::sync::Arc;

use ballista_core::serde::{BallistaLogicalExtensionCodec, BallistaPhysicalExtensionCodec};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::common::{Result, TableReference};
use datafusion::datasource::file_format::FileFormatFactory;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{AggregateUDF, Extension, LogicalPlan, ScalarUDF};
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::logical_plan::LogicalExtensionCodec;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use udaf::Registry;

use crate::functions::Functions;

#[derive(Debug)]
pub(crate) struct Codec {
    functions: Functions,
    logical: BallistaLogicalExtensionCodec,
    physical: BallistaPhysicalExtensionCodec,
}

impl Codec {
    pub(crate) fn new(registry: &Registry, role: &'static str) -> Self {
        Self {
            functions: Functions { registry: registry.clone(), role },
            logical: BallistaLogicalExtensionCodec::default(),
            physical: BallistaPhysicalExtensionCodec::default(),
        }
    }
}

macro_rules! delegate {
    ($inner:ident: $(fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        fn $name(&self, $($argument: $type),*) -> Result<$output> {
            self.$inner.$name($($argument),*)
        }
    )*};
}

/// The members that the two codec traits share.
macro_rules! functions {
    () => {
        fn try_encode_udaf(&self, function: &AggregateUDF, bytes: &mut Vec<u8>) -> Result<()> {
            Functions::encode_aggregate(function, bytes)
        }

        fn try_decode_udaf(&self, name: &str, bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
            self.functions.decode_aggregate(name, bytes)
        }

        // A scalar function travels by name alone, and this is asked for any that is not built in.
        fn try_decode_udf(&self, name: &str, _: &[u8]) -> Result<Arc<ScalarUDF>> {
            self.functions.decode_scalar(name)
        }
    };
}

impl LogicalExtensionCodec for Codec {
    functions!();

    delegate! { logical:
        fn try_encode(node: &Extension, bytes: &mut Vec<u8>) -> ();
        fn try_decode(bytes: &[u8], inputs: &[LogicalPlan], task: &TaskContext) -> Extension;
        fn try_encode_table_provider(
            name: &TableReference, table: Arc<dyn TableProvider>, bytes: &mut Vec<u8>
        ) -> ();
        fn try_decode_table_provider(
            bytes: &[u8], name: &TableReference, schema: SchemaRef, task: &TaskContext
        ) -> Arc<dyn TableProvider>;
        fn try_encode_file_format(bytes: &mut Vec<u8>, format: Arc<dyn FileFormatFactory>) -> ();
        fn try_decode_file_format(bytes: &[u8], task: &TaskContext) -> Arc<dyn FileFormatFactory>;
    }
}

impl PhysicalExtensionCodec for Codec {
    functions!();

    delegate! { physical:
        fn try_encode(
            node: Arc<dyn ExecutionPlan>, bytes: &mut Vec<u8>,
            converter: &dyn PhysicalProtoConverterExtension
        ) -> ();
        fn try_decode(
            bytes: &[u8], inputs: &[Arc<dyn ExecutionPlan>], task: &TaskContext,
            converter: &dyn PhysicalProtoConverterExtension
        ) -> Arc<dyn ExecutionPlan>;
    }
}
