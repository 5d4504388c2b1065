//! The command `udaf summarize`, over a registry of your own.
//!
//! ```no_run
//! # fn registry() -> udaf::Result<udaf::Registry> { Ok(udaf::Registry::new()) }
//! fn main() -> std::process::ExitCode {
//!     udaf_cli::summarize(registry())
//! }
//! ```

mod summarize;

use std::process::ExitCode;

use clap::CommandFactory;
use udaf::Registry;

/// Groups and aggregates the files that the program's arguments name. `--help` lists them.
pub fn summarize(registry: udaf::Result<Registry>) -> ExitCode {
    match summarize::Options::command().try_get_matches() {
        Ok(matches) => summarize::run(&matches, registry),
        Err(usage) if usage.use_stderr() => {
            eprintln!("{}", usage.to_string().trim_end());
            ExitCode::FAILURE
        }
        Err(help) => help.exit(),
    }
}

/// What the program `udaf` uses. It may change in any release.
#[doc(hidden)]
pub mod __support {
    pub use crate::summarize::streams::print;
    pub use crate::summarize::{Options, run};
}
