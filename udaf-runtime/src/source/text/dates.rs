//! Dates and times as people write them.

use arrow_array::types::Date32Type;
use arrow_cast::parse::{Parser, string_to_datetime};
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Utc};

/// One way to write a date.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum DateStyle {
    /// The one that the user gave.
    Given,
    Iso,
    Other(&'static str),
}

const OTHER_FORMATS: [&str; 11] = [
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d.%m.%Y",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d-%B-%Y",
    "%d %B %Y",
    "%B %d, %Y",
    "%B %d %Y",
];
const TIME_FORMATS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

/// A point in time as it was written.
pub(super) enum Moment {
    Date(NaiveDate),
    Local(NaiveDateTime),
    Instant(DateTime<Utc>),
}

impl DateStyle {
    pub(super) fn all(is_given: bool) -> Vec<Self> {
        if is_given {
            vec![Self::Given, Self::Iso]
        } else {
            [Self::Iso].into_iter().chain(OTHER_FORMATS.map(Self::Other)).collect()
        }
    }

    pub(super) fn parse(self, text: &str, given: Option<&str>) -> Option<Moment> {
        match self {
            Self::Given => {
                let format = given?;
                let instant = DateTime::parse_from_str(text, format)
                    .map(|instant| Moment::Instant(instant.to_utc()));
                let local = instant
                    .or_else(|_| NaiveDateTime::parse_from_str(text, format).map(Moment::Local));
                local.ok().or_else(|| date_and_time(text, format))
            }
            Self::Iso => iso(text).or_else(|| date_and_time(text, "%Y-%m-%d")),
            Self::Other(format) => date_and_time(text, format),
        }
    }
}

/// The usual spellings, without the cost of a format string.
fn iso(text: &str) -> Option<Moment> {
    let [_, _, _, _, b'-', _, _, b'-', _, _, time @ ..] = text.as_bytes() else { return None };
    if time.is_empty() {
        return NaiveDate::from_epoch_days(Date32Type::parse(text)?).map(Moment::Date);
    }
    let instant = string_to_datetime(&Utc, text).ok().filter(|_| time.contains(&b':'))?;
    let has_zone = time[1..].iter().any(|byte| !matches!(byte, b'0'..=b'9' | b':' | b'.'));
    Some(if has_zone { Moment::Instant(instant) } else { Moment::Local(instant.naive_utc()) })
}

fn date_and_time(text: &str, format: &str) -> Option<Moment> {
    // `%Y` would also take a year of two digits, as one of the first century.
    let (date, rest) = NaiveDate::parse_and_remainder(text, format)
        .ok()
        .filter(|(date, _)| date.year() >= 1000)?;
    if rest.is_empty() {
        return Some(Moment::Date(date));
    }
    let time = rest.strip_prefix([' ', 'T'])?;
    TIME_FORMATS
        .iter()
        .find_map(|format| NaiveTime::parse_from_str(time, format).ok())
        .map(|time| Moment::Local(date.and_time(time)))
}

/// Whether a person would read it as a date, even with a year of two digits.
pub(super) fn looks_like_date(text: &str) -> bool {
    let short_year = || {
        ["%d/%m/%y", "%m/%d/%y", "%d-%b-%y"].iter().any(|format| {
            NaiveDate::parse_and_remainder(text, format)
                .is_ok_and(|(_, rest)| rest.is_empty() || rest.starts_with(' '))
        })
    };
    text.bytes().filter(u8::is_ascii_digit).count() >= 3
        && (DateStyle::all(false).iter().any(|style| style.parse(text, None).is_some())
            || short_year())
}
