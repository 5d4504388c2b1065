//! One query with its input, and the check of its result.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use udaf::arrow::array::RecordBatch;
use udaf::arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use udaf::engine::types::{DURATION, INSTANT_ZONE, TIME, TIMESTAMP, map_type};

use crate::json::{self, Tolerance};

/// One query, with its input and its right result.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Case {
    /// What it shows.
    pub name: String,
    pub(crate) columns: Vec<String>,
    pub(crate) partitions: Vec<Vec<Vec<Json>>>,
    /// The keys; beside a window, the columns that tell its rows apart.
    #[serde(default)]
    pub by: Vec<String>,
    /// The aggregates.
    pub calls: Vec<CaseCall>,
    /// The SQL of a generated case, whose table is `{table}`.
    pub(crate) query: Option<String>,
    pub(crate) expect: Option<Vec<Vec<Json>>>,
    /// Words that the error must hold, if one is expected.
    pub error: Option<Vec<String>>,
    /// For each of our adapters that is documented to differ, why.
    #[serde(default)]
    pub unlike: HashMap<String, String>,
}

/// One aggregate of a case.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CaseCall {
    /// Its name in the registry.
    pub function: String,
    /// The arguments.
    #[serde(default)]
    pub columns: Vec<String>,
    /// The constants.
    #[serde(default)]
    pub constants: Vec<Json>,
    /// The boolean column of its FILTER.
    pub filter: Option<String>,
    /// The column of its ORDER BY.
    pub order_by: Option<String>,
    /// Whether it has DISTINCT.
    #[serde(default)]
    pub distinct: bool,
    pub(crate) over: Option<String>,
}

impl CaseCall {
    pub(crate) fn sql(&self, has_inner_order: bool) -> String {
        let constants = self.constants.iter().map(|constant| match constant {
            Json::String(text) => format!("'{}'", text.replace('\'', "''")),
            other => other.to_string(),
        });
        let operands: Vec<String> = self.columns.iter().cloned().chain(constants).collect();
        let clause = |before: &str, text: &Option<String>, after: &str| {
            text.as_ref().map(|text| format!("{before}{text}{after}")).unwrap_or_default()
        };
        let (inner, outer) =
            if has_inner_order { (&self.order_by, &None) } else { (&None, &self.order_by) };
        format!(
            "{}({}{}{}){}{}{}",
            self.function,
            if self.distinct { "DISTINCT " } else { "" },
            operands.join(", "),
            clause(" ORDER BY ", inner, ""),
            clause(" WITHIN GROUP (ORDER BY ", outer, ")"),
            clause(" FILTER (WHERE ", &self.filter, ")"),
            clause(" OVER (", &self.over, ")"),
        )
    }
}

fn field(column: &str) -> Field {
    let (name, kind) = column.split_once(' ').expect("a column has a name and a type");
    let data_type = match kind {
        "boolean" => DataType::Boolean,
        "integer" => DataType::Int32,
        "long" => DataType::Int64,
        "float" => DataType::Float32,
        "double" => DataType::Float64,
        "decimal" => DataType::Decimal128(10, 2),
        "wide decimal" => DataType::Decimal128(38, 6),
        "string" => DataType::Utf8,
        "dictionary" => DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into()),
        "binary" => DataType::Binary,
        "date" => DataType::Date32,
        "timestamp" => TIMESTAMP,
        "instant" => DataType::Timestamp(TimeUnit::Microsecond, Some(INSTANT_ZONE.into())),
        "time" => TIME,
        "duration" => DURATION,
        "map" => map_type(field("key string").with_nullable(false), field("value long")),
        "array" => DataType::new_list(DataType::Float64, true),
        "struct" => DataType::Struct(["value double", "weight double"].map(field).to_vec().into()),
        other => panic!("there is no type {other}"),
    };
    Field::new(name, data_type, true)
}

impl Case {
    /// Whether it has a window.
    pub fn needs_sql(&self) -> bool {
        self.calls.iter().any(|call| call.over.is_some())
    }

    /// The query, over a table of this name.
    pub fn sql(&self, table: &str) -> String {
        if let Some(query) = &self.query {
            return query.replace("{table}", table);
        }
        let calls = self.calls.iter().enumerate();
        let calls = calls.map(|(index, call)| format!("{} AS c{index}", call.sql(true)));
        let columns: Vec<String> = self.by.iter().cloned().chain(calls).collect();
        let query = format!("SELECT {} FROM {table}", columns.join(", "));
        if self.by.is_empty() || self.calls[0].over.is_some() {
            return query;
        }
        format!("{query} GROUP BY {}", self.by.join(", "))
    }

    /// One batch for each partition.
    pub fn batches(&self) -> Vec<RecordBatch> {
        let fields: Vec<Field> = self.columns.iter().map(|column| field(column)).collect();
        let schema = Arc::new(Schema::new(fields));
        self.partitions.iter().map(|rows| json::to_batch(&schema, rows)).collect()
    }

    /// The columns, and the rows of all partitions, for an engine that takes no Arrow.
    pub fn table(&self) -> (Vec<Field>, Vec<Vec<Json>>) {
        (self.columns.iter().map(|column| field(column)).collect(), self.partitions.concat())
    }

    /// Panics unless this is the right result. `setting` says how the case was run.
    pub fn check(&self, setting: &str, outcome: Result<Vec<RecordBatch>, String>) {
        self.check_copies(setting, 1, outcome);
    }

    /// Like [`check`](Self::check), for a result that has each row this many times.
    pub fn check_copies(
        &self,
        setting: &str,
        copies: usize,
        outcome: Result<Vec<RecordBatch>, String>,
    ) {
        let rows = |batches: Vec<RecordBatch>| batches.iter().flat_map(json::from_batch).collect();
        self.check_json(setting, copies, outcome.map(rows));
    }

    /// Like [`check`](Self::check), for an engine that gives no Arrow. A list is an array, and a
    /// struct an object.
    pub fn check_rows(&self, setting: &str, outcome: Result<Vec<Vec<Json>>, String>) {
        self.check_json(setting, 1, outcome.map(|rows| rows.into_iter().map(Json::from).collect()));
    }

    fn check_json(&self, setting: &str, copies: usize, outcome: Result<Vec<Json>, String>) {
        let place = format!("{} ({setting})", self.name);
        let tolerance =
            if self.query.is_some() { Tolerance::GENERATED } else { Tolerance::WRITTEN };
        match (outcome, &self.expect, &self.error) {
            (Ok(rows), Some(expected), None) => {
                let mut left = HashMap::<_, Vec<&Json>>::new();
                rows.iter().for_each(|row| left.entry(json::integers(row)).or_default().push(row));
                for wanted in expected
                    .iter()
                    .flat_map(|row| std::iter::repeat_n(Json::from(row.clone()), copies))
                {
                    let alike = left.entry(json::integers(&wanted)).or_default();
                    let Some(at) =
                        alike.iter().position(|row| json::are_close(row, &wanted, tolerance))
                    else {
                        let left: Vec<String> =
                            left.values().flatten().take(20).map(|row| row.to_string()).collect();
                        panic!("{place}: expected {wanted}, found {}", left.join(", "));
                    };
                    alike.swap_remove(at);
                }
                assert_eq!(rows.len(), expected.len() * copies, "{place}: the number of rows");
            }
            (Err(message), None, Some(words)) => {
                let has_words = words.iter().all(|word| message.contains(word));
                assert!(has_words, "{place}: expected {words:?} in: {message}");
            }
            (outcome, ..) => panic!("{place}: did not expect {outcome:?}"),
        }
    }
}
