//! Dates and times as people write them.

use arrow_array::types::Date32Type;
use arrow_cast::parse::{Parser, string_to_datetime};
use chrono::format::{self, Parsed, StrftimeItems};
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use udaf_core::Zone;

/// One way to write a date.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum DateStyle {
    /// The one that the user gave, or else ISO's.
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
            vec![Self::Given]
        } else {
            [Self::Iso].into_iter().chain(OTHER_FORMATS.map(Self::Other)).collect()
        }
    }

    pub(super) fn parse(self, text: &str, given: Option<&str>) -> Option<Moment> {
        match self {
            Self::Given => given
                .and_then(|format| formatted(text, format))
                .or_else(|| Self::Iso.parse(text, None)),
            Self::Iso => iso(text).or_else(|| formatted(text, "%Y-%m-%d")),
            Self::Other(format) => formatted(text, format),
        }
    }
}

/// The usual spellings, without the cost of a format string.
fn iso(text: &str) -> Option<Moment> {
    let [_, _, _, _, b'-', _, _, b'-', _, _, time @ ..] = text.as_bytes() else { return None };
    if time.is_empty() {
        return NaiveDate::from_epoch_days(Date32Type::parse(text)?).map(Moment::Date);
    }
    // Arrow reads an offset, but its rules for named zones are old.
    let named = text
        .rsplit_once(' ')
        .filter(|(_, zone)| zone.len() > 1 && zone.starts_with(char::is_alphabetic));
    if let Some((local, zone)) = named {
        let Moment::Local(local) = iso(local)? else { return None };
        let mut instants = Zone::named(zone).ok()?.instants(local);
        return instants.next().filter(|_| instants.next().is_none()).map(Moment::Instant);
    }
    let instant = string_to_datetime(&Utc, text).ok().filter(|_| time.contains(&b':'))?;
    let has_zone = time[1..].iter().any(|byte| !matches!(byte, b'0'..=b'9' | b':' | b'.'));
    Some(if has_zone { Moment::Instant(instant) } else { Moment::Local(instant.naive_utc()) })
}

/// The ticks in a second, if the format is a number of them since 1970.
pub(super) fn ticks_per_second(format: &str) -> Option<i64> {
    let formats = ["%s", "%s%3f", "%s%6f", "%s%9f"];
    formats.iter().position(|own| *own == format).map(|power| 1000i64.pow(power as u32))
}

/// A field that the format lacks is the first of its kind: a month starts on its first day.
fn formatted(text: &str, format: &str) -> Option<Moment> {
    let is_plausible = |date: NaiveDate| (1000..=9999).contains(&date.year());
    if let Some(rate) = ticks_per_second(format) {
        let ticks: i64 = text.parse().ok()?;
        let nanoseconds = ticks.rem_euclid(rate) * (1_000_000_000 / rate);
        let time = DateTime::from_timestamp(ticks.div_euclid(rate), nanoseconds as u32)?;
        return is_plausible(time.date_naive()).then(|| Moment::Local(time.naive_utc()));
    }
    let mut fields = Parsed::new();
    let rest = format::parse_and_remainder(&mut fields, text, StrftimeItems::new(format)).ok()?;
    if fields.timestamp().is_none() && fields.to_naive_date().is_err() {
        if fields.day().is_none() && fields.month().is_none() {
            fields.set_month(1).ok()?;
        }
        fields.set_day(1).ok()?;
    }
    if fields.hour_mod_12().is_none() && fields.timestamp().is_none() {
        let has_time = fields.minute().or(fields.second()).is_some();
        // `%Y` would also take a year of two digits, as one of the first century.
        return with_time(
            fields.to_naive_date().ok().filter(|own| is_plausible(*own) && !has_time)?,
            rest,
        );
    }
    if fields.minute().is_none() && fields.timestamp().is_none() {
        fields.set_minute(0).ok()?;
    }
    let local = fields.to_naive_datetime_with_offset(fields.offset().unwrap_or(0)).ok();
    let local = local.filter(|own| rest.is_empty() && is_plausible(own.date()))?;
    Some(match fields.offset() {
        Some(_) => Moment::Instant(fields.to_datetime().ok()?.to_utc()),
        None => Moment::Local(local),
    })
}

/// The format as it is parsed by, or why it would change values.
pub(in crate::source) fn checked_format(format: &str) -> Result<String, &'static str> {
    // In chrono alone, `%f` counts nanoseconds and is no fraction.
    let format = format.replace(".%f", "%.f");
    let has = |specifier: &str| format.replace("%%", "").contains(specifier);
    if has("%f") {
        Err("`%f` must follow a point; without one, give the digits, as `%3f` or `%6f` does")
    } else if has("%Z") && !["%z", ":z", "#z"].into_iter().any(has) {
        Err(
            "`%Z` would be passed over, since such a name stands for several zones; write offsets, for `%z`",
        )
    } else {
        Ok(format)
    }
}

fn with_time(date: NaiveDate, rest: &str) -> Option<Moment> {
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
