//! Finds the header of delimited text, past any title above it.

use std::collections::HashSet;
use std::path::Path;

use udaf_core::__runtime::names::{fold, quote};
use udaf_core::{Result, error};

use super::chunk::Chunk;
use super::csv::{Dialect, Quoting};
use super::looks::{Looks, looks_like_number};
use super::sample::{Row, Sample, USUAL_DELIMITERS, usual};
use crate::place::InFile;
use crate::source::options::TextOptions;

const HEADER_ADVICE: &str = "if there is no header, set the `no_header` option; if it is one, set \
                             the `skip_rows` option to the number of lines above it";

pub(super) fn dialect(sample: Sample, options: &TextOptions) -> Result<Dialect> {
    let Sample { chunk, syntax, rows, start } = sample;
    let mut dialect = Dialect {
        syntax,
        names: Vec::new(),
        evident_header: None,
        first_row: Vec::new(),
        is_padded: false,
        quoting: quoting(&rows, options),
        data_start: chunk.bytes.len(),
    };
    let Some(last) = rows.last() else { return Ok(dialect) };
    // A quote that is misread would otherwise be blamed on the header.
    let own = chunk.bytes[start..last.end].to_vec();
    let own = Chunk { bytes: own, first_line: chunk.line_at(start), ..chunk };
    syntax.last_break(&own, own.bytes.len(), true)?;
    let is_told = options.no_header || options.skip_rows.is_some();
    let titles = if is_told { 0 } else { count_titles(&chunk, &rows)? };
    let (top, below) = rows[titles..].split_first().expect("the header is one of the rows");

    let votes = Votes::of(top, below, options);
    let is_ours = dialect.quoting == Quoting::Header;
    let is_named = top.cells.iter().any(|cell| options.type_of(cell).is_some());
    if !is_told {
        if let Some(value) = votes.data.first().filter(|_| votes.labels == 0 && !is_named)
            && (!is_ours || looks_like_number(value))
        {
            let message = format!("{} reads as data, not as a column's name", quote(value));
            return Err(chunk.error_at(top.start, format!("{message}; {HEADER_ADVICE}")));
        }
        if let Some(unit) = units(top, below, options).filter(|_| !is_ours) {
            let (above, data) = (chunk.line_at(top.start) - 1, chunk.line_at(below[0].start));
            let message = format!(
                "{} reads as a second row of the header, such as units; if it is, remove the row, \
                 or set the `no_header` option and the `skip_rows` option to {data}; if it marks a \
                 missing value, name it with the `null` option; if it is data, set the `skip_rows` \
                 option to {above}",
                quote(unit)
            );
            return Err(chunk.error_at(below[0].start, message));
        }
    }

    let lengths = rows[titles..].iter().map(|row| row.cells.len());
    let width = match options.no_header && options.pad_rows {
        true => lengths.max(),
        false => lengths.min(),
    };
    let width = width.unwrap_or(0).max(top.width());
    let name = |index: usize| match top.cell(index) {
        name if options.no_header || name.is_empty() => format!("_c{index}"),
        name => name.to_owned(),
    };
    dialect.names = match options.schema.as_ref().filter(|_| options.no_header) {
        Some(schema) => schema.fields().iter().map(|field| field.name().clone()).collect(),
        None => (0..width).map(name).collect(),
    };
    let is_evident = !options.no_header && (votes.labels > 0 || is_ours);
    dialect.evident_header = is_evident.then(|| top.cells.clone());
    dialect.first_row = below.first().map(|row| row.cells.clone()).unwrap_or_default();
    dialect.is_padded = width > 1
        && top.cells.iter().take(width).skip(1).all(|cell| cell.starts_with(' '))
        && top.cells.len() > 1;
    dialect.data_start = if options.no_header { top.start } else { top.end };
    Ok(dialect)
}

