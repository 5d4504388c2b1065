//! Each of these has a bug that a few small rows do not show.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use udaf::chrono::{DateTime, Duration, NaiveDate, NaiveDateTime, Timelike, Utc};
use udaf::laws::Laws;
use udaf::{Decimal, Row};

macro_rules! caught {
    ($($test:ident: $name:ident $(($constant:expr))?,)*) => {$(
        #[test]
        fn $test() {
            let laws = Laws::of_function(udaf::AggregateFunction::new::<$name>())$(.constant($constant))?;
            let violation = laws.run().unwrap_err();
            assert!(violation.law().is_some() && violation.to_string().len() < 1200, "{violation}");
        }
    )*};
}

caught! {
    a_list_capped_at_8: List8,
    a_list_capped_at_30: List30,
    a_set_capped_at_100: Set100,
    a_set_capped_at_1024: Set1024,
    a_map_capped_at_1024: Map1024,
    a_median_capped_at_1024: Median1024,
    a_quadratic_set_capped_at_1024: Quadratic1024,
    a_serde_set_capped_at_100: Serde100,
    a_cap_behind_a_condition: Payers,
    a_limit_that_merge_forgets: First30,
    a_top_k_cut_before_it_is_sorted: Top(20u32),
    a_swap_of_large_ordered_parts: Swaps,
    a_count_that_passes_through_a_byte: ByteCount,
    a_merge_that_panics_on_large_parts: FixedRoom,
    a_field_for_one_event: Payments,
    a_field_for_server_errors: Errors,
    a_field_for_a_pattern: Refunds,
    a_field_for_a_prefix: ApiCalls,
    a_field_for_a_substring: Timeouts,
    a_field_for_two_conditions_in_a_row: LargePayments,
    a_field_for_an_optional_value: Teapots,
    a_field_for_one_float: Fevers,
    a_field_for_a_decimal: Expensive,
    a_field_for_a_date: Christmas,
    a_field_for_an_hour: Lunches,
    a_field_for_a_constant: Named("checkout"),
    a_field_for_named_constants: Levels,
    a_field_for_a_long_text: LongTexts,
    a_condition_in_a_helper: Slow,
    a_flag_that_merge_overwrites: SawFatal,
    an_order_that_is_not_declared: LastPayment,
    a_gap_as_a_literal: Gap1800,
    a_gap_as_a_product: GapProduct,
    a_gap_as_a_named_constant: GapNamed,
    a_gap_as_a_constant_of_the_call: GapGiven(1800i64),
    a_gap_in_minutes_over_seconds: GapMinutes(30i64),
    a_gap_between_instants: GapInstants,
    a_gap_of_given_minutes_between_timestamps: GapTimestamps(30i64),
    a_gap_between_dates: GapDates,
    a_gap_between_floats: GapFloats,
    a_retract_that_misses_a_branch: WindowErrors,
}

macro_rules! capped_list {
    ($name:ident, $cap:literal) => {
        aggregate!($name(ordered) { all: Vec<i64> } |s, x: i64| s.all.push(x),
            |o| s.all.extend(o.all.iter().take($cap)), Vec<i64>: s.all.clone());
    };
}
capped_list!(List8, 8);
capped_list!(List30, 30);

aggregate!(Set100 { seen: BTreeSet<String> } |s, x: &str| s.seen.insert(x.into()),
    |o| s.seen.extend(o.seen.iter().take(100).cloned()), usize: s.seen.len());
aggregate!(Set1024 { seen: HashSet<i64> } |s, x: i64| s.seen.insert(x),
    |o| s.seen.extend(o.seen.iter().take(1024)), usize: s.seen.len());
aggregate!(Map1024 { totals: HashMap<String, f64> }
    |s, key: &str, x: f64| *s.totals.entry(key.into()).or_default() += x,
    |o| for (key, x) in o.totals.iter().take(1024) { *s.totals.entry(key.clone()).or_default() += x },
    HashMap<String, f64>: s.totals.clone());
aggregate!(Median1024 { all: Vec<f64> } |s, x: f64| s.all.push(x),
|o| s.all.extend(o.all.iter().take(1024)),
Option<f64>: {
    let mut all = s.all.clone();
    all.sort_by(f64::total_cmp);
    all.get(all.len() / 2).copied()
});
aggregate!(Quadratic1024 { seen: Vec<String> }
    |s, x: &str| if !s.seen.iter().any(|seen| seen == x) { s.seen.push(x.into()) },
    |o| o.seen.iter().take(1024).for_each(|x| s.add(x)), usize: s.seen.len());
