//! The kinds of value, and the memory that each holds.

use arrow_buffer::i256;
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};

/// One value of any column type.
///
/// Values of one type compare as in SQL: nulls come first, NaN is the largest float and equals
/// itself, and -0.0 equals 0.0.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Value {
    /// No value.
    #[default]
    Null,
    /// A boolean.
    Bool(bool),
    /// An integer of any width.
    Int(i128),
    /// An integer that is too large for an `i128`.
    WideInt(Box<i256>),
    /// A float of either width.
    Float(f64),
    /// A decimal.
    Decimal {
        /// The digits, without the point.
        units: i128,
        /// How many of them follow the point.
        scale: i8,
    },
    /// Text.
    String(String),
    /// Bytes.
    Binary(Vec<u8>),
    /// A date.
    Date(NaiveDate),
    /// A timestamp without a zone.
    Timestamp(NaiveDateTime),
    /// A timestamp with a zone.
    Instant(DateTime<Utc>),
    /// A list.
    List(Vec<Value>),
    /// A map's keys and values.
    Map(Vec<(Value, Value)>),
    /// A struct's fields, in the order of its type.
    Struct(Vec<Value>),
    /// A length of time.
    Duration(TimeDelta),
    /// A time of day.
    Time(NaiveTime),
}

impl Value {
    /// Whether this is [`Value::Null`].
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub(crate) fn integer(number: i256) -> Self {
        number.to_i128().map_or_else(|| Self::WideInt(Box::new(number)), Self::Int)
    }

    pub(crate) fn heap_size(&self) -> usize {
        match self {
            Self::WideInt(_) => size_of::<i256>(),
            Self::String(text) => text.capacity(),
            Self::Binary(bytes) => bytes.capacity(),
            Self::List(values) | Self::Struct(values) => heap_size_of(values),
            Self::Map(entries) => {
                let contents =
                    entries.iter().map(|(key, value)| key.heap_size() + value.heap_size());
                entries.capacity() * size_of::<(Self, Self)>() + contents.sum::<usize>()
            }
            _ => 0,
        }
    }
}

pub(crate) fn heap_size_of(values: &Vec<Value>) -> usize {
    values.capacity() * size_of::<Value>() + values.iter().map(Value::heap_size).sum::<usize>()
}

/// The one float that stands for all those equal to it as keys.
#[inline]
pub fn canonical_float(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value + 0.0 }
}
