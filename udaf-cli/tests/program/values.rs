//! Numbers keep their values.

use super::{Folder, file};

#[test]
fn integers_do_not_pass_through_doubles() {
    let rising = file("t,v / 1,9007199254740992 / 2,9007199254740993");
    assert_eq!(rising.rows("a.csv --agg counter_increase t v"), "1.0");
    assert_eq!(
        file("v / 9007199254740993 / -9007199254740992").rows("a.csv --agg exact_sum v"),
        "1.0"
    );
}

#[test]
fn an_exact_sum_keeps_the_fraction_of_a_large_decimal() {
    let large =
        file("v / 100000000000000000000000012345678.01 / -100000000000000000000000012345678");
    assert_eq!(large.rows("a.csv --type v=decimal(38,2) --agg exact_sum v"), "0.01");
}

#[test]
fn the_advice_on_a_row_of_totals_gives_the_right_sum() {
    let folder = file("d,v / 2026-01-05,1 / 2026-01-17,20 / 2026-01-18,300 / Total,321");
    let query = "a.csv --agg sum v --agg max d";
    folder.refuses(query, "--skip-rows-with");
    assert_eq!(folder.rows(&format!("{query} --skip-rows-with Total")), "321,2026-01-18");
}

#[test]
fn numbers_as_other_programs_write_them() {
    assert_eq!(file("k;v / a;1250,50 / b;2,25").rows("a.csv --agg sum v"), "1252.75");
    let quoted = Folder::new().with("a.jsonl", r#"{"v": "1250.5"} / {"v": "2"}"#);
    assert_eq!(quoted.rows("a.jsonl --agg sum v"), "1252.5");
}
