//! Structs, lists and maps: their types, and the parts from which their arrays are built.

use std::sync::Arc;

use arrow_array::{ArrayRef, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, FieldRef, Fields};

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

/// The name of a tuple's field, by its position from zero.
pub fn tuple_field_name(index: usize) -> String {
    format!("_{}", index + 1)
}

/// The type of a map.
pub fn map_type(key: Field, value: Field) -> DataType {
    DataType::Map(
        Arc::new(Field::new("entries", DataType::Struct(vec![key, value].into()), false)),
        false,
    )
}

/// The element of a list type, in any layout.
pub fn list_element(data_type: &DataType) -> Option<&FieldRef> {
    use DataType::{FixedSizeList, LargeList, LargeListView, List, ListView};
    match data_type {
        List(element)
        | LargeList(element)
        | ListView(element)
        | LargeListView(element)
        | FixedSizeList(element, _) => Some(element),
        _ => None,
    }
}

/// The fields directly inside a type: a struct's, a list's element, or a map's key and value.
pub fn children(data_type: &DataType) -> &[FieldRef] {
    match data_type {
        DataType::Struct(fields) => fields,
        DataType::Map(entry, _) => children(entry.data_type()),
        other => list_element(other).map_or(&[], std::slice::from_ref),
    }
}

/// The same kind of type around other [`children`]. Lists of any length become plain lists.
pub fn map_children(data_type: &DataType, change: impl FnMut(&Field) -> Field) -> DataType {
    let mut fields = children(data_type).iter().map(AsRef::as_ref).map(change);
    match data_type {
        DataType::Struct(_) => DataType::Struct(fields.collect::<Fields>()),
        _ => match (data_type, fields.next(), fields.next()) {
            (_, Some(key), Some(value)) => {
                map_type(key.with_name("key").with_nullable(false), value.with_name("value"))
            }
            (DataType::FixedSizeList(_, size), Some(element), _) => {
                DataType::FixedSizeList(Arc::new(element.with_name("item")), *size)
            }
            (_, Some(element), _) => DataType::List(Arc::new(element.with_name("item"))),
            _ => data_type.clone(),
        },
    }
}

/// Whether a type is another, or has it anywhere inside.
pub fn holds(outer: &DataType, part: &DataType) -> bool {
    outer == part || children(outer).iter().any(|child| holds(child.data_type(), part))
}

/// The same type, with `to` wherever it [`holds`] `from`.
pub fn replaced(own: &DataType, from: &DataType, to: &DataType) -> DataType {
    match own {
        _ if own == from => to.clone(),
        _ if !holds(own, from) => own.clone(),
        _ => map_children(own, |child| {
            child.clone().with_data_type(replaced(child.data_type(), from, to))
        }),
    }
}

/// The same type, in which anything may be null.
pub(crate) fn with_nulls_inside(data_type: &DataType) -> DataType {
    map_children(data_type, |own| Field::new(own.name(), with_nulls_inside(own.data_type()), true))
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
