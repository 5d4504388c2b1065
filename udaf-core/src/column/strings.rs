//! Strings in the layouts that engines and files hand over, read as they come.

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, StringArray, StringViewArray};
use arrow_buffer::ScalarBuffer;
use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};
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

    /// The bytes from where a string starts to the end of what holds it, and the string's length.
    #[inline(always)]
    pub(super) fn bytes_from(&self, row: usize) -> (&[u8], usize) {
        let (strings, row) = match self {
            Self::Plain(strings) => (strings, row),
            Self::Dictionary(keys, entries) => (entries, keys[row] as usize),
            Self::Views(strings) => {
                let view = ByteView::from(strings.views()[row]);
                let bytes = match view.length <= MAX_INLINE_VIEW_LEN {
                    true => &strings.views().inner()[row * size_of::<u128>() + size_of::<u32>()..],
                    false => {
                        &strings.data_buffers()[view.buffer_index as usize][view.offset as usize..]
                    }
                };
                return (bytes, view.length as usize);
            }
        };
        let (start, end) = (strings.offsets()[row] as usize, strings.offsets()[row + 1] as usize);
        (&strings.value_data()[start..], end - start)
    }
}
