//! Conversions between values and plain Rust types.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};

use super::Value;

/// A type that [`Record::get`](crate::Record::get) can return.
pub trait FromValue: Sized {
    /// The value as this type, or `None` if it has another type or is out of range.
    fn from_value(value: &Value) -> Option<Self>;
}

macro_rules! convert {
    ($($variant:ident($contents:ident) for $($type:ty),+: $read:expr;)*) => {$($(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }

        impl FromValue for $type {
            fn from_value(value: &Value) -> Option<Self> {
                match value {
                    Value::$variant($contents) => $read,
                    _ => None,
                }
            }
        }
    )+)*};
}

convert! {
    Bool(flag) for bool: Some(*flag);
    Int(number) for i8, i16, i32, i64, u8, u16, u32, u64: (*number).try_into().ok();
    Int(number) for i128: Some(*number);
    Float(number) for f32: Some(*number as f32);
    Float(number) for f64: Some(*number);
    String(text) for String: Some(text.clone());
    Date(date) for NaiveDate: Some(*date);
    Timestamp(time) for NaiveDateTime: Some(*time);
    Instant(time) for DateTime<Utc>: Some(*time);
    Duration(length) for TimeDelta: Some(*length);
    Time(time) for NaiveTime: Some(*time);
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: &Value) -> Option<Self> {
        if value.is_null() { Some(None) } else { T::from_value(value).map(Some) }
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(values: Vec<T>) -> Self {
        Self::List(values.into_iter().map(Into::into).collect())
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::List(values) => values.iter().map(T::from_value).collect(),
            _ => None,
        }
    }
}

impl FromValue for Value {
    fn from_value(value: &Value) -> Option<Self> {
        Some(value.clone())
    }
}
