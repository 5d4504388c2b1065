//! Runs `cargo build` with the arguments given, and makes each `cdylib` a `.duckdb_extension` file.

mod package;

use std::env::consts::DLL_EXTENSION;
use std::error::Error;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use serde_json::Value;

use self::package::package;

const HELP: &str = "\
Runs `cargo build`, makes each cdylib a .duckdb_extension file, and prints its path.
`udaf build duckdb` does the same for the crate in this folder.

Usage: udaf-duckdb [ARGUMENTS OF CARGO BUILD]...

Example: udaf-duckdb --release --features duckdb";

fn run() -> Result<(), Box<dyn Error>> {
    if std::env::args_os().any(|argument| argument == "--help" || argument == "-h") {
        println!("{HELP}");
        return Ok(());
    }
    let build = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["build", "--message-format=json-render-diagnostics"])
        .args(std::env::args_os().skip(1))
        .stderr(Stdio::inherit())
        .output()?;
    if !build.status.success() {
        return Err("the build failed".into());
    }
    let messages = serde_json::Deserializer::from_slice(&build.stdout).into_iter::<Value>();
    let mut found = false;
    for message in messages.map_while(Result::ok) {
        let texts =
            |list: &Value| serde_json::from_value::<Vec<String>>(list.clone()).unwrap_or_default();
        let library =
            texts(&message["filenames"]).into_iter().find(|file| file.ends_with(DLL_EXTENSION));
        let is_extension = texts(&message["target"]["crate_types"]).contains(&"cdylib".into());
        if let (true, Some(library), Some(name)) =
            (is_extension, library, message["target"]["name"].as_str())
        {
            let id = message["package_id"].as_str().unwrap_or_default();
            let version = id.rsplit(['@', '#']).next().unwrap_or_default();
            println!("{}", package(Path::new(&library), name, version)?.display());
            found = true;
        }
    }
    if found { Ok(()) } else { Err(r#"no library was built with crate-type = ["cdylib"]"#.into()) }
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
