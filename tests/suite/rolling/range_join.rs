//! Every form of window agrees with a range join, row by row, and a plain fold of what that finds.

use std::collections::BTreeMap;

use rand::prelude::*;
use udaf::functions::*;
use udaf::prelude::*;
use udaf::{Call, Result};
use udaf_runtime::__testing::{Path, Tuning};

use crate::support::{column, frame, lines};

#[derive(Clone, Copy)]
struct Event {
    key: Option<i64>,
    time: Option<i64>,
    x: Option<i64>,
    /// No two rows have the same.
    rank: i64,
    is_paid: bool,
}

#[derive(Clone, Copy, Debug)]
enum Window {
    All,
    Within(i64),
    Last(usize),
}

/// It has no `retract`.
#[derive(Udaf, Clone, Default)]
struct Average {
    sum: f64,
    count: i64,
}

#[udaf::aggregate]
impl Average {
    #[reduce]
    fn add(&mut self, x: f64) {
        (self.sum, self.count) = (self.sum + x, self.count + 1);
    }
    #[merge]
    fn combine(&mut self, other: &Self) {
        (self.sum, self.count) = (self.sum + other.sum, self.count + other.count);
    }
    #[finish]
    fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }
}

#[derive(Udaf, Clone, Default)]
struct ByRank(Vec<i64>);

#[udaf::aggregate(sorted_by = rank)]
impl ByRank {
    #[reduce]
    fn add(&mut self, rank: i64, x: i64) {
        self.0.push(x + rank % 2);
    }
    #[merge]
    fn combine(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }
    #[finish]
    fn values(&self) -> Vec<i64> {
        self.0.clone()
    }
}

type Fold = fn(&[Event]) -> String;

fn values(rows: &[Event]) -> Vec<i64> {
    rows.iter().filter_map(|row| row.x).collect()
}

fn counts(rows: &[Event]) -> BTreeMap<i64, usize> {
    let mut counts = BTreeMap::new();
    values(rows).into_iter().for_each(|x| *counts.entry(x).or_default() += 1);
    counts
}

fn shown(value: Option<impl std::fmt::Debug>) -> String {
    value.map_or("NULL".to_owned(), |own| format!("{own:?}"))
}

fn total(values: impl IntoIterator<Item = i64>) -> String {
    shown(values.into_iter().reduce(|left, right| left + right))
}

fn mean(rows: &[Event]) -> String {
    let values = values(rows);
    shown((!values.is_empty()).then(|| values.iter().sum::<i64>() as f64 / values.len() as f64))
}

/// `p` is a multiple of a quarter, so nothing is rounded.
fn quantile(values: impl IntoIterator<Item = f64>, p: f64) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    let position = p * values.len().checked_sub(1)? as f64;
    let (low, high) = (values[position.floor() as usize], values[position.ceil() as usize]);
    Some(low + (high - low) * position.fract())
}

fn floats(rows: &[Event]) -> Vec<f64> {
    values(rows).into_iter().map(|x| x as f64).collect()
}

fn by_rank(rows: &[Event]) -> Vec<Event> {
    let mut rows = rows.to_vec();
    rows.sort_by_key(|row| row.rank);
    rows
}

/// Those whose cost does not grow with the window.
fn cheap_calls() -> Vec<(Call, Fold)> {
    vec![
        (Average::of(["x"]), mean),
        (count().of([]), |rows| rows.len().to_string()),
        (sum().of(["x"]).filter("is_paid"), |rows| {
            total(rows.iter().filter_map(|row| row.x.filter(|_| row.is_paid)))
        }),
        (first().of(["x"]), |rows| shown(rows.first().and_then(|row| row.x))),
        (last().of(["rank"]), |rows| shown(rows.last().map(|row| row.rank))),
        (median().of(["rank"]), |rows| {
            shown(quantile(rows.iter().map(|row| row.rank as f64), 0.5))
        }),
        (count_distinct().of(["x"]), |rows| counts(rows).len().to_string()),
        (mode().of(["x"]), |rows| {
            shown(counts(rows).into_iter().rev().max_by_key(|own| own.1).map(|own| own.0))
        }),
        (registry().aggregate("avg_merge").unwrap().of(["state"]).constant(None::<i64>), mean),
        (top_k().of(["rank"]).constant(1).filter("is_paid"), |rows| {
            format!(
                "{:?}",
                Vec::from_iter(rows.iter().filter(|row| row.is_paid).map(|row| row.rank).max())
            )
        }),
    ]
}

