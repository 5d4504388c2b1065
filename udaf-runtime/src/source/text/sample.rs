//! The first records of delimited text, and the delimiter that they show.

use std::path::Path;

use udaf_core::Result;

use super::chunk::Chunk;
use super::chunks::{Chunks, MOST_RECORD_BYTES, SAMPLE_BYTES, too_long};
use super::looks::looks_like_number;
use super::syntax::Syntax;
use crate::source::listing::Format;
use crate::source::options::TextOptions;

const SAMPLE_ROWS: usize = 64;
pub(crate) const USUAL_DELIMITERS: [char; 4] = ['\t', ',', ';', '|'];

pub(super) struct Sample {
    pub(super) chunk: Chunk,
    pub(super) syntax: Syntax,
    /// Without the empty ones.
    pub(super) rows: Vec<Row>,
    /// Where the lines that `skip_rows` leaves begin.
    pub(super) start: usize,
}

pub(super) struct Row {
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) cells: Vec<String>,
    pub(super) quoted: Vec<bool>,
}

impl Row {
    /// Empty past the last.
    pub(super) fn cell(&self, index: usize) -> &str {
        self.cells.get(index).map_or("", |cell| cell.trim())
    }

    /// Without the empty cells at its end.
    pub(super) fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
    }
}

/// The median over the later rows, which no title is among.
pub(super) fn usual(rows: &[Row], measure: impl Fn(&Row) -> usize) -> usize {
    let mut measures: Vec<usize> = rows[rows.len() / 2..].iter().map(measure).collect();
    measures.sort_unstable();
    measures.get(measures.len() / 2).copied().unwrap_or(0)
}

impl Sample {
    /// Reads until it has two whole rows, or the whole file.
    pub(super) fn read(path: &Path, format: Format, options: &TextOptions) -> Result<Self> {
        let mut chunks = Chunks::open(path, SAMPLE_BYTES, options)?.peekable();
        let mut chunk = chunks.next().transpose()?.expect("a file has a first chunk");
        loop {
            let text = chunk.text()?;
            let start = text
                .split_inclusive(if text.contains('\n') { '\n' } else { '\r' })
                .take(options.skip_rows.unwrap_or(0))
                .map(str::len)
                .sum();
            let syntax = Syntax::new(delimiter(&chunk, start, format, options)?, options);
            let mut rows = rows(&chunk, start, syntax)?;
            let is_whole = chunks.peek().is_none();
            if !is_whole {
                // The last one may be cut.
                rows.pop();
            }
            if is_whole || rows.len() >= 2 {
                return Ok(Self { chunk, syntax, rows, start });
            }
            if chunk.bytes.len() > 2 * MOST_RECORD_BYTES {
                return Err(chunk.error_at(rows.last().map_or(start, |row| row.end), too_long()));
            }
            let doubled = 2 * chunk.bytes.len();
            while let Some(next) = chunks.next_if(|_| chunk.bytes.len() < doubled) {
                chunk.bytes.append(&mut next?.bytes);
            }
        }
    }
}

fn rows(chunk: &Chunk, start: usize, syntax: Syntax) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    syntax.each_record(chunk, start, |record| {
        if !record.is_blank() {
            rows.push(Row {
                start: record.start,
                end: record.end,
                cells: record.fields().map(|cell| String::from_utf8_lossy(cell).into()).collect(),
                quoted: syntax.quoted_fields(record.raw).collect(),
            });
        }
        Ok(rows.len() < SAMPLE_ROWS)
    })?;
    Ok(rows)
}

/// Of the usual delimiters that split most rows, the one that leaves the fewest oddities.
fn delimiter(chunk: &Chunk, start: usize, format: Format, options: &TextOptions) -> Result<u8> {
    if let Some(given) = options.delimiter {
        return Ok(given as u8);
    }
    if format == Format::Tsv && chunk.bytes[start..].contains(&b'\t') {
        return Ok(b'\t');
    }
    let (mut scores, mut refusal) = (Vec::new(), None);
    let mut fallback = if format == Format::Tsv { b'\t' } else { b',' };
    for candidate in USUAL_DELIMITERS.map(|candidate| candidate as u8) {
        if memchr::memchr(candidate, &chunk.bytes).is_none() {
            continue;
        }
        match rows(chunk, start, Syntax::new(candidate, options)) {
            Err(error) => refusal = Some(error),
            Ok(rows) if candidate == b',' && are_numbers(&rows, options) => fallback = b'\t',
            Ok(rows) => scores.extend(oddities(&rows, options).map(|count| (count, candidate))),
        }
    }
    scores.sort_by_key(|(count, _)| *count);
    match scores[..] {
        [] => refusal.map_or(Ok(fallback), Err),
        [(least, first), (next, second), ..] if least == next && first != b'\t' => {
            let (first, second) = (char::from(first), char::from(second));
            let advice = "say which with the `delimiter` option";
            Err(chunk
                .error_at(start, format!("`{first}` or `{second}` may separate fields; {advice}")))
        }
        [(_, best), ..] => Ok(best),
    }
}

/// Whether the options put commas in numbers, and each row that a comma splits is one number.
fn are_numbers(rows: &[Row], options: &TextOptions) -> bool {
    let mut split = rows.iter().filter(|row| row.cells.len() > 1).peekable();
    (options.decimal_mark() == Some(',') || options.thousands == Some(','))
        && split.peek().is_some()
        && split.all(|row| !row.quoted.contains(&true) && looks_like_number(&row.cells.join(",")))
}

/// Counts the rows of another width, and those with another delimiter in a cell. `None` if most are not split.
fn oddities(rows: &[Row], options: &TextOptions) -> Option<usize> {
    let width = match options.pad_rows {
        true => rows
            .iter()
            .take(1)
            .map(|row| row.cells.len())
            .fold(usual(rows, |row| row.cells.len()), usize::max),
        false => usual(rows, |row| row.cells.len()),
    };
    let has_delimiter = |(cell, is_quoted): (&String, &bool)| {
        let is_prose = |at: usize| cell[at..].starts_with(", ");
        !is_quoted
            && cell.match_indices(USUAL_DELIMITERS).any(|(at, _)| !is_prose(at))
            && !looks_like_number(cell)
    };
    let count = |row: &Row| {
        usize::from(row.cells.len() != width)
            + usize::from(row.cells.iter().zip(&row.quoted).any(has_delimiter))
    };
    // A first row that is split shows the delimiter, even if the others are cut short.
    let is_split =
        width > 1 || rows.first().is_some_and(|first| first.cells.len() > 1) && rows.len() < 3;
    is_split.then(|| rows.iter().map(count).sum())
}
