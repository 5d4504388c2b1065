//! Numbers, dates and times of every type, as whole ticks along one line.

use std::ops::Bound;

use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, NaiveDate, NaiveDateTime};

use crate::Value;
use crate::types::INT128;

/// 2024-02-28 22:00 UTC, so that times cross a day and a leap day.
pub(super) const EPOCH_SECONDS: i64 = 1_709_157_600;
pub(super) const SECOND: i128 = 1_000_000;
pub(super) const DAY: i128 = 86_400 * SECOND;
const FLOAT_DIGITS: u32 = 12;
/// Sums of a few values within this cannot overflow the ticks.
const FARTHEST: i128 = 10i128.pow(36);
const ORDINARY_STEPS: i128 = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Integer,
    Float,
    Decimal(i8),
    /// A tick is a day.
    Date,
    /// A tick is a microsecond.
    Time {
        has_zone: bool,
    },
}

#[derive(Clone)]
pub(super) struct Axis {
    pub(super) kind: Kind,
    /// The usual distance between neighbours.
    pub(super) step: i128,
    pub(super) low: i128,
    pub(super) high: i128,
}

impl Axis {
    pub(super) fn of(data_type: &DataType) -> Option<Self> {
        let bits = 8 * data_type.primitive_width()? as u32;
        let around_zero = |kind, step, high: i128| Self { kind, step, low: -high, high };
        let days = 90_000;
        Some(match data_type {
            _ if *data_type == INT128 => around_zero(Kind::Integer, 1, FARTHEST),
            _ if data_type.is_unsigned_integer() => {
                Self { low: 0, ..around_zero(Kind::Integer, 1, (1 << bits) - 1) }
            }
            _ if data_type.is_integer() => around_zero(Kind::Integer, 1, (1 << (bits - 1)) - 1),
            _ if data_type.is_floating() => {
                around_zero(Kind::Float, 10i128.pow(FLOAT_DIGITS) / 4, FARTHEST)
            }
            &DataType::Decimal128(digits, scale) => {
                around_zero(Kind::Decimal(scale), 1, FARTHEST.min(10i128.pow(digits.into()) - 1))
            }
            DataType::Date32 | DataType::Date64 => around_zero(Kind::Date, 1, 8 * days),
            DataType::Timestamp(unit, zone) => {
                let days = if *unit == TimeUnit::Nanosecond { days } else { 8 * days };
                around_zero(Kind::Time { has_zone: zone.is_some() }, SECOND, days * DAY)
            }
            _ => return None,
        })
    }

    pub(super) fn is_temporal(&self) -> bool {
        matches!(self.kind, Kind::Date | Kind::Time { .. })
    }

    /// The value nearest to those that are generated when nothing is known.
    pub(super) fn origin(&self) -> i128 {
        let epoch = i128::from(EPOCH_SECONDS) * SECOND;
        let origin = match self.kind {
            Kind::Date => epoch / DAY,
            Kind::Time { .. } => epoch,
            _ => 0,
        };
        origin.clamp(self.low, self.high)
    }

    pub(super) fn holds(&self, ticks: i128) -> bool {
        (self.low..=self.high).contains(&ticks)
    }

    /// The ticks in 1.
    fn unit(&self) -> i128 {
        match self.kind {
            Kind::Float => 10i128.pow(FLOAT_DIGITS),
            Kind::Decimal(scale) => 10i128.pow(scale.max(0).unsigned_abs().into()),
            _ => 1,
        }
    }

    pub(super) fn of_number(&self, number: f64) -> i128 {
        let fraction = (number.fract() * self.unit() as f64).round() as i128;
        (number as i128)
            .saturating_mul(self.unit())
            .saturating_add(fraction)
            .clamp(-2 * FARTHEST, 2 * FARTHEST)
    }

    pub(super) fn of_moment(&self, moment: NaiveDateTime) -> i128 {
        let micros = i128::from(moment.and_utc().timestamp_micros());
        if self.kind == Kind::Date { micros.div_euclid(DAY) } else { micros }
    }

