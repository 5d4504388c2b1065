//! Dates and times in text. chrono parses their fields, and [`Zone`] has the rules of named zones.

use arrow_array::types::Date32Type;
use arrow_cast::parse::{Parser, string_to_datetime};
use chrono::format::{self, Parsed, StrftimeItems};
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Utc};

use super::Zone;

/// What may follow a date whose format has no time.
const CLOCKS: [&str; 6] = ["%T%.f", "%R", "%I:%M:%S %p", "%I:%M %p", "%T%.f %#z", "%R %#z"];
/// Seconds since 1970, and then milliseconds, microseconds and nanoseconds.
const COUNTS: [&str; 4] = ["%s", "%s%3f", "%s%6f", "%s%9f"];

/// A point in time as it was written.
#[derive(Clone, Copy)]
pub enum Moment {
    /// With no time.
    Date(NaiveDate),
    /// With no zone.
    Local(NaiveDateTime),
    /// With an offset or a zone.
    Instant(DateTime<Utc>),
}

impl Moment {
    /// A year, a month and a day; then perhaps a time, and an offset or a zone's name.
    pub fn from_iso(text: &str) -> Option<Self> {
        Self::from_usual_iso(text).or_else(|| Self::from_format(text, "%F"))
    }

    /// Without the cost of a format string.
    fn from_usual_iso(text: &str) -> Option<Self> {
        let [_, _, _, _, b'-', _, _, b'-', _, _, time @ ..] = text.as_bytes() else { return None };
        if time.is_empty() {
            return NaiveDate::from_epoch_days(Date32Type::parse(text)?).map(Self::Date);
        }
        // Arrow reads an offset, but its rules for named zones are old.
        let is_name = |word: &str| word.len() > 1 && word.starts_with(char::is_alphabetic);
        if let Some((local, zone)) = text.rsplit_once(' ').filter(|(_, word)| is_name(word)) {
            let Self::Local(local) = Self::from_format(local, "%F")? else { return None };
            let mut instants = Zone::named(zone).ok()?.instants(local);
            return instants.next().filter(|_| instants.next().is_none()).map(Self::Instant);
        }
        let instant = string_to_datetime(&Utc, text).ok().filter(|_| time.contains(&b':'))?;
        let has_zone = time[1..].iter().any(|byte| !matches!(byte, b'0'..=b'9' | b':' | b'.'));
        Some(if has_zone { Self::Instant(instant) } else { Self::Local(instant.naive_utc()) })
    }

    /// By a [checked](checked_date_format) format. If that has no time, one may follow the date.
    pub fn from_format(text: &str, format: &str) -> Option<Self> {
        let moment = match COUNTS.iter().position(|own| *own == format) {
            Some(power) => {
                let (ticks, rate) = (text.parse::<i64>().ok()?, 1000i64.pow(power as u32));
                let nanoseconds = ticks.rem_euclid(rate) * (1_000_000_000 / rate);
                let time = DateTime::from_timestamp(ticks.div_euclid(rate), nanoseconds as u32);
                Self::Local(time?.naive_utc())
            }
            None => Self::from_fields(parse_fields(text, format)?)?,
        };
        // `%Y` would also take a year of two digits, as one of the first century.
        (1000..=9999).contains(&moment.in_utc().year()).then_some(moment)
    }

    /// A field that is missing is the first of its kind: a month starts on its first day.
    fn from_fields(mut fields: Parsed) -> Option<Self> {
        if fields.timestamp().is_none() {
            if fields.to_naive_date().is_err() {
                if fields.day().or(fields.month()).is_none() {
                    fields.set_month(1).ok()?;
                }
                fields.set_day(1).ok()?;
            }
            if fields.hour_mod_12().or(fields.minute()).or(fields.second()).is_none() {
                return fields.to_naive_date().ok().map(Self::Date);
            }
            fields.set_minute(fields.minute().unwrap_or(0).into()).ok()?;
        }
        match fields.offset() {
            Some(_) => fields.to_datetime().ok().map(|time| Self::Instant(time.to_utc())),
            None => fields.to_naive_datetime_with_offset(0).ok().map(Self::Local),
        }
    }

    /// A date is its midnight, and a time without a zone is taken to be in UTC.
    pub fn in_utc(self) -> DateTime<Utc> {
        match self {
            Self::Date(date) => NaiveDateTime::from(date).and_utc(),
            Self::Local(time) => time.and_utc(),
            Self::Instant(instant) => instant,
        }
    }
}

fn parse_fields(text: &str, format: &str) -> Option<Parsed> {
    let mut fields = Parsed::new();
    let rest = format::parse_and_remainder(&mut fields, text, StrftimeItems::new(format)).ok()?;
    if rest.is_empty() {
        return Some(fields);
    }
    let time = rest.strip_prefix([' ', 'T']).filter(|_| fields.hour_mod_12().is_none())?;
    CLOCKS.iter().find_map(|clock| {
        let mut fields = fields.clone();
        format::parse(&mut fields, time, StrftimeItems::new(clock)).ok().map(|()| fields)
    })
}

/// Whether a time in this format is a plain number.
pub fn counts_from_1970(format: &str) -> bool {
    COUNTS.contains(&format)
}

/// The format as it is parsed by, or why it would change values.
pub fn checked_date_format(format: &str) -> Result<String, &'static str> {
    // In chrono alone, `%f` counts nanoseconds and is no fraction.
    let format = format.replace(".%f", "%.f");
    let has = |specifier: &str| format.replace("%%", "").contains(specifier);
    if has("%f") {
        Err("`%f` must follow a point; without one, give the digits, as `%3f` or `%6f` does")
    } else if has("%Z") && !["%z", ":z", "#z"].into_iter().any(has) {
        Err("`%Z` would be passed over, since such a name stands for several zones; write \
             offsets, for `%z`")
    } else {
        Ok(format)
    }
}
