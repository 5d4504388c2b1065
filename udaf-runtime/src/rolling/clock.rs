//! Times of any type as whole ticks, which compare as they do. Spans are measured in those too.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, Int64Array};
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, TimeDelta};
use udaf_core::__runtime::names::quote;
use udaf_core::__runtime::{canonical_float, duration_of_text, exact_floats, may_round};
use udaf_core::engine::types::{DECIMAL_DIGITS, cast_exactly, parse_decimal};
use udaf_core::engine::value::format_cell;
use udaf_core::{Result, Zone, error};

const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;
/// The most places that exact numbers may have.
const PLACES: i8 = 18;

/// What a column's values measure. Only those of one kind compare.
#[derive(Clone, PartialEq)]
enum Kind {
    /// A column that has only nulls.
    Nothing,
    Exact,
    Float,
    Date,
    Local,
    Instant(Arc<str>),
    Duration,
    TimeOfDay,
}

#[derive(Clone)]
pub(crate) struct Clock {
    kind: Kind,
    /// In nanoseconds, or for exact numbers in their last possible place.
    tick: i128,
}

/// How far back a window reaches.
#[derive(Clone, Copy)]
pub(crate) enum Reach {
    All,
    Rows(usize),
    /// Its earliest time is so many ticks before its own.
    Ticks(u64),
    Float {
        span: f64,
        includes_start: bool,
    },
}

