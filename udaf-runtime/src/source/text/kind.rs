//! The types that a cell can have, and the parser of each.

use std::borrow::Cow;

use arrow_array::types::Decimal256Type;
use arrow_buffer::i256;
use arrow_schema::{DataType, TimeUnit};
use chrono::{NaiveTime, Timelike};
use udaf_core::__runtime::Moment;
use udaf_core::engine::types::{DECIMAL_DIGITS, INSTANT_ZONE, parse_decimal};

use super::dates::DateStyle;
use super::grid::{Cell, Spelling};
use super::numbers::{Notation, float, is_code};
use crate::source::options::TextOptions;

/// A type that text can be parsed as.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Boolean,
    Number(Number, Notation),
    Date(DateStyle),
    Timestamp { style: DateStyle, has_zone: bool, in_nanoseconds: bool },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Number {
    Long,
    Decimal { digits: u8, scale: i8 },
    Double,
}

/// How far a cell may be from the usual spelling of its type.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Leeway {
    /// It must keep its value and its meaning, since the type is a guess.
    None,
    /// It must keep its value: `2.0` is a long, but `007` is not.
    Spelling,
    /// The user has asked for the type.
    Asked,
}

#[derive(Clone, Copy)]
pub(super) struct Parser<'a> {
    pub(super) options: &'a TextOptions,
    pub(super) leeway: Leeway,
}

