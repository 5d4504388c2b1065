//! Strings in the layouts that engines and files hand over, read as they come.

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, StringArray, StringViewArray};
use arrow_buffer::ScalarBuffer;
use arrow_schema::DataType;

use crate::Result;
use crate::types::arrays::downcast;

/// A column of strings.
pub enum Strings {
    /// Offsets into bytes.
    Plain(StringArray),
    /// Views.
    Views(StringViewArray),
    /// Keys, and the entries that they point to.
    Dictionary(ScalarBuffer<i32>, StringArray),
}

impl Strings {
    pub(crate) fn takes(data_type: &DataType) -> bool {
        match data_type {
            DataType::Dictionary(key, entry) => {
                (&**key, &**entry) == (&DataType::Int32, &DataType::Utf8)
            }
            other => matches!(other, DataType::Utf8 | DataType::Utf8View),
        }
    }

    pub(super) fn open(array: &ArrayRef) -> Result<Self> {
        if let Some(dictionary) = array.as_dictionary_opt::<Int32Type>() {
            let entries = downcast::<StringArray>(dictionary.values())?;
            return Ok(Self::Dictionary(dictionary.keys().values().clone(), entries.clone()));
        }
        Ok(match array.data_type() {
            DataType::Utf8View => Self::Views(array.as_string_view().clone()),
            _ => Self::Plain(downcast::<StringArray>(array)?.clone()),
        })
    }

    /// The row must not be null.
    #[inline(always)]
    pub(super) fn value(&self, row: usize) -> &str {
        match self {
            Self::Plain(strings) => strings.value(row),
            Self::Views(views) => views.value(row),
            Self::Dictionary(keys, entries) => entries.value(keys[row] as usize),
        }
    }
}
