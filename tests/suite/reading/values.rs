//! A guess at a column's type never changes a value.

use udaf::arrow::datatypes::DataType;
use udaf::functions::{collect_list, sum};
use udaf::prelude::*;
use udaf::{Decimal, Files, Result, ScalarFunction};

use super::{Text, aggregation};
use crate::support::{assert_fails, lines, results};

fn as_type(column: &'static str, data_type: DataType) -> impl FnOnce(Files) -> Files {
    move |files| files.column_type(column, data_type)
}

#[test]
fn keys_that_are_spelt_differently_stay_apart() {
    Text::new("v,n / 3.1,1 / 3.10,20 / 3.9,300 / 3.10,4000")
        .gives("sum n by v", &["3.1|1", "3.10|4020", "3.9|300"])
        .gives("max v by v", &["3.1|3.1", "3.10|3.1", "3.9|3.9"])
        .with(as_type("v", DataType::Float64))
        .gives("sum n by v", &["3.1|4021", "3.9|300"]);
    let twins = [
        ("1E2", "100"),
        ("+44", "44"),
        ("2", "2.0"),
        (".5", "0.5"),
        ("0.1", "0.10000000000000001"),
    ];
    for (left, right) in twins {
        let (left, right) = (left.min(right), left.max(right));
        let rows = [format!("{left}|1"), format!("{right}|2")];
        Text::new(&format!("v,n / {left},1 / {right},2"))
            .gives("sum n by v", &[&rows[0], &rows[1]]);
    }
    Text::new(&format!("v,n / {}3.10,2", "3.1,1\n".repeat(200_000)))
        .gives("sum n by v", &["3.1|200000", "3.10|2"]);
    Text::new(r#"{"k":1} / {"k":"1"}"#)
        .refuses("count by k", &["line 2", "`k`", "`column_type`"])
        .with(as_type("k", DataType::Utf8))
        .gives("count by k", &["1|2"]);
}

#[test]
fn keys_that_are_all_spelt_one_way_are_numbers() {
    for text in ["v / 10 / 2.5", "v / 10.0 / 2.5", "v / 10.00 / 2.50"] {
        Text::new(text).gives("count by v", &["2.5|1", "10.0|1"]);
    }
    Text::new(r#"{"k":1} / {"k":"a"}"#).gives("count by k", &["1|1", "a|1"]);
}

#[test]
fn a_type_that_a_state_has_fixed_never_changes_a_value() -> Result<()> {
    let add = |query, stored, new: Text| {
        let stored = Text::new(stored);
        let state = aggregation(stored.1.clone(), query)?.partial()?;
        Ok(lines(&aggregation(new.1.clone(), query)?.with_states([state]).collect()?.sorted()?))
    };
    let refused = [
        ("sum n by id", "id,n / 7,1 / 12,2", "id,n / 007,10", "`007`"),
        ("sum n by id", "id,n / 7,1", "id,n / +7,10", "`+7`"),
        ("sum n by id", "id,n / 3.1,1", "id,n / 3.10,10", "`3.10`"),
        ("sum n by id", "id,n / 3.10,1", "id,n / 3.1,10", "`3.1`"),
        ("count_distinct id", "id / 7", "id / 007", "`007`"),
        ("sum v", "v / 0.5", "v / 9007199254740993", "`9007199254740993`"),
        ("sum a.v", r#"{"a":{"v":1}}"#, r#"{"a":{"v":1.5}}"#, "1.5"),
    ];
    for (query, stored, new, value) in refused {
        assert_fails(add(query, stored, Text::new(new)), &[value, "a new state"]);
    }
    let message = add("sum v", "v / 1", Text::new("v / 1.5")).unwrap_err().to_string();
    assert!(message.contains("state has fixed") && !message.contains("option"), "{message}");

    assert_eq!(add("sum v", "v / 1", Text::new("v / 2.0"))?, ["3"]);
    assert_eq!(add("count by v", "v / 2.5", Text::new("v / 3.0 / 2.5"))?, ["2.5|2", "3.0|1"]);
    let by_value = Text::new("v / 3.10").with(as_type("v", DataType::Float64));
    assert_eq!(add("count by v", "v / 3.1", by_value)?, ["3.1|2"]);
    Ok(())
}

#[test]
fn numbers_dates_and_times_are_never_compared_as_text() {
    let columns = [
        "28.02.23 / 03.01.24 / 15.06.23",
        "9:05 / 10:30 / 23:10",
        "09:05 PM / 10:30 AM",
        "9 / 100 / 05",
        "9 / 100 / x / x / x",
        "Jan 2024 / Feb 2023",
        "12/2023 / 01/2024",
        "1.9.0 / 1.10.0",
    ];
    for values in columns {
        let rows: Vec<String> = values.split(" / ").map(|value| format!("{value},1")).collect();
        let text = Text::new(&format!("v,n / {}", rows.join(" / ")));
        let text = ["min v", "max v", "max_by n v", "top_k v =1"]
            .into_iter()
            .fold(text, |text, query| text.refuses(query, &["line", "`v`", "option"]));
        let ordered =
            Frame::read(text.1.clone()).unwrap().agg([collect_list().of(["n"]).order_by(["v"])]);
        assert_fails(ordered.collect(), &["`v`", "option"]);
    }
    Text::new("v / 28.02.23 / 03.01.24")
        .with(|files| files.date_format("%d.%m.%y"))
        .gives("max v", &["2024-01-03"]);
    Text::new("v / 9 / 100 / 05").with(as_type("v", DataType::Utf8)).gives("max v", &["9"]);
    Text::new(r#"{"v":"9.5"} / {"v":"10.25"}"#)
        .refuses("max v", &["`10.25`", "`column_type`"])
        .with(as_type("v", DataType::Float64))
        .gives("max v", &["10.25"]);
    Text::new(&format!("v / {}9:05", "10:30\n".repeat(200_000))).refuses("max v", &["line 200002"]);
}

#[test]
fn text_that_sorts_rightly_or_is_not_compared_raises_no_doubt() {
    Text::new("v / 00501 / 90210 / 10001").gives("max v", &["90210"]);
    Text::new("v / 09:05 / 23:10 / 10:30").gives("max v", &["23:10"]);
    Text::new("v / 2023-12 / 2024-01").gives("max v", &["2024-01"]);
    Text::new("v / Alien / 1917 / Brazil").gives("max v", &["Brazil"]);
    Text::new("v,n / 9,1 / 100,3 / 05,2")
        .gives("count_distinct v", &["3"])
        .gives("first v", &["9"])
        .gives("max_by v n", &["100"]);
}

#[test]
fn marks_between_thousands_are_read_when_they_are_named() {
    Text::new(r#"v / "1,234" / "12,500" / 700"#)
        .refuses("sum v", &["`1,234`", "`thousands`", "`decimal_comma`"])
        .with(|files| files.thousands(','))
        .gives("sum v", &["14434"]);
    Text::new("k\tv / a\t1.250 / b\t980 / c\t12.400")
        .gives("sum v", &["993.65"])
        .with(|files| files.thousands('.'))
        .gives("sum v", &["14630"]);
    Text::new("k;v / a;1\u{a0}234,5 / b;2 000")
        .with(|files| files.thousands(' ').decimal_comma())
        .gives("sum v", &["3234.5"]);
    Text::new(r#"v / "12,34,567" / 1"#)
        .with(|files| files.thousands(','))
        .gives("sum v", &["1234568"]);
    Text::new(r#"v / "1,234" / "1,5""#)
        .with(|files| files.thousands(','))
        .refuses("sum v", &["`1,5`"]);
    Text::new("v / 1")
        .with(|files| files.thousands(',').decimal_comma())
        .refuses("sum v", &["both"]);
}

#[test]
fn money_is_read_when_its_column_has_one_reading() {
    let amounts = [
        ("£67.50", "68.5"),
        ("$1,200.00", "1201.0"),
        ("1 234,50 €", "1235.5"),
        ("1.234,50", "1235.5"),
        ("CHF 1'200.25", "1201.25"),
        ("(45.00)", "-44.0"),
        ("($45)", "-44"),
        ("45.00-", "-44.0"),
        ("−45.00", "-44.0"),
        ("-$5", "-4"),
    ];
    for (amount, total) in amounts {
        Text::new(&format!("k\tv / a\t{amount} / b\t1")).gives("sum v", &[total]);
    }
    Text::new("v / $9.50 / $10.25")
        .gives("max v", &["10.25"])
        .gives("count by v", &["$10.25|1", "$9.50|1"]);
    Text::new("k\tv / a\t$1,200 / b\t$5")
        .refuses("sum v", &["`$1,200`", "two readings", "`thousands`"])
        .with(|files| files.thousands(','))
        .gives("sum v", &["1205"]);
    Text::new("v / USD-100 / USD-200").refuses("sum v", &["`USD-100`"]);
}

#[test]
fn two_currencies_are_never_added() {
    for rows in [1, 200_000] {
        Text::new(&format!("v / {}€2.50", "$1.50\n".repeat(rows)))
            .refuses("sum v", &["`€2.50`", "`$`"])
            .with(as_type("v", DataType::Float64))
            .refuses("sum v", &["`€2.50`", "`$`"]);
    }
}

#[test]
fn money_is_text_or_a_number_as_it_is_asked_for() -> Result<()> {
    #[derive(Row)]
    struct Price {
        v: Decimal<2>,
    }
    let text = Text::new("v / $9.50 / ($0.25)");
    let rows = Frame::read(text.1.clone())?;
    let length = ScalarFunction::new("length", |text: &str| text.len()).of(["v"]);
    assert_eq!(
        results(&rows.with_column("n", length).agg([sum().of(["n"]), sum().of(["v"])])),
        ["12|9.25"]
    );
    assert_eq!(rows.typed::<Price>()?.rows()?[1].v, Decimal::from_units(-25));
    Ok(())
}
