//! Cuts timestamps into buckets.

use chrono::{
    DateTime, Datelike, Days, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone, Timelike,
    Utc,
};

use crate::ScalarFunction;
use crate::arrow::array::timezone::Tz;

const DOC: &str = "`time_bucket(time, unit[, zone])`: the start of the second, minute, hour, day, \
                   week, month, quarter or year that holds a time.";

/// `time_bucket(time, unit[, zone])`: the start of the `second`, `minute`, `hour`, `day`, `week`,
/// `month`, `quarter` or `year` that holds a date or a timestamp. Weeks start on Monday.
///
/// An instant is cut by the clocks of `zone`, such as `Europe/Berlin` or `+05:30`, or else of UTC.
///
/// ```
/// let month = udaf::functions::time_bucket().of(["sold_at"]).constant("month").constant("Asia/Tokyo");
/// ```
pub fn time_bucket() -> ScalarFunction {
    ScalarFunction::new("time_bucket", local_start)
        .or(|date: NaiveDate, unit: &str| local_start(date.into(), unit).map(|start| start.date()))
        .or(|instant: DateTime<Utc>, unit: &str| {
            local_start(instant.naive_utc(), unit).map(|start| start.and_utc())
        })
        .or(zoned_start)
        .documented(DOC)
}

fn local_start(time: NaiveDateTime, unit: &str) -> Result<NaiveDateTime, String> {
    let date = time.date();
    let clock = |minute, second| {
        NaiveTime::from_hms_opt(time.hour(), minute, second).map(|clock| date.and_time(clock))
    };
    let first_of =
        |month0: u32| NaiveDate::from_ymd_opt(date.year(), month0 + 1, 1).map(Into::into);
    let is = |name: &str| unit.eq_ignore_ascii_case(name);
    let start = match () {
        () if is("second") => clock(time.minute(), time.second()),
        () if is("minute") => clock(time.minute(), 0),
        () if is("hour") => clock(0, 0),
        () if is("day") => Some(date.into()),
        () if is("week") => date
            .checked_sub_days(Days::new(date.weekday().num_days_from_monday().into()))
            .map(Into::into),
        () if is("month") => first_of(date.month0()),
        () if is("quarter") => first_of(date.month0() / 3 * 3),
        () if is("year") => first_of(0),
        () => {
            return Err(format!(
                "{unit:?} is not a unit: use second, minute, hour, day, week, month, quarter or \
                 year"
            ));
        }
    };
    start.ok_or_else(|| format!("{time} is out of range"))
}

fn zoned_start(instant: DateTime<Utc>, unit: &str, zone: &str) -> Result<DateTime<Utc>, String> {
    let zone: Tz = zone
        .parse()
        .map_err(|_| format!("{zone:?} is not a time zone, such as Europe/Berlin or +05:30"))?;
    let local = instant.with_timezone(&zone).naive_local();
    let start = local_start(local, unit)?;
    // An hour that the clocks repeat is two buckets.
    if ["second", "minute", "hour"].iter().any(|short| unit.eq_ignore_ascii_case(short)) {
        return Ok(instant - (local - start));
    }
    // Where the clocks skip midnight, the day starts when they resume.
    let mut moments = (0..=24 * 60).filter_map(|minutes| {
        zone.from_local_datetime(&(start + TimeDelta::minutes(minutes))).earliest()
    });
    moments
        .next()
        .map(|start| start.to_utc())
        .ok_or_else(|| format!("{start} does not exist in the zone"))
}
