//! Runs the standard aggregates over files, as `udaf summarize` does.

fn main() -> std::process::ExitCode {
    udaf_cli::summarize(Ok(udaf::functions::registry()))
}
