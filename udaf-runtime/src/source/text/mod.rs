//! Delimited text and JSON Lines.
//!
//! One thread at a time cuts the text into chunks of whole records. Any thread then splits a chunk
//! into the cells that the query needs, and parses them as the types that a sample suggested. A
//! cell that does not fit widens its column's type, and the query starts again.

mod advice;
mod chunk;
mod chunks;
mod convert;
mod csv;
mod dates;
mod grid;
mod guess;
mod header;
mod json;
mod kind;
mod looks;
mod nested;
mod numbers;
mod order;
mod reading;
mod sample;
mod syntax;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use udaf_core::__runtime::names::quote;
use udaf_core::Result;

use self::chunk::Chunk;
use self::chunks::{CHUNK_BYTES, Chunks, SAMPLE_BYTES};
pub(super) use self::convert::convert_one;
use self::csv::Dialect;
pub(super) use self::grid::Cell;
use self::grid::Grid;
pub(super) use self::guess::Guess;
pub(crate) use self::numbers::Styles;
pub(super) use self::reading::{Given, Reading};
use self::sample::Sample;
pub(crate) use self::sample::USUAL_DELIMITERS;
use super::listing::Format;
use super::options::TextOptions;
use super::{Task, Tasks};
use crate::batch::Batch;
use crate::parallel;
use crate::place::{InFile, file_name};

pub(super) struct TextFile {
    path: PathBuf,
    /// None for JSON Lines.
    dialect: Option<Dialect>,
    has_rows: bool,
}

/// What a scan takes from one file.
pub(super) struct Wanted<'a> {
    /// The columns that the file is known to have.
    pub(super) known: &'a [String],
    /// Each column to split out: its position among those, if it has one, and its name.
    pub(super) cells: Vec<(usize, &'a str)>,
    /// Each array to make: which of `cells` it is made of, and how.
    pub(super) arrays: Vec<(usize, Reading)>,
}

/// Refuses files whose first rows may not be headers.
pub(super) fn check_headers<'a>(
    files: impl Iterator<Item = &'a TextFile>,
    options: &TextOptions,
) -> Result<()> {
    let delimited = files.filter_map(|file| Some((file.path.as_path(), file.dialect.as_ref()?)));
    let is_open = !options.no_header && options.skip_rows.is_none();
    let named = delimited.filter(|(_, dialect)| is_open && !dialect.names.is_empty());
    header::check_agreement(&named.collect::<Vec<_>>())
}

