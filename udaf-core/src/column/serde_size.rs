//! Estimates a serde value's memory from the native sizes of its parts.
//!
//! Its encoded length would not do: MessagePack writes a small `u64` in one byte.

use std::fmt::Error;

use serde::ser::{self, Serialize, Serializer};

/// The pointer, length and capacity of a string or collection.
const HEADER: usize = size_of::<Vec<u8>>();

type Done = Result<(), Error>;

pub(super) fn estimate(value: &impl Serialize) -> usize {
    let mut counter = Counter(0);
    // A value that cannot be serialized is reported when it is encoded.
    let _ = value.serialize(&mut counter);
    counter.0
}

struct Counter(usize);

macro_rules! leaves {
    ($($method:ident($($parameter:pat_param => $type:ty),*) $bytes:expr;)*) => {$(
        fn $method(self, $($parameter: $type),*) -> Done {
            self.0 += $bytes;
            Ok(())
        }
    )*};
}

macro_rules! numbers {
    ($($method:ident $type:ty),*) => {
        leaves! { $($method(_ => $type) size_of::<$type>();)* }
    };
}

macro_rules! wrappers {
    ($($method:ident($($type:ty),*);)*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $(_: $type,)* value: &T) -> Done {
            value.serialize(self)
        }
    )*};
}

macro_rules! containers {
    ($($method:ident($($type:ty),*) -> $state:ident $bytes:expr;)*) => {$(
        type $state = Self;

        fn $method(self, $(_: $type),*) -> Result<Self, Error> {
            self.0 += $bytes;
            Ok(self)
        }
    )*};
}

impl Serializer for &mut Counter {
    type Ok = ();
    type Error = Error;

    numbers!(
        serialize_bool bool, serialize_char char, serialize_f32 f32, serialize_f64 f64,
        serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_i128 i128,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_u128 u128
    );

    leaves! {
        serialize_str(text => &str) HEADER + text.len();
        serialize_bytes(bytes => &[u8]) HEADER + bytes.len();
        serialize_none() size_of::<usize>();
        serialize_unit() 0;
        serialize_unit_struct(_ => &'static str) 0;
        serialize_unit_variant(_ => &'static str, _ => u32, _ => &'static str) 1;
    }

    wrappers! {
        serialize_some();
        serialize_newtype_struct(&'static str);
        serialize_newtype_variant(&'static str, u32, &'static str);
    }

    containers! {
        serialize_seq(Option<usize>) -> SerializeSeq HEADER;
        serialize_map(Option<usize>) -> SerializeMap HEADER;
        serialize_tuple(usize) -> SerializeTuple 0;
        serialize_struct(&'static str, usize) -> SerializeStruct 0;
        serialize_tuple_struct(&'static str, usize) -> SerializeTupleStruct 0;
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> SerializeTupleVariant 1;
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> SerializeStructVariant 1;
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! members {
    ($($state:ident: $($method:ident($($type:ty)?)),*;)*) => {$(
        impl ser::$state for &mut Counter {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $type,)? value: &T) -> Done {
                value.serialize(&mut **self)
            })*

            fn end(self) -> Done {
                Ok(())
            }
        }
    )*};
}

members! {
    SerializeSeq: serialize_element();
    SerializeMap: serialize_key(), serialize_value();
    SerializeTuple: serialize_element();
    SerializeStruct: serialize_field(&'static str);
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeStructVariant: serialize_field(&'static str);
}
