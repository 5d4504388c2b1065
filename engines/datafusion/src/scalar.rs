//! A scalar function as DataFusion plans and runs it.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDFImpl, Signature,
    scalar_doc_sections,
};
use udaf::ScalarFunction;
use udaf::engine::BoundScalar;

use crate::aggregate::volatility;
use crate::bridge::{array_in, array_out, convert, type_out};
use crate::operands::of_types;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scalar {
    function: ScalarFunction,
    signature: Signature,
    documentation: Documentation,
}

impl Scalar {
    pub(crate) fn new(function: ScalarFunction) -> Self {
        let section = scalar_doc_sections::DOC_SECTION_OTHER;
        Self {
            signature: Signature::user_defined(volatility(function.is_volatile())),
            documentation: Documentation::builder(section, function.doc(), function.name()).build(),
            function,
        }
    }

    fn bind(&self, fields: &[FieldRef]) -> Result<BoundScalar> {
        self.function.bind(&of_types(fields)?).map_err(convert)
    }
}

impl ScalarUDFImpl for Scalar {
    fn name(&self) -> &str {
        self.function.name()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn documentation(&self) -> Option<&Documentation> {
        Some(&self.documentation)
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        Ok(types.to_vec())
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        internal_err!("`return_field_from_args` gives the type")
    }

    fn return_field_from_args(&self, call: ReturnFieldArgs<'_>) -> Result<FieldRef> {
        let data_type = type_out(self.bind(call.arg_fields)?.output_type())?;
        Ok(Arc::new(Field::new(self.name(), data_type, true)))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let columns =
            call.args.iter().map(|argument| array_in(&argument.to_array(call.number_rows)?));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let results = self.bind(&call.arg_fields)?.evaluate(&columns, call.number_rows);
        array_out(results).map(ColumnarValue::Array)
    }
}