fn quoting(rows: &[Row], options: &TextOptions) -> Quoting {
    let is_all_quoted = |row: &Row| !row.quoted.contains(&false);
    let is_needless = |(cell, is_quoted): (&String, &bool)| {
        *is_quoted
            && !cell.trim().is_empty()
            && !cell.contains(USUAL_DELIMITERS)
            && !cell.contains('"')
    };
    let quotes_needlessly = |row: &Row| {
        row.cells.iter().all(|cell| !cell.contains(['\n', '\r']))
            && row.cells.iter().zip(&row.quoted).any(is_needless)
    };
    let header = rows.first().filter(|_| !options.no_header);
    let data = &rows[usize::from(header.is_some())..];
    match data.iter().any(quotes_needlessly) {
        true if rows.iter().all(is_all_quoted) => Quoting::All,
        false if header.is_some_and(is_all_quoted) => Quoting::Header,
        _ => Quoting::Some,
    }
}

/// What the cells of a row say of it, beside those below.
struct Votes<'a> {
    /// How many are words above numbers, dates or flags, or else count upwards as years do.
    labels: usize,
    /// Those that are like the cells below them.
    data: Vec<&'a str>,
}

impl<'a> Votes<'a> {
    fn of(row: &'a Row, below: &[Row], options: &TextOptions) -> Self {
        let mut votes = Self { labels: 0, data: Vec::new() };
        for index in (0..row.cells.len()).filter(|&index| !row.cell(index).is_empty()) {
            let (cell, own) = (row.cell(index), Looks::of(row.cell(index), options));
            let seen: Vec<Looks> = looks_of(below, index, options).collect();
            let is_usual =
                |looks: &Looks| seen.iter().filter(|own| *own == looks).count() * 2 > seen.len();
            let recurs =
                || below.iter().any(|other| other.cell(index) == cell && other.cells != row.cells);
            match [Looks::Number, Looks::Moment, Looks::Flag].into_iter().find(is_usual) {
                Some(usual) if own != usual && own != Looks::Missing => votes.labels += 1,
                Some(_) => votes.data.push(cell),
                None if recurs() || below.is_empty() && own == Looks::Number => {
                    votes.data.push(cell)
                }
                None => {}
            }
        }
        if counts_up(&votes.data) && !below.iter().any(|row| counts_up(&years(row))) {
            votes.labels += std::mem::take(&mut votes.data).len();
        }
        votes
    }
}

/// The looks of a column's cells that are not missing.
fn looks_of(rows: &[Row], index: usize, options: &TextOptions) -> impl Iterator<Item = Looks> {
    rows.iter()
        .map(move |row| Looks::of(row.cell(index), options))
        .filter(|looks| *looks != Looks::Missing)
}

fn is_year(cell: &str) -> bool {
    cell.parse().is_ok_and(|year: u32| (1800..2200).contains(&year))
}

fn years(row: &Row) -> Vec<&str> {
    (0..row.cells.len()).map(|index| row.cell(index)).filter(|cell| is_year(cell)).collect()
}

/// Years in order, or a count of 0, 1, 2, 3 that is too long to be chance.
fn counts_up(cells: &[&str]) -> bool {
    let Some(numbers) = cells.iter().map(|cell| cell.parse().ok()).collect::<Option<Vec<u32>>>()
    else {
        return false;
    };
    match cells.iter().all(|cell| is_year(cell)) {
        true => numbers.len() > 1 && numbers.is_sorted_by(|left, right| left < right),
        false => {
            numbers.len() > 3
                && numbers.is_sorted_by(|left, right| right.checked_sub(*left) == Some(1))
        }
    }
}

