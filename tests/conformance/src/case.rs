//! One query with its input, and the check of its result.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value as Json;
use udaf::arrow::array::RecordBatch;
use udaf::arrow::datatypes::{DataType, Field, Schema};

use crate::json;

/// One query, with its input and its right result.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Case {
    /// What it shows.
    pub name: String,
    columns: Vec<String>,
    partitions: Vec<Vec<Vec<Json>>>,
    /// The keys; beside a window, the columns that tell its rows apart.
    #[serde(default)]
    pub by: Vec<String>,
    /// The aggregates.
    pub calls: Vec<CaseCall>,
    expect: Option<Vec<Vec<Json>>>,
    /// Words that the error must hold, if one is expected.
    pub error: Option<Vec<String>>,
    /// For each of our adapters that is documented to differ, why.
    #[serde(default)]
    pub unlike: HashMap<String, String>,
}

/// One aggregate of a case.
#[derive(Deserialize)]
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
    over: Option<String>,
}

impl CaseCall {
    fn sql(&self) -> String {
        let constants = self.constants.iter().map(|constant| match constant {
            Json::String(text) => format!("'{}'", text.replace('\'', "''")),
            other => other.to_string(),
        });
        let operands: Vec<String> = self.columns.iter().cloned().chain(constants).collect();
        let clause = |before: &str, text: &Option<String>, after: &str| {
            text.as_ref().map(|text| format!("{before}{text}{after}")).unwrap_or_default()
        };
        format!(
            "{}({}{}{}){}{}",
            self.function,
            if self.distinct { "DISTINCT " } else { "" },
            operands.join(", "),
            clause(" ORDER BY ", &self.order_by, ""),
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
        "string" => DataType::Utf8,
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
        let calls = self.calls.iter().enumerate();
        let calls = calls.map(|(index, call)| format!("{} AS c{index}", call.sql()));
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
        match (outcome, &self.expect, &self.error) {
            (Ok(rows), Some(expected), None) => {
                let is_found = |wanted: &Vec<Json>| {
                    let wanted = wanted.clone().into();
                    rows.iter().filter(|row| json::are_close(row, &wanted)).count() == copies
                };
                let agree = rows.len() == expected.len() * copies && expected.iter().all(is_found);
                assert!(agree, "{place}: expected {expected:?}, found {rows:?}");
            }
            (Err(message), None, Some(words)) => {
                let has_words = words.iter().all(|word| message.contains(word));
                assert!(has_words, "{place}: expected {words:?} in: {message}");
            }
            (outcome, ..) => panic!("{place}: did not expect {outcome:?}"),
        }
    }
}
