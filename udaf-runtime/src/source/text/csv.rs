//! Splits delimited text into cells.

use memchr::{memchr_iter, memchr2};
use udaf_core::__runtime::names::quote;
use udaf_core::Result;

use super::advice::totals_advice;
use super::chunk::Chunk;
use super::grid::{Grid, Spelling};
use super::looks::{looks_like_number, looks_like_total};
use super::syntax::{Record, STRAY_QUOTE_ADVICE, Syntax};
use crate::source::options::TextOptions;

pub(super) struct Dialect {
    pub(super) syntax: Syntax,
    pub(super) names: Vec<String>,
    /// The header's cells, if no row of data could be mistaken for them.
    pub(super) evident_header: Option<Vec<String>>,
    /// The cells of the first row of data.
    pub(super) first_row: Vec<String>,
    /// Whether a space follows each delimiter, and is no part of the value.
    pub(super) is_padded: bool,
    pub(super) quoting: Quoting,
    /// The bytes of text ahead of the first row.
    pub(super) data_start: usize,
}

/// What a file quotes, which tells what its empty fields and rows mean.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    /// `""` is an empty text, and a row with nothing in it is no row.
    Some,
    /// Every field, so `""` is how it writes a null.
    All,
    /// Every name but only the values that need it, as we write a table of text. An empty row is nulls.
    Header,
}

#[inline]
fn is_left_out(record: &Record<'_>, options: &TextOptions) -> bool {
    let has = |label: &String| record.fields().any(|cell| cell.trim_ascii() == label.as_bytes());
    options.skipped_labels.iter().any(has)
}

impl Dialect {
    pub(super) fn split(
        &self,
        chunk: &Chunk,
        positions: &[usize],
        options: &TextOptions,
    ) -> Result<Grid> {
        let has_quotes = self.syntax.finds_quotes(chunk.text()?.as_bytes());
        let mut texts = vec![Vec::new(); positions.len()];
        let mut grid = Grid::new(positions.len());
        let mut quoted = Vec::new();
        self.syntax.each_record(chunk, 0, |record| {
            let is_quoted = has_quotes && self.syntax.finds_quotes(record.raw);
            if !self.is_row(record, is_quoted) || is_left_out(record, options) {
                return Ok(true);
            }
            if is_quoted && options.escape.is_none() && self.swallows_records(record) {
                let message = "a quoted field runs over lines that each read as a whole record";
                let advice = "if it is one field, set the `escape` option to `\"`";
                return Err(chunk
                    .error_at(record.start, format!("{message}; {STRAY_QUOTE_ADVICE}; {advice}")));
            }
            if record.len() != self.names.len() {
                self.check_width(record, is_quoted, options)
                    .map_err(|message| chunk.error_at(record.start, message))?;
            }
            grid.row_starts.push(record.start as u32);
            quoted.clear();
            for ((text, column), &position) in
                texts.iter_mut().zip(&mut grid.columns).zip(positions)
            {
                let field = record.field(position);
                if is_quoted && self.quoting != Quoting::All && field.trim_ascii_start().is_empty()
                {
                    if quoted.is_empty() {
                        quoted.extend(self.syntax.quoted_fields(record.raw));
                    }
                    if quoted.get(position) == Some(&true) {
                        column.spell_next(Spelling::QuotedBlank);
                    }
                }
                text.extend_from_slice(if self.is_padded { field.trim_ascii() } else { field });
                column.ends.push(text.len() as u32);
            }
            Ok(true)
        })?;
        for (column, text) in grid.columns.iter_mut().zip(texts) {
            column.text = String::from_utf8(text).expect("UTF-8 was cut at ASCII characters");
        }
        Ok(grid)
    }

