//! Finds the files behind some paths, and the format of each.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use udaf_core::{Result, error};

use super::folder;
use crate::place::InFile;

/// What Spark and Hive name the folder of a null.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Csv,
    Tsv,
    JsonLines,
    Parquet,
    ArrowFile,
    ArrowStream,
}

pub(super) struct Listed {
    pub(super) path: PathBuf,
    pub(super) size: u64,
    /// The `name=value` folders above it, with `None` for a null.
    pub(super) partition: Vec<(String, Option<String>)>,
}

/// Files as given, and those of a folder by name.
pub(super) fn list(paths: &[PathBuf]) -> Result<Vec<Listed>> {
    let mut files = Vec::new();
    let mut visited = HashSet::new();
    for path in paths {
        let before = files.len();
        visit(path, &[], &mut visited, &mut files)?;
        if files.len() == before {
            return Err(error!(Io, "the folder has no data files")).in_file(path);
        }
        if path.is_dir() {
            path.canonicalize()
                .in_file(path)?
                .ancestors()
                .skip(1)
                .try_for_each(folder::check_table_format)?;
            folder::check_strays(
                &files[before..].iter().map(|file| &*file.path).collect::<Vec<_>>(),
            )?;
        }
    }
    if files.is_empty() { Err(error!(Plan, "no files were given")) } else { Ok(files) }
}

fn visit(
    path: &Path,
    partition: &[(String, Option<String>)],
    visited: &mut HashSet<PathBuf>,
    files: &mut Vec<Listed>,
) -> Result<()> {
    let metadata = path.metadata().in_file(path)?;
    if !metadata.is_file() && !metadata.is_dir() {
        return Err(error!(
            Io,
            "a pipe or device cannot be read twice, as finding the schema needs; save it to a file"
        ))
        .in_file(path);
    }
    if !visited.insert(path.canonicalize().in_file(path)?) {
        return Err(error!(Plan, "this is among the inputs twice, so its rows would count twice"))
            .in_file(path);
    }
    if metadata.is_file() {
        files.push(Listed {
            path: path.to_owned(),
            size: metadata.len(),
            partition: partition.to_vec(),
        });
        return Ok(());
    }
    folder::check_table_format(path)?;
    for entry in folder::entries(path)? {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let column = name.split_once('=').filter(|_| entry.is_dir());
        let column = column
            .map(|(name, value)| (decode(name), (value != NULL_PARTITION).then(|| decode(value))));
        let partition: Vec<_> = partition.iter().cloned().chain(column).collect();
        visit(&entry, &partition, visited, files)?;
    }
    Ok(())
}

pub(super) fn first_bytes(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path)?.take(8).read_to_end(&mut start).map(|_| start)
}

pub(super) fn format_of(path: &Path, always_csv: bool) -> Result<Format> {
    Ok(match (first_bytes(path)?.as_slice(), folder::extension_of(path).as_str()) {
        ([b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..], _) => {
            return Err(error!(
                Data,
                "this is a workbook or a zip archive; save it as CSV, or unpack it"
            ));
        }
        ([0x28, 0xb5, 0x2f, 0xfd, ..] | [0xfd, b'7', b'z', b'X', b'Z', ..], _) | (_, "bz2") => {
            return Err(error!(Data, "of compressed text, only gzip is read; unpack the file"));
        }
        (_, "tsv" | "tab") => Format::Tsv,
        _ if always_csv => Format::Csv,
        (_, "parquet") | ([b'P', b'A', b'R', b'1', ..0x20, ..], _) => Format::Parquet,
        ([0xff, 0xff, 0xff, 0xff, ..], _) => Format::ArrowStream,
        (_, "arrow" | "arrows" | "ipc" | "feather")
        | ([b'A', b'R', b'R', b'O', b'W', b'1', 0, 0], _) => Format::ArrowFile,
        (_, "jsonl" | "ndjson" | "json") | ([b'{', b'"', ..] | [b'[', b'{', ..], _) => {
            Format::JsonLines
        }
        _ => Format::Csv,
    })
}
