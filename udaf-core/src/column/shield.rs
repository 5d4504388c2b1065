//! A second kind of null.
//!
//! A column has one kind of null. Where two are needed, as in `Option<Option<T>>`, or none is
//! allowed, as in a map's key, the inner value is shielded by a struct with the one field `value`.

use arrow_array::{Array, ArrayRef, StructArray};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field};

use super::Column;
use crate::Result;
use crate::types::arrays::{downcast, struct_array, struct_fields, unexpected};

pub(super) fn shield_type(inner: DataType, shielded: bool) -> DataType {
    if shielded { DataType::Struct(vec![Field::new("value", inner, true)].into()) } else { inner }
}

pub(super) fn unshield(array: &ArrayRef, shielded: bool) -> Result<&ArrayRef> {
    if !shielded {
        return Ok(array);
    }
    downcast::<StructArray>(array)?.columns().first().ok_or_else(|| unexpected(array.data_type()))
}

pub(super) fn shielded_array<T: Column>(
    writer: T::Writer,
    data_type: &DataType,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    if !T::NULLABLE {
        return T::into_array(writer, data_type, nulls);
    }
    let fields = struct_fields(data_type)?;
    let inner = T::into_array(writer, fields[0].data_type(), None)?;
    let length = inner.len();
    struct_array(fields, vec![inner], nulls, length)
}
