//! Runs the standard aggregates over files, from the command line.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use same_file::Handle;
use udaf::arrow::datatypes::{DataType, TimeUnit};
use udaf::prelude::*;
use udaf::{Aggregation, Call, Error, ErrorKind, Files, Output, Result, State};

/// Groups and aggregates CSV, TSV, JSON Lines, Parquet and Arrow files.
#[derive(Parser)]
#[command(after_help = "Example: summarize iris.csv --by class --agg median petalWidth --agg \
                        percentile petalWidth 0.9 --agg count")]
struct Options {
    /// Files or folders; they come before any --agg
    #[arg(value_name = "FILE", required_unless_present_any = ["state", "list"])]
    files: Vec<PathBuf>,
    /// A column to group by
    #[arg(long, value_name = "COLUMN")]
    by: Vec<String>,
    /// An aggregate, then its columns, then its constants [default: count]
    #[arg(long, value_name = "NAME", num_args = 1.., allow_negative_numbers = true)]
    agg: Vec<String>,
    /// A text that marks a missing value
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,
    /// The character between fields, or \t
    #[arg(long, value_name = "C", value_parser = parse_delimiter)]
    delimiter: Option<char>,
    /// Inside quotes, the character that makes the next one plain, such as a backslash
    #[arg(long, value_name = "C")]
    escape: Option<char>,
    /// Quotes are plain text
    #[arg(long)]
    no_quote: bool,
    /// A row may leave out its last fields, which are then null
    #[arg(long)]
    pad_rows: bool,
    /// The mark between thousands, such as the comma of 1,234.5
    #[arg(long, value_name = "C")]
    thousands: Option<char>,
    /// Numbers are written as 1,5
    #[arg(long)]
    decimal_comma: bool,
    /// The number of lines above the header
    #[arg(long, value_name = "N")]
    skip_rows: Option<usize>,
    /// The first row is data, and the columns are _c0, _c1 and so on
    #[arg(long)]
    no_header: bool,
    /// The text's encoding, such as windows-1252
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// How dates are written, such as %d/%m/%Y
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,
    /// A column's type: string, boolean, integer, long, double, decimal(12,2), date, timestamp or timestamp_ntz
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = parse_type)]
    types: Vec<(String, DataType)>,
    /// [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Spill to disk past this many bytes, such as 256M; --output is then streamed, and not sorted
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    memory: Option<usize>,
    /// A stored partial result to merge in
    #[arg(long, value_name = "FILE")]
    state: Vec<PathBuf>,
    /// Add this run to the partial result in a file, which is made if it is not there
    #[arg(long, value_name = "FILE", conflicts_with = "save_state")]
    update: Option<PathBuf>,
    /// Store the partial result, in place of whatever the file holds
    #[arg(long, value_name = "FILE")]
    save_state: Option<PathBuf>,
    /// Record this run under a name, in place of its files' contents; no state takes a name twice
    #[arg(long, value_name = "NAME", requires = "files")]
    label: Option<String>,
    /// Write a .csv, .tsv, .jsonl, .parquet or .arrow file in place of printing
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// List the aggregates
    #[arg(long)]
    list: bool,
}

/// The library's name for each option, which its messages use, and the flag.
const FLAGS: [(&str, &str); 13] = [
    ("label", "--label"),
    ("null", "--null"),
    ("delimiter", "--delimiter"),
    ("decimal_comma", "--decimal-comma"),
    ("escape", "--escape"),
    ("no_quote", "--no-quote"),
    ("pad_rows", "--pad-rows"),
    ("thousands", "--thousands"),
    ("skip_rows", "--skip-rows"),
    ("no_header", "--no-header"),
    ("encoding", "--encoding"),
    ("date_format", "--date-format"),
    ("column_type", "--type"),
];

fn parse_delimiter(text: &str) -> Result<char, std::char::ParseCharError> {
    if matches!(text, "\\t" | "tab") { Ok('\t') } else { text.parse() }
}

fn parse_bytes(text: &str) -> Result<usize, parse_size::Error> {
    parse_size::Config::new().with_binary().parse_size(text).map(|bytes| bytes as usize)
}

fn parse_type(text: &str) -> Result<(String, DataType), String> {
    let (column, name) = text.rsplit_once('=').ok_or("expected COLUMN=TYPE")?;
    let name = name.to_lowercase().replace(' ', "");
    let decimal = || {
        let (digits, scale) = name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
        let (digits, scale) = (digits.parse::<u8>().ok()?, scale.parse::<u8>().ok()?);
        ((1..=38).contains(&digits) && scale <= digits)
            .then_some(DataType::Decimal128(digits, scale as i8))
    };
    let data_type = match name.as_str() {
        "string" | "text" => DataType::Utf8,
        "boolean" | "bool" => DataType::Boolean,
        "integer" | "int" => DataType::Int32,
        "long" | "bigint" | "int64" => DataType::Int64,
        "double" | "float64" => DataType::Float64,
        "date" => DataType::Date32,
        "timestamp" => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        "timestamp_ntz" => DataType::Timestamp(TimeUnit::Microsecond, None),
        _ => decimal().ok_or(
            "the types are string, boolean, integer, long, double, decimal(12,2), date, timestamp \
             and timestamp_ntz",
        )?,
    };
    Ok((column.to_owned(), data_type))
}

