//! Spark's `UnsafeRow`s as Arrow arrays.
//!
//! ```text
//! row     a bit for each null | eight bytes for each field | what they point to
//! array   length (8) | a bit for each null | each element, in its own width | what they point to
//! map     the bytes of the keys (8) | an array of keys | an array of values
//! ```
//!
//! A value of no fixed width is a pointer: its size, then its offset in the row or array, in 32 bits each.

use std::sync::Arc;

use udaf::Result;
use udaf::arrow::array::*;
use udaf::arrow::buffer::{Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use udaf::arrow::datatypes::{DataType, Field, Fields};
use udaf::engine::error;
use udaf::engine::types::children;

/// A decimal of more digits is the bytes of a `BigInteger`.
pub(crate) const LONG_DIGITS: u8 = 18;

/// The bytes of null bits for so many values.
pub(crate) fn null_bytes(count: usize) -> usize {
    count.div_ceil(64) * 8
}

/// The bytes of one element in an array.
pub(crate) fn width(data_type: &DataType) -> usize {
    match data_type {
        DataType::Boolean => 1,
        DataType::Decimal128(..) => 8,
        other => other.primitive_width().unwrap_or(8),
    }
}

/// A value that is not null: the row or array that holds it, and where its fixed part is.
#[derive(Clone, Copy)]
struct Place<'a>(&'a [u8], usize);

impl<'a> Place<'a> {
    #[inline]
    fn new(whole: &'a [u8], nulls: usize, index: usize, at: usize) -> Option<Self> {
        (whole[nulls + index / 8] >> (index % 8) & 1 == 0).then_some(Self(whole, at))
    }

    #[inline]
    fn fixed<const WIDTH: usize>(self) -> [u8; WIDTH] {
        *self.0[self.1..].first_chunk().expect("a value is within its row")
    }

    #[inline]
    fn pointed(self) -> &'a [u8] {
        let pointer = u64::from_le_bytes(self.fixed());
        &self.0[(pointer >> 32) as usize..][..pointer as u32 as usize]
    }
}

/// One array for each field.
pub(crate) fn rows(types: &[DataType], rows: &[&[u8]]) -> Result<Vec<ArrayRef>> {
    types.iter().enumerate().map(|(index, own)| field(own, rows, types.len(), index)).collect()
}

/// One field of rows that have `count`.
pub(crate) fn field(
    own: &DataType,
    rows: &[&[u8]],
    count: usize,
    index: usize,
) -> Result<ArrayRef> {
    column(own, &rows.iter().map(|row| place(row, count, index)).collect::<Vec<_>>())
}

#[inline]
fn place(row: &[u8], count: usize, index: usize) -> Option<Place<'_>> {
    Place::new(row, 0, index, null_bytes(count) + 8 * index)
}

fn elements(array: &[u8], width: usize) -> impl ExactSizeIterator<Item = Option<Place<'_>>> {
    let count = u64::from_le_bytes(Place(array, 0).fixed()) as usize;
    (0..count).map(move |index| Place::new(array, 8, index, 8 + null_bytes(count) + width * index))
}

/// An array of a type of fixed width, from its values' bytes.
pub(crate) fn primitives(
    data_type: &DataType,
    values: Buffer,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    macro_rules! array {
        ($type:ty) => {{
            let array = PrimitiveArray::<$type>::try_new(ScalarBuffer::from(values), nulls)?;
            Ok(Arc::new(array.with_data_type(data_type.clone())))
        }};
    }
    downcast_primitive! {
        data_type => (array),
        _ => Err(error!(Plan, "{data_type} is not a type of fixed width")),
    }
}

fn column(data_type: &DataType, places: &[Option<Place<'_>>]) -> Result<ArrayRef> {
    let nulls =
        places.iter().any(Option::is_none).then(|| places.iter().map(Option::is_some).collect());
    let pointed = || places.iter().map(|place| place.map(Place::pointed));
    macro_rules! numbers {
        ($type:ty) => {
            places.iter().map(|own| own.map_or(0, |own| <$type>::from_le_bytes(own.fixed())))
        };
    }
    let values = match data_type {
        DataType::Null => return Ok(Arc::new(NullArray::new(places.len()))),
        DataType::Boolean => {
            return Ok(Arc::new(BooleanArray::new(
                numbers!(u8).map(|flag| flag != 0).collect(),
                nulls,
            )));
        }
        DataType::Binary => return Ok(Arc::new(pointed().collect::<BinaryArray>())),
        DataType::Utf8 => return text(pointed().collect()),
        DataType::Struct(fields) => {
            let member = |(index, own): (usize, &Arc<Field>)| {
                let places = pointed().map(|row| place(row?, fields.len(), index));
                column(own.data_type(), &places.collect::<Vec<_>>())
            };
            let members = fields.iter().enumerate().map(member).collect::<Result<_>>()?;
            return Ok(Arc::new(StructArray::try_new_with_length(
                fields.clone(),
                members,
                nulls,
                places.len(),
            )?));
        }
        DataType::List(element) => {
            let (offsets, values) = lists(element, pointed())?;
            return Ok(Arc::new(ListArray::try_new(element.clone(), offsets, values, nulls)?));
        }
        DataType::Map(entry, _) => {
            let fields = Fields::from(children(data_type));
            let halves = || {
                pointed().map(|map| {
                    map.map(|map| {
                        map[8..].split_at(u64::from_le_bytes(Place(map, 0).fixed()) as usize)
                    })
                })
            };
            let (offsets, keys) = lists(&fields[0], halves().map(|halves| Some(halves?.0)))?;
            let (_, values) = lists(&fields[1], halves().map(|halves| Some(halves?.1)))?;
            let entries = StructArray::try_new(fields, vec![keys, values], None)?;
            return Ok(Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, false)?));
        }
        DataType::Decimal128(..=LONG_DIGITS, _) => numbers!(i64).map(i128::from).collect(),
        DataType::Decimal128(..) => pointed().map(|bytes| bytes.map_or(0, big_integer)).collect(),
        other => match width(other) {
            1 => numbers!(u8).collect(),
            2 => numbers!(u16).collect(),
            4 => numbers!(u32).collect(),
            _ => numbers!(u64).collect(),
        },
    };
    primitives(data_type, values, nulls)
}

/// Spark lets a string hold any bytes.
pub(crate) fn text(bytes: BinaryArray) -> Result<ArrayRef> {
    let text = StringArray::try_from_binary(bytes)
        .map_err(|_| error!(Data, "a string is not valid UTF-8; `make_valid_utf8` mends it"))?;
    Ok(Arc::new(text))
}

fn lists<'a>(
    element: &Field,
    arrays: impl Iterator<Item = Option<&'a [u8]>>,
) -> Result<(OffsetBuffer<i32>, ArrayRef)> {
    let (mut places, mut offsets) = (Vec::new(), vec![0]);
    for array in arrays {
        places.extend(array.into_iter().flat_map(|own| elements(own, width(element.data_type()))));
        offsets.push(places.len() as i32);
    }
    Ok((OffsetBuffer::new(offsets.into()), column(element.data_type(), &places)?))
}

/// Two's complement, the highest byte first.
fn big_integer(bytes: &[u8]) -> i128 {
    let sign = bytes.first().map_or(0, |&first| i128::from(first as i8) >> 7);
    bytes.iter().fold(sign, |number, &byte| number << 8 | i128::from(byte))
}
