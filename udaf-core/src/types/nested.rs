//! Structs, lists and maps: their types, and the parts from which their arrays are built.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields};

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