    /// Refuses a last row that says it has the totals, unless the query reads the column that says so.
    pub(super) fn check_totals(
        &self,
        chunk: &Chunk,
        grid: &Grid,
        is_read: impl Fn(usize) -> bool,
        options: &TextOptions,
    ) -> Result<()> {
        let has_rows_before = grid.row_count() > 1 || chunk.first_line > 2;
        let last = grid.row_count().checked_sub(1).filter(|_| chunk.is_last && has_rows_before);
        let Some(start) = last.map(|row| grid.row_start(row)) else { return Ok(()) };
        self.syntax.each_record(chunk, start, |record| {
            let cells = record.fields().map(|cell| String::from_utf8_lossy(cell.trim_ascii()));
            let label = cells.zip(&self.names).enumerate().find(|(_, (cell, _))| !cell.is_empty());
            let label = label.filter(|(position, (cell, name))| {
                looks_like_total(cell) && !is_read(*position) && options.type_of(name).is_none()
            });
            let Some((_, (cell, name))) = label else { return Ok(false) };
            let (advice, name) = (totals_advice(&cell), quote(name));
            let message = format!(
                "the last row may hold the totals of the others; {advice}; if it is data, give \
                 {name} the type string with the `column_type` option"
            );
            Err(chunk.error_at(start, message))
        })
    }

    /// False for an empty row, and for the header of a file that was appended to this one.
    #[inline]
    fn is_row(&self, record: &Record<'_>, is_quoted: bool) -> bool {
        if record.is_blank() {
            return record.len().max(1) == self.names.len()
                && match self.quoting {
                    Quoting::Some => is_quoted,
                    Quoting::All => false,
                    Quoting::Header => true,
                };
        }
        let is_header = |header: &Vec<String>| {
            header.iter().enumerate().all(|(index, name)| record.field(index) == name.as_bytes())
        };
        self.quoting == Quoting::Header || !self.evident_header.as_ref().is_some_and(is_header)
    }

    fn check_width(
        &self,
        record: &Record<'_>,
        is_quoted: bool,
        options: &TextOptions,
    ) -> Result<(), String> {
        let (width, found) = (self.names.len(), record.len().max(1));
        let advice = match found < width {
            true if options.pad_rows => return Ok(()),
            true if found == 1 => {
                "if the line is a note, remove it; if it is a row that leaves out its last fields, \
                 set the `pad_rows` option"
            }
            true => "if the last fields may be left out, set the `pad_rows` option",
            false if record.fields().skip(width).all(|extra| extra.trim_ascii().is_empty()) => {
                return Ok(());
            }
            false => "if a value holds the separator, put it in quotes",
        };
        let quotes = if is_quoted { format!("{STRAY_QUOTE_ADVICE}; ") } else { String::new() };
        Err(format!(
            "expected {width} fields, found {found}; {quotes}{advice}; if the separator or the \
             header was mistaken, set the `delimiter` option or the `skip_rows` option"
        ))
    }

    /// Whether the record's one pair of quotes may be two stray ones, with whole records between them.
    fn swallows_records(&self, record: &Record<'_>) -> bool {
        let (raw, width) = (record.raw, self.names.len());
        if memchr2(b'\n', b'\r', raw).is_none()
            || width < 2
            || self.quoting != Quoting::Some
            || memchr_iter(b'"', raw).count() != 2
        {
            return false;
        }
        let (raw, delimiter) = (String::from_utf8_lossy(raw), char::from(self.syntax.delimiter));
        let mut lines = raw.split(['\n', '\r']).filter(|line| !line.is_empty());
        let first: Vec<&str> =
            lines.clone().take(1).flat_map(|line| line.split(delimiter)).take(width).collect();
        let is_like_first = |(field, first): (&str, &&str)| {
            let is_prose = delimiter == ',' && !self.is_padded && field.starts_with(' ');
            let says_little = |field: &str| field.trim().is_empty() || field.contains('"');
            !is_prose
                && (says_little(first)
                    || field.trim().is_empty()
                    || looks_like_number(field.trim_matches('"')) == looks_like_number(first))
        };
        lines.all(|line| {
            line.split(delimiter).count() == width
                && line.split(delimiter).zip(&first).all(is_like_first)
        })
    }
}
