//! Times of every type, and above all that no row at or after a label's time reaches it.

use udaf::arrow::array::ArrayRef;
use udaf::arrow::compute::cast;
use udaf::arrow::datatypes::DataType::{self, *};
use udaf::arrow::datatypes::TimeUnit::{self, *};
use udaf::chrono::TimeDelta;
use udaf::functions::collect_list;
use udaf::{Call, IntoConstant, RollingAggregation};

use super::last_cells;
use crate::support::{assert_fails, column, frame, texts};

fn times<const N: usize>(values: [&str; N], to: &DataType) -> ArrayRef {
    cast(&texts(values), to).unwrap()
}

fn local(unit: TimeUnit) -> DataType {
    Timestamp(unit, None)
}

/// The texts have offsets, and the zone only says how they are shown.
fn instants<const N: usize>(values: [&str; N], unit: TimeUnit, zone: &str) -> ArrayRef {
    let counts = cast(&times(values, &Timestamp(unit, Some("+00:00".into()))), &Int64).unwrap();
    let data = counts.to_data().into_builder().data_type(Timestamp(unit, Some(zone.into())));
    udaf::arrow::array::make_array(data.build().unwrap())
}

fn places() -> Call {
    collect_list().of(["place"])
}

fn query(events: &ArrayRef, labels: Option<&ArrayRef>, call: Call) -> RollingAggregation {
    let rolling =
        frame([("t", events.clone()), ("place", column(0..events.len() as i64))]).rolling("t");
    labels
        .into_iter()
        .fold(rolling, |own, labels| own.at(frame([("t", labels.clone())])))
        .agg([call])
}

/// The places of the events that each label sees.
#[track_caller]
fn seen(events: &ArrayRef, labels: &ArrayRef, span: impl IntoConstant) -> Vec<String> {
    last_cells(&query(events, Some(labels), places().within(span)))
}

#[track_caller]
fn rolled(events: &ArrayRef, span: impl IntoConstant) -> Vec<String> {
    last_cells(&query(events, None, places().within(span)))
}

#[test]
fn ties_never_reach_a_label() {
    let (events, labels) = (column([5i64, 5, 4, 6, 5]), column([5i64, 6, 4, 5]));
    for call in [places(), places().within(9), places().last(4)] {
        assert_eq!(
            last_cells(&query(&events, Some(&labels), call)),
            ["[2]", "[2, 0, 1, 4]", "[]", "[2]"]
        );
    }
}

#[test]
fn a_finer_unit_on_either_side_is_kept() {
    let fine =
        ["2026-01-01 09:59:59.999999999", "2026-01-01 10:00:00", "2026-01-01 10:00:00.000000001"];
    let (fine, coarse) =
        (times(fine, &local(Nanosecond)), times(["2026-01-01 10:00:00"], &local(Second)));
    assert_eq!(seen(&fine, &coarse, "1 second"), ["[0]"]);
    assert_eq!(seen(&coarse, &fine, "1 second"), ["[]", "[]", "[0]"]);
    let later = times(["2026-01-01 10:00:01", "2026-01-01 10:00:01.001"], &local(Millisecond));
    assert_eq!(seen(&coarse, &later, TimeDelta::seconds(1)), ["[0]", "[]"]);
    assert_eq!(seen(&fine, &later, "1 second"), ["[1, 2]", "[]"]);

    let far = times(["9999-12-31"], &Date32);
    assert_fails(query(&fine, Some(&far), places()).collect(), &["`t`", "9999-12-31", "coarser"]);
}

#[test]
fn instants_compare_whatever_their_zones() {
    let events =
        ["2026-03-29T01:30:00+01:00", "2026-03-29T03:00:00+02:00", "2026-03-29T03:30:00+02:00"];
    let events = instants(events, Microsecond, "Europe/Berlin");
    let labels =
        instants(["2026-03-29T10:00:00+09:00", "2026-03-29T10:30:01+09:00"], Second, "Asia/Tokyo");
    assert_eq!(seen(&events, &labels, "1 hour"), ["[0]", "[1, 2]"]);

    let unzoned = times(["2026-03-29 10:00:00"], &local(Second));
    for (events, labels) in [(&events, &unzoned), (&unzoned, &events)] {
        assert_fails(
            query(events, Some(labels), places()).schema(),
            &["`t`", "timestamp_ntz", "zone"],
        );
    }
}

