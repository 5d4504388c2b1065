//! Durations, times of day, and buckets of time.

use udaf::chrono::{DateTime, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use udaf::functions::{count, max, min, time_bucket};
use udaf::prelude::*;

use crate::support::{assert_fails, column, frame, results};

/// The time spent beyond a limit.
#[derive(Udaf, Clone, Default)]
struct Overtime(TimeDelta);

#[udaf::aggregate]
impl Overtime {
    #[reduce]
    fn add(&mut self, spent: TimeDelta, #[param] limit: TimeDelta) {
        self.0 += (spent - limit).max(TimeDelta::zero());
    }

    #[merge]
    fn merge(&mut self, other: &Self) {
        self.0 += other.0;
    }

    #[finish]
    fn minutes(&self) -> i64 {
        self.0.num_minutes()
    }
}

fn times() -> Frame {
    let time = |text: &str| format!("2026-01-05T{text}").parse::<NaiveDateTime>().unwrap();
    frame([("time", column(["09:04:59", "09:05:00", "09:09:00"].map(time)))])
}

#[test]
fn a_duration_is_a_column_and_a_constant() {
    let rows = frame([("spent", column([90, 30, 61].map(TimeDelta::minutes)))]);
    let call = || udaf::AggregateFunction::new::<Overtime>().of(["spent"]);
    let calls = [call().constant(TimeDelta::hours(1)), call().constant("30 minutes")];
    assert_eq!(results(&rows.agg(calls)), ["31|91"]);
    assert_fails(rows.agg([call().constant("1 month")]).collect(), &["limit"]);
    udaf::laws::Laws::with::<Overtime>(TimeDelta::hours(1)).check();
}

#[test]
fn times_of_day_compare() {
    let hours = [9, 23, 0].map(|hour| NaiveTime::from_hms_opt(hour, 30, 0).unwrap());
    let calls = [min().of(["at"]), max().of(["at"])];
    assert_eq!(results(&frame([("at", column(hours))]).agg(calls)), ["00:30:00|23:30:00"]);
}

#[test]
fn a_bucket_may_be_several_units_long() {
    let bucket = |width: &str| {
        let rows = times().with_column("time", time_bucket().of(["time"]).constant(width));
        rows.group_by(["time"]).agg([count().of([])])
    };
    assert_eq!(results(&bucket("5 minutes")), ["2026-01-05 09:00:00|1", "2026-01-05 09:05:00|2"]);
    assert_fails(bucket("0 minutes").collect(), &["0 minutes"]);
}

#[test]
fn a_naive_timestamp_for_a_zoned_one_gets_the_remedy() {
    let hour = udaf::ScalarFunction::new("epoch", |time: DateTime<Utc>| time.timestamp());
    let query = times().with_column("n", hour.of(["time"])).agg([max().of(["n"])]);
    assert_fails(query.collect(), &["`time`", "zone"]);
}
