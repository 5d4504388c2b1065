//! `Any`, compiled for one way of holding its values.

use std::cmp::Ordering;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use arrow_schema::DataType;

use super::argument::Argument;
use super::keyed_text::{KeyedText, KeyedTexts};
use super::primitive::{native_array, native_values};
use super::{Column, Heap};
use crate::types::time::check_calendar;
use crate::types::{Family, TypeVariable, cast_exactly};
use crate::value::canonical_float;
use crate::{Result, passed_by_value};

/// Like [`Any<N>`](crate::Any), but only for the types whose values are held as a `T`.
///
/// | `T` | types |
/// |---|---|
/// | `i64` | integers that widen to a long, dates and timestamps |
/// | `f64` | floats |
/// | `i128` | decimals |
/// | `String` | strings; one of up to 23 bytes needs no allocation |
///
/// Values compare and hash as `Any`'s do, several times as fast. Give an aggregate that is generic
/// over them to [`specialized`](crate::AggregateFunction::specialized).
#[derive(Debug)]
pub struct AnyAs<T: Storage, const N: u8 = 0>(T::InBuffer);

impl<T: Storage, const N: u8> Clone for AnyAs<T, N> {
    #[inline]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    #[inline]
    fn clone_from(&mut self, source: &Self) {
        self.0.clone_from(&source.0);
    }
}

/// How the values of a family of types are held.
pub trait Storage: Column + Clone + Debug {
    type InBuffer: Clone + Debug + Ord + Hash + Send + Sync;
    type Source;
    const FAMILY: Family;

    fn source(array: &ArrayRef) -> Result<Self::Source>;

    fn get(source: &Self::Source, row: usize) -> Self::InBuffer;

    #[inline(always)]
    fn get_into(source: &Self::Source, row: usize, target: &mut Self::InBuffer) {
        *target = Self::get(source, row);
    }

    #[inline(always)]
    fn is_on_heap(_: &Self::Source, _row: usize) -> bool {
        false
    }

    fn put(value: &Self::InBuffer, writer: &mut Self::Writer) -> Result<()>;

    fn finish(writer: Self::Writer, to: &DataType, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        Self::into_array(writer, to, nulls)
    }

    fn heap_bytes(_: &Self::InBuffer) -> usize {
        0
    }
}

impl Storage for i64 {
    type InBuffer = Self;
    type Source = ScalarBuffer<i64>;
    const FAMILY: Family = Family::Longs;

    fn source(array: &ArrayRef) -> Result<Self::Source> {
        let longs = cast_exactly(array, &DataType::Int64)?;
        check_calendar(longs.as_primitive(), array.data_type())?;
        Self::reader(&longs)
    }

    #[inline(always)]
    fn get(source: &Self::Source, row: usize) -> Self {
        source[row]
    }

    #[inline]
    fn put(value: &Self, writer: &mut Vec<Self>) -> Result<()> {
        Self::write(value, writer)
    }

    fn finish(writer: Vec<Self>, to: &DataType, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let longs = Self::into_array(writer, &DataType::Int64, nulls)?;
        // Arrow's own cast to a date would cut it to 32 bits unchecked.
        let narrow = if *to == DataType::Date32 { &DataType::Int32 } else { longs.data_type() };
        cast_exactly(&cast_exactly(&longs, narrow)?, to)
    }
}

/// In SQL's order.
#[derive(Clone, Copy, Debug)]
pub struct Float(f64);

impl Storage for f64 {
    type InBuffer = Float;
    type Source = ScalarBuffer<f64>;
    const FAMILY: Family = Family::Floats;

    fn source(array: &ArrayRef) -> Result<Self::Source> {
        Self::reader(array)
    }

    #[inline(always)]
    fn get(source: &Self::Source, row: usize) -> Float {
        Float(source[row])
    }

    #[inline]
    fn put(value: &Float, writer: &mut Vec<Self>) -> Result<()> {
        Self::write(&value.0, writer)
    }
}

impl Storage for i128 {
    type InBuffer = Self;
    type Source = ScalarBuffer<i128>;
    const FAMILY: Family = Family::Decimals;

    fn source(array: &ArrayRef) -> Result<Self::Source> {
        native_values::<Decimal128Type>(array)
    }

    #[inline(always)]
    fn get(source: &Self::Source, row: usize) -> Self {
        source[row]
    }

