//! Makes a library a `.duckdb_extension` file.

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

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

pub(crate) fn package(library: &Path, name: &str, version: &str) -> std::io::Result<PathBuf> {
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
