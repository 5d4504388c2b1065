//! The `--agg` flags, with the names that follow them and the windows that come before them.

use std::path::Path;

use clap::ArgMatches;
use udaf::functions::count;
use udaf::{Call, Error, ErrorKind, Registry, Result};

enum Flag<'a> {
    Aggregate(Vec<&'a str>),
    Name(&'a str),
    Window(Window<'a>),
}

#[derive(Clone, Copy)]
enum Window<'a> {
    Within(&'a str),
    Last(usize),
}

impl Window<'_> {
    fn of(self, call: Call) -> Call {
        match self {
            Self::Within("all") => call,
            Self::Within(span) => call.within(span),
            Self::Last(rows) => call.last(rows),
        }
    }
}

fn refusal(reason: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Plan, reason)
}

/// The overload that takes this many words says how many of them are columns.
pub(super) fn call(registry: &Registry, name: &str, words: &[&str]) -> Result<Call> {
    let function = registry.aggregate(name)?;
    let lists = function.operand_lists();
    let Some(list) = lists.iter().find(|own| own.fields().count() == words.len()) else {
        let (count, doc) = (words.len(), function.doc());
        let values = if count == 1 { "value" } else { "values" };
        let is_file = words.last().is_some_and(|own| Path::new(own).is_file());
        let advice = if is_file { "Put the files before the flags." } else { doc };
        return Err(refusal(format!("`--agg {name}` cannot take {count} {values}. {advice}")));
    };
    let (columns, constants) = words.split_at(list.arguments.len());
    Ok(constants.iter().copied().fold(function.of(columns.iter().copied()), Call::constant))
}

/// In the order of the command line.
fn flags(matches: &ArgMatches) -> Vec<Flag<'_>> {
    let places = |id| matches.indices_of(id).into_iter().flatten();
    let texts = |id| places(id).zip(matches.get_many::<String>(id).into_iter().flatten());
    let mut words_at = places("agg");
    let aggregates = matches.get_occurrences::<String>("agg").into_iter().flatten().map(|words| {
        let (places, words): (Vec<_>, _) = words.map(|own| (words_at.next(), own.as_str())).unzip();
        (places[0].unwrap_or(0), Flag::Aggregate(words))
    });
    let counts = places("last").zip(matches.get_many::<usize>("last").into_iter().flatten());
    let mut flags: Vec<_> = aggregates
        .chain(texts("names").map(|(at, name)| (at, Flag::Name(name))))
        .chain(texts("within").map(|(at, span)| (at, Flag::Window(Window::Within(span)))))
        .chain(counts.map(|(at, rows)| (at, Flag::Window(Window::Last(*rows)))))
        .collect();
    flags.sort_by_key(|(at, _)| *at);
    flags.into_iter().map(|(_, flag)| flag).collect()
}

/// Each aggregate over each window of the run of them before it. A single run at the end serves all.
///
/// With no `--agg` it is a count, if `may_count`.
pub(super) fn calls(
    matches: &ArgMatches,
    registry: &Registry,
    may_count: bool,
) -> Result<Vec<Call>> {
    let (mut runs, mut calls) = (Vec::<Vec<Window<'_>>>::new(), Vec::<(usize, Call)>::new());
    let (mut follows_window, mut may_name) = (false, false);
    for flag in flags(matches) {
        match &flag {
            Flag::Aggregate(words) => {
                calls.push((runs.len(), call(registry, words[0], &words[1..])?))
            }
            Flag::Name(name) => {
                let (run, call) = calls
                    .pop_if(|_| may_name)
                    .ok_or_else(|| refusal("each --as follows an --agg"))?;
                calls.push((run, call.name(name)));
            }
            Flag::Window(window) => match runs.last_mut().filter(|_| follows_window) {
                Some(run) => run.push(*window),
                None => runs.push(vec![*window]),
            },
        }
        follows_window = matches!(flag, Flag::Window(_));
        may_name = matches!(flag, Flag::Aggregate(_)) || may_name && follows_window;
    }
    if calls.is_empty() && may_count {
        calls.push((runs.len(), count().of([])));
    }
    let run_of = |call: Option<&(usize, Call)>| call.map_or(0, |(run, _)| *run);
    let (first, last) = (run_of(calls.first()), run_of(calls.last()));
    if (runs.len() > 1 || last > 0) && (first == 0 || last < runs.len()) {
        return Err(refusal(
            "put each --within or --last before its --agg; `--within all` has no limit",
        ));
    }
    let over_windows = |(run, call): (usize, Call)| match runs.get(run.saturating_sub(1)) {
        Some(windows) => windows.iter().map(|window| window.of(call.clone())).collect(),
        None => vec![call],
    };
    Ok(calls.into_iter().flat_map(over_windows).collect())
}
