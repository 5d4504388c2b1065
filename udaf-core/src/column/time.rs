//! Dates and timestamps. Timestamps of any unit are read exactly, and written as microseconds.

use arrow_array::types::{Date32Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};

use super::argument::Argument;
use super::primitive::{native_array, stored_as};
use super::{Column, unexpected};
use crate::types::time::{date_from_days, instant_from_ticks, ticks_from_instant};
use crate::types::{INSTANT_ZONE, TIMESTAMP};
use crate::{Result, passed_by_value};

impl Argument for NaiveDate {
    passed_by_value!();
}

impl Column for NaiveDate {
    stored_as!(Date32Type, DataType::Date32);

    #[inline]
    fn read(reader: &Self::Reader, row: usize) -> Result<Self> {
        date_from_days(reader[row])
    }

    fn write(value: &Self, writer: &mut Vec<i32>) -> Result<()> {
        writer.push(value.to_epoch_days());
        Ok(())
    }
}

macro_rules! timestamp {
    ($type:ty, $data_type:expr, $from_instant:expr, $to_instant:expr) => {
        impl Argument for $type {
            passed_by_value!();
        }

        impl Column for $type {
            type Reader = (ScalarBuffer<i64>, TimeUnit);
            type Writer = Vec<i64>;

            fn data_type() -> DataType {
                $data_type
            }

            fn reader(array: &ArrayRef) -> Result<Self::Reader> {
                let DataType::Timestamp(unit, _) = array.data_type() else {
                    return Err(unexpected(array.data_type()));
                };
                Ok((i64::reader(&arrow_cast::cast(array, &DataType::Int64)?)?, *unit))
            }

            #[inline]
            fn read((ticks, unit): &Self::Reader, row: usize) -> Result<Self> {
                instant_from_ticks(ticks[row], *unit).map($from_instant)
            }

            fn write(value: &Self, writer: &mut Vec<i64>) -> Result<()> {
                writer.push(ticks_from_instant($to_instant(value), TimeUnit::Microsecond)?);
                Ok(())
            }

            fn write_filler(writer: &mut Vec<i64>) {
                writer.push(0);
            }

            fn into_array(
                writer: Vec<i64>,
                data_type: &DataType,
                nulls: Option<NullBuffer>,
            ) -> Result<ArrayRef> {
                native_array::<TimestampMicrosecondType>(writer, data_type, nulls)
            }
        }
    };
}
timestamp!(NaiveDateTime, TIMESTAMP, |instant| instant.naive_utc(), NaiveDateTime::and_utc);
timestamp!(
    DateTime<Utc>,
    DataType::Timestamp(TimeUnit::Microsecond, Some(INSTANT_ZONE.into())),
    std::convert::identity,
    Clone::clone
);
