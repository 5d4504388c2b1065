//! The standard functions give Spark's values, and NIST's.

use udaf::arrow::array::{ArrayRef, IntervalYearMonthArray};
use udaf::arrow::compute::cast;
use udaf::arrow::datatypes::{DataType, TimeUnit};
use udaf::chrono::{DateTime, NaiveDate, Utc};
use udaf::functions::{self, *};
use udaf::{Call, Decimal};
use udaf_runtime::__testing::Tuning;

use crate::support::{assert_fails, column, frame, lines, results, texts};

fn result(call: Call, x: ArrayRef) -> String {
    results(&frame([("x", x)]).agg([call])).remove(0)
}

#[track_caller]
fn assert_digits(found: &str, expected: f64, digits: i32) {
    let error = (found.parse::<f64>().unwrap() - expected).abs();
    assert!(error <= expected.abs() * 10f64.powi(-digits), "{found} is not {expected}");
}

/// The examples of Spark's SQL reference.
#[test]
fn statistics_match_spark() {
    let of = |name: &str, x: &[i32], y: &[i32]| {
        let function = functions::registry().aggregate(name).unwrap();
        let rows = frame([("x", column(x.to_vec())), ("y", column(y.to_vec()))]);
        let arguments = function.signatures().next().unwrap().input.len();
        results(&rows.agg([function.of(["y", "x"].into_iter().skip(2 - arguments))])).remove(0)
    };
    let single: [(&str, &[i32], f64); 8] = [
        ("var_samp", &[1, 2, 3], 1.0),
        ("var_pop", &[1, 2, 3], 0.666_666_666_666_666_6),
        ("stddev_samp", &[1, 2, 3], 1.0),
        ("stddev_pop", &[1, 2, 3], 0.816_496_580_927_726),
        ("skewness", &[-10, -20, 100, 1000], 1.113_565_746_902_201_1),
        ("kurtosis", &[-10, -20, 100, 1000], -0.701_436_804_752_962_7),
        ("median", &[0, 10], 5.0),
        ("avg", &[1, 2, 3], 2.0),
    ];
    for (name, x, expected) in single {
        assert_digits(&of(name, x, x), expected, 12);
    }
    assert_digits(&of("corr", &[2, 3, 4], &[3, 3, 6]), 0.866_025_403_784_438_7, 12);
    assert_digits(&of("covar_pop", &[1, 2, 3], &[1, 2, 3]), 0.666_666_666_666_666_6, 12);
    assert_digits(&of("covar_samp", &[1, 2, 3], &[1, 2, 3]), 1.0, 12);
    assert_digits(&of("regr_r2", &[2, 2, 3, 4], &[1, 2, 2, 2]), 0.272_727_272_727_272_7, 12);
    assert_digits(&of("regr_slope", &[1, 2, 3], &[5, 7, 9]), 2.0, 12);
    assert_digits(&of("regr_intercept", &[1, 2, 3], &[5, 7, 9]), 3.0, 12);
    assert_eq!(of("var_samp", &[1], &[1]), "NULL");
    assert_eq!(result(percentile().of(["x"]).constant(0.3), column([0, 10])), "3.0");
}

/// NIST's NumAcc2 to NumAcc4: a centre, then 500 pairs 0.1 to either side. The deviation is 0.1.
#[test]
fn mean_and_deviation_match_nist_at_any_thread_count() {
    for [low, centre, high] in
        [[1.1, 1.2, 1.3], [1000000.1, 1000000.2, 1000000.3], [10000000.1, 10000000.2, 10000000.3]]
    {
        let rows = frame([("x", column([centre].into_iter().chain([low, high].repeat(500))))]);
        let tuning = Tuning { task_rows: 37, ..Tuning::default() };
        for threads in 1..=4 {
            let of = |call| results(&rows.agg([call]).tuned(&tuning).threads(threads)).remove(0);
            assert_digits(&of(avg().of(["x"])), centre, 13);
            assert_digits(&of(stddev_samp().of(["x"])), 0.1, 8);
        }
    }
}

#[test]
fn comparisons_take_any_type_and_put_nan_last() {
    let floats = || column([Some(1.0), None, Some(f64::NAN), Some(f64::INFINITY)]);
    assert_eq!(result(max().of(["x"]), floats()), "NaN");
    assert_eq!(result(min().of(["x"]), floats()), "1.0");
    assert_eq!(result(max().of(["x"]), texts(["a", "é", "Z"])), "é");
    assert_eq!(result(max().of(["x"]), column([u64::MAX, u64::MAX - 1])), u64::MAX.to_string());
    assert_eq!(result(min().of(["x"]), column([2, -1].map(Decimal::<2>::from_units))), "-0.01");
    assert_eq!(result(mode().of(["x"]), texts(["b", "a", "b"])), "b");
    assert_eq!(result(count_distinct().of(["x"]), column([0.0, -0.0, f64::NAN, -f64::NAN])), "2");
    assert_eq!(result(bool_and().of(["x"]), column([true, false])), "false");
    assert_eq!(result(bool_or().of(["x"]), column([Some(true), None])), "true");
}

