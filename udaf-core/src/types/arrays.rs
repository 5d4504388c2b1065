//! The parts from which arrays of strings, lists and structs are built.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Fields};

use super::type_name;
use crate::{Error, Result, error};

/// The offsets of a column of strings or lists in the making.
pub struct Offsets(Vec<i32>);

impl Default for Offsets {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl Offsets {
    #[inline]
    pub(crate) fn push(&mut self, length: usize) -> Result<()> {
        let end = i32::try_from(length).ok().and_then(|length| self.end().checked_add(length));
        self.0.push(
            end.ok_or_else(|| error!(Memory, "one column of a batch cannot hold more than 2 GiB"))?,
        );
        Ok(())
    }

    pub(crate) fn push_empty(&mut self) {
        self.0.push(self.end());
    }

    #[inline]
    fn end(&self) -> i32 {
        self.0[self.0.len() - 1]
    }

    pub(crate) fn finish(self) -> OffsetBuffer<i32> {
        OffsetBuffer::new(self.0.into())
    }
}

/// The fields of a struct type.
pub fn struct_fields(data_type: &DataType) -> Result<&Fields> {
    match data_type {
        DataType::Struct(fields) => Ok(fields),
        other => Err(unexpected(other)),
    }
}

/// Puts finished children together. The length is given because there may be none.
pub fn struct_array(
    fields: &Fields,
    children: Vec<ArrayRef>,
    nulls: Option<NullBuffer>,
    length: usize,
) -> Result<ArrayRef> {
    Ok(Arc::new(StructArray::try_new_with_length(fields.clone(), children, nulls, length)?))
}

pub(crate) fn unexpected(data_type: &DataType) -> Error {
    error!(Data, "the type {} does not fit here", type_name(data_type))
}

pub(crate) fn downcast<A: Array + 'static>(array: &ArrayRef) -> Result<&A> {
    array.as_any().downcast_ref().ok_or_else(|| unexpected(array.data_type()))
}

/// A field of encoded buffers that is a list.
pub(crate) fn list_field<'a>(encoded: &'a ArrayRef, name: &str) -> Result<&'a ListArray> {
    let field = encoded.as_struct_opt().and_then(|buffers| buffers.column_by_name(name));
    let lists = field.and_then(|field| field.as_list_opt());
    lists.ok_or_else(|| error!(State, "the buffers have no list `{name}`"))
}
