//! Stored keys, filters and sort keys are matched with a query's by their text, so it never changes.

use serde_json::{Value as Json, json};
use udaf::arrow::array::ArrayRef;
use udaf::functions::{collect_list, count, sum, time_bucket};
use udaf::{Aggregation, Any, Result, ScalarCall, ScalarFunction, State};

use super::{sample, types};
use crate::support::{column, frame, results, texts};

fn query() -> Aggregation {
    let rows = frame([
        (
            " Sold  At",
            column([0, 40, 41].map(|day| udaf::chrono::DateTime::from_timestamp(day * 86_400, 0))),
        ),
        ("Shop", texts(["a", "b", "b"])),
        ("x", column([1i64, 2, 4])),
        ("X", column([8i64, 16, 32])),
        ("keep", column([true, true, false])),
    ]);
    let above = ScalarFunction::new("Above", |x: i64, least: f64| x as f64 > least);
    let is_not = ScalarFunction::new("is_not", |text: &str, other: &str| text != other);
    let month = time_bucket().of(["sold at"]).constant("month").constant("Europe/Berlin");
    rows.filter(above.of(["x"]).constant(0.5))
        .filter(is_not.of(["shop"]).constant("say \"é\"\n"))
        .with_column("month", month)
        .group_by(["month", "shop"])
        .agg([
            sum().of(["X"]).filter("keep"),
            count().of([]).filter(above.of(["x"]).constant(1)),
            collect_list().of(["x"]).order_by_desc(["X"]).order_by(["shop"]),
        ])
}

/// Grouped by a column of each type, and filtered by a constant of each.
fn typed_query() -> Aggregation {
    let is_set = ScalarFunction::new("is_set", |_: &Any| true);
    let filter = |values: &ArrayRef| -> ScalarCall {
        let mut call = is_set.of([]);
        call.inputs.constants.as_mut().unwrap().push(values.slice(1, 1));
        call
    };
    let values = types::values();
    let rows = values.iter().fold(types::rows(), |rows, (_, all, _)| rows.filter(filter(all)));
    let keys = values.iter().map(|(name, ..)| *name).filter(|name| *name != "map");
    rows.group_by(keys).agg([count().of([])])
}

fn manifest(state: &State) -> Json {
    serde_json::from_str(&state.try_batches().unwrap()[0].schema_ref().metadata()["udaf.state"])
        .unwrap()
}

#[test]
fn the_text_of_keys_filters_and_sort_keys() -> Result<()> {
    let stored = State::load(sample("v1-expressions.state"))?;
    for manifest in [manifest(&stored), manifest(&query().partial()?)] {
        let each = |list: &str, member: &str| -> Json {
            manifest[list].as_array().unwrap().iter().map(|item| item[member].clone()).collect()
        };
        let month = r#"time_bucket(sold at, "month", "Europe/Berlin")"#;
        assert_eq!(each("keys", "expression"), json!([month, "shop"]));
        assert_eq!(manifest["filters"], json!(["above(x, 0.5)", r#"is_not(shop, "say \"é\"\n")"#]));
        assert_eq!(each("aggregates", "arguments"), json!([["X"], [], ["x"]]));
        assert_eq!(each("aggregates", "filter"), json!(["keep", "above(x, 1)", null]));
        let order = [("X", true), ("shop", false)]
            .map(|(key, descending)| json!({"expression": key, "descending": descending}));
        assert_eq!(each("aggregates", "order"), json!([[], [], order]));
    }
    let twice = ["1969-12-31 23:00:00|a|16|0|[1, 1]", "1970-01-31 23:00:00|b|32|4|[4, 4, 2, 2]"];
    assert_eq!(results(&query().with_states([stored])), twice);
    Ok(())
}

#[test]
fn keys_and_constants_of_each_type() -> Result<()> {
    let stored = State::load(sample("v1-keys.state"))?;
    let filter = |(name, _, [_, middle, _]): (&str, _, [&str; 3])| match name {
        "string" => format!("is_set({middle:?})"),
        _ => format!("is_set({middle})"),
    };
    let filters: Json = types::values().into_iter().map(filter).collect();
    assert_eq!(manifest(&stored)["filters"], filters);
    let counts = results(&typed_query().with_states([stored]));
    let counts: Vec<_> = counts.iter().filter_map(|row| row.rsplit('|').next()).collect();
    assert_eq!(counts, ["2", "2", "4", "2"]);
    Ok(())
}
