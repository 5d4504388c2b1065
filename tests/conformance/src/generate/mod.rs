//! Cases from a seed: a table, a query of some shape, and the result of a plain fold.

mod fold;
mod shape;
mod table;

use std::time::{Duration, Instant};

use rand::prelude::*;
use serde_json::{Value as Json, json};

use self::fold::{FUNCTIONS, Function, GREATEST, LEAST, ORDERED, fold};
use self::shape::Shape;
use self::table::{Column, TYPES};
use crate::{Case, CaseCall};

const ROWS: [usize; 10] = [0, 1, 7, 7, 60, 60, 500, 500, 2500, 5000];
/// The reference folds each frame anew.
const MOST_WINDOW_ROWS: usize = 300;

/// The seeds of a run: the first `brief` ones, or as many as fit in `UDAF_DIFFERENTIAL_SECONDS`.
///
/// `UDAF_SEED` sets the first.
pub fn seeds(brief: usize) -> impl Iterator<Item = u64> {
    let setting =
        |name| std::env::var(name).ok().map(|own| own.parse::<u64>().expect("it is a number"));
    let end =
        setting("UDAF_DIFFERENTIAL_SECONDS").map(|own| Instant::now() + Duration::from_secs(own));
    let goes_on =
        move |&(_, count): &(u64, usize)| end.map_or(count < brief, |end| Instant::now() < end);
    (setting("UDAF_SEED").unwrap_or(0)..).zip(0..).take_while(goes_on).map(|(seed, _)| seed)
}

/// A case for an engine that `lacks` some things.
///
/// | kind | words |
/// |---|---|
/// | types | `boolean`, `integer`, `long`, `float`, `double`, `decimal`, `wide decimal`, `string`, `dictionary`, `binary`, `date`, `timestamp`, `instant`, `time`, `duration`, `array`, `struct`, `map` |
/// | shapes | `windows`, `frames`, `grouping sets`, `pivot`, `joins`, `companions` |
/// | clauses | `distinct windows`, `filtered windows`, `distinct pairs`, and `inner order` where WITHIN GROUP takes its place |
/// | results | `nested picks` of an `Any`, `lists of picked lists`, and `constants of nothing`: those of a call with constants and no rows |
/// | keys | `nested keys` |
/// | aggregates | their names |
pub fn generated(seed: u64, lacks: &[&str]) -> Case {
    let mut draw =
        Draw { random: StdRng::seed_from_u64(seed), lacks, rows: 0, columns: Vec::new() };
    let shape = Shape::random(&mut draw.random, lacks);
    draw.rows = *ROWS.choose(&mut draw.random).unwrap();
    match shape {
        Shape::Window(Some(_)) => draw.rows = draw.rows.min(MOST_WINDOW_ROWS),
        Shape::Window(None) => draw.rows = draw.rows.min(2 * MOST_WINDOW_ROWS),
        // Engines differ on cells and grand totals that no row reaches.
        Shape::Pivot | Shape::GroupingSets(_) => draw.rows = draw.rows.max(6),
        _ => {}
    }
    let id = draw.numbered("id", |row| row);
    draw.numbered("part", |row| row / 3 % 2);
    let keys: Vec<usize> = match shape {
        Shape::Pivot => vec![draw.numbered("k", |row| row % 3)],
        Shape::GroupingSets(_) => (0..2).map(|_| draw.key()).collect(),
        Shape::KeyJoin => vec![draw.key()],
        _ => (0..draw.random.random_range(0..3)).map(|_| draw.key()).collect(),
    };
    // The first call tells the groups apart.
    let mut calls = vec![Call::plain(LEAST, id)];
    if let Shape::ResultJoin = shape {
        calls
            .push(Call::plain(GREATEST, draw.picked(ORDERED).expect("every engine has some type")));
    }
    let wanted = calls.len() + draw.random.random_range(1..5);
    while calls.len() < wanted {
        calls.extend(draw.call(&shape));
    }
    let Draw { mut random, columns, rows, .. } = draw;
    let mut ends: Vec<usize> = (0..random.random_range(0..3))
        .map(|_| random.random_range(0..=rows))
        .chain([0, rows])
        .collect();
    ends.sort_unstable();
    let row = |row: usize| columns.iter().map(|own| own.value(own.cells[row])).collect();
    let query = shape::Query {
        shape,
        columns: &columns,
        keys,
        calls,
        has_inner_order: !lacks.contains(&"inner order"),
    };
    Case {
        name: format!("seed {seed}: {}", query.sql()),
        columns: columns.iter().map(|own| format!("{} {}", own.name, own.kind)).collect(),
        partitions: ends
            .array_windows()
            .map(|[start, end]| (*start..*end).map(row).collect())
            .collect(),
        by: query.by(),
        calls: query.written_calls(),
        query: Some(query.sql()),
        expect: Some(query.result()),
        error: None,
        unlike: Default::default(),
    }
}

/// Columns are known by their positions.
struct Call {
    function: &'static Function,
    arguments: Vec<usize>,
    filter: Option<usize>,
    distinct: bool,
}

