//! Which of a folder's files are its data.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use udaf_core::__runtime::names::quote;
use udaf_core::{Result, error};

use crate::place::InFile;

const DATA_EXTENSIONS: [&str; 11] = [
    "csv", "tsv", "tab", "jsonl", "ndjson", "json", "parquet", "arrow", "arrows", "ipc", "feather",
];
/// What editors, and copies that are under way, add to a name.
const LEFTOVER_ENDINGS: [&str; 10] =
    ["~", "#", "._copying_", ".bak", ".orig", ".tmp", ".crc", ".crdownload", ".download", ".md"];
const NOTES: [&str; 5] = ["readme", "license", "licence", "thumbs.db", "desktop.ini"];

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// In lower case, and past a `.gz`. Empty if there is none.
pub(super) fn extension_of(path: &Path) -> String {
    let name = name_of(path).to_lowercase();
    name.trim_end_matches(".gz").rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
}

fn is_named_as_data(path: &Path) -> bool {
    DATA_EXTENSIONS.contains(&extension_of(path).as_str())
}

/// Its folders and files by name, without the hidden ones, notes and leftovers.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.in_file(folder)?;
    entries.retain(|entry| {
        let name = name_of(entry).to_lowercase();
        if entry.is_dir() {
            return !name.starts_with('.') && (!name.starts_with('_') || name.contains('='));
        }
        let is_note =
            NOTES.iter().any(|note| name == *note || name.strip_suffix(".txt") == Some(note));
        let is_leftover =
            name.starts_with("~$") || LEFTOVER_ENDINGS.iter().any(|end| name.ends_with(end));
        !name.starts_with(['.', '_']) && !is_note && !is_leftover
    });
    entries.sort();
    Ok(entries)
}

/// Refuses a file that may not be data, or may be a copy, among those found in a folder.
pub(super) fn check_strays(files: &[&Path]) -> Result<()> {
    let advice = "move it away, or list the files to read";
    if let Some(data) = files.iter().find(|file| is_named_as_data(file)) {
        // Hive and Hadoop give their files no extension.
        let is_part = |file: &Path| {
            let name = name_of(file);
            extension_of(file).is_empty()
                && name.trim_start_matches("part-").starts_with(char::is_numeric)
        };
        let is_stray = |file: &&&Path| !is_named_as_data(file) && !is_part(file);
        if let Some(stray) = files.iter().find(is_stray) {
            let data = quote(&name_of(data));
            return Err(error!(
                Plan,
                "beside files such as {data}, this may not be data; {advice}"
            ))
            .in_file(stray);
        }
    }
    let all: HashSet<&Path> = files.iter().copied().collect();
    let is_packed_copy = |file: &&&Path| {
        name_of(file).ends_with(".gz") && all.contains(file.with_extension("").as_path())
    };
    files.iter().find(is_packed_copy).map_or(Ok(()), |copy| {
        Err(error!(Plan, "this may be a copy of the file beside it; {advice}")).in_file(copy)
    })
}

/// Refuses the folder of a table whose log says which of its files count.
pub(super) fn check_table_format(folder: &Path) -> Result<()> {
    let is_iceberg = || {
        let mut entries = folder.join("metadata").read_dir().into_iter().flatten().flatten();
        entries.any(|entry| name_of(&entry.path()).contains(".metadata.json"))
    };
    let (format, engines) = if folder.join("_delta_log").is_dir() {
        ("Delta Lake", "Spark or DuckDB")
    } else if folder.join(".hoodie").is_dir() {
        ("Hudi", "Spark")
    } else if is_iceberg() {
        ("Iceberg", "Spark or DuckDB")
    } else {
        return Ok(());
    };
    Err(error!(
        Plan,
        "this {format} table keeps files that no longer count; read it with {engines}"
    ))
    .in_file(folder)
}
