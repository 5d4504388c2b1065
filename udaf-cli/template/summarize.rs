//! `udaf summarize`, with this crate's aggregates.

fn main() -> std::process::ExitCode {
    udaf_cli::summarize({{name}}::registry())
}
