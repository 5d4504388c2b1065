//! Delimited text and JSON Lines.
//!
//! One thread at a time cuts the text into chunks of whole records. Any thread then splits a chunk
//! into the cells that the query needs, and parses them as the types that a sample suggested. A
//! cell that does not fit widens its column's type, and the query starts again.

mod chunks;
mod convert;
mod csv;
mod dates;
mod grid;
mod guess;
mod header;
mod json;
mod kind;
mod numbers;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use udaf_core::__private::names::quote;
use udaf_core::Result;

use self::chunks::{CHUNK_BYTES, Chunk, Chunks, SAMPLE_BYTES};
pub(super) use self::convert::{Reading, convert_one};
use self::csv::Dialect;
pub(super) use self::grid::Cell;
use self::grid::Grid;
pub(super) use self::guess::Guess;
use super::listing::Format;
use super::options::TextOptions;
use super::{Task, Tasks};
use crate::batch::Batch;
use crate::place::{InFile, file_name};

pub(super) struct TextFile {
    path: PathBuf,
    /// None for JSON Lines.
    dialect: Option<Dialect>,
    has_rows: bool,
}

pub(super) struct Wanted {
    pub(super) position: usize,
    pub(super) name: String,
    pub(super) reading: Reading,
}

/// What the cells of a wanted column suggest, after one of them did not fit.
pub(super) struct Misfit {
    pub(super) column: usize,
    pub(super) guess: Guess,
}

impl TextFile {
    pub(super) fn open(path: &Path, format: Format, options: &TextOptions) -> Result<Self> {
        let dialect = (format != Format::JsonLines)
            .then(|| header::find(path, format, options))
            .transpose()?;
        let mut file = Self { path: path.to_owned(), dialect, has_rows: false };
        for chunk in file.chunks(SAMPLE_BYTES, options)? {
            if file.split(&chunk?, &[], &[])?.row_count() > 0 {
                file.has_rows = true;
                break;
            }
        }
        Ok(file)
    }

    pub(super) fn is_json(&self) -> bool {
        self.dialect.is_none()
    }

    pub(super) fn has_rows(&self) -> bool {
        self.has_rows
    }

    fn chunks(&self, size: usize, options: &TextOptions) -> Result<Chunks> {
        let chunks = Chunks::open(&self.path, size, options)?;
        match &self.dialect {
            Some(dialect) => chunks.delimited(dialect.delimiter, dialect.data_start),
            None => Ok(chunks),
        }
    }

    fn split(&self, chunk: &Chunk, positions: &[usize], names: &[&str]) -> Result<Grid> {
        match &self.dialect {
            Some(dialect) => dialect.split(chunk, positions),
            None => json::split(chunk, names),
        }
    }

    /// Each column, with what a sample or the whole file says of its type.
    pub(super) fn observe(
        &self,
        whole: bool,
        options: &TextOptions,
    ) -> Result<Vec<(String, Guess)>> {
        let mut columns: Vec<(String, Guess)> = self
            .dialect
            .iter()
            .flat_map(|dialect| &dialect.names)
            .map(|name| (name.clone(), Guess::new(options)))
            .collect();
        let mut known: HashMap<String, usize> = HashMap::new();
        for chunk in self.chunks(SAMPLE_BYTES, options).in_file(&self.path)? {
            let chunk = chunk.in_file(&self.path)?;
            let names = match &self.dialect {
                Some(dialect) => dialect.names.clone(),
                None => json::keys(&chunk, known.len()).in_file(&self.path)?,
            };
            let positions: Vec<usize> = (0..names.len()).collect();
            let grid = self
                .split(&chunk, &positions, &names.iter().map(String::as_str).collect::<Vec<_>>())
                .in_file(&self.path)?;
            for (position, name) in names.iter().enumerate() {
                let column = if self.is_json() {
                    *known.entry(name.clone()).or_insert(columns.len())
                } else {
                    position
                };
                if column == columns.len() {
                    columns.push((name.clone(), Guess::new(options)));
                }
                self.observe_column(&mut columns[column].1, &chunk, &grid, position, name, options);
            }
            if !whole && grid.row_count() > 0 {
                break;
            }
        }
        if self.dialect.as_ref().is_some_and(|dialect| dialect.delimiter == b';')
            && !options.decimal_comma
        {
            columns.iter_mut().for_each(|(_, guess)| guess.distrust_points());
        }
        Ok(columns)
    }

    fn observe_column(
        &self,
        guess: &mut Guess,
        chunk: &Chunk,
        grid: &Grid,
        column: usize,
        name: &str,
        options: &TextOptions,
    ) {
        for (row, cell) in grid.cells(column).enumerate() {
            guess.observe(cell, options, || self.place(chunk, grid, row, name));
        }
    }

    fn place(&self, chunk: &Chunk, grid: &Grid, row: usize, column: &str) -> String {
        format!(
            "{}: line {}, column {}",
            file_name(&self.path),
            chunk.line_at(grid.row_start(row)),
            quote(column)
        )
    }

    pub(super) fn tasks<'a>(
        &'a self,
        wanted: Vec<Wanted>,
        options: &'a TextOptions,
        learn: impl Fn(Misfit) + Send + Sync + 'a,
    ) -> Result<Tasks<'a>> {
        let shared = Arc::new((wanted, learn));
        Ok(Box::new(self.chunks(CHUNK_BYTES, options)?.map(move |chunk| {
            let (chunk, shared) = (chunk.in_file(&self.path)?, Arc::clone(&shared));
            Ok(Task::new(chunk.weight, move |sink| {
                sink(self.decode(&chunk, &shared.0, options, &shared.1)?)
            }))
        })))
    }

    fn decode(
        &self,
        chunk: &Chunk,
        wanted: &[Wanted],
        options: &TextOptions,
        learn: &dyn Fn(Misfit),
    ) -> Result<Batch> {
        let (positions, names): (Vec<usize>, Vec<&str>) =
            wanted.iter().map(|column| (column.position, column.name.as_str())).unzip();
        let grid = self.split(chunk, &positions, &names).in_file(&self.path)?;
        let convert = |(column, Wanted { name, reading, .. }): (usize, &Wanted)| {
            reading.convert(&grid, column, options).map_err(|row| {
                let mut guess = Guess::new(options);
                self.observe_column(&mut guess, chunk, &grid, column, name, options);
                learn(Misfit { column, guess });
                reading
                    .refusal(grid.cell(column, row), options)
                    .within(self.place(chunk, &grid, row, name))
            })
        };
        // Every column is tried, so that one new start serves them all.
        let columns: Vec<_> = wanted.iter().enumerate().map(convert).collect();
        Ok(Batch { columns: columns.into_iter().collect::<Result<_>>()?, rows: grid.row_count() })
    }
}
