//! `--time`: how fast each aggregate is, and how much it holds.

use std::time::Instant;

use clap::ArgMatches;
use udaf::arrow::array::AsArray;
use udaf::{
    AggregateFunction, Call, CancelToken, Dataset, Error, ErrorKind, Frame, Registry, Result, Row,
    Table,
};

use super::calls::call;
use super::generated;
use super::options::Options;
use super::query;

/// The middle one counts.
const RUNS: usize = 3;

#[derive(Row)]
struct Figures {
    aggregate: String,
    rows_per_second: u64,
    bytes_per_group: usize,
    state_value_bytes: usize,
}

struct Bench<'a> {
    /// They are in memory, so that reading is not timed.
    rows: Frame,
    row_count: usize,
    keys: Vec<&'a str>,
    registry: &'a Registry,
}

pub(super) fn run(
    options: &Options,
    matches: &ArgMatches,
    registry: &Registry,
    token: &CancelToken,
) -> Result<Table> {
    let mut keys: Vec<&str> = options.by.iter().map(String::as_str).collect();
    let asked = matches.get_occurrences::<String>("agg").into_iter().flatten();
    let asked: Vec<Vec<&str>> = asked.map(|words| words.map(String::as_str).collect()).collect();
    let rows = match options.files.is_empty() {
        true => {
            keys.extend(keys.is_empty().then_some(generated::KEY));
            query::with_steps(options, generated::rows()?)?
        }
        false if asked.is_empty() => {
            return Err(Error::new(
                ErrorKind::Plan,
                "with a file, --time needs an --agg for each aggregate, to name its columns",
            ));
        }
        false => query::rows(options)?,
    };
    let rows = rows.cancel_with(token).collect()?;
    if rows.row_count() == 0 {
        return Err(Error::new(ErrorKind::Data, "there are no rows to time"));
    }
    let frame = options.threads.iter().fold(rows.to_frame()?, |own, &count| own.threads(count));
    let bench =
        Bench { rows: frame.cancel_with(token), row_count: rows.row_count(), keys, registry };

    let mut figures = asked.iter().map(|words| bench.measure(words)).collect::<Result<Vec<_>>>()?;
    for function in registry.aggregates().filter(|_| asked.is_empty()) {
        match on_generated_rows(function).and_then(|words| bench.measure(&words)) {
            Ok(own) => figures.push(own),
            Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
            Err(error) => eprintln!("note: `{}` was not timed: {error}", function.name()),
        }
    }
    Dataset::from_rows(figures)?.collect()
}

/// The words of an `--agg` for its first overload that needs no constants.
fn on_generated_rows(function: &AggregateFunction) -> Result<Vec<&str>> {
    let refusal = |reason| Error::new(ErrorKind::Plan, reason);
    let mut plain = function.signatures().filter(|own| own.constants.is_empty()).peekable();
    plain.peek().ok_or_else(|| refusal("give an --agg with its constants"))?;
    let words = plain.find_map(|signature| {
        let columns = signature.input.iter().map(|own| generated::column_for(own.data_type()));
        [Some(function.name())].into_iter().chain(columns).collect()
    });
    words.ok_or_else(|| refusal("no rows are generated for its types; give a file"))
}

impl Bench<'_> {
    fn measure(&self, words: &[&str]) -> Result<Figures> {
        let query = |name: &str| -> Result<_> {
            let call = call(self.registry, name, &words[1..])?;
            Ok(self.rows.group_by(self.keys.iter().copied()).agg([call]))
        };
        let plain = query(words[0])?;
        let seconds = (0..RUNS).map(|_| {
            let start = Instant::now();
            plain.collect().map(|_| start.elapsed().as_secs_f64())
        });
        let mut seconds = seconds.collect::<Result<Vec<_>>>()?;
        seconds.sort_by(f64::total_cmp);

        let states = query(&format!("{}_state", words[0]))?.collect()?;
        let mut state_bytes = 0;
        for batch in states.batches() {
            let values = batch.column(self.keys.len()).as_binary_opt::<i32>();
            let taken = || {
                Error::new(
                    ErrorKind::Plan,
                    format!("another function has the name `{}_state`", words[0]),
                )
            };
            state_bytes +=
                values.ok_or_else(taken)?.iter().flatten().map(<[u8]>::len).sum::<usize>();
        }
        // With few groups, the table of keys would outweigh the buffers.
        let key_bytes = match self.keys.is_empty() {
            true => 0,
            false => self
                .rows
                .group_by(self.keys.iter().copied())
                .agg([] as [Call; 0])
                .running()?
                .memory(),
        };
        Ok(Figures {
            aggregate: format!("{}({})", words[0], words[1..].join(", ")),
            rows_per_second: (self.row_count as f64 / seconds[RUNS / 2]) as u64,
            bytes_per_group: plain.running()?.memory().saturating_sub(key_bytes)
                / states.row_count(),
            state_value_bytes: state_bytes / states.row_count(),
        })
    }
}
