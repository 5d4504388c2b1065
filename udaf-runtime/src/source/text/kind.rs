//! The types that a cell can have, and the parser of each.

use arrow_schema::{DataType, TimeUnit};
use chrono::{NaiveTime, Timelike};
use udaf_core::__private::types::{DECIMAL_DIGITS, INSTANT_ZONE, parse_decimal};

use super::dates::{DateStyle, Moment};
use super::grid::{Cell, Spelling};
use super::numbers::{float, is_code, with_point};
use crate::source::options::TextOptions;

/// A type that text can be parsed as.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Boolean,
    Long,
    Decimal { digits: u8, scale: i8 },
    Double,
    Date(DateStyle),
    Timestamp { style: DateStyle, has_zone: bool, in_nanoseconds: bool },
}

/// Parses cells. A strict one takes only what keeps its value and its meaning as that kind.
#[derive(Clone, Copy)]
pub(super) struct Parser<'a> {
    pub(super) options: &'a TextOptions,
    pub(super) strict: bool,
}

impl Parser<'_> {
    #[inline]
    fn number<T>(self, cell: Cell<'_>, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let text = cell.text.trim_ascii();
        let is_text = || {
            is_code(text)
                || (cell.spelling == Spelling::String
                    && !matches!(text, "NaN" | "Infinity" | "-Infinity"))
        };
        if self.strict && is_text() {
            return None;
        }
        parse(&with_point(text, self.options.decimal_comma && cell.spelling != Spelling::Literal)?)
    }

    pub(super) fn boolean(self, cell: Cell<'_>) -> Option<bool> {
        let words: &[_] = if self.strict {
            &[("true", "false")]
        } else {
            &[("true", "false"), ("1", "0"), ("yes", "no"), ("t", "f"), ("y", "n")]
        };
        let is = |word: &str| {
            cell.text.trim_ascii().eq_ignore_ascii_case(word)
                && !(self.strict && cell.spelling == Spelling::String)
        };
        words.iter().find(|(yes, no)| is(yes) || is(no)).map(|(yes, _)| is(yes))
    }

    #[inline]
    pub(super) fn long(self, cell: Cell<'_>) -> Option<i64> {
        self.number(cell, |text| {
            text.parse().ok().or_else(|| {
                parse_decimal(text, DECIMAL_DIGITS, 0).filter(|_| !self.strict)?.try_into().ok()
            })
        })
    }

    #[inline]
    pub(super) fn double(self, cell: Cell<'_>) -> Option<f64> {
        self.number(cell, |text| float(text, self.strict))
    }

    pub(super) fn decimal(self, cell: Cell<'_>, digits: u8, scale: i8) -> Option<i128> {
        self.number(cell, |text| {
            parse_decimal(text, digits, scale).filter(|_| !(self.strict && text.contains('.')))
        })
    }

    fn moment(self, cell: Cell<'_>, style: DateStyle) -> Option<Moment> {
        style.parse(cell.text.trim_ascii(), self.options.date_format.as_deref())
    }

    pub(super) fn date(self, cell: Cell<'_>, style: DateStyle) -> Option<i32> {
        match self.moment(cell, style)? {
            Moment::Date(date) => Some(date.to_epoch_days()),
            Moment::Local(time) if !self.strict && time.time() == NaiveTime::MIN => {
                Some(time.date().to_epoch_days())
            }
            _ => None,
        }
    }

    pub(super) fn timestamp(
        self,
        cell: Cell<'_>,
        style: DateStyle,
        has_zone: bool,
        in_nanoseconds: bool,
    ) -> Option<i64> {
        let instant = match self.moment(cell, style)? {
            Moment::Instant(instant) if has_zone => instant,
            Moment::Local(time) if !has_zone => time.and_utc(),
            Moment::Date(date) if !has_zone => date.and_time(NaiveTime::MIN).and_utc(),
            _ => return None,
        };
        if in_nanoseconds {
            instant.timestamp_nanos_opt()
        } else {
            (instant.nanosecond() % 1000 == 0).then(|| instant.timestamp_micros())
        }
    }

    pub(super) fn accepts(self, kind: Kind, cell: Cell<'_>) -> bool {
        match kind {
            Kind::Boolean => self.boolean(cell).is_some(),
            Kind::Long => self.long(cell).is_some(),
            Kind::Decimal { digits, scale } => self.decimal(cell, digits, scale).is_some(),
            Kind::Double => self.double(cell).is_some(),
            Kind::Date(style) => self.date(cell, style).is_some(),
            Kind::Timestamp { style, has_zone, in_nanoseconds } => {
                self.timestamp(cell, style, has_zone, in_nanoseconds).is_some()
            }
        }
    }
}

impl Kind {
    pub(super) fn data_type(self) -> DataType {
        match self {
            Self::Boolean => DataType::Boolean,
            Self::Long => DataType::Int64,
            Self::Decimal { digits, scale } => DataType::Decimal128(digits, scale),
            Self::Double => DataType::Float64,
            Self::Date(_) => DataType::Date32,
            Self::Timestamp { has_zone, in_nanoseconds, .. } => DataType::Timestamp(
                if in_nanoseconds { TimeUnit::Nanosecond } else { TimeUnit::Microsecond },
                has_zone.then(|| INSTANT_ZONE.into()),
            ),
        }
    }

    /// The kind through which text reaches a type that was given.
    pub(super) fn leading_to(data_type: &DataType, style: DateStyle) -> Option<Self> {
        Some(match *data_type {
            DataType::Boolean => Self::Boolean,
            DataType::UInt64 => Self::Decimal { digits: DECIMAL_DIGITS, scale: 0 },
            _ if data_type.is_integer() => Self::Long,
            _ if data_type.is_floating() => Self::Double,
            DataType::Decimal32(digits, scale)
            | DataType::Decimal64(digits, scale)
            | DataType::Decimal128(digits, scale)
            | DataType::Decimal256(digits, scale) => {
                Self::Decimal { digits: digits.min(DECIMAL_DIGITS), scale }
            }
            DataType::Date32 | DataType::Date64 => Self::Date(style),
            DataType::Timestamp(unit, ref zone) => Self::Timestamp {
                style,
                has_zone: zone.is_some(),
                in_nanoseconds: unit == TimeUnit::Nanosecond,
            },
            _ => return None,
        })
    }
}