    /// `None` for a value of another kind.
    pub(super) fn ticks(&self, value: &Value) -> Option<i128> {
        Some(match (value, self.is_temporal()) {
            (Value::Int(number), false) => number.saturating_mul(self.unit()),
            (Value::Float(number), false) if !number.is_nan() => self.of_number(*number),
            (Value::Decimal { units, scale }, false) if self.kind == Kind::Decimal(*scale) => {
                *units
            }
            (Value::Decimal { units, scale }, false) => {
                self.of_number(*units as f64 / 10f64.powi((*scale).into()))
            }
            (Value::Date(date), true) => self.of_moment((*date).into()),
            (Value::Timestamp(time), true) => self.of_moment(*time),
            (Value::Instant(time), true) => self.of_moment(time.naive_utc()),
            _ => return None,
        })
    }

    pub(super) fn value(&self, ticks: i128) -> Value {
        let ticks = ticks.clamp(self.low, self.high);
        let quarter = self.unit() / 4;
        match self.kind {
            Kind::Integer => Value::Int(ticks),
            Kind::Float if ticks % quarter == 0 => Value::Float((ticks / quarter) as f64 / 4.0),
            // Parsing rounds once, so that the float equals the literal that it came from.
            Kind::Float => format!("{ticks}e-{FLOAT_DIGITS}").parse::<f64>().ok().into(),
            Kind::Decimal(scale) => Value::Decimal { units: ticks, scale },
            Kind::Date => NaiveDate::from_epoch_days(ticks as i32).into(),
            Kind::Time { has_zone } => match DateTime::from_timestamp_micros(ticks as i64) {
                Some(time) if !has_zone => time.naive_utc().into(),
                time => time.into(),
            },
        }
    }

    /// The part between two bounds. The error says what is wrong with them.
    pub(super) fn between(&self, bounds: &[Bound<Value>; 2]) -> Result<Self, &'static str> {
        let end = |bound: &Bound<Value>, inward: i128, open: i128| {
            let (value, skipped) = match bound {
                Bound::Included(value) => (value, 0),
                Bound::Excluded(value) => (value, inward),
                Bound::Unbounded => return Ok(open),
            };
            if matches!(value, Value::Float(x) if x.fract() != 0.0) && self.kind == Kind::Integer {
                return Err("has a fraction, and the argument is an integer");
            }
            Ok(self.ticks(value).ok_or("is of another type")?.saturating_add(skipped))
        };
        let mut axis = Self {
            low: end(&bounds[0], 1, self.low)?.max(self.low),
            high: end(&bounds[1], -1, self.high)?.min(self.high),
            ..self.clone()
        };
        if axis.low > axis.high {
            return Err("holds no value of its type");
        }
        if self.kind == Kind::Float {
            while axis.step > 1 && axis.high - axis.low < ORDINARY_STEPS * axis.step {
                axis.step /= 2;
            }
            // A hair from an excluded end would be a divisor of almost zero.
            if matches!(bounds[0], Bound::Excluded(_)) {
                axis.low += axis.step - 1;
            }
            if matches!(bounds[1], Bound::Excluded(_)) {
                axis.high -= axis.step - 1;
            }
        }
        Ok(axis)
    }

    /// A few values near the origin, far enough apart for their size that floats do not cancel.
    pub(super) fn ordinary(&self) -> Vec<Value> {
        let (origin, mut step) = (self.origin(), self.step);
        while origin.abs() > 1024 * step && 2 * step * ORDINARY_STEPS <= self.high - self.low {
            step *= 2;
            if self.is_temporal() && step > 256 * self.step {
                break;
            }
        }
        let around = (0..=ORDINARY_STEPS).flat_map(|steps| [steps, -steps]).skip(1);
        let ticks = around.map(|steps| origin + steps * step).filter(|ticks| self.holds(*ticks));
        ticks.take(ORDINARY_STEPS as usize + 1).map(|ticks| self.value(ticks)).collect()
    }
}