#[test]
fn first_and_last_keep_nulls_unless_told_otherwise() {
    let values = || column([None, Some(5), Some(20), None]);
    assert_eq!(result(first().of(["x"]), values()), "NULL");
    assert_eq!(result(first().of(["x"]).constant(true), values()), "5");
    assert_eq!(result(last().of(["x"]).constant(true), values()), "20");
    assert_eq!(result(collect_list().of(["x"]).order_by_desc(["x"]), values()), "[20, 5]");
}

#[test]
fn count_takes_every_type_and_reads_no_value() {
    let ticks = |data_type| cast(&column([Some(i64::MAX), None, Some(1)]), &data_type).unwrap();
    let columns = [
        ticks(DataType::Time64(TimeUnit::Microsecond)),
        ticks(DataType::Duration(TimeUnit::Second)),
        ticks(DataType::Timestamp(TimeUnit::Second, None)),
        ticks(DataType::Decimal256(50, 0)),
        ticks(DataType::Dictionary(DataType::Int8.into(), DataType::Int64.into())),
        cast(&column([Some(i32::MAX), None, Some(1)]), &DataType::Date32).unwrap(),
        std::sync::Arc::new(IntervalYearMonthArray::from(vec![Some(1), None, Some(2)])),
    ];
    for x in columns {
        assert_eq!(result(count().of(["x"]), x), "2");
    }
}

#[test]
fn large_integers_are_counted_exactly() {
    let values = (0..1000).map(|step| 1_500_000_000_000_000_000i64 + step);
    assert_eq!(result(count_distinct().of(["x"]), column(values)), "1000");
}

#[test]
fn a_decimal_sum_past_38_digits_is_an_error() {
    let large = Decimal::<0>::from_units(9 * 10i128.pow(37));
    let total =
        |values: &[_]| frame([("x", column(values.to_vec()))]).agg([sum().of(["x"])]).collect();
    assert_fails(total(&[large, large]), &["`sum`", "overflows"]);
    assert_eq!(lines(&total(&[large, large, large, -large, -large]).unwrap()), [large.to_string()]);
}

#[test]
fn sketches_stay_within_their_error() {
    let values = || column((0..50_000i64).map(|row| row * 7919 % 50_000));
    let estimate = |call| result(call, values()).parse::<f64>().unwrap();
    assert!((estimate(approx_count_distinct().of(["x"])) / 50_000.0 - 1.0).abs() < 3.0 * 0.016);
    assert!((estimate(approx_percentile().of(["x"]).constant(0.9)) / 50_000.0 - 0.9).abs() < 0.03);
}

#[test]
fn time_buckets_follow_the_clocks_of_a_zone() {
    let bucket = |time: &str, unit: &str, zone: &str| {
        let rows = frame([("t", column([time.parse::<DateTime<Utc>>().unwrap()]))]);
        let call = time_bucket().of(["t"]).constant(unit).constant(zone);
        rows.with_column("t", call).collect().map(|table| lines(&table).remove(0))
    };
    let cases = [
        ("2026-01-31T23:30:10Z", "minute", "UTC", "2026-01-31 23:30:00"),
        ("2026-01-31T23:30:10Z", "month", "Europe/Berlin", "2026-01-31 23:00:00"),
        ("2026-03-29T12:00:00Z", "day", "Europe/Berlin", "2026-03-28 23:00:00"),
        ("2026-01-01T10:20:00Z", "hour", "+05:30", "2026-01-01 09:30:00"),
        // The clocks skipped this midnight.
        ("2018-11-04T12:00:00Z", "day", "America/Sao_Paulo", "2018-11-04 03:00:00"),
    ];
    for (time, unit, zone, start) in cases {
        assert_eq!(bucket(time, unit, zone).unwrap(), start);
    }
    assert_fails(
        bucket("2026-01-01T00:00:00Z", "fortnight", "UTC"),
        &["time_bucket", "not a unit"],
    );
    let days = frame([("t", column(NaiveDate::from_ymd_opt(2026, 2, 19)))]);
    let weeks = days.with_column("t", time_bucket().of(["t"]).constant("week"));
    assert_eq!(lines(&weeks.collect().unwrap()), ["2026-02-16"]);
}

#[test]
fn summary_has_the_rows_of_spark() {
    let rows = frame([("n", column([4, 1, 3, 2])), ("s", texts(["b", "a", "d", "c"]))]);
    let expected = [
        "count|4|4",
        "mean|2.5|NULL",
        "stddev|1.2909944487358056|NULL",
        "min|1|a",
        "25%|1|NULL",
        "50%|2|NULL",
        "75%|3|NULL",
        "max|4|d",
    ];
    assert_eq!(lines(&rows.summary().unwrap()), expected);
}
