//! From the flags to a query, and from its result to the rows that were asked for.

use clap::ArgMatches;
use udaf::functions::{count, time_bucket};
use udaf::{Aggregation, Call, Error, ErrorKind, Frame, Registry, Result, State, Table};

use super::options::{Options, files};

/// The overload that takes this many words says how many of them are columns.
fn call(registry: &Registry, name: &str, words: &[&str]) -> Result<Call> {
    let function = registry.aggregate(name)?;
    let lists = function.operand_lists();
    let Some(list) = lists.iter().find(|own| own.fields().count() == words.len()) else {
        return Err(Error::new(
            ErrorKind::Plan,
            format!("`--agg {name}` cannot take {} values. {}", words.len(), function.doc()),
        ));
    };
    let (columns, constants) = words.split_at(list.arguments.len());
    Ok(constants.iter().copied().fold(function.of(columns.iter().copied()), Call::constant))
}

pub(super) fn aggregation(
    options: &Options,
    matches: &ArgMatches,
    registry: &Registry,
) -> Result<Aggregation> {
    let occurrences = matches
        .get_occurrences::<String>("agg")
        .into_iter()
        .flatten()
        .map(|words| words.map(String::as_str).collect::<Vec<_>>());
    let mut calls: Vec<Call> =
        occurrences.map(|words| call(registry, words[0], &words[1..])).collect::<Result<_>>()?;
    let states: Vec<State> = options.state.iter().map(State::load).collect::<Result<_>>()?;
    let keys = options.by.iter().map(String::as_str);
    let buckets = options.bucket.iter();
    let buckets = buckets.map(|(name, constants)| {
        let function =
            constants.get(1).map_or_else(time_bucket, |zone| time_bucket().shown_in(zone));
        (
            name,
            constants
                .iter()
                .map(String::as_str)
                .fold(function.of([&**name]), udaf::ScalarCall::constant),
        )
    });
    let frame = match states.first() {
        Some(_) if options.files.is_empty() && calls.is_empty() => {
            let stored = Aggregation::from_states(states, registry);
            let stored =
                buckets.fold(stored, |query, (name, bucket)| query.with_column(name, bucket));
            return Ok(if options.by.is_empty() { stored } else { stored.roll_up(keys) });
        }
        Some(state) if options.files.is_empty() => Frame::from_records(state.input_schema(), [])?,
        _ => Frame::read(files(options))?,
    };
    if calls.is_empty() {
        calls.push(count().of([]));
    }
    let frame = buckets.fold(frame, |frame, (name, bucket)| frame.with_column(name, bucket));
    let query = frame.group_by(keys).agg(calls).with_states(states);
    Ok(options.label.iter().fold(query, |query, label| query.label(label)))
}

pub(super) fn is_arranged(options: &Options) -> bool {
    !options.sort.is_empty() || !options.sort_desc.is_empty() || options.limit.is_some()
}

/// Ties are in the order of their keys.
pub(super) fn arranged(options: &Options, table: &Table) -> Result<Table> {
    let names = || table.schema().fields().iter().map(|field| field.name().as_str());
    let columns = |wanted: &[String]| -> Vec<String> {
        let column = |wanted: &String| {
            let start = format!("{}(", wanted.to_lowercase());
            let is_column = names().any(|name| name.eq_ignore_ascii_case(wanted));
            match names().filter(|name| name.starts_with(&start)).collect::<Vec<_>>()[..] {
                [only] if !is_column => only.to_owned(),
                _ => wanted.clone(),
            }
        };
        wanted.iter().map(column).collect()
    };
    let table = table.sorted()?.sort_by(columns(&options.sort).iter().map(String::as_str))?;
    let table = table.sort_by_desc(columns(&options.sort_desc).iter().map(String::as_str))?;
    Ok(table.head(options.limit.unwrap_or(usize::MAX)))
}
