//! Parquet's INT96 timestamps, whose range and precision no one Arrow type holds.
//!
//! Nanoseconds wrap around outside the years 1677 to 2262, and microseconds drop digits. So such a
//! column is decoded as both, and whichever is exact is kept.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMicrosecondType, TimestampNanosecondType};
use arrow_array::{Array, ArrayRef, make_array};
use arrow_schema::{DataType, Field, FieldRef, Fields, TimeUnit};
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::basic::Type;
use udaf_core::{Result, error};

fn has_key(footer: &ArrowReaderMetadata, is_wanted: impl Fn(&str) -> bool) -> bool {
    let pairs = footer.metadata().file_metadata().key_value_metadata();
    pairs.into_iter().flatten().any(|pair| is_wanted(&pair.key))
}

/// Spark has nothing finer than microseconds.
pub(super) fn is_from_spark(footer: &ArrowReaderMetadata) -> bool {
    has_key(footer, |key| key.starts_with("org.apache.spark."))
}

/// The file's columns with INT96 as microseconds, unless it has none, or Arrow gave it a unit.
pub(super) fn in_microseconds(footer: &ArrowReaderMetadata) -> Option<Fields> {
    let leaves = footer.parquet_schema().columns().iter();
    let mut are_int96 = leaves.map(|leaf| leaf.physical_type() == Type::INT96);
    let applies =
        are_int96.clone().any(|is| is) && !has_key(footer, |key| key == ARROW_SCHEMA_META_KEY);
    let fields = footer.schema().fields().iter();
    applies.then(|| fields.map(|field| retyped(field, &mut are_int96)).collect())
}

fn retyped(field: &Field, are_int96: &mut dyn Iterator<Item = bool>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| retyped(field, are_int96)).collect())
        }
        DataType::List(element) => DataType::List(retyped(element, are_int96)),
        DataType::Map(entry, is_sorted) => DataType::Map(retyped(entry, are_int96), *is_sorted),
        _ if are_int96.next() == Some(true) => DataType::Timestamp(TimeUnit::Microsecond, None),
        leaf => leaf.clone(),
    };
    Arc::new(field.clone().with_data_type(data_type))
}

/// Of two decodings of one column, one that has every value as it was written.
pub(super) fn exact(coarse: &ArrayRef, fine: &ArrayRef) -> Result<ArrayRef> {
    if all_agree(coarse, fine, &|micros, nanos| micros.wrapping_mul(1000) == nanos) {
        Ok(Arc::clone(coarse))
    } else if all_agree(coarse, fine, &|micros, nanos| micros.abs_diff(nanos / 1000) <= 1) {
        Ok(Arc::clone(fine))
    } else {
        let cause = "has both nanoseconds and a year outside 1677 to 2262, which no one type holds";
        Err(error!(Data, "an INT96 column {cause}; write it in microseconds"))
    }
}

fn all_agree(coarse: &ArrayRef, fine: &ArrayRef, agree: &dyn Fn(i64, i64) -> bool) -> bool {
    let micros = coarse.as_primitive_opt::<TimestampMicrosecondType>();
    if let Some((micros, nanos)) = micros.zip(fine.as_primitive_opt::<TimestampNanosecondType>()) {
        let mut pairs = micros.iter().zip(nanos).filter_map(|(micros, nanos)| micros.zip(nanos));
        return pairs.all(|(micros, nanos)| agree(micros, nanos));
    }
    let (coarse, fine) = (coarse.to_data(), fine.to_data());
    let mut children = coarse.child_data().iter().zip(fine.child_data());
    children.all(|(coarse, fine)| {
        all_agree(&make_array(coarse.clone()), &make_array(fine.clone()), agree)
    })
}