impl TextFile {
    pub(super) fn open(path: &Path, format: Format, options: &TextOptions) -> Result<Self> {
        let dialect = (format != Format::JsonLines)
            .then(|| header::dialect(Sample::read(path, format, options)?, options))
            .transpose()?;
        let mut file = Self { path: path.to_owned(), dialect, has_rows: false };
        for chunk in file.chunks(SAMPLE_BYTES, options)? {
            if file.split(&file.prepared(chunk?), &[], &[], options)?.row_count() > 0 {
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
            Some(dialect) => chunks.delimited(dialect.syntax, dialect.data_start),
            None => Ok(chunks),
        }
    }

    fn prepared(&self, mut chunk: Chunk) -> Chunk {
        if self.is_json() {
            json::quote_not_finite(&mut chunk);
        }
        chunk
    }

    fn split(
        &self,
        chunk: &Chunk,
        cells: &[(usize, &str)],
        known: &[String],
        options: &TextOptions,
    ) -> Result<Grid> {
        let (positions, names): (Vec<usize>, Vec<&str>) = cells.iter().copied().unzip();
        match &self.dialect {
            Some(dialect) => dialect.split(chunk, &positions, options),
            None => json::split(chunk, &names, known),
        }
    }

    /// Each column, with what a sample says of its type; or the whole file, read on these threads.
    pub(super) fn observe(
        &self,
        whole: Option<usize>,
        options: &TextOptions,
    ) -> Result<Vec<(String, Guess)>> {
        let names = self.dialect.iter().flat_map(|dialect| &dialect.names);
        let mut columns: Vec<_> = names.map(|name| (name.clone(), Guess::new(options))).collect();
        let mut positions: HashMap<String, usize> = HashMap::new();
        let (size, threads) = whole.map_or((SAMPLE_BYTES, 1), |threads| (CHUNK_BYTES, threads));
        let mut chunks = self.chunks(size, options)?.peekable();
        let (pool, mut has_rows) = (parallel::Threads::new(threads), false);
        // A few chunks at a time, so that memory does not grow with the file.
        while chunks.peek().is_some() && (whole.is_some() || !has_rows) {
            let some = chunks.by_ref().take(whole.map_or(1, |threads| 4 * threads));
            let observe = |chunk: Result<Chunk>| {
                let chunk = self.prepared(chunk?);
                self.observe_chunk(&chunk, options).map(|seen| (seen, chunk))
            };
            for ((rows, seen), chunk) in pool.map(some, observe)? {
                has_rows |= rows > 0;
                for (mut position, (name, guess)) in seen.into_iter().enumerate() {
                    if self.is_json() {
                        position = *positions.entry(name.clone()).or_insert(columns.len());
                    }
                    match columns.get_mut(position) {
                        Some((_, known)) => known.merge(&guess),
                        None => columns.push((name, guess)),
                    }
                }
                json::check_key_count(columns.len(), &chunk, 0)?;
            }
        }
        let has_semicolons = self.dialect.as_ref().is_some_and(|own| own.syntax.delimiter == b';');
        if has_semicolons && options.decimal_mark().is_none() {
            columns.iter_mut().for_each(|(_, guess)| guess.distrust_points());
        }
        Ok(columns)
    }

    /// The number of rows, and the columns.
    fn observe_chunk(
        &self,
        chunk: &Chunk,
        options: &TextOptions,
    ) -> Result<(usize, Vec<(String, Guess)>)> {
        let names =
            self.dialect.as_ref().map_or_else(|| json::keys(chunk), |own| Ok(own.names.clone()))?;
        let cells: Vec<_> = names.iter().map(String::as_str).enumerate().collect();
        let grid = self.split(chunk, &cells, &names, options)?;
        let guess = |&(column, name): &(usize, &str)| {
            (name.to_owned(), self.guess(chunk, &grid, column, name, options))
        };
        Ok((grid.row_count(), cells.iter().map(guess).collect()))
    }

    fn guess(
        &self,
        chunk: &Chunk,
        grid: &Grid,
        column: usize,
        name: &str,
        options: &TextOptions,
    ) -> Guess {
        let mut guess = Guess::new(options);
        guess.observe(grid.columns[column].cells(), options, |row| {
            self.place(chunk, grid, row, name)
        });
        guess
    }

    fn place(&self, chunk: &Chunk, grid: &Grid, row: usize, column: &str) -> String {
        let line = chunk.line_at(grid.row_start(row));
        format!("{}: line {line}, column {}", file_name(&self.path), quote(column))
    }

    /// `learn` is told what the cells of one of the wanted arrays suggest, after one did not fit.
    pub(super) fn tasks<'a>(
        &'a self,
        wanted: Wanted<'a>,
        options: &'a TextOptions,
        learn: impl Fn(usize, Guess) + Send + Sync + 'a,
    ) -> Result<Tasks<'a>> {
        let shared = Arc::new((wanted, learn));
        Ok(Box::new(self.chunks(CHUNK_BYTES, options)?.map(move |chunk| {
            let (chunk, shared) = (chunk.in_file(&self.path)?, Arc::clone(&shared));
            Ok(Task::new(chunk.weight, move |sink| {
                sink(self.decode(&self.prepared(chunk), &shared.0, options, &shared.1)?)
            }))
        })))
    }

    fn decode(
        &self,
        chunk: &Chunk,
        wanted: &Wanted<'_>,
        options: &TextOptions,
        learn: &dyn Fn(usize, Guess),
    ) -> Result<Batch> {
        let grid = self.split(chunk, &wanted.cells, wanted.known, options).in_file(&self.path)?;
        if let Some(dialect) = &self.dialect {
            let is_read = |position| wanted.cells.iter().any(|(own, _)| *own == position);
            dialect.check_totals(chunk, &grid, is_read, options).in_file(&self.path)?;
        }
        let convert = |(array, (column, reading)): (usize, &(usize, Reading))| {
            let name = wanted.cells[*column].1;
            reading.convert(&grid.columns[*column], options).map_err(|(row, error)| {
                learn(array, self.guess(chunk, &grid, *column, name, options));
                error.within(self.place(chunk, &grid, row, name))
            })
        };
        // Every column is tried, so that one new start serves them all.
        let columns: Vec<_> = wanted.arrays.iter().enumerate().map(convert).collect();
        Ok(Batch { columns: columns.into_iter().collect::<Result<_>>()?, rows: grid.row_count() })
    }
}