/// A word of the first row, if it has one in every column that holds no other.
fn units<'a>(header: &Row, rows: &'a [Row], options: &TextOptions) -> Option<&'a str> {
    let (first, below) = rows.split_first()?;
    let is_typed = |index: &usize| {
        let mut seen = looks_of(below, *index, options).peekable();
        seen.peek().is_some()
            && seen.all(|looks| looks != Looks::Word)
            && !options
                .type_of(header.cell(*index))
                .is_some_and(|given| given.is_string() || given.is_binary())
    };
    let cells = (0..first.cells.len()).filter(is_typed).map(|index| first.cell(index));
    let cells: Vec<&str> =
        cells.filter(|cell| Looks::of(cell, options) != Looks::Missing).collect();
    let is_word = |cell: &&str| Looks::of(cell, options) == Looks::Word;
    let is_code = |cell: &&str| cell.contains(|letter: char| letter.is_ascii_digit());
    cells.iter().copied().find(|cell| !is_code(cell)).filter(|_| cells.iter().all(is_word))
}

/// The rows above the first that is as wide as the table, if it reads as a header and they as titles.
fn count_titles(chunk: &Chunk, rows: &[Row]) -> Result<usize> {
    let options = &TextOptions::default();
    let width = usual(rows, Row::width);
    let is_lone_cell = |row: &Row| row.width() == 1 && width > 1;
    let is_narrow = |row: &&Row| {
        let filled = (0..row.cells.len()).filter(|&index| !row.cell(index).is_empty()).count();
        is_lone_cell(row) || row.cells.len() < width || (row.width() < width && filled * 2 <= width)
    };
    let count = rows.iter().take_while(is_narrow).count();
    let (titles @ [first, ..], [header, below @ ..]) = rows.split_at(count) else { return Ok(0) };

    // Several words, right above the rows, may be a header that lacks some names.
    let is_title = |row: &Row| {
        let is_note =
            |cell: &String| cell.ends_with(':') || Looks::of(cell, options) != Looks::Word;
        is_lone_cell(row) || row.end < header.start || row.cells.iter().any(is_note)
    };
    let Votes { labels, data } = Votes::of(header, below, options);
    let is_header = data.is_empty() && (labels > 0 || width > 2 && titles.iter().all(is_lone_cell));
    if is_header && titles.iter().all(is_title) {
        return Ok(count);
    }
    if first.cells.len() >= width && width <= 2 {
        return Ok(0);
    }
    let advice = match looks_like_number(&header.cells.join(",")) {
        true => {
            "if the commas are in numbers, set the `decimal_comma` option or the `thousands` option; or else set"
        }
        false => "if it is the header, add the missing names; or else set",
    };
    let message = format!(
        "this line has {} of the {width} fields that later ones have; {advice} the `skip_rows` \
         option to the number of lines above the header, or the `delimiter` option",
        first.width()
    );
    Err(chunk.error_at(first.start, message))
}

/// A first row of words is believed to be a header only while the other files bear that out.
pub(super) fn check_agreement(files: &[(&Path, &Dialect)]) -> Result<()> {
    let names =
        |dialect: &Dialect| dialect.names.iter().map(|name| fold(name)).collect::<HashSet<_>>();
    let evident = files.iter().find(|(_, dialect)| dialect.evident_header.is_some());
    let Some((_, model)) = evident.or(files.first()) else { return Ok(()) };
    let (model_names, varies) =
        (names(model), files.iter().any(|(_, other)| other.first_row != model.first_row));
    for (path, dialect) in files.iter().filter(|(_, dialect)| dialect.evident_header.is_none()) {
        let own = names(dialect);
        // Spark gives its files such names, and writes no header unless it is asked to.
        let is_part =
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("part-"));
        let cause = match own.is_subset(&model_names) || own.is_superset(&model_names) {
            false => "other files start differently",
            true if is_part && !varies && evident.is_none() && !dialect.first_row.is_empty() => {
                "part files often have none"
            }
            true => continue,
        };
        let name = quote(&dialect.names[0]);
        return Err(error!(
            Data,
            "the row of {name} may not be a header, since {cause}; {HEADER_ADVICE}"
        ))
        .in_file(path);
    }
    Ok(())
}
