//! Column types that are chosen when a query is planned.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::types::Decimal128Type;
use arrow_buffer::{NullBuffer, ScalarBuffer};
use arrow_schema::DataType;

use super::any_as::ordered;
use super::argument::Argument;
use super::primitive::stored_as;
use super::strings::Strings;
use super::{Column, Heap};
use crate::types::{ANY_DECIMAL, DECIMAL_DIGITS, TypeVariable, checked_units, children};
use crate::value::spelling::{has_spellings, without_spelling};
use crate::value::{self, Value};
use crate::{Result, passed_by_value};

/// A value of whatever type the argument has in the query.
///
/// An aggregate that only compares, counts or keeps values can take `Any` and serve every column
/// type with one compiled kernel. Each `Any<N>` in its buffer and result has the widened type of
/// the `Any<N>` argument. Values compare as [`Value`]s do.
#[derive(Clone, Debug)]
pub struct Any<const N: u8 = 0>(
    Value,
    /// As it was written, where that may differ between equal values: `6.00`, or `2 days`.
    Option<Box<Value>>,
);

ordered!([const N: u8] Any<N>, |own, other| eq: own.0 == other.0, cmp: own.0.cmp(&other.0), hashed: own.0);

impl<const N: u8> Any<N> {
    /// The value, which is never [`Value::Null`].
    pub fn value(&self) -> &Value {
        &self.0
    }

    /// Fails the call if it holds strings that may be equal though their bytes differ.
    #[doc(hidden)]
    pub fn check_equality_of_bytes(&self) {
        crate::value::collation::require_canonical(&self.0);
    }

    /// Whether the other decimals of its column may have other scales.
    #[doc(hidden)]
    pub fn has_own_scale(&self) -> bool {
        self.1.is_some()
    }
}

/// The usual types are downcast once for each batch.
pub enum AnyReader {
    Longs(ScalarBuffer<i64>),
    Doubles(ScalarBuffer<f64>),
    Strings(Strings),
    Other(ArrayRef),
    Spelt(ArrayRef),
}

fn holds_spellings(own: &DataType) -> bool {
    has_spellings(own) || children(own).iter().any(|child| holds_spellings(child.data_type()))
}

impl<const N: u8> Argument for Any<N> {
    passed_by_value!();
}

impl<const N: u8> Column for Any<N> {
    type Reader = AnyReader;
    type Writer = Vec<Value>;
    const HEAP: Heap = Heap::Deep;

    fn data_type() -> DataType {
        TypeVariable::Any(N).data_type()
    }

    fn reader(array: &ArrayRef) -> Result<AnyReader> {
        Ok(match array.data_type() {
            DataType::Int64 => AnyReader::Longs(i64::reader(array)?),
            DataType::Float64 => AnyReader::Doubles(f64::reader(array)?),
            strings if Strings::takes(strings) => AnyReader::Strings(Strings::open(array)?),
            spelt if holds_spellings(spelt) => AnyReader::Spelt(Arc::clone(array)),
            _ => AnyReader::Other(Arc::clone(array)),
        })
    }

    #[inline]
    fn read(reader: &AnyReader, row: usize) -> Result<Self> {
        let value = match reader {
            AnyReader::Longs(longs) => Value::Int(longs[row].into()),
            AnyReader::Doubles(doubles) => Value::Float(doubles[row]),
            AnyReader::Strings(strings) => strings.value(row).into(),
            AnyReader::Other(array) => value::read(array, row)?,
            AnyReader::Spelt(array) => {
                let written = value::read(array, row)?;
                return Ok(Self(
                    without_spelling(&written, array.data_type())?,
                    Some(Box::new(written)),
                ));
            }
        };
        Ok(Self(value, None))
    }

    #[inline]
    fn read_into(reader: &AnyReader, row: usize, target: &mut Self) -> Result<()> {
        match (reader, &mut target.0) {
            (AnyReader::Longs(longs), Value::Int(number)) => *number = longs[row].into(),
            (AnyReader::Doubles(doubles), Value::Float(number)) => *number = doubles[row],
            (AnyReader::Strings(strings), Value::String(text)) => {
                strings.value(row).clone_into(text)
            }
            (AnyReader::Other(array), value) => value::read_into(array, row, value)?,
            _ => *target = Self::read(reader, row)?,
        }
        Ok(())
    }

    fn write(value: &Self, writer: &mut Vec<Value>) -> Result<()> {
        writer.push(value.1.as_deref().unwrap_or(&value.0).clone());
        Ok(())
    }

    fn write_filler(writer: &mut Vec<Value>) {
        writer.push(Value::Null);
    }

    fn into_array(
        writer: Vec<Value>,
        data_type: &DataType,
        _: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        value::build(data_type, &writer.iter().collect::<Vec<_>>())
    }

    fn heap_size(value: &Self) -> usize {
        value.0.heap_size() + value.1.as_ref().map_or(0, |own| size_of::<Value>() + own.heap_size())
    }
}

/// An argument of any type at all, of which only the nulls matter. Its values are never read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NotNull;

impl Argument for NotNull {
    type This = Self;
    type Cursor = ();
    type Scratch<'a> = ();
    type Passed<'a> = Self;

    fn argument_type() -> DataType {
        TypeVariable::Unread.data_type()
    }

    fn open(_: &ArrayRef) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn pass<'s, 'a: 's>((): &'a (), _: usize, (): &'s mut ()) -> Result<Self> {
        Ok(Self)
    }
}

/// A decimal of whatever scale the argument has in the query, as its digits without the point.
///
/// Each `AnyDecimal` in the buffer and the result has that same scale, so it suits sums and
/// comparisons. A product needs [`ScaledDecimal`](crate::ScaledDecimal).
///
/// Keep digits in fields of this type or in [`DecimalDigits`](crate::DecimalDigits), and in no
/// other: a buffer can then be converted to another scale, where states or values of several meet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AnyDecimal(pub i128);

impl Argument for AnyDecimal {
    passed_by_value!();
}

impl Column for AnyDecimal {
    stored_as!(Decimal128Type, ANY_DECIMAL);

    #[inline]
    fn read(reader: &Self::Reader, row: usize) -> Result<Self> {
        Ok(Self(reader[row]))
    }

    fn write(value: &Self, writer: &mut Vec<i128>) -> Result<()> {
        writer.push(checked_units(value.0, DECIMAL_DIGITS)?);
        Ok(())
    }
}