impl Parser<'_> {
    fn is_strict(self) -> bool {
        self.leeway == Leeway::None
    }

    /// The number as programs write it.
    #[inline]
    pub(super) fn number(self, cell: Cell<'_>, notation: Notation) -> Option<Cow<'_, str>> {
        let text = cell.text.trim_ascii();
        let is_text = cell.spelling == Spelling::String
            && !notation.is_amount
            && !matches!(text, "NaN" | "Infinity" | "-Infinity");
        if is_text && self.is_strict() || is_code(text) && self.leeway < Leeway::Asked {
            return None;
        }
        if cell.spelling == Spelling::Literal {
            Some(text.into())
        } else {
            notation.normalize(text)
        }
    }

    pub(super) fn boolean(self, cell: Cell<'_>) -> Option<bool> {
        let words: &[_] = if self.is_strict() {
            &[("true", "false")]
        } else {
            &[("true", "false"), ("1", "0"), ("yes", "no"), ("t", "f"), ("y", "n")]
        };
        let is = |word: &str| {
            cell.text.trim_ascii().eq_ignore_ascii_case(word)
                && !(self.is_strict() && cell.spelling == Spelling::String)
        };
        words.iter().find(|(yes, no)| is(yes) || is(no)).map(|(yes, _)| is(yes))
    }

    #[inline]
    pub(super) fn long(self, number: &str) -> Option<i64> {
        number.parse().ok().or_else(|| self.decimal(number, DECIMAL_DIGITS, 0)?.try_into().ok())
    }

    #[inline]
    pub(super) fn double(self, number: &str) -> Option<f64> {
        float(number, self.leeway < Leeway::Asked)
    }

    pub(super) fn decimal(self, number: &str, digits: u8, scale: i8) -> Option<i128> {
        parse_decimal(number, digits, scale).filter(|_| !(self.is_strict() && number.contains('.')))
    }

    /// Arrow's parser would drop the places that do not fit.
    pub(super) fn wide_decimal(self, number: &str, digits: u8, scale: i8) -> Option<i256> {
        let places =
            number.split_once('.').map_or(0, |(_, places)| places.trim_end_matches('0').len());
        let fits = places <= usize::try_from(scale).ok()? && !number.contains(['e', 'E']);
        let is_short = number.len() <= 2 * usize::from(digits);
        (fits && is_short).then(|| {
            arrow_cast::parse::parse_decimal::<Decimal256Type>(number, digits, scale).ok()
        })?
    }

    fn moment(self, cell: Cell<'_>, style: DateStyle) -> Option<Moment> {
        style.parse(cell.text.trim_ascii(), self.options.date_format.as_deref())
    }

    pub(super) fn date(self, cell: Cell<'_>, style: DateStyle) -> Option<i32> {
        match self.moment(cell, style)? {
            Moment::Date(date) => Some(date.to_epoch_days()),
            Moment::Local(time) if !self.is_strict() && time.time() == NaiveTime::MIN => {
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
        let is_of_kind = |moment: &Moment| matches!(moment, Moment::Instant(_)) == has_zone;
        let instant = self.moment(cell, style).filter(is_of_kind)?.in_utc();
        if in_nanoseconds {
            instant.timestamp_nanos_opt()
        } else {
            (instant.nanosecond() % 1000 == 0).then(|| instant.timestamp_micros())
        }
    }

    pub(super) fn accepts(self, kind: Kind, cell: Cell<'_>) -> bool {
        match kind {
            Kind::Boolean => self.boolean(cell).is_some(),
            Kind::Number(kind, notation) => {
                self.number(cell, notation).is_some_and(|text| match kind {
                    Number::Long => self.long(&text).is_some(),
                    Number::Decimal { digits, scale } => {
                        self.decimal(&text, digits, scale).is_some()
                    }
                    Number::Double => self.double(&text).is_some(),
                })
            }
            Kind::Date(style) => self.date(cell, style).is_some(),
            Kind::Timestamp { style, has_zone, in_nanoseconds } => {
                self.timestamp(cell, style, has_zone, in_nanoseconds).is_some()
            }
        }
    }
}

impl Kind {
    /// Every kind that is guessed, the narrowest first.
    pub(super) fn all(options: &TextOptions) -> Vec<Self> {
        let numbers =
            [Number::Long, Number::Decimal { digits: DECIMAL_DIGITS, scale: 0 }, Number::Double];
        let notations = [Notation::given(options)].into_iter().chain(Notation::amounts(options));
        let mut kinds = vec![Self::Boolean];
        kinds.extend(
            notations.flat_map(|notation| numbers.map(|number| Self::Number(number, notation))),
        );
        for style in DateStyle::all(options.date_format.is_some()) {
            let timestamps = [(false, false), (false, true), (true, false), (true, true)].map(
                |(has_zone, in_nanoseconds)| Self::Timestamp { style, has_zone, in_nanoseconds },
            );
            let at = if style == DateStyle::Given { 0 } else { kinds.len() };
            kinds.splice(at..at, [Self::Date(style)].into_iter().chain(timestamps));
        }
        kinds
    }

    pub(super) fn notation(self) -> Option<Notation> {
        if let Self::Number(_, notation) = self { Some(notation) } else { None }
    }

    pub(super) fn is_amount(self) -> bool {
        self.notation().is_some_and(|notation| notation.is_amount)
    }

    pub(super) fn date_style(self) -> Option<DateStyle> {
        match self {
            Self::Date(style) | Self::Timestamp { style, .. } => Some(style),
            _ => None,
        }
    }

    pub(super) fn data_type(self) -> DataType {
        match self {
            Self::Boolean => DataType::Boolean,
            Self::Number(Number::Long, _) => DataType::Int64,
            Self::Number(Number::Decimal { digits: digits @ ..=DECIMAL_DIGITS, scale }, _) => {
                DataType::Decimal128(digits, scale)
            }
            Self::Number(Number::Decimal { digits, scale }, _) => {
                DataType::Decimal256(digits, scale)
            }
            Self::Number(Number::Double, _) => DataType::Float64,
            Self::Date(_) => DataType::Date32,
            Self::Timestamp { has_zone, in_nanoseconds, .. } => DataType::Timestamp(
                if in_nanoseconds { TimeUnit::Nanosecond } else { TimeUnit::Microsecond },
                has_zone.then(|| INSTANT_ZONE.into()),
            ),
        }
    }

    /// The kind through which text reaches a type that was given.
    pub(super) fn leading_to(
        data_type: &DataType,
        style: DateStyle,
        notation: Notation,
    ) -> Option<Self> {
        let number = |number| Self::Number(number, notation);
        Some(match *data_type {
            DataType::Boolean => Self::Boolean,
            DataType::UInt64 => number(Number::Decimal { digits: DECIMAL_DIGITS, scale: 0 }),
            _ if data_type.is_integer() => number(Number::Long),
            _ if data_type.is_floating() => number(Number::Double),
            DataType::Decimal32(digits, scale)
            | DataType::Decimal64(digits, scale)
            | DataType::Decimal128(digits, scale)
            | DataType::Decimal256(digits, scale) => number(Number::Decimal { digits, scale }),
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