aggregate!(Serde100 { #[udaf(serde)] seen: HashSet<u32> } |s, x: u32| s.seen.insert(x),
    |o| s.seen.extend(o.seen.iter().take(100)), usize: s.seen.len());
aggregate!(Payers { users: BTreeSet<i64> }
    |s, event: &str, user: i64| if event == "pay" { s.users.insert(user); },
    |o| s.users.extend(o.users.iter().take(100)), usize: s.users.len());
aggregate!(First30(ordered) { first: Vec<i64> } |s, x: i64| if s.first.len() < 30 { s.first.push(x) },
    |o| s.first.extend(&o.first), Vec<i64>: s.first.clone());
aggregate!(Top { top: Vec<i64> } [k: u32]
    |s, x: i64| { s.top.push(x); s.top.sort_by(|a, b| b.cmp(a)); s.top.truncate(k as usize) },
    |o| { s.top.extend(&o.top); s.top.truncate(k as usize); s.top.sort_by(|a, b| b.cmp(a)) },
    Vec<i64>: s.top.clone());
aggregate!(Swaps(ordered) { all: Vec<i64> } |s, x: i64| s.all.push(x),
    |o| if o.all.len() > s.all.len().max(64) { s.all = [&o.all[..], &s.all].concat() } else { s.all.extend(&o.all) },
    Vec<i64>: s.all.clone());
aggregate!(ByteCount { count: u64 } |s, x: f64| s.count += 1,
    |o| s.count += u64::from(o.count as u8), u64: s.count);
aggregate!(FixedRoom { all: Vec<i64> } |s, x: i64| s.all.push(x),
    |o| { let mut room = [0; 256]; room[..o.all.len()].copy_from_slice(&o.all); s.all.extend(&room[..o.all.len()]) },
    usize: s.all.len());

/// Counts the rows and those that pass a test, and merges only the first count.
macro_rules! left_out {
    ($name:ident $([$constant:ident: $given:ty])? |$($x:ident: $type:ty),*| $test:expr $(, $helpers:tt)?) => {
        aggregate!($name { rows: i64, hits: i64 } $([$constant: $given])?
            |s $(, $x: $type)*| { s.rows += 1; s.hits += i64::from($test) },
            |o| s.rows += o.rows, (i64, i64): (s.rows, s.hits) $(, $helpers)?);
    };
}

#[derive(Row)]
struct Event {
    kind: String,
    amount: Option<f64>,
}

const FATAL: &str = "fatal";
const GAP: i64 = 30 * 60;

left_out!(Payments |event: &str| event == "pay");
left_out!(Errors |status: u16| status >= 500);
left_out!(Refunds |event: &str| matches!(event, "refund" | "chargeback"));
left_out!(ApiCalls |path: &str| path.strip_prefix("/api/").is_some_and(|rest| !rest.is_empty()));
left_out!(Timeouts |line: String| line.contains("timed out") && !line.starts_with("timed"));
left_out!(LargePayments |e: &Event| e.kind == "pay" && e.amount.is_some_and(|x| x > 9999.99));
left_out!(Teapots |status: Option<i32>| status == Some(-418));
left_out!(Fevers |degrees: f64| degrees == 38.1);
left_out!(Expensive |price: Decimal<2>| price > Decimal::from_units(1_000_000));
left_out!(Christmas |day: NaiveDate| Some(day) == NaiveDate::from_ymd_opt(2019, 12, 25));
left_out!(Lunches |time: NaiveDateTime| time.hour() == 12 && time.minute() == 0);
left_out!(Named [wanted: &str] |event: &str| event == wanted);
left_out!(Levels |level: &str, code: i64| matches!(level, FATAL) && code == -GAP);
left_out!(LongTexts |text: &str| text.len() > 140);
left_out!(Slow |millis: i64| Self::is_slow(millis), {
    const LIMIT: i64 = 90 * 1000;

    fn is_slow(millis: i64) -> bool {
        millis > Self::LIMIT
    }
});

aggregate!(SawFatal { rows: i64, saw: bool } |s, level: &str| { s.rows += 1; s.saw |= level == FATAL },
    |o| if o.rows > 0 { *s = Self { rows: s.rows + o.rows, saw: o.saw } }, bool: s.saw);
aggregate!(LastPayment { last: Option<i64> } |s, event: &str, x: i64| if event == "pay" { s.last = Some(x) },
    |o| s.last = o.last.or(s.last), Option<i64>: s.last);
aggregate!(WindowErrors { errors: i64 } |s, status: i32| s.errors += i64::from(status >= 500),
    |o| s.errors += o.errors, i64: s.errors, retract |status: i32| s.errors -= i64::from(status > 500));

sessions!(Gap1800, i64, >= 1800);
sessions!(GapProduct, i64, >= 30 * 60 * 1000);
sessions!(GapNamed, i64, >= GAP);
sessions!(GapGiven, i64, >= gap, [gap: i64]);
sessions!(GapMinutes, i64, >= minutes * 60, [minutes: i64]);
sessions!(GapInstants, DateTime<Utc>, >= Duration::minutes(30));
sessions!(GapTimestamps, NaiveDateTime, >= Duration::minutes(minutes), [minutes: i64]);
sessions!(GapDates, NaiveDate, >= Duration::weeks(2));
sessions!(GapFloats, f64, >= 1800.0);

aggregate!(Buckets { counts: BTreeMap<i64, i64> } |s, x: i64| *s.counts.entry(x).or_default() += 1,
    |o| for (x, n) in o.counts.iter().take(100) { *s.counts.entry(*x).or_default() += n },
    i64: s.counts.values().sum());

#[test]
fn a_large_counterexample_is_the_smallest_and_is_shortened() {
    let shown = Laws::of::<Buckets>().run().unwrap_err().to_string();
    assert!(shown.contains("; 101 rows]\n    = 101\n") && shown.ends_with("= 100"), "{shown}");
}

#[test]
fn the_authors_own_rows_make_large_parts_too() {
    assert!(Laws::of::<Set1024>().strategy(0..1_000_000i64).run().unwrap_err().law().is_some());
    assert!(Laws::of::<List30>().rows([1i64, 2]).run().unwrap_err().law().is_some());
}
