//! The shapes of a query: the SQL of each, and the rows that each of its results is of.

use std::collections::BTreeMap;

use rand::prelude::*;
use serde_json::Value as Json;

use super::Call;
use super::fold::Function;
use super::table::{Cell, Column};
use crate::CaseCall;

/// The types whose NULL every SQL can name alike.
const NAMED: [(&str, &str); 4] = [
    ("long", "BIGINT"),
    ("decimal", "DECIMAL(10, 2)"),
    ("string", "VARCHAR(99)"),
    ("date", "DATE"),
];

/// Clauses over the keys `{0}` and `{1}`, and the keys of each of their sets.
const GROUPING_SETS: [GroupingSets; 3] = [
    ("ROLLUP ({0}, {1})", &[&[0, 1], &[0], &[]]),
    ("CUBE ({0}, {1})", &[&[0, 1], &[0], &[1], &[]]),
    ("GROUPING SETS (({0}), ({1}))", &[&[0], &[1]]),
];

type GroupingSets = (&'static str, &'static [&'static [usize]]);

#[derive(Clone, Copy, Default)]
pub(super) struct Frame {
    /// The first and the last row, from the current one. None is the partition's end.
    bounds: [Option<i64>; 2],
    /// Whether those are differences of `id`, and not counts of rows.
    is_range: bool,
}

pub(super) enum Shape {
    Groups,
    Window(Option<Frame>),
    GroupingSets(GroupingSets),
    Pivot,
    KeyJoin,
    ResultJoin,
    /// States of parts of each group are merged, at once or through another state.
    Companions {
        finishes: bool,
    },
}

impl Shape {
    pub(super) fn random(random: &mut StdRng, lacks: &[&str]) -> Self {
        let start = *[None, None, Some(-40), Some(-3), Some(0), Some(2)].choose(random).unwrap();
        let end = [None, Some(-2), Some(0), Some(0), Some(5)]
            .into_iter()
            .filter(|end| end.is_none() || *end >= start);
        let frame = Frame {
            bounds: [start, end.choose(random).unwrap()],
            is_range: random.random_bool(0.3),
        };
        let all = [
            ("", Self::Groups),
            ("", Self::Groups),
            ("windows", Self::Window(None)),
            ("frames", Self::Window(Some(frame))),
            ("grouping sets", Self::GroupingSets(*GROUPING_SETS.choose(random).unwrap())),
            ("pivot", Self::Pivot),
            ("joins", if random.random() { Self::KeyJoin } else { Self::ResultJoin }),
            ("companions", Self::Companions { finishes: random.random() }),
        ];
        all.into_iter().filter(|(word, _)| !lacks.contains(word)).choose(random).unwrap().1
    }

    /// A companion has none of its own, and the states of sorted rows must not overlap.
    pub(super) fn takes(&self, function: &Function) -> bool {
        !matches!(self, Self::Companions { .. })
            || !["trail", "u_max_each"].contains(&function.name)
    }

    pub(super) fn takes_type(&self, function: &Function, kind: &str) -> bool {
        !matches!(self, Self::Companions { .. })
            || !needs_nulls(function)
            || NAMED.iter().any(|own| own.0 == kind)
    }
}

/// Whether its `f_merge` takes a typed NULL for each argument.
fn needs_nulls(function: &Function) -> bool {
    function.picks
        || ["u_count", "u_count_distinct", "u_histogram", "u_sum", "u_avg"].contains(&function.name)
}

pub(super) struct Query<'a> {
    pub(super) shape: Shape,
    pub(super) columns: &'a [Column],
    pub(super) keys: Vec<usize>,
    pub(super) calls: Vec<Call>,
    pub(super) has_inner_order: bool,
}

impl Query<'_> {
    fn key_names(&self) -> Vec<String> {
        self.keys.iter().map(|at| self.columns[*at].name.clone()).collect()
    }

    pub(super) fn by(&self) -> Vec<String> {
        if let Shape::Window(_) = self.shape { vec!["id".to_owned()] } else { self.key_names() }
    }

    pub(super) fn written_calls(&self) -> Vec<CaseCall> {
        let bound = |own: Option<i64>, end: &str| match own {
            None => format!("UNBOUNDED {end}"),
            Some(0) => "CURRENT ROW".to_owned(),
            Some(rows @ ..0) => format!("{} PRECEDING", -rows),
            Some(rows) => format!("{rows} FOLLOWING"),
        };
        let over = match self.shape {
            Shape::Window(None) => Some(listed("PARTITION BY", &self.key_names())),
            Shape::Window(Some(Frame { bounds: [start, end], is_range })) => Some(format!(
                "{} ORDER BY id {} BETWEEN {} AND {}",
                listed("PARTITION BY", &self.key_names()),
                if is_range { "RANGE" } else { "ROWS" },
                bound(start, "PRECEDING"),
                bound(end, "FOLLOWING")
            )),
            _ => None,
        };
        self.calls.iter().map(|call| call.written(self.columns, over.clone())).collect()
    }

    /// Its table is `{table}`.
    pub(super) fn sql(&self) -> String {
        let (keys, written) = (self.key_names(), self.written_calls());
        let named = |calls: Vec<String>| {
            calls.iter().zip(0..).map(|(call, at)| format!("{call} AS c{at}")).collect::<Vec<_>>()
        };
        let select =
            |keys: &[String], calls: Vec<String>| listed("SELECT", &[keys, &named(calls)].concat());
        let calls: Vec<String> = written.iter().map(|own| own.sql(self.has_inner_order)).collect();
        let grouped = format!(
            "{} FROM {{table}} {}",
            select(&keys, calls.clone()),
            listed("GROUP BY", &keys)
        );
        let join = |own: &str, column: &str| {
            format!(
                "SELECT a.* FROM ({grouped}) a JOIN (SELECT DISTINCT {column} AS y FROM {{table}}) b ON a.{own} = b.y"
            )
        };
        match self.shape {
            Shape::Groups => grouped,
            Shape::Window(_) => format!("{} FROM {{table}}", select(&self.by(), calls)),
            Shape::GroupingSets((clause, _)) => format!(
                "{} FROM {{table}} GROUP BY {}",
                select(&keys, calls),
                clause.replace("{0}", &keys[0]).replace("{1}", &keys[1])
            ),
            Shape::Pivot => {
                let used = written
                    .iter()
                    .flat_map(|own| own.columns.clone())
                    .collect::<Vec<_>>()
                    .join(", ");
                format!(
                    "SELECT * FROM (SELECT k, part, {used} FROM {{table}}) PIVOT ({} FOR part IN (0, 1))",
                    named(calls).join(", ")
                )
            }
            Shape::KeyJoin => join(&keys[0], &keys[0]),
            Shape::ResultJoin => join("c1", &written[1].columns[0]),
            Shape::Companions { finishes } => {
                let state = |own: &CaseCall| own.sql(true).replacen('(', "_state(", 1);
                let parts = [&keys[..], &["part".to_owned()]].concat();
                let states = format!(
                    "{} FROM {{table}} {}",
                    select(&keys, written.iter().map(state).collect()),
                    listed("GROUP BY", &parts)
                );
                let merges = self
                    .calls
                    .iter()
                    .enumerate()
                    .map(|(at, call)| self.merge(call, at, finishes))
                    .collect();
                format!("{} FROM ({states}) s {}", select(&keys, merges), listed("GROUP BY", &keys))
            }
        }
    }

    fn merge(&self, call: &Call, at: usize, finishes: bool) -> String {
        let Function { name, constant, .. } = call.function;
        let null = |at: &usize| {
            let named = NAMED.iter().find(|own| own.0 == self.columns[*at].kind);
            format!(", CAST(NULL AS {})", named.map_or("INTEGER", |own| own.1))
        };
        let nulls = call.arguments.iter().filter(|_| needs_nulls(call.function)).map(null);
        let rest: String = nulls.chain(constant.map(|own| format!(", {own}"))).collect();
        // A state of no states may be null, and so would its result.
        match finishes
            && !self.columns[0].cells.is_empty()
            && call.filter.is_none()
            && !needs_nulls(call.function)
        {
            true => format!("{name}_finish({name}_merge_state(c{at}{rest}){rest})"),
            false => format!("{name}_merge(c{at}{rest})"),
        }
    }

    /// The rows of each group of the keys at these positions, with nulls for the other keys. With no
    /// keys there is one, even if it has no rows.
    fn groups(&self, set: &[usize]) -> BTreeMap<Vec<Cell>, Vec<usize>> {
        let mut groups: BTreeMap<_, Vec<_>> =
            set.is_empty().then(|| (vec![None; self.keys.len()], Vec::new())).into_iter().collect();
        for row in 0..self.columns[0].cells.len() {
            let cell = |(at, column): (usize, &usize)| {
                self.columns[*column].cells[row].filter(|_| set.contains(&at))
            };
            groups.entry(self.keys.iter().enumerate().map(cell).collect()).or_default().push(row);
        }
        groups
    }

    pub(super) fn result(&self) -> Vec<Vec<Json>> {
        let results = |rows: &[usize]| {
            self.calls.iter().map(|call| call.result(self.columns, rows)).collect::<Vec<_>>()
        };
        let keys = |cells: &[Cell]| {
            let value = |(column, cell): (&usize, &Cell)| self.columns[*column].value(*cell);
            self.keys.iter().zip(cells).map(value).collect::<Vec<_>>()
        };
        let grouped = |set: &[usize]| {
            self.groups(set)
                .into_iter()
                .map(|(cells, rows)| [keys(&cells), results(&rows)].concat())
        };
        let every_key: Vec<usize> = (0..self.keys.len()).collect();
        let all = grouped(&every_key);
        match self.shape {
            Shape::Groups | Shape::Companions { .. } => all.collect(),
            Shape::GroupingSets((_, sets)) => sets.iter().flat_map(|set| grouped(set)).collect(),
            Shape::KeyJoin => all.filter(|row| !row[0].is_null()).collect(),
            Shape::ResultJoin => all.filter(|row| !row[self.keys.len() + 1].is_null()).collect(),
            Shape::Pivot => {
                let cell = |rows: &[usize], part| {
                    results(
                        &rows
                            .iter()
                            .copied()
                            .filter(|row| self.columns[1].cells[*row] == Some(part))
                            .collect::<Vec<_>>(),
                    )
                };
                self.groups(&every_key)
                    .iter()
                    .map(|(cells, rows)| [keys(cells), cell(rows, 0), cell(rows, 1)].concat())
                    .collect()
            }
            Shape::Window(frame) => {
                let Frame { bounds: [start, end], is_range } = frame.unwrap_or_default();
                let row = |rows: &[usize], at: usize| {
                    // A row's `id` is its number.
                    let place = |offset: i64| match is_range {
                        true => rows.partition_point(|id| (*id as i64) < rows[at] as i64 + offset),
                        false => (at as i64 + offset).clamp(0, rows.len() as i64) as usize,
                    };
                    let frame =
                        &rows[start.map_or(0, place)..end.map_or(rows.len(), |end| place(end + 1))];
                    [vec![rows[at].into()], results(frame)].concat()
                };
                self.groups(&every_key)
                    .values()
                    .flat_map(|rows| (0..rows.len()).map(|at| row(rows, at)))
                    .collect()
            }
        }
    }
}

fn listed(words: &str, items: &[String]) -> String {
    if items.is_empty() { String::new() } else { format!("{words} {}", items.join(", ")) }
}
