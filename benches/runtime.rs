//! The runtime's side of the benchmarks. It answers each line of its input with the seconds taken.

use std::error::Error;
use std::fs::File;
use std::path::PathBuf;
use std::time::Instant;

use arrow_ipc::reader::FileReader;
use udaf::chrono::NaiveDate;
use udaf::prelude::*;
use udaf::{ScalarCall, ScalarFunction};

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Request {
    /// Arrow files to hold in memory from now on.
    load: Vec<PathBuf>,
    /// What to read in place of the rows in memory.
    source: Option<PathBuf>,
    keys: Vec<String>,
    /// Each function, with its columns and its filter.
    calls: Vec<(String, Vec<String>, Option<String>)>,
    filter: Option<String>,
    /// The time and the span of a rolling query, which is written to `output`.
    rolling: Option<(String, String)>,
    /// Keeps only so many groups, with the greatest first result.
    top: Option<usize>,
    output: Option<PathBuf>,
    threads: Option<usize>,
    memory: Option<usize>,
    reproducible: bool,
}

/// The suite's SQL, as a user of the runtime writes it.
fn expression(sql: &str) -> ScalarCall {
    const LAST: NaiveDate = NaiveDate::from_ymd_opt(1998, 9, 2).unwrap();
    match sql {
        "l_shipdate <= '1998-09-02'" => {
            ScalarFunction::new("is_shipped", |day: NaiveDate| day <= LAST).of(["l_shipdate"])
        }
        "l_shipmode LIKE '%AIR'" => {
            ScalarFunction::new("is_by_air", |mode: &str| mode.ends_with("AIR")).of(["l_shipmode"])
        }
        column => column.into(),
    }
}

fn run(request: Request, held: &mut Option<Frame>) -> Result<f64, Box<dyn Error>> {
    if !request.load.is_empty() {
        let mut batches = Vec::new();
        for path in request.load {
            for batch in FileReader::try_new(File::open(path)?, None)? {
                batches.push(batch?);
            }
        }
        *held = Some(Frame::from_batches(batches)?);
        return Ok(0.0);
    }
    let (registry, start) = (benched::registry()?, Instant::now());
    let rows = request.source.map(Frame::read).transpose()?.or(held.clone()).ok_or("no rows")?;
    let rows = request.filter.iter().fold(rows, |rows, sql| rows.filter(expression(sql)));
    let mut calls = Vec::new();
    for (function, columns, filter) in &request.calls {
        let call = registry.aggregate(function)?.of(columns.iter().map(String::as_str));
        let call = call.name(&format!("x{}", calls.len()));
        calls.push(filter.iter().fold(call, |call, sql| call.filter(expression(sql))));
    }
    let rows = request.threads.into_iter().fold(rows, |rows, threads| rows.threads(threads));
    let rows = request.memory.into_iter().fold(rows, |rows, bytes| rows.memory_limit(bytes));
    let rows = if request.reproducible { rows.reproducible() } else { rows };
    let groups = rows.group_by(request.keys.iter().map(String::as_str));
    if let (Some((time, span)), Some(path)) = (&request.rolling, &request.output) {
        groups.rolling(time).agg(calls.into_iter().map(|call| call.within(&**span))).write(path)?;
        return Ok(start.elapsed().as_secs_f64());
    }
    let query = groups.agg(calls);
    let _result = match (request.top, &request.output) {
        (None, None) => Some(query.collect()?),
        (None, Some(path)) => query.write(path).map(|()| None)?,
        (Some(rows), path) => {
            let top = query.collect()?.sort_by_desc(["x0"])?.head(rows);
            path.iter().try_for_each(|path| top.write(path)).map(|()| Some(top))?
        }
    };
    Ok(start.elapsed().as_secs_f64())
}

fn main() -> Result<(), Box<dyn Error>> {
    if !std::env::args().any(|argument| argument == "--serve") {
        println!("Run this with scripts/bench");
        return Ok(());
    }
    let mut held = None;
    for line in std::io::stdin().lines() {
        println!("{}", run(serde_json::from_str(&line?)?, &mut held)?);
    }
    Ok(())
}
