//! The program `udaf`.

mod build;
mod tools;

use std::process::ExitCode;

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Aggregate functions that are written once, for every engine.
#[derive(Parser)]
#[command(name = "udaf", version)]
enum Command {
    Build(build::Build),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Build(build) => build.run(),
    };
    outcome
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