fn files(options: &Options) -> Files {
    let mut files = Files::new(&options.files);
    files = options.null.iter().fold(files, |files, marker| files.null(marker));
    files = options.delimiter.into_iter().fold(files, Files::delimiter);
    files = options.escape.into_iter().fold(files, Files::escape);
    files = options.thousands.into_iter().fold(files, Files::thousands);
    files = options.skip_rows.into_iter().fold(files, Files::skip_rows);
    files = options.encoding.iter().fold(files, |files, label| files.encoding(label));
    files = options.date_format.iter().fold(files, |files, format| files.date_format(format));
    files = options
        .types
        .iter()
        .fold(files, |files, (column, data_type)| files.column_type(column, data_type.clone()));
    let switches = [
        (options.decimal_comma, Files::decimal_comma as fn(_) -> _),
        (options.no_header, Files::no_header),
        (options.no_quote, Files::no_quote),
        (options.pad_rows, Files::pad_rows),
    ];
    switches.into_iter().filter(|(is_on, _)| *is_on).fold(files, |files, (_, set)| set(files))
}

/// The overload that takes this many words says how many of them are columns.
fn call(registry: &Registry, name: &str, words: &[&str]) -> Result<Call> {
    let function = registry.aggregate(name)?;
    let Some(signature) = function
        .signatures()
        .find(|signature| signature.input.len() + signature.constants.len() == words.len())
    else {
        return Err(Error::new(
            ErrorKind::Plan,
            format!("`--agg {name}` cannot take {} values. {}", words.len(), function.doc()),
        ));
    };
    let (columns, constants) = words.split_at(signature.input.len());
    Ok(constants.iter().copied().fold(function.of(columns.iter().copied()), Call::constant))
}

fn aggregation(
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
    let frame = match states.first() {
        Some(_) if options.files.is_empty() && calls.is_empty() => {
            let stored = Aggregation::from_states(states, registry);
            return Ok(if options.by.is_empty() { stored } else { stored.roll_up(keys) });
        }
        Some(state) if options.files.is_empty() => Frame::from_records(state.input_schema(), [])?,
        _ => Frame::read(files(options))?,
    };
    if calls.is_empty() {
        calls.push(udaf::functions::count().of([]));
    }
    let query = frame.group_by(keys).agg(calls).with_states(states);
    Ok(options.label.iter().fold(query, |query, label| query.label(label)))
}

/// What tells a file from one that takes its place.
fn handle(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok()).flatten()
}

/// A warning, if `--save-state` is about to replace a state that this run has not merged in.
fn history_warning(options: &Options) -> Option<String> {
    let path = options.save_state.as_ref()?;
    let target = Some(handle(path)?);
    if options.state.iter().any(|loaded| handle(loaded) == target) {
        return None;
    }
    let count = State::load(path).ok()?.contributions().count();
    Some(format!(
        "warning: {}: the state that was here, made from {count} input{}, has been replaced; to add \
         to a state, use --update",
        path.display(),
        if count == 1 { "" } else { "s" }
    ))
}

/// Runs again for as long as another run gets to the `--update` file first.
fn run(options: &Options, matches: &ArgMatches) -> Result<String> {
    let stored = || options.update.as_deref().and_then(handle);
    loop {
        let before = stored();
        match attempt(options, matches) {
            Err(error) if error.kind() == ErrorKind::State && stored() != before => {}
            outcome => return outcome,
        }
    }
}

/// Gives the text to print.
fn attempt(options: &Options, matches: &ArgMatches) -> Result<String> {
    let registry = udaf::functions::registry();
    if options.list {
        return Ok(registry
            .aggregates()
            .map(|function| function.doc().replace('`', "") + "\n")
            .collect());
    }
    // It is drawn only on a terminal.
    let style =
        ProgressStyle::with_template("{wide_bar} {percent}% {msg}").expect("the template is valid");
    let bar = ProgressBar::new(1000).with_style(style).with_finish(ProgressFinish::AndClear);
    let configure = |query: Aggregation| {
        let query = options.threads.iter().fold(query, |query, &threads| query.threads(threads));
        options.memory.iter().fold(query, |query, &bytes| query.memory_limit(bytes))
    };
    let mut query =
        configure(aggregation(options, matches, &registry)?).on_progress(move |progress| {
            bar.set_position((progress.fraction.unwrap_or(0.0) * 1000.0) as u64);
            bar.set_message(format!("{} rows", progress.rows));
        });

    if let Some(path) = &options.update {
        query = query.on_top_of(path)?;
    }
    let target = options.update.as_ref().or(options.save_state.as_ref());
    let saved = target.map(|path| query.partial().map(|state| (state, path))).transpose()?;
    if let Some((state, _)) = &saved {
        query = configure(Aggregation::from_states([state.clone()], &registry));
    }
    // The state is saved once the result is complete, so that a run that fails can be repeated.
    let warning = history_warning(options);
    let mut text = String::new();
    if let Some(path) = &options.output {
        let output =
            saved.iter().fold(Output::new(path), |output, (state, to)| output.saving(state, to));
        match options.memory {
            Some(_) => query.write(output)?,
            None => query.collect()?.sorted()?.write(output)?,
        }
    } else {
        text = query.collect()?.sorted()?.render(usize::MAX, usize::MAX);
        saved.iter().try_for_each(|(state, path)| state.save(path))?;
    }
    warning.inspect(|warning| eprintln!("{warning}"));
    Ok(text)
}

fn main() -> ExitCode {
    let parsed = Options::command()
        .try_get_matches()
        .and_then(|matches| Ok((Options::from_arg_matches(&matches)?, matches)));
    let message = match parsed.map(|(options, matches)| run(&options, &matches)) {
        Ok(Ok(text)) => match std::io::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
                format!("error: {error}")
            }
            _ => return ExitCode::SUCCESS,
        },
        Ok(Err(error)) => {
            FLAGS.iter().fold(format!("error: {error}"), |message, (option, flag)| {
                message.replace(&format!("the `{option}` option"), flag)
            })
        }
        Err(usage) if usage.use_stderr() => usage.to_string(),
        Err(help) => help.exit(),
    };
    eprintln!("{}", message.trim_end());
    ExitCode::FAILURE
}
