//! Arrow arrays as Spark's `UnsafeRow`s, whose layout `read` draws. Their types are lowered.

use udaf::arrow::array::{Array, ArrayRef, AsArray, downcast_primitive_array};
use udaf::arrow::buffer::ToByteSlice;
use udaf::arrow::datatypes::{DataType, Decimal128Type};

use crate::read::{LONG_DIGITS, null_bytes, width};

/// Appends one row of some columns.
pub(crate) fn row(columns: &[ArrayRef], index: usize, bytes: &mut Vec<u8>) {
    let (start, fields) = (bytes.len(), bytes.len() + null_bytes(columns.len()));
    bytes.resize(fields + 8 * columns.len(), 0);
    for (field, column) in columns.iter().enumerate() {
        let (at, end) = (fields + 8 * field, bytes.len());
        if !value(column, index, start, at, bytes) {
            bytes[start + field / 8] |= 1 << (field % 8);
        }
        // Spark compares rows by their bytes, and gives such a decimal 16 of them, even if it is null:
        // https://github.com/apache/spark/blob/v4.0.0/sql/catalyst/src/main/java/org/apache/spark/sql/catalyst/expressions/codegen/UnsafeRowWriter.java
        if matches!(column.data_type(), DataType::Decimal128(digits, _) if *digits > LONG_DIGITS) {
            bytes[at + 4..][..4].copy_from_slice(&((end - start) as u32).to_le_bytes());
            bytes.resize(end + 16, 0);
        }
    }
}

fn array(elements: &dyn Array, bytes: &mut Vec<u8>) {
    let (start, count, width) = (bytes.len(), elements.len(), width(elements.data_type()));
    let first = start + 8 + null_bytes(count);
    bytes.extend((count as u64).to_le_bytes());
    bytes.resize(first + (count * width).next_multiple_of(8), 0);
    for index in 0..count {
        if !value(elements, index, start, first + width * index, bytes) {
            bytes[start + 8 + index / 8] |= 1 << (index % 8);
        }
    }
}

/// Writes the fixed part at `at`, and appends the rest to the row or array from `start`. False for a null.
fn value(column: &dyn Array, index: usize, start: usize, at: usize, bytes: &mut Vec<u8>) -> bool {
    if column.data_type().is_null() || column.is_null(index) {
        return false;
    }
    let end = bytes.len();
    let mut fixed = |value: &[u8]| {
        bytes[at..][..value.len()].copy_from_slice(value);
        true
    };
    let units = || column.as_primitive::<Decimal128Type>().value(index);
    match column.data_type() {
        DataType::Boolean => return fixed(&[column.as_boolean().value(index).into()]),
        DataType::Decimal128(..=LONG_DIGITS, _) => return fixed(&(units() as i64).to_le_bytes()),
        // Equal values must have equal bytes, so these are as few as a `BigInteger` has.
        DataType::Decimal128(..) => {
            let spare = (units() ^ (units() >> 127)).leading_zeros() as usize - 1;
            bytes.extend(&units().to_be_bytes()[spare / 8..]);
        }
        DataType::Utf8 => bytes.extend(column.as_string::<i32>().value(index).as_bytes()),
        DataType::Binary => bytes.extend(column.as_binary::<i32>().value(index)),
        DataType::Struct(_) => row(column.as_struct().columns(), index, bytes),
        DataType::List(_) => array(&column.as_list::<i32>().value(index), bytes),
        DataType::Map(..) => {
            let entries = column.as_map().value(index);
            bytes.extend([0; 8]);
            array(entries.column(0), bytes);
            let key_bytes = (bytes.len() - end - 8) as u64;
            bytes[end..][..8].copy_from_slice(&key_bytes.to_le_bytes());
            array(entries.column(1), bytes);
        }
        _ => downcast_primitive_array! {
            column => return fixed(column.value(index).to_byte_slice()),
            other => unreachable!("Spark was told of no {other}"),
        },
    }
    let pointer = ((end - start) as u64) << 32 | (bytes.len() - end) as u64;
    bytes[at..][..8].copy_from_slice(&pointer.to_le_bytes());
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    true
}
