//! Arrow's ordered dictionaries, as pandas and Polars give their ordered categories, as enums.

use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, make_array, new_null_array};
use arrow_schema::{DataType, Field};
use arrow_select::take::take;

use crate::names::quote;
use crate::types::arrays::struct_array;
use crate::types::{cast_exactly, children, enum_type, list_element, map_children, widened};
use crate::{Result, error};

/// Converts the batches of one column, in which each ordered dictionary becomes an enum.
#[derive(Debug)]
pub struct OrderedColumn {
    field: Field,
    /// The longest dictionary so far of each that the type holds.
    known: Mutex<Vec<Option<ArrayRef>>>,
}

fn is_ordered(field: &Field) -> bool {
    field.dict_is_ordered() == Some(true)
}

fn holds_ordered(field: &Field) -> bool {
    is_ordered(field) || children(field.data_type()).iter().any(|child| holds_ordered(child))
}

fn converted_type(field: &Field) -> DataType {
    match field.data_type() {
        own if is_ordered(field) => enum_type(widened(own)),
        own => map_children(own, |child| Field::new(child.name(), converted_type(child), true)),
    }
}

impl OrderedColumn {
    /// `None` unless the field is an ordered dictionary, or holds one.
    pub fn of(field: &Field) -> Option<Self> {
        holds_ordered(field).then(|| Self { field: field.clone(), known: Mutex::default() })
    }

    /// The type that [`convert`](Self::convert) gives.
    pub fn data_type(&self) -> DataType {
        converted_type(&self.field)
    }

    /// It is an error if the batch has other categories than an earlier one.
    pub fn convert(&self, column: &ArrayRef) -> Result<ArrayRef> {
        self.part(column, &self.field, &mut 0)
    }

    fn part(&self, array: &ArrayRef, field: &Field, seen: &mut usize) -> Result<ArrayRef> {
        let to = converted_type(field);
        if !holds_ordered(field) {
            return cast_exactly(array, &to);
        }
        if is_ordered(field) {
            *seen += 1;
            return self.dictionary(array, &to, *seen - 1);
        }
        let array = match list_element(array.data_type()) {
            Some(element) if !matches!(to, DataType::FixedSizeList(..)) => {
                cast_exactly(array, &DataType::List(Arc::clone(element)))?
            }
            _ => Arc::clone(array),
        };
        let data = array.to_data();
        let parts = match array.as_map_opt() {
            Some(map) => map.entries().columns().to_vec(),
            None => data.child_data().iter().cloned().map(make_array).collect(),
        };
        let parts = parts.iter().zip(children(field.data_type()));
        let mut parts =
            parts.map(|(own, field)| self.part(own, field, seen)).collect::<Result<Vec<_>>>()?;
        if let DataType::Map(..) = to {
            let rows = parts[0].len();
            parts = vec![struct_array(&children(&to).into(), parts, None, rows)?];
        }
        let parts = parts.iter().map(|part| part.to_data()).collect();
        Ok(make_array(data.into_builder().data_type(to).child_data(parts).build()?))
    }

    fn dictionary(&self, array: &ArrayRef, to: &DataType, number: usize) -> Result<ArrayRef> {
        if array.logical_null_count() == array.len() {
            return Ok(new_null_array(to, array.len()));
        }
        let differ = || {
            error!(
                Data,
                "the ordered categories of {} differ between its chunks; give them all the same \
                 categories",
                quote(self.field.name())
            )
        };
        let dictionary = array.as_any_dictionary_opt().ok_or_else(differ)?;
        let labels = cast_exactly(dictionary.values(), children(to)[1].data_type())?;
        {
            let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
            let count = known.len().max(number + 1);
            known.resize(count, None);
            let longest = known[number].get_or_insert_with(|| Arc::clone(&labels));
            let shared = longest.len().min(labels.len());
            if longest.slice(0, shared).to_data() != labels.slice(0, shared).to_data() {
                return Err(differ());
            }
            if shared < labels.len() {
                *longest = Arc::clone(&labels);
            }
        }
        let positions = cast_exactly(&make_array(dictionary.keys().to_data()), &DataType::Int64)?;
        let parts = vec![positions, take(&labels, dictionary.keys(), None)?];
        struct_array(&children(to).into(), parts, array.logical_nulls(), array.len())
    }
}
