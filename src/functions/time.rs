//! Cuts timestamps into buckets.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Utc};

use crate::{ScalarFunction, Zone, Zoned};

const DOC: &str = "`time_bucket(time, unit[, zone])`: the start of the second, minute, hour, day, \
                   week, month, quarter or year that holds a time, or of a span such as `5 minutes`.";
const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
/// Spans are counted from the year 2000, as in DuckDB: months from its start, and the rest from its
/// first Monday.
const FIRST_MONDAY: i64 = 10_959 * DAY;
const FIRST_MONTH: i64 = 2000 * 12;
const UNITS: [(&str, Width); 8] = [
    ("second", Width::Seconds(1)),
    ("minute", Width::Seconds(60)),
    ("hour", Width::Seconds(HOUR)),
    ("day", Width::Seconds(DAY)),
    ("week", Width::Seconds(7 * DAY)),
    ("month", Width::Months(1)),
    ("quarter", Width::Months(3)),
    ("year", Width::Months(12)),
];

#[derive(Clone, Copy)]
enum Width {
    Seconds(i64),
    Months(i64),
}

/// `time_bucket(time, unit[, zone])`: the start of the `second`, `minute`, `hour`, `day`, `week`,
/// `month`, `quarter` or `year` that holds a date or a timestamp. Weeks start on Monday.
///
/// The unit may have a number, as in `5 minutes`. Such spans are counted from the year 2000.
///
/// An instant is cut by the clocks of `zone`, such as `Europe/Berlin` or `+05:30`, or else by those of
/// [its column](Zoned).
///
/// ```
/// let month = udaf::functions::time_bucket().of(["sold_at"]).constant("month").constant("Asia/Tokyo");
/// ```
pub fn time_bucket() -> ScalarFunction {
    ScalarFunction::new("time_bucket", local_start)
        .or(|date: NaiveDate, unit: &str| local_start(date.into(), unit).map(|start| start.date()))
        .or(|time: Zoned, unit: &str| zoned_start(time.instant, unit, &time.zone))
        .or(|instant: DateTime<Utc>, unit: &str, zone: &str| {
            zoned_start(instant, unit, &Zone::named(zone).map_err(|error| error.to_string())?)
        })
        .documented(DOC)
}

fn width(text: &str) -> Result<Width, String> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let count = if digits == 0 { Some(1) } else { text[..digits].parse::<u32>().ok() };
    let unit = text[digits..].trim();
    let unit = unit.strip_suffix(['s', 'S']).unwrap_or(unit);
    let unit = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit));
    match (count.map(i64::from), unit) {
        (Some(count @ 1..), Some((_, Width::Seconds(each)))) => Ok(Width::Seconds(count * each)),
        (Some(count @ 1..), Some((_, Width::Months(each)))) => Ok(Width::Months(count * each)),
        _ => Err(format!(
            "{text:?} is not a unit: use second, minute, hour, day, week, month, quarter or year, or \
             a number of them, such as `5 minutes`"
        )),
    }
}

fn local_start(time: NaiveDateTime, unit: &str) -> Result<NaiveDateTime, String> {
    let floor = |value: i64, origin: i64, width: i64| value - (value - origin).rem_euclid(width);
    let start = match width(unit)? {
        Width::Seconds(width) => {
            let seconds = floor(time.and_utc().timestamp(), FIRST_MONDAY, width);
            DateTime::from_timestamp(seconds, 0).map(|start| start.naive_utc())
        }
        Width::Months(width) => {
            let months =
                floor(i64::from(time.year()) * 12 + i64::from(time.month0()), FIRST_MONTH, width);
            let (year, month) =
                (months.div_euclid(12).try_into().ok(), months.rem_euclid(12) as u32);
            year.and_then(|year| NaiveDate::from_ymd_opt(year, month + 1, 1)).map(Into::into)
        }
    };
    start.ok_or_else(|| format!("{time} is out of range"))
}

fn zoned_start(instant: DateTime<Utc>, unit: &str, zone: &Zone) -> Result<DateTime<Utc>, String> {
    let local = zone.local(instant).map_err(|error| error.to_string())?;
    let start = local_start(local, unit)?;
    // An hour that the clocks repeat is two buckets.
    if matches!(width(unit)?, Width::Seconds(..=HOUR)) {
        return Ok(instant - (local - start));
    }
    zone.first_instant_from(start).ok_or_else(|| format!("{start} does not exist in the zone"))
}
