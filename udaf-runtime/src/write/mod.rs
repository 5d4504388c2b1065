//! Writes results, batch by batch, from any thread.

mod delimited;
mod draft;
mod json;
mod replacement;
mod row_groups;
mod zoned;

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use arrow_array::RecordBatch;
use arrow_ipc::writer::FileWriter;
use arrow_schema::SchemaRef;
use udaf_core::__runtime::names::quote;
use udaf_core::engine::catch_panic;
use udaf_core::{Result, error};

use self::delimited::Delimited;
pub(crate) use self::replacement::{Replacement, resolve};
use self::row_groups::RowGroups;
use crate::batch::Batch;
use crate::parallel::{lock, unlock};
use crate::place::InFile;
use crate::provenance::{Provenance, is_same};
use crate::state::State;

/// A file to write, in the format of its extension: `.csv`, `.tsv`, `.jsonl`, `.parquet` or `.arrow`.
///
/// A path converts into one. The file is replaced atomically, once everything is written.
#[derive(Clone, Debug)]
#[must_use]
pub struct Output {
    path: PathBuf,
    exact_text: bool,
    state: Option<(State, PathBuf)>,
}

// The state that it saves is only read, so a panic leaves nothing half changed.
impl std::panic::UnwindSafe for Output {}
impl std::panic::RefUnwindSafe for Output {}

impl Output {
    /// The file at this path.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().to_owned(), exact_text: false, state: None }
    }

    /// In CSV, leaves out the apostrophe that keeps a spreadsheet from running text as a formula.
    pub fn exact_text(self) -> Self {
        Self { exact_text: true, ..self }
    }

    /// Also saves a state, once the rows are written and just before their file appears.
    ///
    /// If the rows fail, the state is not saved. If the save is refused, there is no output.
    pub fn saving(self, state: &State, path: impl AsRef<Path>) -> Self {
        Self { state: Some((state.clone(), path.as_ref().to_owned())), ..self }
    }

    fn check(&self, provenance: &Provenance) -> Result<()> {
        provenance.check_output(&self.path).in_file(&self.path)?;
        crate::state::check_not_a_state(&self.path).in_file(&self.path)?;
        let Some((state, path)) = &self.state else { return Ok(()) };
        state.provenance.check_output(&self.path).in_file(&self.path)?;
        if is_same(&resolve(&self.path).in_file(&self.path)?, &resolve(path).in_file(path)?) {
            return Err(error!(Plan, "the result and the state need a file each")).in_file(path);
        }
        Ok(())
    }
}

impl<P: AsRef<Path>> From<P> for Output {
    fn from(path: P) -> Self {
        Self::new(path)
    }
}

pub(crate) struct Writer<'a> {
    path: &'a Path,
    state: Option<&'a (State, PathBuf)>,
    format: Format,
}

enum Format {
    Delimited(Delimited, Mutex<Replacement>),
    JsonLines(Mutex<Replacement>),
    Parquet(Box<RowGroups>),
    Arrow(Box<Mutex<FileWriter<Replacement>>>),
}

impl<'a> Writer<'a> {
    pub(crate) fn create(
        output: &'a Output,
        schema: &SchemaRef,
        provenance: &Provenance,
    ) -> Result<Self> {
        output.check(provenance)?;
        let Output { path, exact_text, state } = output;
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let create = || {
            Ok(match extension.as_str() {
                "csv" | "tsv" => {
                    let text = Delimited {
                        delimiter: if extension == "tsv" { b'\t' } else { b',' },
                        exact_text: *exact_text,
                    };
                    let mut file = Replacement::new(path)?;
                    file.write_all(&text.header(schema))?;
                    Format::Delimited(text, Mutex::new(file))
                }
                "jsonl" | "ndjson" => Format::JsonLines(Mutex::new(
                    check_names(schema).and_then(|()| Replacement::new(path))?,
                )),
                "parquet" => Format::Parquet(Box::new(
                    check_names(schema)
                        .and_then(|()| RowGroups::new(Replacement::new(path)?, schema))?,
                )),
                "arrow" => Format::Arrow(Box::new(Mutex::new(FileWriter::try_new(
                    Replacement::new(path)?,
                    schema,
                )?))),
                _ => {
                    return Err(error!(
                        Plan,
                        "the name must end in .csv, .tsv, .jsonl, .parquet or .arrow"
                    ));
                }
            })
        };
        Ok(Self { path, state: state.as_ref(), format: catch_panic(create).in_file(path)? })
    }

    pub(crate) fn write(&self, batch: &RecordBatch) -> Result<()> {
        let append = |bytes: Vec<u8>, file: &Mutex<Replacement>| Ok(lock(file).write_all(&bytes)?);
        let write = || match &self.format {
            Format::Delimited(text, file) => append(text.rows(batch)?, file),
            Format::JsonLines(file) => append(json::json_lines(batch)?, file),
            Format::Parquet(row_groups) => row_groups.write(Batch::from(batch)),
            Format::Arrow(writer) => Ok(lock(writer).write(batch)?),
        };
        catch_panic(write).in_file(self.path)
    }

    pub(crate) fn finish(self) -> Result<()> {
        let finish = || {
            let mut file = match self.format {
                Format::Delimited(_, file) | Format::JsonLines(file) => unlock(file),
                Format::Parquet(row_groups) => row_groups.finish()?,
                Format::Arrow(writer) => unlock(*writer).into_inner()?,
            };
            file.sync()?;
            Ok(file)
        };
        let file = catch_panic(finish).in_file(self.path)?;
        self.state.map_or(Ok(()), |(state, path)| state.save(path))?;
        file.commit().in_file(self.path)
    }
}

/// In these formats a second column of one name would hide the first.
fn check_names(schema: &SchemaRef) -> Result<()> {
    let mut seen = HashSet::new();
    match schema.fields().iter().find(|field| !seen.insert(field.name())) {
        Some(field) => Err(error!(
            Plan,
            "two columns are named {}; give one of them another name",
            quote(field.name())
        )),
        None => Ok(()),
    }
}
