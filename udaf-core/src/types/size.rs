//! The memory that arrays take.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;

/// The bytes of an array's own rows, which for a slice are fewer than those it keeps alive.
pub fn slice_bytes(array: &dyn Array) -> usize {
    let spanned = |offsets: &[i32], values: &dyn Array| {
        let (start, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        size_of_val(offsets) + slice_bytes(&values.slice(start, end - start))
    };
    match array.data_type() {
        DataType::List(_) => {
            spanned(array.as_list::<i32>().offsets(), array.as_list::<i32>().values())
        }
        DataType::Map(..) => spanned(array.as_map().offsets(), array.as_map().entries()),
        DataType::Struct(_) => {
            array.as_struct().columns().iter().map(|column| slice_bytes(column)).sum()
        }
        DataType::Utf8View => {
            array.len() * size_of::<u128>() + array.as_string_view().total_buffer_bytes_used()
        }
        DataType::Dictionary(..) => {
            let values = array.as_any_dictionary().values();
            array.len() * (size_of::<u32>() + slice_bytes(values) / values.len().max(1))
        }
        other => match other.primitive_width() {
            Some(width) => array.len() * width,
            None => array
                .to_data()
                .get_slice_memory_size()
                .unwrap_or_else(|_| array.get_buffer_memory_size()),
        },
    }
}