/// Turns the bits of a float into a number that sorts as it does, and back.
fn flipped(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

fn float_ticks(time: f64) -> i64 {
    flipped(canonical_float(time).to_bits() as i64)
}

fn nanoseconds(unit: &TimeUnit) -> i128 {
    match unit {
        TimeUnit::Second => SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

impl Reach {
    /// The earliest time in the window of a time, if it is a span.
    #[inline]
    pub(super) fn earliest(self, time: i64) -> Option<i64> {
        match self {
            Self::All | Self::Rows(_) => None,
            Self::Ticks(ticks) => Some(time.saturating_sub_unsigned(ticks)),
            Self::Float { span, includes_start } => {
                let start = float_ticks(f64::from_bits(flipped(time) as u64) - span);
                Some(time.min(start + i64::from(!includes_start)))
            }
        }
    }
}

impl Clock {
    /// None if the type is no time and no number.
    pub(crate) fn of(data_type: &DataType) -> Option<Self> {
        let exact = |scale: i8| {
            let places = u32::try_from(PLACES - scale.max(0)).ok()?;
            Some((Kind::Exact, 10i128.pow(places)))
        };
        let (kind, tick) = match data_type {
            DataType::Null => (Kind::Nothing, i128::MAX),
            DataType::Date32 => (Kind::Date, DAY),
            DataType::Date64 => (Kind::Date, nanoseconds(&TimeUnit::Millisecond)),
            DataType::Timestamp(unit, None) => (Kind::Local, nanoseconds(unit)),
            DataType::Timestamp(unit, Some(zone)) => {
                (Kind::Instant(zone.clone()), nanoseconds(unit))
            }
            DataType::Duration(unit) => (Kind::Duration, nanoseconds(unit)),
            DataType::Time32(unit) | DataType::Time64(unit) => (Kind::TimeOfDay, nanoseconds(unit)),
            DataType::Decimal32(_, scale)
            | DataType::Decimal64(_, scale)
            | DataType::Decimal128(_, scale)
            | DataType::Decimal256(_, scale) => exact(*scale).unwrap_or((Kind::Float, 1)),
            own if own.is_integer() => exact(0)?,
            own if own.is_floating() => (Kind::Float, 1),
            _ => return None,
        };
        Some(Self { kind, tick })
    }

    /// One that counts the times of both exactly, if they compare. A date is its first moment.
    pub(crate) fn with(self, other: Self) -> Option<Self> {
        let kind = match (self.kind, other.kind) {
            (own, Kind::Nothing) | (Kind::Nothing, own) => own,
            (Kind::Exact, Kind::Float) | (Kind::Float, Kind::Exact) => Kind::Float,
            (Kind::Date, own @ (Kind::Local | Kind::Instant(_)))
            | (own @ (Kind::Local | Kind::Instant(_)), Kind::Date)
            | (own @ Kind::Instant(_), Kind::Instant(_)) => own,
            (own, other) => (own == other).then_some(own)?,
        };
        Some(Self { kind, tick: self.tick.min(other.tick) })
    }

    /// The column is of one of the types that this was made for. A NaN is no time.
    pub(crate) fn ticks(&self, times: &ArrayRef) -> Result<Int64Array> {
        let from = times.data_type();
        let own = Self::of(from).expect("planning has checked the type");
        let unfit = |row: usize| {
            error!(
                Data,
                "{} is too far from zero to count in 64 bits of the finest unit among the times; \
                 give them a coarser type",
                format_cell(times, row)
            )
        };
        let each = |ticks: &dyn Fn(usize) -> Option<i128>| {
            let narrow =
                |row| ticks(row).and_then(|own| own.try_into().ok()).ok_or_else(|| unfit(row));
            (0..times.len())
                .map(|row| times.is_valid(row).then(|| narrow(row)).transpose())
                .collect()
        };
        if own.kind == Kind::Nothing {
            return Ok(Int64Array::new_null(times.len()));
        }
        if self.kind == Kind::Float {
            let floats = match may_round(from, &DataType::Float64) {
                true => exact_floats(times)?,
                false => cast_exactly(times, &DataType::Float64)?,
            };
            let floats = floats.as_primitive::<Float64Type>();
            return Ok(floats.unary_opt(|time| (!time.is_nan()).then(|| float_ticks(time))));
        }
        let factor = own.tick / self.tick;
        if from.is_decimal() {
            let scale = PLACES - own.tick.ilog10() as i8;
            let units = cast_exactly(times, &DataType::Decimal128(DECIMAL_DIGITS, scale))?;
            return each(&|row| {
                units.as_primitive::<Decimal128Type>().value(row).checked_mul(factor)
            });
        }
        let counts = cast_exactly(times, &DataType::Int64)?.as_primitive::<Int64Type>().clone();
        match (&own.kind, &self.kind) {
            (Kind::Date, Kind::Instant(zone)) => {
                let zone = Zone::named(zone)?;
                each(&|row| {
                    let seconds = (i128::from(counts.value(row)) * own.tick).div_euclid(SECOND);
                    let midnight = DateTime::from_timestamp(seconds.try_into().ok()?, 0)?;
                    let instant = zone.first_instant_from(midnight.naive_utc())?;
                    Some(i128::from(instant.timestamp()) * SECOND / self.tick)
                })
            }
            _ if factor == 1 => Ok(counts),
            _ => each(&|row| Some(i128::from(counts.value(row)) * factor)),
        }
    }

    /// That of a span, which is an array of one row.
    pub(crate) fn reach(&self, span: &ArrayRef, includes_start: bool) -> Result<Reach> {
        let (text, given) = (format_cell(span, 0), span.data_type());
        let number =
            text.trim().parse::<f64>().ok().filter(|_| given.is_numeric() || given.is_string());
        let refuse = |reason: &str| Err(error!(Plan, "the span {} {reason}", quote(&text)));
        let in_nanoseconds = |length: TimeDelta| {
            i128::from(length.num_seconds()) * SECOND + i128::from(length.subsec_nanos())
        };
        let length = match (&self.kind, number, given) {
            _ if span.logical_null_count() > 0 => 0,
            (Kind::Float, Some(span), _) if span > 0.0 && span.is_finite() => {
                return Ok(Reach::Float { span, includes_start });
            }
            (Kind::Float, Some(_), _) => 0,
            (Kind::Exact | Kind::Nothing, Some(number), _) => {
                parse_decimal(text.trim(), DECIMAL_DIGITS, PLACES)
                    .unwrap_or_else(|| (number * 10f64.powi(PLACES.into())).ceil() as i128)
            }
            (Kind::Exact | Kind::Float, None, _) => {
                return refuse("must be a number, as the times are");
            }
            (_, None, DataType::Duration(unit)) => {
                let counts = cast_exactly(span, &DataType::Int64)?;
                i128::from(counts.as_primitive::<Int64Type>().value(0)) * nanoseconds(unit)
            }
            // To pandas these are months, and to Arrow minutes and milliseconds.
            _ if text
                .split(|own: char| !own.is_alphabetic())
                .any(|own| ["M", "MS"].contains(&own)) =>
            {
                return refuse(
                    "may mean months, which have no fixed length; write days or minutes",
                );
            }
            (_, None, own) if own.is_string() => in_nanoseconds(
                duration_of_text(&text)
                    .map_err(|cause| error!(Plan, "the span {}: {cause}", quote(&text)))?,
            ),
            _ => return refuse("must be a duration, such as `7 days`"),
        };
        if length <= 0 {
            return refuse("must be positive");
        }
        let ticks = (length - i128::from(!includes_start)) / self.tick;
        Ok(Reach::Ticks(ticks.try_into().unwrap_or(u64::MAX)))
    }
}
