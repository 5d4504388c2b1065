//! Generated tables. A cell is an integer, its rank, from which each type makes a value of its own.
//! Values are in the order of their ranks, so the reference compares nothing but integers.

use rand::prelude::*;
use serde_json::{Value as Json, json};
use udaf::chrono::{DateTime, TimeDelta};

/// The three nested ones come last.
pub(super) const TYPES: [&str; 18] = [
    "boolean",
    "integer",
    "long",
    "float",
    "double",
    "decimal",
    "wide decimal",
    "string",
    "dictionary",
    "binary",
    "date",
    "timestamp",
    "instant",
    "time",
    "duration",
    "array",
    "struct",
    "map",
];
pub(super) const LONG_STEP: i64 = 1_000_000_007;
const MOST_RANK: i64 = 4000;

pub(super) type Cell = Option<i64>;

pub(super) struct Column {
    pub(super) name: String,
    pub(super) kind: &'static str,
    pub(super) cells: Vec<Cell>,
}

impl Column {
    pub(super) fn random(
        name: String,
        kind: &'static str,
        rows: usize,
        random: &mut StdRng,
    ) -> Self {
        let spread = *[1, 3, 40, MOST_RANK].choose(random).unwrap();
        let nulls = *[0.0, 0.0, 0.1, 0.1, 0.6, 1.0].choose(random).unwrap();
        let ranks = if kind == "boolean" { 0..=1 } else { -spread..=spread };
        let mut cells: Vec<_> = (0..rows)
            .map(|_| (!random.random_bool(nulls)).then(|| random.random_range(ranks.clone())))
            .collect();
        // Engines treat runs of one key apart.
        if random.random_bool(0.2) {
            cells.sort_unstable();
        }
        Self { name, kind, cells }
    }

    pub(super) fn value(&self, cell: Cell) -> Json {
        cell.map_or(Json::Null, |rank| value(self.kind, rank))
    }
}

/// The number that a rank stands for. Sums of these are exact.
pub(super) fn number(kind: &str, rank: i64) -> f64 {
    match kind {
        "long" => (rank * LONG_STEP) as f64,
        "float" | "double" | "array" | "struct" => rank as f64 / 8.0,
        "decimal" => (rank * 7) as f64 / 100.0,
        _ => rank as f64,
    }
}

pub(super) fn weight(rank: i64) -> f64 {
    (rank.rem_euclid(3) + 1) as f64
}

pub(super) fn entries(rank: i64) -> [(String, i64); 2] {
    [("a".to_owned(), rank), (format!("k{}", rank.rem_euclid(3)), 1)]
}

pub(super) fn text(rank: i64) -> String {
    format!("{:04}é{}", rank + MOST_RANK, "x".repeat(rank.rem_euclid(20) as usize))
}

/// For numbers and durations, the value of a sum of ranks is the sum of their values.
pub(super) fn value(kind: &str, rank: i64) -> Json {
    let decimal = |units: i128, scale: u32| {
        let (sign, units, one) = (if units < 0 { "-" } else { "" }, units.abs(), 10i128.pow(scale));
        json!(format!("{sign}{}.{:02$}", units / one, units % one, scale as usize))
    };
    let time = |step: i64, form: &str| {
        json!((DateTime::UNIX_EPOCH + TimeDelta::microseconds(step)).format(form).to_string())
    };
    match kind {
        "boolean" => json!(rank > 0),
        "integer" => json!(rank),
        "long" => json!(rank * LONG_STEP),
        "float" | "double" => json!(number(kind, rank)),
        "decimal" => decimal(i128::from(rank) * 7, 2),
        "wide decimal" => decimal(i128::from(rank) * (10i128.pow(24) + 1), 6),
        "string" | "dictionary" => json!(text(rank)),
        "binary" => json!(format!("{:04X}00FF", rank + MOST_RANK)),
        "date" => time(rank * 13 * 86_400_000_000, "%F"),
        "timestamp" => time(rank * 86_400_123_457, "%F %T%.6f"),
        "instant" => time(rank * 86_400_123_457, "%F %T%.6f+00:00"),
        "time" => time((rank + MOST_RANK) * 1_000_003, "%T%.6f"),
        "duration" => json!(rank * 3_600_000_001),
        "array" => json!([number(kind, rank), weight(rank)]),
        "struct" => json!({"value": number(kind, rank), "weight": weight(rank)}),
        "map" => entries(rank).into_iter().collect(),
        other => unreachable!("there is no type {other}"),
    }
}