#[test]
fn a_date_is_its_first_moment_by_the_other_sides_clocks() {
    let day = times(["2026-01-05"], &Date32);
    let around = times(
        ["2026-01-04 23:59:59", "2026-01-05 00:00:00", "2026-01-05 00:00:01"],
        &local(Second),
    );
    assert_eq!(seen(&around, &day, "1 day"), ["[0]"]);
    assert_eq!(seen(&day, &around, "1 day"), ["[]", "[]", "[0]"]);

    let around =
        ["2026-01-04T23:59:59+09:00", "2026-01-05T00:00:00+09:00", "2026-01-05T08:00:00+09:00"];
    let around = instants(around, Millisecond, "Asia/Tokyo");
    assert_eq!(seen(&around, &day, "1 day"), ["[0]"]);
    assert_eq!(seen(&day, &around, "1 day"), ["[]", "[]", "[0]"]);

    // In São Paulo, this day began at one o'clock.
    let around = instants(
        ["2018-11-03T23:59:59-03:00", "2018-11-04T01:00:00-02:00"],
        Second,
        "America/Sao_Paulo",
    );
    assert_eq!(seen(&around, &times(["2018-11-04"], &Date32), "1 day"), ["[0]"]);
}

#[test]
fn a_span_need_not_be_a_whole_number_of_ticks() {
    let days = times(["2026-01-01", "2026-01-02", "2026-01-03"], &Date32);
    assert_eq!(rolled(&days, "1 hour"), ["[0]", "[1]", "[2]"]);
    assert_eq!(rolled(&days, "36 hours"), ["[0]", "[0, 1]", "[1, 2]"]);
    assert_eq!(rolled(&days, "2d"), ["[0]", "[0, 1]", "[1, 2]"]);
    assert_eq!(seen(&days, &days, "23 hours"), ["[]", "[]", "[]"]);
    assert_eq!(seen(&days, &days, "47 hours"), ["[]", "[0]", "[1]"]);
    let refuses = |call, words| assert_fails(query(&days, None, call).schema(), words);
    refuses(places().within(7), &["`7`", "duration"]);
    refuses(places().within("7"), &["`7`", "duration"]);
    refuses(places().within("1 month"), &["1 month", "no fixed length"]);
    refuses(places().within("3M"), &["3M", "months"]);
    refuses(places().within("-1 day"), &["-1 day", "positive"]);
    refuses(places().within("soon"), &["soon", "no duration"]);
}

#[test]
fn numbers_of_every_kind() {
    let (tenths, whole) = (times(["0.1", "0.3", "1.0"], &Decimal128(9, 1)), column([1i32, 2]));
    assert_eq!(rolled(&tenths, 0.2), ["[0]", "[1]", "[2]"]);
    assert_eq!(rolled(&tenths, "0.21"), ["[0]", "[0, 1]", "[2]"]);
    assert_eq!(seen(&tenths, &whole, 1), ["[0, 1]", "[2]"]);
    assert_eq!(seen(&whole, &column([1.0, 1.5, f64::NAN]), 0.5), ["[]", "[0]", "NULL"]);

    let floats = column([-0.0, 0.0, -0.5, f64::NAN, 1e300, f64::INFINITY]);
    assert_eq!(rolled(&floats, 0.5), ["[0, 1]", "[0, 1]", "[2]", "NULL", "[4]", "[5]"]);
    let extremes = column([i64::MIN, i64::MAX, 0]);
    assert_eq!(rolled(&extremes, 1e30), ["[0]", "[0, 2, 1]", "[0, 2]"]);
    assert_eq!(seen(&extremes, &extremes, i64::MAX), ["[]", "[2]", "[]"]);
    assert_fails(
        query(&column([(1i64 << 53) + 1]), Some(&floats), places()).collect(),
        &["`t`", "digits"],
    );
    assert_fails(
        query(&whole, Some(&times(["2026-01-01"], &Date32)), places()).schema(),
        &["integer", "date"],
    );
}

#[test]
fn durations_and_times_of_day() {
    assert_eq!(
        rolled(&column([0, 59, 60].map(TimeDelta::seconds)), "1 minute"),
        ["[0]", "[0, 1]", "[1, 2]"]
    );
    let clock = times(["09:00:00", "09:04:59", "09:05:00"], &Time32(Second));
    assert_eq!(rolled(&clock, "5 minutes"), ["[0]", "[0, 1]", "[1, 2]"]);
}
