//! The reference: what each aggregate gives for rows in their order, with none of udaf's code.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use super::table::{Cell, Column, TYPES, entries, number, text, value, weight};

const NUMBERS: &[&str] = &["integer", "long", "float", "double", "decimal"];
const SUMMED: &[&str] =
    &["integer", "long", "float", "double", "decimal", "wide decimal", "duration"];
const SMALL: &[&str] = &["integer", "double"];
/// Maps have no order.
pub(super) const ORDERED: &[&str] = TYPES.split_last().unwrap().1;

pub(super) struct Function {
    pub(super) name: &'static str,
    /// The types that each argument may have.
    pub(super) arguments: &'static [&'static [&'static str]],
    /// Whether the result holds values of the first argument.
    pub(super) picks: bool,
    pub(super) is_ordered: bool,
    pub(super) constant: Option<i64>,
}

const fn function(name: &'static str, arguments: &'static [&'static [&'static str]]) -> Function {
    Function { name, arguments, picks: false, is_ordered: false, constant: None }
}

const fn picking(name: &'static str, arguments: &'static [&'static [&'static str]]) -> Function {
    Function { picks: true, ..function(name, arguments) }
}

pub(super) const LEAST: &Function = &picking("u_min", &[ORDERED]);
pub(super) const GREATEST: &Function = &picking("u_max", &[ORDERED]);
pub(super) const FUNCTIONS: &[&Function] = &[
    LEAST,
    GREATEST,
    &picking("u_mode", &[ORDERED]),
    &picking("u_collect_set", &[ORDERED]),
    &picking("u_max_by", &[ORDERED, ORDERED]),
    &picking("u_min_by", &[ORDERED, ORDERED]),
    &Function { constant: Some(3), ..picking("u_top_k", &[ORDERED]) },
    &Function { is_ordered: true, ..picking("u_first", &[ORDERED]) },
    &Function { is_ordered: true, ..picking("u_collect_list", &[ORDERED]) },
    &function("u_count", &[&TYPES]),
    &function("u_count_distinct", &[ORDERED]),
    &function("u_histogram", &[&["string", "dictionary"]]),
    &function("u_sum", &[SUMMED]),
    &function("u_exact_sum", &[SMALL]),
    &function("u_avg", &[NUMBERS]),
    &function("u_median", &[NUMBERS]),
    &function("u_var_pop", &[SMALL]),
    &function("u_count_if", &[&["boolean"]]),
    &function("u_max_each", &[&["array"]]),
    &function("null_count", &[&["integer", "long"]]),
    &function("weighted_mean", &[&["struct"]]),
    &function("trail", &[&["string", "dictionary"], &["integer"]]),
    &function("census", &[&["string", "dictionary"], &["integer", "long"]]),
    &function("stock", &[&["map"]]),
];

fn counts<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeMap<T, i64> {
    let mut counts = BTreeMap::new();
    items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

/// Each row has a cell for each argument.
pub(super) fn fold(function: &Function, first: &Column, rows: &[Vec<Cell>]) -> Json {
    let ranks: Vec<i64> = rows.iter().filter_map(|row| row[0]).collect();
    let (kind, count) = (first.kind, ranks.len());
    let list =
        |ranks: &mut dyn Iterator<Item = &i64>| ranks.map(|rank| value(kind, *rank)).collect();
    let numbers = || ranks.iter().map(|rank| number(kind, *rank));
    let mean = || ranks.iter().sum::<i64>() as f64 * number(kind, 1) / count as f64;
    let pairs = || rows.iter().filter_map(|row| Some((row[1]?, row[0])));
    let mut sorted = ranks.clone();
    sorted.sort_unstable();
    match function.name {
        "u_min" => first.value(sorted.first().copied()),
        "u_max" => first.value(sorted.last().copied()),
        "u_mode" => {
            first.value(counts(sorted).into_iter().min_by_key(|(_, count)| -count).map(|own| own.0))
        }
        "u_collect_set" => list(&mut counts(sorted).keys()),
        "u_max_by" => first.value(pairs().max().and_then(|own| own.1)),
        "u_min_by" => first.value(pairs().min().and_then(|own| own.1)),
        "u_top_k" => list(&mut sorted.iter().rev().take(3)),
        "u_first" => first.value(rows.first().and_then(|row| row[0])),
        "u_collect_list" => list(&mut ranks.iter()),
        "u_count" => json!(count),
        "u_count_distinct" => json!(counts(sorted).len()),
        "u_histogram" if count > 0 => {
            counts(sorted).into_iter().map(|(rank, count)| (text(rank), count)).collect()
        }
        "u_count_if" => json!(ranks.iter().sum::<i64>()),
        "null_count" => json!(rows.len() - count),
        "trail" => {
            let mut stops: Vec<_> =
                pairs().filter_map(|(time, place)| Some((time, place?))).collect();
            stops.sort_unstable();
            json!(stops.into_iter().map(|(_, place)| text(place)).collect::<String>())
        }
        "census" => {
            let names = counts(rows.iter().map(|row| row[0]));
            let numbers: BTreeSet<i64> = pairs().map(|own| own.0).collect();
            json!([rows.len(), numbers.len(), names.len(), names.values().max().unwrap_or(&0)])
        }
        "stock" => {
            let mut totals = BTreeMap::<String, i64>::new();
            for (key, amount) in ranks.iter().flat_map(|rank| entries(*rank)) {
                *totals.entry(key).or_default() += amount;
            }
            json!(totals)
        }
        "u_max_each" if count == 0 => json!([]),
        _ if count == 0 => Json::Null,
        "u_max_each" => json!([
            number(kind, sorted[count - 1]),
            ranks.iter().map(|rank| weight(*rank)).fold(0.0, f64::max)
        ]),
        "u_sum" => value(kind, ranks.iter().sum()),
        "u_exact_sum" => json!(numbers().sum::<f64>()),
        "u_avg" => json!(mean()),
        "u_median" => {
            json!((number(kind, sorted[(count - 1) / 2]) + number(kind, sorted[count / 2])) / 2.0)
        }
        "u_var_pop" => {
            let mean = mean();
            json!(numbers().map(|own| (own - mean).powi(2)).sum::<f64>() / count as f64)
        }
        "weighted_mean" => {
            let total: f64 = ranks.iter().map(|rank| number(kind, *rank) * weight(*rank)).sum();
            json!(total / ranks.iter().map(|rank| weight(*rank)).sum::<f64>())
        }
        other => unreachable!("there is no reference for {other}"),
    }
}
