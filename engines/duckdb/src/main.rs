//! Runs `cargo build` with the arguments given, and makes each `cdylib` a `.duckdb_extension` file.

use std::env::consts::{ARCH, DLL_EXTENSION, OS};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use serde_json::Value;

/// Makes the footer a custom section of a WebAssembly file too, as DuckDB's own builds do.
const SECTION_HEADER: &[u8] = b"\x00\x93\x04\x10duckdb_signature\x80\x04";
const FIELD_BYTES: usize = 32;
const SIGNATURE_BYTES: usize = 256;

/// DuckDB's name for this machine.
fn platform() -> String {
    let system = if OS == "macos" { "osx" } else { OS };
    let processor = if ARCH == "aarch64" { "arm64" } else { "amd64" };
    format!("{system}_{processor}{}", if cfg!(target_env = "musl") { "_musl" } else { "" })
}

fn package(library: &Path, name: &str, version: &str) -> std::io::Result<PathBuf> {
    let mut bytes = std::fs::read(library)?;
    bytes.extend(SECTION_HEADER);
    for field in ["", "", "", "C_STRUCT", version, "v1.2.0", &platform(), "4"] {
        bytes.extend(field.bytes().chain(std::iter::repeat(0)).take(FIELD_BYTES));
    }
    bytes.extend([0; SIGNATURE_BYTES]);
    let target = library.with_file_name(format!("{name}.duckdb_extension"));
    // A new file, so that a DuckDB that has the old one loaded keeps it whole.
    let partial = target.with_extension("partial");
    std::fs::write(&partial, bytes)?;
    std::fs::rename(partial, &target).map(|()| target)
}

fn run() -> Result<(), Box<dyn Error>> {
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
