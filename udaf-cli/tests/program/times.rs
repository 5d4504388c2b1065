//! Times keep their values, in any zone and any spelling.

use super::file;

/// The days are those of the IANA database, 2026b and later.
#[test]
fn a_bucket_follows_todays_rules_of_its_zone() {
    let day = |time: &str, zone: &str| {
        let rows =
            file(&format!("t / {time}")).rows(&format!("a.csv --bucket t=day,{zone} --by t"));
        rows[..10].to_owned()
    };
    assert_eq!(day("2026-01-02T16:00:00Z", "Asia/Tokyo"), "2026-01-03");
    assert_eq!(day("2026-12-01T07:30:00Z", "America/Vancouver"), "2026-12-01");
    assert_eq!(day("2150-07-01T22:30:00Z", "Europe/Berlin"), "2150-07-02");
}

#[test]
fn the_days_of_a_zone_roll_up_to_its_months() {
    let folder = file("t / 2026-01-31T14:00:00Z / 2026-01-31T16:00:00Z");
    folder.csv("a.csv --bucket t=day,Asia/Tokyo --by t --save-state s");
    let months = folder.rows("--state s --bucket t=month --by t --sort t");
    assert_eq!(months, "2026-01-01T00:00:00+09:00,1 / 2026-02-01T00:00:00+09:00,1");
}

#[test]
fn a_zone_in_text_is_never_ignored() {
    let readings = |summer: &str, winter: &str| {
        file(&format!(
            "t,v / 2023-11-05 01:30:00{summer},100 / 2023-11-05 01:10:00{winter},110 / 2023-11-05 01:50:00{winter},120"
        ))
    };
    readings(" EDT", " EST").refuses("a.csv --agg counter_increase t v", "offset");
    assert_eq!(readings("-04:00", "-05:00").rows("a.csv --agg counter_increase t v"), "20.0");
}

#[test]
fn a_long_text_that_starts_with_a_date_is_text() {
    let notes = file(&format!("t / 2026-01-01 10:00:00{}", " UTC".repeat(100_000)));
    assert_eq!(notes.rows("a.csv --agg count_distinct t"), "1");
}

#[test]
fn a_date_format_changes_no_value() {
    let latest = |text: &str, format: &str| {
        file(text).rows(&format!("a.csv --date-format {format} --agg max t --agg count_distinct t"))
    };
    assert_eq!(latest("t / 2023073006 / 2023073013", "%Y%m%d%H"), "2023-07-30T13:00:00,2");
    assert_eq!(
        latest("t / 30.07.2023 00:00:00.500000", "%d.%m.%Y~%H:%M:%S.%f"),
        "2023-07-30T00:00:00.500,1"
    );
    file("t / 1/23/20 17:00")
        .refuses("a.csv --date-format %m/%d/%Y~%H:%M --agg max t --type t=timestamp_ntz", "%y");
    let counts = file("t,v / 1700000000,5 / 1700000100,7");
    assert_eq!(counts.rows("a.csv --date-format %s --agg max v"), "7");
}

#[test]
fn usual_spellings_are_read() {
    let months = |text: &str, format: &str| {
        file(text).rows(&format!("a.csv --date-format {format} --bucket t=month --by t --sort t"))
    };
    assert_eq!(months("t / 2023-12 / 2024-01", "%Y-%m"), "2023-12-01,1 / 2024-01-01,1");
    assert_eq!(months("t / 31/12/2023 / 2023-12-05", "%d/%m/%Y"), "2023-12-01,2");
    assert!(months("t / 1700000000123", "%s%3f").starts_with("2023-11-01"));
}

#[test]
fn sessions_see_nanoseconds() {
    let times = file("t / 2026-01-01 00:00:00.000000001 / 2026-01-01 00:00:01.000000002");
    assert_eq!(times.rows("a.csv --agg session_count t 1"), "2");
}