impl Call {
    fn plain(function: &'static Function, argument: usize) -> Self {
        Self { function, arguments: vec![argument], filter: None, distinct: false }
    }

    fn written(&self, columns: &[Column], over: Option<String>) -> CaseCall {
        CaseCall {
            function: self.function.name.to_owned(),
            columns: self.arguments.iter().map(|at| columns[*at].name.clone()).collect(),
            constants: self.function.constant.iter().map(|own| json!(own)).collect(),
            filter: self.filter.map(|at| columns[at].name.clone()),
            order_by: (self.function.is_ordered && over.is_none()).then(|| "id".to_owned()),
            distinct: self.distinct,
            over,
        }
    }

    fn result(&self, columns: &[Column], rows: &[usize]) -> Json {
        let kept = rows
            .iter()
            .filter(|row| self.filter.is_none_or(|at| columns[at].cells[**row] == Some(1)));
        let mut cells: Vec<Vec<_>> = kept
            .map(|row| self.arguments.iter().map(|at| columns[*at].cells[*row]).collect())
            .collect();
        if self.distinct {
            cells.sort_unstable();
            cells.dedup();
        }
        fold(self.function, &columns[self.arguments[0]], &cells)
    }
}

/// Draws a query, and a column for each of its needs.
struct Draw<'a> {
    random: StdRng,
    lacks: &'a [&'a str],
    rows: usize,
    columns: Vec<Column>,
}

impl Draw<'_> {
    fn has(&self, word: &str) -> bool {
        !self.lacks.contains(&word)
    }

    fn add(&mut self, column: Column) -> usize {
        self.columns.push(column);
        self.columns.len() - 1
    }

    fn numbered(&mut self, name: &str, rank: impl Fn(i64) -> i64) -> usize {
        let cells = (0..self.rows as i64).map(|row| Some(rank(row))).collect();
        self.add(Column { name: name.to_owned(), kind: "integer", cells })
    }

    fn of_kind(&mut self, kind: &'static str) -> usize {
        let column =
            Column::random(format!("x{}", self.columns.len()), kind, self.rows, &mut self.random);
        self.add(column)
    }

    fn column(&mut self, kinds: &[&'static str], may_be_nested: bool) -> Option<usize> {
        let is_flat = |kind: &str| !TYPES[TYPES.len() - 3..].contains(&kind);
        let kinds: Vec<_> = kinds
            .iter()
            .filter(|kind| self.has(kind) && (may_be_nested || is_flat(kind)))
            .collect();
        let kind = **kinds.choose(&mut self.random)?;
        Some(self.of_kind(kind))
    }

    fn picked(&mut self, kinds: &[&'static str]) -> Option<usize> {
        self.column(kinds, self.has("nested picks"))
    }

    fn key(&mut self) -> usize {
        self.column(ORDERED, self.has("nested keys")).expect("every engine has some type")
    }

    fn call(&mut self, shape: &Shape) -> Option<Call> {
        let function = *FUNCTIONS.choose(&mut self.random)?;
        let is_window = matches!(shape, Shape::Window(_));
        let has_clauses = !matches!(shape, Shape::Pivot);
        let may_filter = has_clauses && (!is_window || self.has("filtered windows"));
        let is_filtered = may_filter && self.random.random_bool(0.25);
        let may_lack_rows = is_filtered || is_window || self.rows == 0;
        let is_in_order = match shape {
            Shape::Window(frame) => frame.is_some(),
            Shape::Companions { .. } | Shape::Pivot => false,
            _ => true,
        };
        let is_refused = !self.has(function.name)
            || function.constant.is_some() && may_lack_rows && !self.has("constants of nothing")
            || function.is_ordered && !is_in_order
            || !shape.takes(function);
        if is_refused {
            return None;
        }
        let argument = |(at, kinds): (usize, &&[&'static str])| {
            let is_listed = ["u_collect_set", "u_collect_list", "u_top_k"].contains(&function.name);
            let is_too_deep =
                |kind: &str| kind == "array" && is_listed && !self.has("lists of picked lists");
            let kinds: Vec<_> = kinds
                .iter()
                .copied()
                .filter(|kind| shape.takes_type(function, kind) && !is_too_deep(kind))
                .collect();
            if at == 0 && function.picks {
                self.picked(&kinds)
            } else {
                // An `Any` compares its values as a key does.
                self.column(
                    &kinds,
                    kinds.len() == 1 || function.name == "u_count" || self.has("nested keys"),
                )
            }
        };
        let arguments: Vec<usize> =
            function.arguments.iter().enumerate().map(argument).collect::<Option<_>>()?;
        let may_be_distinct = has_clauses
            && !function.is_ordered
            && !matches!(shape, Shape::Companions { .. })
            && (!is_window || self.has("distinct windows"))
            && (arguments.len() + usize::from(function.constant.is_some()) == 1
                || self.has("distinct pairs"))
            && self.columns[arguments[0]].kind != "map";
        let distinct = may_be_distinct && self.random.random_bool(0.2);
        Some(Call {
            function,
            arguments,
            filter: is_filtered.then(|| self.of_kind("boolean")),
            distinct,
        })
    }
}
