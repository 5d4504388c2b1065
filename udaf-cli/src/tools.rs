//! Other programs.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::Result;

/// What it prints. Its complaints go to the terminal.
pub(crate) fn output(command: &mut Command, purpose: &str) -> Result<String> {
    let name = command.get_program().display().to_string();
    let outcome = command.stderr(Stdio::inherit()).output();
    let outcome = outcome.map_err(|cause| format!("cannot run `{name}` to {purpose}: {cause}"))?;
    let text = String::from_utf8_lossy(&outcome.stdout).trim().to_owned();
    match outcome.status.success() {
        true => Ok(text),
        false => Err(format!("`{name}` failed to {purpose}\n{text}").trim_end().into()),
    }
}

pub(crate) fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// That of the active virtual environment, which comes first on the path.
pub(crate) fn python() -> Command {
    Command::new(if cfg!(windows) { "python" } else { "python3" })
}

/// The folder of a Python package, if Python and the package are installed.
pub(crate) fn python_package(name: &str) -> Option<PathBuf> {
    let script = "import importlib.util as i, sys; s = i.find_spec(sys.argv[1]); print(s.origin if s else '')";
    let origin = output(python().args(["-c", script, name]), "find a package").ok()?;
    PathBuf::from(origin).parent().map(PathBuf::from)
}

pub(crate) fn java() -> Command {
    Command::new(
        std::env::var_os("JAVA_HOME")
            .map_or("java".into(), |home| PathBuf::from(home).join("bin/java")),
    )
}
