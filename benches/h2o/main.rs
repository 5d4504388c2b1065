//! Our side of the H2O group-by benchmark. `run.py` sends it one request on each line.

mod aggregates;
mod everyday;

use std::error::Error;
use std::fs::File;
use std::path::PathBuf;
use std::time::Instant;

use arrow_ipc::reader::FileReader;
use udaf::prelude::*;
use udaf::{Aggregation, Call};

use self::aggregates::*;

#[derive(serde::Deserialize)]
struct Request {
    /// Arrow files to hold in memory from now on.
    load: Option<Vec<PathBuf>>,
    query: Option<String>,
    /// In place of `query`: a function, its columns, and its constants after `=`.
    call: Option<String>,
    #[serde(default)]
    key: String,
    /// A file to read in place of the rows in memory.
    source: Option<PathBuf>,
    output: Option<PathBuf>,
    threads: Option<usize>,
    memory: Option<usize>,
    #[serde(default)]
    reproducible: bool,
}

fn query(name: &str, rows: &Frame) -> Option<Aggregation> {
    let integer_sum = |column| IntegerSum::of([column]);
    let (integer_mean, mean) = (|column| IntegerMean::of([column]), Mean::of(["v3"]));
    let sum = Sum::of(["v3"]);
    let (keys, calls) = match name {
        "q1" => ("id1", vec![integer_sum("v1")]),
        "q2" => ("id1 id2", vec![integer_sum("v1")]),
        "q3" => ("id3", vec![integer_sum("v1"), mean]),
        "q4" => ("id4", vec![integer_mean("v1"), integer_mean("v2"), mean]),
        "q5" => ("id6", vec![integer_sum("v1"), integer_sum("v2"), sum]),
        "q6" => ("id4 id5", vec![Median::of(["v3"]), Deviation::of(["v3"])]),
        "q7" => ("id3", vec![Gap::of(["v1", "v2"])]),
        "q8" => ("id6", vec![TopTwo::of(["v3"])]),
        "q9" => ("id2 id4", vec![RSquared::of(["v1", "v2"])]),
        "q10" => ("id1 id2 id3 id4 id5 id6", vec![sum, Count::of([])]),
        "median" => ("id6", vec![Median::of(["v3"])]),
        _ => return None,
    };
    Some(rows.group_by(keys.split(' ')).agg(calls))
}

fn call(words: &str) -> udaf::Result<Call> {
    let (columns, constants) = words.split_once('=').unwrap_or((words, ""));
    let mut columns = columns.split_whitespace();
    let function = everyday::registry()?.aggregate(columns.next().unwrap_or_default())?;
    Ok(constants.split_whitespace().fold(function.of(columns), Call::constant))
}

fn run(request: Request, held: &mut Option<Frame>) -> Result<f64, Box<dyn Error>> {
    if let Some(paths) = request.load {
        *held = None;
        let mut batches = Vec::new();
        for path in paths {
            batches.extend(
                FileReader::try_new(File::open(path)?, None)?.collect::<Result<Vec<_>, _>>()?,
            );
        }
        *held = Some(Frame::from_batches(batches)?);
        return Ok(0.0);
    }
    let start = Instant::now();
    let rows = request.source.map(Frame::read).transpose()?.or(held.clone()).ok_or("no rows")?;
    let mut query = match request.call {
        Some(words) => rows.group_by(request.key.split_whitespace()).agg([call(&words)?]),
        None => request.query.and_then(|name| query(&name, &rows)).ok_or("no such query")?,
    };
    query = request.threads.into_iter().fold(query, |query, threads| query.threads(threads));
    query = request.memory.into_iter().fold(query, |query, bytes| query.memory_limit(bytes));
    if request.reproducible {
        query = query.reproducible();
    }
    let _result = match request.output {
        Some(path) => query.write(path).map(|()| None)?,
        None => Some(query.collect()?),
    };
    Ok(start.elapsed().as_secs_f64())
}

fn main() -> Result<(), Box<dyn Error>> {
    if !std::env::args().any(|argument| argument == "--serve") {
        println!("Run this benchmark with: scripts/bench h2o");
        return Ok(());
    }
    let mut held = None;
    for line in std::io::stdin().lines() {
        println!("{}", run(serde_json::from_str(&line?)?, &mut held)?);
    }
    Ok(())
}
