//! Decimals, dates and times reach an aggregate as Arrow and chrono would convert them.

use std::sync::Arc;

use rand::prelude::*;
use udaf::arrow::array::{ArrayRef, AsArray, Date32Array, Decimal128Array};
use udaf::arrow::compute::cast;
use udaf::arrow::datatypes::{DataType, Float32Type, TimeUnit};
use udaf::chrono::{DateTime, NaiveDate, NaiveDateTime};
use udaf::engine::Operand;
use udaf::{Result, ScalarFunction};
use udaf_core::__runtime::decode;

use crate::support::column;

/// Numbers of every size and either sign.
fn numbers() -> impl Iterator<Item = i128> {
    let mut random = StdRng::seed_from_u64(3);
    (0..4000).map(move |at| random.random::<i128>() >> (2 + at % 126))
}

#[test]
fn a_decimal_becomes_the_float_that_arrow_gives() -> Result<()> {
    for scale in [-3, 0, 2, 18, 38] {
        let decimals =
            Decimal128Array::from_iter_values(numbers()).with_precision_and_scale(38, scale);
        let decimals: ArrayRef = Arc::new(decimals?);
        assert_eq!(
            decode::<f64>(&decimals)?,
            decode::<f64>(&cast(&decimals, &DataType::Float64)?)?
        );
    }
    Ok(())
}

#[test]
fn every_day_of_four_centuries_is_chronos() -> Result<()> {
    let days: ArrayRef = Arc::new(Date32Array::from_iter_values(-70_000..77_000));
    let expected = (-70_000..77_000).filter_map(NaiveDate::from_epoch_days);
    assert!(decode::<NaiveDate>(&days)?.into_iter().eq(expected));
    Ok(())
}

#[test]
fn a_timestamp_of_any_unit_is_chronos_or_is_refused() -> Result<()> {
    let units =
        [TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond];
    let readers: [fn(i64) -> Option<_>; 4] = [
        |ticks| DateTime::from_timestamp(ticks, 0),
        DateTime::from_timestamp_millis,
        DateTime::from_timestamp_micros,
        |ticks| Some(DateTime::from_timestamp_nanos(ticks)),
    ];
    for (unit, expected) in units.into_iter().zip(readers) {
        for ticks in numbers().filter_map(|own| i64::try_from(own).ok()).chain([i64::MIN, i64::MAX])
        {
            let time = cast(&column([ticks]), &DataType::Timestamp(unit, None))?;
            let found = decode::<NaiveDateTime>(&time).ok();
            assert_eq!(found, expected(ticks).map(|own| vec![own.naive_utc()]));
        }
    }
    Ok(())
}

#[test]
fn a_slice_of_numbers_is_lent_from_its_column() -> Result<()> {
    let lists = column([vec![1.0f32, 2.0], vec![3.0]]);
    let address = ScalarFunction::new("address", |values: &[f32]| values.as_ptr().addr());
    let call = address.bind(&[Operand::column("x", lists.data_type().clone())])?;
    let values = lists.as_list::<i32>().values().as_primitive::<Float32Type>().values();
    let expected = [0, 2].map(|at| values[at..].as_ptr().addr());
    assert_eq!(decode::<usize>(&call.evaluate(&[Arc::clone(&lists)], 2)?)?, expected);
    Ok(())
}

#[test]
fn a_column_of_short_decimals_becomes_the_floats_that_arrow_gives() -> Result<()> {
    let same = ScalarFunction::new("same", |x: f64| x);
    // A batch is converted in one way or another, by its largest number.
    for limit in [(1 << 51) - 1, 1 << 51, (1 << 51) + 1, 1 << 64] {
        let units = numbers().filter(|own| own.abs() < limit).chain([limit, -limit]);
        let decimals = Decimal128Array::from_iter_values(units).with_precision_and_scale(30, 3)?;
        let decimals: ArrayRef = Arc::new(decimals);
        let call = same.bind(&[Operand::column("x", decimals.data_type().clone())])?;
        let found = call.evaluate(std::slice::from_ref(&decimals), decimals.len())?;
        assert_eq!(&found, &cast(&decimals, &DataType::Float64)?);
    }
    Ok(())
}