    #[inline]
    fn put(value: &Self, writer: &mut Self::Writer) -> Result<()> {
        Self::write(value, writer)
    }

    fn finish(writer: Self::Writer, to: &DataType, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        native_array::<Decimal128Type>(
            writer.into_iter().map(|wide| wide.as_i128()).collect(),
            to,
            nulls,
        )
    }
}

impl Storage for String {
    type InBuffer = KeyedText;
    type Source = KeyedTexts;
    const FAMILY: Family = Family::Strings;

    fn source(array: &ArrayRef) -> Result<KeyedTexts> {
        KeyedTexts::open(array)
    }

    #[inline(always)]
    fn get(source: &KeyedTexts, row: usize) -> KeyedText {
        let mut text = KeyedText::EMPTY;
        source.read_into(row, &mut text);
        text
    }

    #[inline(always)]
    fn get_into(source: &KeyedTexts, row: usize, target: &mut KeyedText) {
        source.read_into(row, target);
    }

    #[inline(always)]
    fn is_on_heap(source: &KeyedTexts, row: usize) -> bool {
        source.is_long(row)
    }

    #[inline]
    fn put(value: &KeyedText, (offsets, bytes): &mut Self::Writer) -> Result<()> {
        value.with_bytes(|own| offsets.push(own.len()).map(|()| bytes.extend_from_slice(own)))
    }

    fn heap_bytes(value: &KeyedText) -> usize {
        value.heap_size()
    }
}

impl<T: Storage, const N: u8> Argument for AnyAs<T, N> {
    passed_by_value!();
}

impl<T: Storage, const N: u8> Column for AnyAs<T, N> {
    type Reader = T::Source;
    type Writer = T::Writer;
    const HEAP: Heap = T::HEAP;

    fn data_type() -> DataType {
        TypeVariable::Confined(T::FAMILY, N).data_type()
    }

    fn reader(array: &ArrayRef) -> Result<T::Source> {
        T::source(array)
    }

    #[inline(always)]
    fn read(reader: &T::Source, row: usize) -> Result<Self> {
        Ok(Self(T::get(reader, row)))
    }

    #[inline(always)]
    fn read_into(reader: &T::Source, row: usize, target: &mut Self) -> Result<()> {
        T::get_into(reader, row, &mut target.0);
        Ok(())
    }

    #[inline(always)]
    fn has_second_form(reader: &T::Source, row: usize) -> bool {
        T::is_on_heap(reader, row)
    }

    #[inline]
    fn write(value: &Self, writer: &mut T::Writer) -> Result<()> {
        T::put(&value.0, writer)
    }

    fn write_filler(writer: &mut T::Writer) {
        T::write_filler(writer);
    }

    fn into_array(writer: T::Writer, to: &DataType, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        T::finish(writer, to, nulls)
    }

    fn heap_size(value: &Self) -> usize {
        T::heap_bytes(&value.0)
    }
}

macro_rules! ordered {
    ([$($generics:tt)*] $type:ty, |$own:ident, $other:ident| eq: $eq:expr, cmp: $cmp:expr, hashed: $hashed:expr) => {
        impl<$($generics)*> PartialEq for $type {
            #[inline(always)]
            fn eq(&self, $other: &Self) -> bool {
                let $own = self;
                $eq
            }
        }

        impl<$($generics)*> Eq for $type {}

        impl<$($generics)*> PartialOrd for $type {
            #[inline(always)]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl<$($generics)*> Ord for $type {
            #[inline(always)]
            fn cmp(&self, $other: &Self) -> Ordering {
                let $own = self;
                $cmp
            }
        }

        impl<$($generics)*> Hash for $type {
            #[inline(always)]
            fn hash<H: Hasher>(&self, state: &mut H) {
                let $own = self;
                $hashed.hash(state);
            }
        }
    };
}
pub(super) use ordered;

ordered!([T: Storage, const N: u8] AnyAs<T, N>, |own, other| eq: own.0 == other.0, cmp: own.0.cmp(&other.0), hashed: own.0);
ordered!(
    [] Float,
    |own, other| eq: own.cmp(other).is_eq(),
    cmp: own.0.partial_cmp(&other.0).unwrap_or_else(|| own.0.is_nan().cmp(&other.0.is_nan())),
    hashed: canonical_float(own.0).to_bits()
);
