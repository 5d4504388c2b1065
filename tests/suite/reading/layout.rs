//! Delimiters, quotes and headers: no row is lost, joined to another or made up.

use udaf::Files;

use super::Text;

#[test]
fn the_options_count_when_the_delimiter_is_detected() {
    let headless = |files: Files| files.no_header().decimal_comma();
    Text::new("north;1,5 / south;2,25 / north;4,5").with(headless).gives("sum _c1", &["8.25"]);
    Text::new("1,5 / 2,25").with(headless).gives("sum _c0", &["3.75"]);
    Text::new("v / 1,5 / 2,25")
        .refuses("sum v", &["`decimal_comma`"])
        .with(Files::decimal_comma)
        .gives("sum v", &["3.75"]);
    Text::new("a,b / 1,5 / 2,25").with(Files::decimal_comma).gives("sum b", &["30"]);
    Text::new("id,tags / 1,a;b;c / 2,d;e;f").gives("sum id", &["3"]);
    Text::new("a;b,c / d;e,f").refuses("count", &["`delimiter`"]);
}

#[test]
fn stray_quotes_do_not_swallow_rows() {
    Text::new("item\tn / \"Blue\t1 / b\t20 / c\"\t300 / d\t4000")
        .refuses("sum n", &["line 2", "`no_quote`", "`escape`"])
        .with(|files| files.escape('"'))
        .gives("sum n", &["4300"]);
    Text::new("item\tn / \"Blue\t1 / b\t20 / c\"\t300 / d\t4000")
        .with(Files::no_quote)
        .gives("sum n", &["4321"]);
    Text::new("n,item / 1,\"Blue / 20,b / 300,c\"").refuses("sum n", &["`no_quote`"]);
    Text::new("item\tn / \"Blue\" shirt\t1")
        .refuses("sum n", &["`no_quote`"])
        .with(Files::no_quote)
        .gives("sum n by item", &["\"Blue\" shirt|1"]);
    Text::new("n,address / 1,\"12 Main St / Springfield,IL\"").gives("count", &["1"]);
    Text::new("name,address / Ann,\"12 Main St / Springfield, IL\"").gives("count", &["1"]);
}

#[test]
fn an_escape_makes_the_next_character_plain() {
    let row = r#""say \"hi\", then go",1"#;
    Text::new(&format!("text,n / {}\"a\\\\\",2", format!("{row}\n").repeat(60_000)))
        .refuses("sum n", &["line 2", "`escape`"])
        .with(|files| files.escape('\\'))
        .gives("sum n by text", &["a\\|2", "say \"hi\", then go|60000"]);
}

#[test]
fn a_header_is_not_taken_for_a_title() {
    for text in [
        "id,qty / 1,NA,0 / 2,20,0 / 3,5,0 / 4,1,0",
        "id,qty / a,unknown,x / b,20,y / c,5,z",
        "qty / 1,NA / 2,20 / 3,5",
    ] {
        Text::new(text).refuses("count", &["line 1", "`skip_rows`"]);
    }
    Text::new("Printed:,today / k,v,w / a,1,2").gives("sum v", &["1"]);
    Text::new("Sales / land,2023,2024 / a,1,2 / b,3,4").gives("sum 2024", &["6"]);
}

#[test]
fn a_row_of_data_is_not_taken_for_a_header() {
    for text in [
        "1,2 / 3,4",
        "a,1,2 / b,3,4",
        "a,NA / b,20",
        "2024-01-01,a / 2024-01-02,b",
        "a,x / a,y",
        "a,1",
    ] {
        let rows = text.split(" / ").count().to_string();
        Text::new(text)
            .refuses("count", &["line 1", "`no_header`"])
            .with(Files::no_header)
            .gives("count", &[&rows]);
    }
}

#[test]
fn a_second_header_row_is_not_counted() {
    Text::new("time,length / s,m / 1,2 / 3,4")
        .refuses("count", &["line 2", "units", "`skip_rows` option to 2"])
        .with(|files| files.no_header().skip_rows(2))
        .gives("count", &["2"]);
    Text::new("code,n / A,1 / 12,2").gives("sum n", &["3"]);
    Text::new("k,v / a,1 / k,v / b,2").gives("count", &["2"]).gives("sum v", &["3"]);
}

#[test]
fn an_empty_text_in_quotes_is_not_a_null() {
    Text::new(r#"k,v / "",1 / ,2 / a,"""#).gives("sum v by k", &["NULL|2", "|1", "a|NULL"]);
    Text::new(r#"v / 1 / "" / 2"#).gives("count", &["3"]).gives("count v", &["2"]);
    Text::new(r#"k,v / a,"""#).gives("sum v", &["NULL"]).gives("count v", &["1"]);
    Text::new(&format!("k,v / {}a,5", "a,\"\"\n".repeat(20_000))).gives("max v", &["5"]);
    // A file that quotes every field has no other way to write a null.
    Text::new(r#""k","v" / "","1" / "a","2" / "","""#)
        .gives("count k", &["1"])
        .gives("count", &["2"]);
}

#[test]
fn short_rows_are_padded_on_request() {
    Text::new("a,b,c / 1,2 / 3,4,5 / 6")
        .refuses("sum c", &["line 2", "`pad_rows`"])
        .with(Files::pad_rows)
        .gives("sum c by a", &["1|NULL", "3|5", "6|NULL"]);
    Text::new("1 / 3,4,5").with(|files| files.pad_rows().no_header()).gives("sum _c2", &["5"]);
    Text::new("a;b / 1;2 / 3 / 4 / 5").with(Files::pad_rows).gives("sum a", &["13"]);
    Text::new("a,b / 1,2 / 3,4 / 5,6 / 3,4,5 / 7,8")
        .with(Files::pad_rows)
        .refuses("sum a", &["found 3"]);
}
