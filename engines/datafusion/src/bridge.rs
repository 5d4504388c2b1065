//! DataFusion's Arrow and ours. If they are different versions, they meet in the C data interface.
#![allow(unsafe_code, reason = "this is the boundary between two versions of Arrow")]

use std::any::Any;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi, to_ffi};
use datafusion::arrow::array::{ArrayRef, make_array};
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::{DataFusionError, Result, ScalarValue};
use udaf::arrow::{array as our_array, datatypes as our_types};
use udaf::engine::c;
use udaf::{Error, ErrorKind};

pub(crate) fn convert(error: Error) -> DataFusionError {
    match error.kind() {
        ErrorKind::Plan => DataFusionError::Plan(error.to_string()),
        ErrorKind::Memory => DataFusionError::ResourcesExhausted(error.to_string()),
        _ => DataFusionError::External(Box::new(error)),
    }
}

fn or_same<T: Any + Clone>(value: &dyn Any, cross: impl FnOnce() -> Result<T>) -> Result<T> {
    value.downcast_ref().cloned().map_or_else(cross, Ok)
}

pub(crate) fn array_in(array: &ArrayRef) -> Result<our_array::ArrayRef> {
    or_same(array, || {
        let (mut array, schema) = to_ffi(&array.to_data())?;
        // SAFETY: both were just exported.
        unsafe { c::import_array((&raw mut array).cast(), (&raw const schema).cast()) }
            .map_err(convert)
    })
}

pub(crate) fn array_out(own: udaf::Result<our_array::ArrayRef>) -> Result<ArrayRef> {
    let own = own.map_err(convert)?;
    or_same(&own, || {
        let (mut array, mut schema) = (FFI_ArrowArray::empty(), FFI_ArrowSchema::empty());
        // SAFETY: both are empty until they are exported to.
        unsafe {
            c::export_array(&own, (&raw mut array).cast(), (&raw mut schema).cast())
                .map_err(convert)?;
            Ok(make_array(from_ffi(array, &schema)?))
        }
    })
}

pub(crate) fn scalar_out(own: udaf::Result<our_array::ArrayRef>) -> Result<ScalarValue> {
    ScalarValue::try_from_array(&array_out(own)?, 0)
}

pub(crate) fn type_in(data_type: &DataType) -> Result<our_types::DataType> {
    or_same(data_type, || {
        let schema = FFI_ArrowSchema::try_from(Field::new("", data_type.clone(), true))?;
        // SAFETY: it was just exported.
        let field = unsafe { c::import_field((&raw const schema).cast()) };
        Ok(field.map_err(convert)?.data_type().clone())
    })
}

pub(crate) fn type_out(own: &our_types::DataType) -> Result<DataType> {
    or_same(own, || {
        let (field, mut schema) =
            (our_types::Field::new("", own.clone(), true), FFI_ArrowSchema::empty());
        // SAFETY: it is empty until it is exported to.
        unsafe { c::export_field(&field, (&raw mut schema).cast()) }.map_err(convert)?;
        Ok(DataType::try_from(&schema)?)
    })
}
