//! Arrow arrays as Spark's `UnsafeRow`s, whose layout `read` draws. Their types are lowered.

use udaf::Result;
use udaf::arrow::array::{Array, ArrayRef, AsArray, downcast_primitive_array};
use udaf::arrow::buffer::{Buffer, ToByteSlice};
use udaf::arrow::datatypes::{DataType, Decimal128Type};

use crate::frames;
use crate::read::{LONG_DIGITS, null_bytes, width};

/// A frame for each row.
pub(crate) fn rows(columns: &[ArrayRef], rows: usize) -> Result<Vec<u8>> {
    let cells: Vec<_> = columns.iter().map(|own| Cells::of(&**own)).collect();
    let mut bytes = Vec::with_capacity(rows * 16 * (1 + columns.len()));
    for index in 0..rows {
        frames::push(&mut bytes, |bytes| {
            let (start, fields) = open_row(columns.len(), bytes);
            for (field, own) in cells.iter().enumerate() {
                let at = fields + 8 * field;
                match own {
                    Cells::Words(words) => bytes[at..][..8].copy_from_slice(&words[index]),
                    Cells::Strings(offsets, all) => {
                        let end = bytes.len();
                        bytes.extend(&all[offsets[index] as usize..offsets[index + 1] as usize]);
                        point(start, at, end, bytes);
                    }
                    Cells::Other(column) => member(*column, index, start, field, at, bytes),
                }
            }
        })?;
    }
    Ok(bytes)
}

/// A column, with the usual kinds told apart once and not at each row. Those have no nulls.
enum Cells<'a> {
    Words(&'a [[u8; 8]]),
    Strings(&'a [i32], &'a [u8]),
    Other(&'a dyn Array),
}

impl<'a> Cells<'a> {
    fn of(column: &'a dyn Array) -> Self {
        let words = |values: &'a Buffer| Self::Words(values.as_chunks().0);
        match column.data_type() {
            _ if column.null_count() > 0 => Self::Other(column),
            DataType::Utf8 => {
                let own = column.as_string::<i32>();
                Self::Strings(own.value_offsets(), own.value_data())
            }
            DataType::Binary => {
                let own = column.as_binary::<i32>();
                Self::Strings(own.value_offsets(), own.value_data())
            }
            own if own.primitive_width() == Some(8) => downcast_primitive_array! {
                column => words(column.values().inner()),
                _ => Self::Other(column),
            },
            _ => Self::Other(column),
        }
    }
}

/// Appends one row of some columns.
pub(crate) fn row(columns: &[ArrayRef], index: usize, bytes: &mut Vec<u8>) {
    let (start, fields) = open_row(columns.len(), bytes);
    for (field, column) in columns.iter().enumerate() {
        member(&**column, index, start, field, fields + 8 * field, bytes);
    }
}

/// Appends the fixed part of a row, all zeros, and gives where the row and its fields start.
#[inline]
fn open_row(width: usize, bytes: &mut Vec<u8>) -> (usize, usize) {
    let (start, fields) = (bytes.len(), bytes.len() + null_bytes(width));
    bytes.resize(fields + 8 * width, 0);
    (start, fields)
}

/// One field of the row from `start`, with its fixed part at `at`.
fn member(
    column: &dyn Array,
    index: usize,
    start: usize,
    field: usize,
    at: usize,
    bytes: &mut Vec<u8>,
) {
    let end = bytes.len();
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
    point(start, at, end, bytes);
    true
}

/// Writes the pointer to the bytes from `end` on, and pads them.
#[inline]
fn point(start: usize, at: usize, end: usize, bytes: &mut Vec<u8>) {
    let pointer = ((end - start) as u64) << 32 | (bytes.len() - end) as u64;
    bytes[at..][..8].copy_from_slice(&pointer.to_le_bytes());
    bytes.resize(bytes.len().next_multiple_of(8), 0);
}
