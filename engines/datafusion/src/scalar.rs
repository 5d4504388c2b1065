//! A scalar function as DataFusion plans and runs it.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::{
    ColumnarValue, Documentation, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDFImpl, Signature,
    scalar_doc_sections,
};
use udaf::__private::BoundScalar;
use udaf::ScalarFunction;

use crate::aggregate::volatility;
use crate::error::convert;
use crate::operands::of_types;

#[derive(Debug)]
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

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.function.is_same(&other.function)
    }
}

impl Eq for Scalar {}

impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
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
        Ok(Arc::new(Field::new(
            self.name(),
            self.bind(call.arg_fields)?.output_type().clone(),
            true,
        )))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let columns = call.args.iter().map(|argument| argument.to_array(call.number_rows));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let results = self.bind(&call.arg_fields)?.evaluate(&columns, call.number_rows);
        results.map(ColumnarValue::Array).map_err(convert)
    }
}