fn other_calls() -> Vec<(Call, Fold)> {
    vec![
        (collect_list().of(["x"]), |rows| format!("{:?}", values(rows))),
        (collect_list().of(["x"]).order_by(["rank"]), |rows| {
            format!("{:?}", values(&by_rank(rows)))
        }),
        (ByRank::of(["rank", "x"]), |rows| {
            format!(
                "{:?}",
                Vec::from_iter(by_rank(rows).iter().filter_map(|row| Some(row.x? + row.rank % 2)))
            )
        }),
        (sum().of(["x"]).distinct(), |rows| total(counts(rows).into_keys())),
        (sum().of(["x"]).distinct().filter("is_paid"), |rows| {
            total(
                counts(&Vec::from_iter(rows.iter().filter(|row| row.is_paid).copied())).into_keys(),
            )
        }),
        (percentile().of(["x"]).constant(0.75).filter("is_paid"), |rows| {
            shown(quantile(
                rows.iter().filter_map(|row| row.x.filter(|_| row.is_paid)).map(|x| x as f64),
                0.75,
            ))
        }),
        (percentile().of(["x"]).constant(vec![1.0, 0.25]), |rows| {
            shown(
                [1.0, 0.25]
                    .map(|p| quantile(floats(rows), p))
                    .into_iter()
                    .collect::<Option<Vec<_>>>(),
            )
        }),
        (percentile_disc().of(["x"]).constant(0.5), |rows| {
            let mut values = values(rows);
            values.sort_unstable();
            shown(values.get(values.len().saturating_sub(1) / 2))
        }),
        (mad().of(["x"]), |rows| {
            let distances = |median: f64| floats(rows).into_iter().map(move |x| (x - median).abs());
            shown(quantile(floats(rows), 0.5).and_then(|median| quantile(distances(median), 0.5)))
        }),
        (median().of(["x"]).distinct(), |rows| {
            shown(quantile(counts(rows).into_keys().map(|x| x as f64), 0.5))
        }),
        (collect_set().of(["x"]), |rows| format!("{:?}", Vec::from_iter(counts(rows).into_keys()))),
    ]
}

/// The rows of one window, as the manual defines it. `own` is the row's place, unless it is a label.
fn joined(
    events: &[Event],
    label: Event,
    own: Option<usize>,
    window: Window,
) -> Option<Vec<Event>> {
    let now = label.time?;
    let is_in = |(place, event): &(usize, &Event)| {
        event.key == label.key
            && event.time.is_some_and(|time| match (window, own) {
                (Window::Within(span), Some(_)) => now - span < time && time <= now,
                (Window::Within(span), None) => now - span <= time && time < now,
                (Window::Last(_), Some(own)) => (time, *place) <= (now, own),
                (Window::All, Some(_)) => time <= now,
                (_, None) => time < now,
            })
    };
    let mut rows: Vec<Event> =
        events.iter().enumerate().filter(is_in).map(|(_, own)| *own).collect();
    rows.sort_by_key(|row| row.time);
    let most = if let Window::Last(count) = window { count } else { usize::MAX };
    Some(rows.split_off(rows.len().saturating_sub(most)))
}

fn draw(random: &mut StdRng, rows: usize, keys: i64, times: i64) -> Vec<Event> {
    let mut ranks = Vec::from_iter(0..rows as i64);
    ranks.shuffle(random);
    let event = |rank| {
        let mut maybe =
            |end: i64| (!random.random_ratio(1, 15)).then(|| random.random_range(0..end) - end / 3);
        let (key, time, x) = (maybe(keys), maybe(times), maybe(12));
        Event { key, time, x, rank, is_paid: random.random() }
    };
    ranks.into_iter().map(event).collect()
}

/// With a state value of each row's average, as a tile of one row.
fn frame_of(rows: &[Event]) -> Result<Frame> {
    let numbers = |field: fn(&Event) -> Option<i64>| column(rows.iter().map(field));
    let tiles = frame([("row", column(0..rows.len() as i64)), ("x", numbers(|row| row.x))]);
    let tiles = tiles
        .group_by(["row"])
        .agg([registry().aggregate("avg_state")?.of(["x"])])
        .collect()?
        .sorted()?;
    Ok(frame([
        ("key", numbers(|row| row.key)),
        ("time", numbers(|row| row.time)),
        ("x", numbers(|row| row.x)),
        ("rank", numbers(|row| Some(row.rank))),
        ("is_paid", column(rows.iter().map(|row| row.is_paid))),
        ("state", tiles.batches()[0].column(1).clone()),
    ]))
}

