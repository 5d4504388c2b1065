//! Small tables in, text out.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use udaf::arrow::array::{ArrayRef, RecordBatch};
use udaf::engine::value::format_cell;
use udaf::prelude::*;
use udaf::{Aggregation, Result, State};

pub fn column<T: Column>(values: impl IntoIterator<Item = T>) -> ArrayRef {
    udaf_core::__runtime::encode(&values.into_iter().collect::<Vec<T>>()).unwrap()
}

pub fn texts<'a>(values: impl IntoIterator<Item = &'a str>) -> ArrayRef {
    column(values.into_iter().map(String::from))
}

pub fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    let nullable = columns.map(|(name, column)| (name, column, true));
    RecordBatch::try_from_iter_with_nullable(nullable).unwrap()
}

pub fn frame<const N: usize>(columns: [(&str, ArrayRef); N]) -> Frame {
    Frame::from_batches([batch(columns)]).unwrap()
}

/// Each row as its cells, with `|` between them.
pub fn lines(table: &Table) -> Vec<String> {
    let line = |batch: &RecordBatch, row| {
        batch.columns().iter().map(|cell| format_cell(cell, row)).collect::<Vec<_>>().join("|")
    };
    let rows = |batch| (0..RecordBatch::num_rows(batch)).map(move |row| line(batch, row));
    table.batches().iter().flat_map(rows).collect()
}

#[track_caller]
pub fn results(query: &Aggregation) -> Vec<String> {
    lines(&query.collect().unwrap().sorted().unwrap())
}

#[track_caller]
pub fn assert_fails<T: Debug>(outcome: Result<T>, words: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "expected {words:?} in: {message}");
}

/// The same buffers under a changed description.
pub fn edit_manifest(state: &State, edit: impl FnOnce(&mut serde_json::Value)) -> Result<State> {
    let mut schema = state.try_batches().unwrap()[0].schema_ref().as_ref().clone();
    let text = schema.metadata.get_mut("udaf.state").unwrap();
    let mut manifest = serde_json::from_str(text).unwrap();
    edit(&mut manifest);
    *text = manifest.to_string();
    let schema = std::sync::Arc::new(schema);
    let relabel =
        |old: &RecordBatch| RecordBatch::try_new(schema.clone(), old.columns().to_vec()).unwrap();
    Ok(State::from_batches(state.try_batches().unwrap().iter().map(relabel))?.remove(0))
}

pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn names(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

/// The repository's own folder.
pub fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

/// `cargo test` builds the program and the examples beside the tests.
pub fn built(name: &str) -> PathBuf {
    let tests = std::env::current_exe().unwrap();
    let path = tests.parent().unwrap().with_file_name(name);
    let path = path.with_extension(std::env::consts::EXE_EXTENSION);
    assert!(path.exists(), "build this first: cargo build --bins --examples");
    path
}

pub fn example(name: &str) -> Command {
    let mut command = Command::new(built(&format!("examples/{name}")));
    command.current_dir(root());
    command
}

pub fn udaf_summarize() -> Command {
    let mut command = Command::new(built("udaf"));
    command.arg("summarize");
    command
}

#[track_caller]
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
