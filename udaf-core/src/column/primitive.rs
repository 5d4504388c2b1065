//! Numbers and `bool`.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::types::{
    Decimal256Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type,
    UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer, i256};
use arrow_schema::DataType;

use super::Column;
use super::argument::Argument;
use crate::types::INT128;
use crate::types::arrays::downcast;
use crate::{Result, error, passed_by_value};

pub(super) fn native_values<T: ArrowPrimitiveType>(
    array: &ArrayRef,
) -> Result<ScalarBuffer<T::Native>> {
    Ok(downcast::<PrimitiveArray<T>>(array)?.values().clone())
}

pub(super) fn native_array<T: ArrowPrimitiveType>(
    values: Vec<T::Native>,
    data_type: &DataType,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    Ok(Arc::new(
        PrimitiveArray::<T>::try_new(values.into(), nulls)?.with_data_type(data_type.clone()),
    ))
}

/// The members of `Column` for a type that is stored as one Arrow number.
macro_rules! stored_as {
    ($arrow:ty, $data_type:expr) => {
        type Reader =
            arrow_buffer::ScalarBuffer<<$arrow as arrow_array::ArrowPrimitiveType>::Native>;
        type Writer = Vec<<$arrow as arrow_array::ArrowPrimitiveType>::Native>;

        fn data_type() -> DataType {
            $data_type
        }

        fn reader(array: &ArrayRef) -> Result<Self::Reader> {
            $crate::column::primitive::native_values::<$arrow>(array)
        }

        #[inline]
        fn covers(reader: &Self::Reader, rows: usize) -> bool {
            rows <= reader.len()
        }

        fn write_filler(writer: &mut Self::Writer) {
            writer.push(Default::default());
        }

        fn into_array(
            writer: Self::Writer,
            data_type: &DataType,
            nulls: Option<arrow_buffer::NullBuffer>,
        ) -> Result<ArrayRef> {
            $crate::column::primitive::native_array::<$arrow>(writer, data_type, nulls)
        }
    };
}
pub(super) use stored_as;

macro_rules! native {
    ($($type:ty: $arrow:ty),*) => {$(
        impl Argument for $type {
            passed_by_value!();
        }

        impl Column for $type {
            stored_as!($arrow, <$arrow>::DATA_TYPE);
            const BYTE: bool = size_of::<Self>() == 1 && Self::MIN as i8 == 0;

            #[inline]
            fn read(reader: &Self::Reader, row: usize) -> Result<Self> {
                Ok(reader[row])
            }

            #[inline]
            fn lend_range(reader: &Self::Reader, rows: Range<usize>) -> Option<&[Self]> {
                Some(&reader[rows])
            }

            fn read_range(reader: &Self::Reader, rows: Range<usize>, target: &mut Vec<Self>) -> Result<()> {
                reader[rows].clone_into(target);
                Ok(())
            }

            #[inline]
            fn write(value: &Self, writer: &mut Vec<Self>) -> Result<()> {
                writer.push(*value);
                Ok(())
            }

            fn write_slice(values: &[Self], writer: &mut Vec<Self>) -> Result<()> {
                writer.extend_from_slice(values);
                Ok(())
            }
        }
    )*};
}
native!(
    i8: Int8Type, i16: Int16Type, i32: Int32Type, i64: Int64Type,
    u8: UInt8Type, u16: UInt16Type, u32: UInt32Type, u64: UInt64Type,
    f32: Float32Type, f64: Float64Type
);

macro_rules! converted {
    ($type:ty: $arrow:ty, $data_type:expr, $read:expr, $write:expr) => {
        impl Argument for $type {
            passed_by_value!();
        }

        impl Column for $type {
            stored_as!($arrow, $data_type);

            #[inline]
            fn read(reader: &Self::Reader, row: usize) -> Result<Self> {
                let stored = reader[row];
                $read(stored)
                    .ok_or_else(|| error!(Data, "{stored} does not fit `{}`", stringify!($type)))
            }

            #[inline]
            fn write(value: &Self, writer: &mut Self::Writer) -> Result<()> {
                writer.push($write(*value));
                Ok(())
            }
        }
    };
}
converted!(usize: UInt64Type, DataType::UInt64, |stored| usize::try_from(stored).ok(), |value| value as u64);
converted!(isize: Int64Type, DataType::Int64, |stored| isize::try_from(stored).ok(), |value| value as i64);
converted!(i128: Decimal256Type, INT128, i256::to_i128, i256::from_i128);
converted!(u128: Decimal256Type, INT128, low_half, |value| i256::from_parts(value, 0));

fn low_half(stored: i256) -> Option<u128> {
    let (low, high) = stored.to_parts();
    (high == 0).then_some(low)
}

impl Argument for bool {
    passed_by_value!();
}

impl Column for bool {
    type Reader = BooleanBuffer;
    type Writer = Vec<bool>;

    fn data_type() -> DataType {
        DataType::Boolean
    }

    fn reader(array: &ArrayRef) -> Result<BooleanBuffer> {
        Ok(downcast::<BooleanArray>(array)?.values().clone())
    }

    #[inline]
    fn read(reader: &BooleanBuffer, row: usize) -> Result<Self> {
        Ok(reader.value(row))
    }

    #[inline]
    fn write(value: &Self, writer: &mut Vec<bool>) -> Result<()> {
        writer.push(*value);
        Ok(())
    }

    fn write_filler(writer: &mut Vec<bool>) {
        writer.push(false);
    }

    fn into_array(writer: Vec<bool>, _: &DataType, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        Ok(Arc::new(BooleanArray::new(writer.into(), nulls)))
    }
}