fn check(seed: u64, rows: usize, calls: &[(Call, Fold)], tuning: &Tuning) -> Result<()> {
    let mut random = StdRng::seed_from_u64(seed);
    let (keys, has_labels) = ([1, 3, 40][seed as usize % 3], seed % 2 == 1);
    let times = *[4, 60, 2000].choose(&mut random).unwrap();
    let mut events = draw(&mut random, rows, keys, times);
    if random.random_ratio(1, 4) {
        events.sort_by_key(|row| row.time);
    }
    let label_count = *[5, rows].choose(&mut random).unwrap();
    let labels = if has_labels {
        draw(&mut random, label_count, keys + 2, times + 9)
    } else {
        events.clone()
    };
    let span = random.random_range(1..=times / 4);
    let windows = [
        Window::Within(span),
        Window::Last(random.random_range(1..30)),
        Window::All,
        Window::Within(1),
    ];
    // Without the running one, a piece need not start at the first row of its key.
    let windows = &windows[..random.random_range(2..=4)];

    let expected = labels.iter().enumerate().map(|(place, &label)| {
        let cells = windows.iter().flat_map(|&window| {
            let rows = joined(&events, label, (!has_labels).then_some(place), window);
            calls.iter().map(move |(_, fold)| rows.as_deref().map_or("NULL".to_owned(), fold))
        });
        [label.rank.to_string()].into_iter().chain(cells).collect::<Vec<_>>().join("|")
    });
    let expected: Vec<String> = expected.collect();
    let over = |&window: &Window| {
        calls.iter().map(move |(call, _)| match window {
            Window::All => call.clone(),
            Window::Within(span) => call.clone().within(span),
            Window::Last(count) => call.clone().last(count),
        })
    };
    let all: Vec<Call> = windows
        .iter()
        .flat_map(over)
        .zip(0..)
        .map(|(call, at)| call.name(&format!("r{at}")))
        .collect();
    let shown: Vec<String> =
        ["rank".to_owned()].into_iter().chain((0..all.len()).map(|at| format!("r{at}"))).collect();
    let mut rolling = frame_of(&events)?.group_by(["key"]).rolling("time");
    if has_labels {
        rolling = rolling.at(frame_of(&labels)?.select(["time", "rank", "key"]));
    }
    let query = rolling.agg(all).tuned(tuning);
    for (threads, limit) in [(1, usize::MAX), (4, usize::MAX), (1 + 3 * (seed as usize / 6 % 2), 1)]
    {
        let table = query.threads(threads).memory_limit(limit).collect()?;
        let found = lines(&table.to_frame()?.select(shown.iter().map(String::as_str)).collect()?);
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(&expected) {
            assert_eq!(
                found, expected,
                "seed {seed}, {threads} threads, limit {limit}, {windows:?}"
            );
        }
    }
    Ok(())
}

fn small_steps() -> Tuning {
    Tuning { task_rows: 32, step_rows: 4, ..Tuning::default() }
}

#[test]
fn in_memory_and_on_disk_on_any_threads() -> Result<()> {
    let (calls, tuning) = (cheap_calls(), small_steps());
    (0..12).try_for_each(|seed| check(seed, 600, &calls, &tuning))?;
    let paths = [Path::Spill, Path::Repartition, Path::KeyInPieces, Path::SortedByTime];
    assert!(paths.into_iter().all(|path| tuning.trace.reached(path)));
    Ok(())
}

#[test]
fn with_an_order_distinct_and_large_results() -> Result<()> {
    let (calls, tuning) = (other_calls(), small_steps());
    (12..18).try_for_each(|seed| check(seed, 150, &calls, &tuning))?;
    assert!(tuning.trace.reached(Path::Spill));
    Ok(())
}

#[test]
fn quantiles_of_long_windows_whose_values_rise_fall_and_repeat() -> Result<()> {
    let (mut random, width) = (StdRng::seed_from_u64(0), 700);
    let trend = |row: i64| [row, -row, 0, row % 2][row as usize / 1000];
    let x: Vec<f64> =
        (0..4000).map(|row| (trend(row) * 4 + random.random_range(0..9)) as f64).collect();
    let calls = [median().of(["x"]), percentile().of(["x"]).constant(1.0), mad().of(["x"])];
    let rows = frame([("time", column(0..x.len() as i64)), ("x", column(x.clone()))]);
    let found = lines(&rows.rolling("time").agg(calls.map(|call| call.last(width))).collect()?);
    for (row, found) in found.iter().enumerate().step_by(7) {
        let window = || x[(row + 1).saturating_sub(width)..=row].iter().copied();
        let median = quantile(window(), 0.5);
        let mad = quantile(window().map(|x| (x - median.unwrap()).abs()), 0.5);
        let [median, top, mad] = [median, quantile(window(), 1.0), mad].map(shown);
        assert_eq!(*found, format!("{row}|{:?}|{median}|{top}|{mad}", x[row]));
    }
    Ok(())
}
