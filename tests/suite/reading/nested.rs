//! JSON's keys, and dotted names.

use udaf::prelude::*;
use udaf::{Aggregation, Result, functions};

use super::{Text, aggregation, ask};
use crate::support::{Folder, column, frame, results};

#[test]
fn keys_that_differ_in_case_are_different_columns() {
    Text::new(r#"{"t":1,"T":50} / {"T":70}"#).gives("sum t", &["1"]).gives("sum T", &["120"]);
    Text::new(r#"{"T":70} / {"t":1}"#).gives("sum t", &["1"]);
    Text::new(&("{\"T\":70}\n".repeat(20_000) + r#"{"t":1}"#)).gives("sum t", &["1"]);
    Text::new(r#"{"Amount":1}"#).gives("sum amount", &["1"]);
}

#[test]
fn a_dotted_name_reaches_into_a_struct() {
    Text::new(
        r#"{"user":{"id":9007199254740993,"at":{"x.y":2}}} / {"user":null} / {"user":{"id":1}}"#,
    )
    .gives("max user.id", &["9007199254740993"])
    .gives("count by User.ID", &["NULL|1", "1|1", "9007199254740993|1"])
    .gives("sum user.at.x.y", &["2"])
    .refuses("max user.ids", &["`user`", "did you mean `id`"])
    .refuses("max user.id.x", &["`user.id`", "not a struct"]);
    Text::new(r#"{"a.b":1,"a":{"b":2}}"#).gives("sum a.b", &["1"]);
    Text::new(&("{\"a\":{}}\n".repeat(20_000) + r#"{"a":{"late":1}}"#)).gives("sum a.late", &["1"]);
}

#[test]
fn a_field_of_a_null_struct_is_null_and_can_be_a_stored_key() -> Result<()> {
    let folder = Folder::new();
    frame([("s", column([Some((1, 2)), None]))]).write(folder.path("a.parquet"))?;
    assert_eq!(ask(folder.path("a.parquet"), "count s._2")?, ["1"]);
    let state = aggregation(folder.path("a.parquet"), "count by s._1 s._2")?.partial()?;
    let merged = Aggregation::from_states([state], &functions::registry());
    assert_eq!(results(&merged.roll_up(["s._2"])), ["NULL|1", "2|1"]);
    Ok(())
}

#[test]
fn nested_numbers_are_never_rounded() {
    Text::new(r#"{"u":{"id":18446744073709551617}} / {"u":{"id":1}}"#)
        .gives("max u.id", &["18446744073709551617"]);
    Text::new(r#"{"u":{"id":9007199254740993}} / {"u":{"id":0.5}}"#)
        .refuses("max u.id", &["line 2", "mixes types"]);
}

#[test]
fn json_is_typed_to_a_depth_of_48_and_is_text_beyond() -> Result<()> {
    for (depth, is_text) in [(48, false), (49, true)] {
        let text = Text::new(&format!("{{\"x\":{}1{}}}", "[".repeat(depth), "]".repeat(depth)));
        let table = Frame::read(text.1.clone())?.collect()?;
        assert_eq!(table.schema().field(0).data_type().is_string(), is_text);
    }
    Ok(())
}

#[test]
fn json_as_tools_write_it() {
    Text::new(r#"{"v":NaN,"s":"NaN \" Infinity","l":[-Infinity,1]} / {"v":1.5}"#)
        .gives("max v", &["NaN"])
        .gives("min v", &["1.5"])
        .gives("first s", &["NaN \" Infinity"])
        .gives("first l", &["[-Infinity, 1.0]"]);
    Text::new(r#"[{"v":1},{"v":2}]"#).refuses("sum v", &["line 1", "jq -c '.[]'"]);
    Text::new("{\"v\":1, / \"w\":2}").refuses("sum v", &["line 1", "jq -c ."]);
}
