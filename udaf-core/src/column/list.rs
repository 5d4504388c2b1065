//! Sequences: `Vec`, arrays, queues and sets. A sequence of `u8` is binary data.

use std::collections::{BTreeSet, BinaryHeap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt8Type;
use arrow_array::{
    Array, ArrayRef, BinaryArray, FixedSizeListArray, ListArray, UInt8Array, UInt32Array,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_row::{RowConverter, SortField};
use arrow_schema::DataType;
use arrow_select::take::take;

use super::argument::Argument;
use super::{Column, Heap};
use crate::types::arrays::{Offsets, downcast, unexpected};
use crate::{Result, error, passed_by_value};

/// The elements of a list or map column.
pub struct Elements<R> {
    offsets: OffsetBuffer<i32>,
    /// The elements that are null, although their type cannot be.
    missing: Option<NullBuffer>,
    pub(super) reader: R,
}

impl<R> Elements<R> {
    pub(super) fn new(
        offsets: OffsetBuffer<i32>,
        values: &ArrayRef,
        nullable: bool,
        reader: R,
    ) -> Self {
        let missing = values.logical_nulls().filter(|nulls| !nullable && nulls.null_count() > 0);
        Self { offsets, missing, reader }
    }

    #[inline]
    pub(super) fn range(&self, row: usize) -> Result<Range<usize>> {
        let range = self.offsets[row] as usize..self.offsets[row + 1] as usize;
        match &self.missing {
            Some(nulls) if range.clone().any(|element| nulls.is_null(element)) => Err(error!(
                Data,
                "a list or map holds a null, but its element type is not an `Option`"
            )),
            _ => Ok(range),
        }
    }
}

fn open_elements<T: Column>(array: &ArrayRef) -> Result<Elements<T::Reader>> {
    let (offsets, values): (_, ArrayRef) = match array.data_type() {
        DataType::Binary => {
            let binary = array.as_binary::<i32>();
            (
                binary.offsets().clone(),
                Arc::new(UInt8Array::new(binary.values().clone().into(), None)),
            )
        }
        DataType::FixedSizeList(_, size) => {
            let offsets = OffsetBuffer::from_repeated_length(*size as usize, array.len());
            (offsets, Arc::clone(array.as_fixed_size_list().values()))
        }
        _ => {
            let list = downcast::<ListArray>(array)?;
            (list.offsets().clone(), Arc::clone(list.values()))
        }
    };
    Ok(Elements::new(offsets, &values, T::NULLABLE, T::reader(&values)?))
}

/// The order of elements that sorts each row by `keys`, so that hashing leaves no trace in results.
pub(super) fn sorted_within_rows(
    offsets: &OffsetBuffer<i32>,
    keys: &ArrayRef,
) -> Result<UInt32Array> {
    let mut order: Vec<u32> = (0..keys.len() as u32).collect();
    if offsets.lengths().all(|length| length < 2) {
        return Ok(order.into());
    }
    let converter = RowConverter::new(vec![SortField::new(keys.data_type().clone())])?;
    let rows = converter.convert_columns(std::slice::from_ref(keys))?;
    for bounds in offsets.windows(2) {
        order[bounds[0] as usize..bounds[1] as usize]
            .sort_unstable_by_key(|&at| rows.row(at as usize));
    }
    Ok(order.into())
}

fn list_array<T: Column>(
    (offsets, writer): (Offsets, T::Writer),
    data_type: &DataType,
    nulls: Option<NullBuffer>,
    sort: bool,
) -> Result<ArrayRef> {
    let element_type = match data_type {
        DataType::List(element) => element.data_type(),
        _ => &DataType::UInt8,
    };
    assemble_list(
        offsets.finish(),
        T::into_array(writer, element_type, None)?,
        data_type,
        nulls,
        sort,
    )
}

fn assemble_list(
    offsets: OffsetBuffer<i32>,
    mut values: ArrayRef,
    data_type: &DataType,
    nulls: Option<NullBuffer>,
    sort: bool,
) -> Result<ArrayRef> {
    if sort {
        values = take(&values, &sorted_within_rows(&offsets, &values)?, None)?;
    }
    Ok(match data_type {
        DataType::List(element) => {
            Arc::new(ListArray::try_new(Arc::clone(element), offsets, values, nulls)?)
        }
        _ => {
            let bytes = values.as_primitive::<UInt8Type>().values().inner().clone();
            Arc::new(BinaryArray::try_new(offsets, bytes, nulls)?)
        }
    })
}

pub(super) fn elements_heap<'a, T: Column>(elements: impl IntoIterator<Item = &'a T>) -> usize {
    if T::HEAP == Heap::None { 0 } else { elements.into_iter().map(T::heap_size).sum() }
}

/// A hash table keeps an eighth of its slots free, and a control byte for each.
pub(super) fn hash_table_bytes<T>(capacity: usize) -> usize {
    capacity * 8 / 7 * (size_of::<T>() + 1)
}

/// A B-tree's nodes have room for eleven entries, and are about two thirds full.
pub(super) fn tree_bytes<T>(length: usize) -> usize {
    length.div_ceil(7) * (11 * size_of::<T>() + 16)
}

/// The members of `Column` that do not depend on how a sequence holds its elements.
macro_rules! sequence_layout {
    (sort: $sort:literal, binary: $binary:expr, heap: $heap:ident, |$value:ident| $own_bytes:expr) => {
        type Reader = Elements<T::Reader>;
        type Writer = (Offsets, T::Writer);
        const HEAP: Heap = T::HEAP.collected().and(Heap::$heap);

        fn data_type() -> DataType {
            if $binary { DataType::Binary } else { DataType::List(Arc::new(T::field("item"))) }
        }

        fn reader(array: &ArrayRef) -> Result<Self::Reader> {
            open_elements::<T>(array)
        }

        fn write_filler((offsets, _): &mut Self::Writer) {
            offsets.push_empty();
        }

        fn into_array(
            writer: Self::Writer,
            data_type: &DataType,
            nulls: Option<NullBuffer>,
        ) -> Result<ArrayRef> {
            list_array::<T>(writer, data_type, nulls, $sort)
        }

        fn heap_size($value: &Self) -> usize {
            $own_bytes + elements_heap($value)
        }
    };
}

impl<T: Column> Argument for Vec<T> {
    passed_by_value!();
}

impl<T: Column> Column for Vec<T> {
    sequence_layout!(sort: false, binary: T::BYTE, heap: Flat, |value| value.capacity() * size_of::<T>());

    fn read(reader: &Self::Reader, row: usize) -> Result<Self> {
        let mut values = Self::new();
        Self::read_into(reader, row, &mut values).map(|()| values)
    }

    fn read_into(elements: &Self::Reader, row: usize, target: &mut Self) -> Result<()> {
        T::read_range(&elements.reader, elements.range(row)?, target)
    }

    fn write(values: &Self, (offsets, writer): &mut Self::Writer) -> Result<()> {
        offsets.push(values.len())?;
        T::write_slice(values, writer)
    }
}

macro_rules! collection {
    ([$($generics:tt)*] $type:ty, sort: $sort:literal, heap: $heap:ident, |$value:ident| $own_bytes:expr) => {
        impl<$($generics)*> Argument for $type {
            passed_by_value!();
        }

        impl<$($generics)*> Column for $type {
            sequence_layout!(sort: $sort, binary: false, heap: $heap, |$value| $own_bytes);

            fn read(elements: &Self::Reader, row: usize) -> Result<Self> {
                elements.range(row)?.map(|element| T::read(&elements.reader, element)).collect()
            }

            fn write(values: &Self, (offsets, writer): &mut Self::Writer) -> Result<()> {
                offsets.push(values.len())?;
                values.iter().try_for_each(|value| T::write(value, writer))
            }
        }
    };
}
collection!([T: Column] VecDeque<T>, sort: false, heap: Flat, |value| value.capacity() * size_of::<T>());
collection!([T: Column + Ord] BinaryHeap<T>, sort: true, heap: Flat, |value| value.capacity() * size_of::<T>());
collection!([T: Column + Ord] BTreeSet<T>, sort: false, heap: Searched, |value| tree_bytes::<T>(value.len()));
collection!(
    [T: Column + Eq + Hash, S: BuildHasher + Default + Send + Sync + 'static] HashSet<T, S>,
    sort: true, heap: Searched,
    |value| hash_table_bytes::<T>(value.capacity())
);

impl<T: Column, const N: usize> Argument for [T; N] {
    passed_by_value!();
}

impl<T: Column, const N: usize> Column for [T; N] {
    type Reader = Elements<T::Reader>;
    type Writer = (usize, T::Writer);
    const HEAP: Heap = T::HEAP;

    fn data_type() -> DataType {
        DataType::FixedSizeList(Arc::new(T::field("item")), N as i32)
    }

    fn reader(array: &ArrayRef) -> Result<Self::Reader> {
        open_elements::<T>(array)
    }

    fn read(elements: &Self::Reader, row: usize) -> Result<Self> {
        let range = elements.range(row)?;
        if range.len() != N {
            return Err(error!(
                Data,
                "a list has {} elements, but the array takes {N}",
                range.len()
            ));
        }
        let values: [_; N] =
            std::array::from_fn(|index| T::read(&elements.reader, range.start + index));
        if let Some(error) = values.iter().find_map(|value| value.as_ref().err()) {
            return Err(error.clone());
        }
        Ok(values.map(|value| value.expect("errors were returned above")))
    }

    fn write(values: &Self, (length, writer): &mut Self::Writer) -> Result<()> {
        *length += 1;
        T::write_slice(values, writer)
    }

    fn write_filler((length, writer): &mut Self::Writer) {
        *length += 1;
        (0..N).for_each(|_| T::write_filler(writer));
    }

    fn into_array(
        (length, writer): Self::Writer,
        data_type: &DataType,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        let DataType::FixedSizeList(element, size) = data_type else {
            return Err(unexpected(data_type));
        };
        let values = T::into_array(writer, element.data_type(), None)?;
        Ok(Arc::new(FixedSizeListArray::try_new_with_length(
            Arc::clone(element),
            *size,
            values,
            nulls,
            length,
        )?))
    }

    fn heap_size(values: &Self) -> usize {
        elements_heap(values)
    }
}
