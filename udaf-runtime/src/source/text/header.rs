//! Finds the delimiter and the header of delimited text, past any title above it.

use std::path::Path;

use udaf_core::__private::names::quote;
use udaf_core::{Result, error};

use super::chunks::{Chunk, Chunks, MOST_RECORD_BYTES, SAMPLE_BYTES, too_long};
use super::csv::{Dialect, each_record};
use super::numbers::looks_like_number;
use crate::source::listing::Format;
use crate::source::options::TextOptions;

pub(super) const MOST_COLUMNS: usize = 16_384;
const SAMPLE_RECORDS: usize = 64;
const SNIFFED_BYTES: usize = 1 << 14;
const USUAL_DELIMITERS: &[u8] = b",;\t|";

struct Record {
    start: usize,
    end: usize,
    cells: Vec<String>,
}

impl Record {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    /// Without the empty cells at its end.
    fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
    }
}

pub(super) fn find(path: &Path, format: Format, options: &TextOptions) -> Result<Dialect> {
    let mut chunks = Chunks::open(path, SAMPLE_BYTES, options)?.peekable();
    let mut sample = chunks.next().transpose()?.expect("a file has a first chunk");
    let (delimiter, records) = loop {
        let text = sample.text()?;
        let start = text
            .split_inclusive(if text.contains('\n') { '\n' } else { '\r' })
            .take(options.skip_rows.unwrap_or(0))
            .map(str::len)
            .sum();
        let delimiter = delimiter_of(&text[start..], format, options)?;
        let mut records = records_of(&sample, start, delimiter)?;
        if chunks.peek().is_none() {
            break (delimiter, records);
        }
        // The last one may be cut.
        records.pop();
        if records.len() >= 2 {
            break (delimiter, records);
        }
        if sample.bytes.len() > 2 * MOST_RECORD_BYTES {
            return Err(
                sample.error_at(records.last().map_or(start, |record| record.end), too_long())
            );
        }
        let doubled = 2 * sample.bytes.len();
        while let Some(chunk) = chunks.next_if(|_| sample.bytes.len() < doubled) {
            sample.bytes.append(&mut chunk?.bytes);
        }
    };

    let Some(first) = records.first() else {
        return Ok(Dialect {
            delimiter,
            names: Vec::new(),
            is_padded: false,
            data_start: sample.bytes.len(),
        });
    };
    let top = if options.no_header || options.skip_rows.is_some() {
        first
    } else {
        locate_header(&sample, &records)?
    };
    // An open quote would otherwise swallow the rows.
    let own = Chunk {
        bytes: sample.bytes[first.start..top.end].to_vec(),
        first_line: sample.line_at(first.start),
        ..sample
    };
    own.last_record_end(Some(delimiter), true)?;
    let rows = || records.iter().filter(|record| record.start >= top.start);
    let width = rows().map(|record| record.cells.len()).min().unwrap_or(0).max(top.width());
    let name = |(index, cell): (usize, &String)| {
        if options.no_header || cell.trim().is_empty() {
            format!("_c{index}")
        } else {
            cell.trim().to_owned()
        }
    };
    let names = match options.schema.as_ref().filter(|_| options.no_header) {
        Some(schema) => schema.fields().iter().map(|field| field.name().clone()).collect(),
        None => top.cells[..width].iter().enumerate().map(name).collect(),
    };
    let is_padded = width > 1 && top.cells[1..width].iter().all(|cell| cell.starts_with(' '));
    Ok(Dialect {
        delimiter,
        names,
        is_padded,
        data_start: if options.no_header { top.start } else { top.end },
    })
}

fn delimiter_of(text: &str, format: Format, options: &TextOptions) -> Result<u8> {
    if let Some(given) = options.delimiter {
        let usable = given.is_ascii() && !matches!(given, '"' | '\n' | '\r' | '\0');
        return if usable {
            Ok(given as u8)
        } else {
            Err(error!(
                Plan,
                "{given:?} cannot separate fields: use one ASCII character other than a quote"
            ))
        };
    }
    let head = &text[..text.floor_char_boundary(SNIFFED_BYTES)];
    let head = if head.len() < text.len() {
        head.rsplit_once('\n').map_or(head, |(lines, _)| lines)
    } else {
        head
    };
    let sniffed = csv_nose::Sniffer::new()
        .sniff_bytes(head.as_bytes())
        .ok()
        .map(|found| found.dialect.delimiter);
    let by_name = if format == Format::Tsv { b'\t' } else { b',' };
    Ok(sniffed
        .filter(|delimiter| {
            USUAL_DELIMITERS.contains(delimiter) && !(format == Format::Tsv && head.contains('\t'))
        })
        .unwrap_or(by_name))
}

fn records_of(sample: &Chunk, skipped: usize, delimiter: u8) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    each_record(&sample.bytes[skipped..], delimiter, |start, record, end| {
        if record.len() > MOST_COLUMNS {
            return Err(sample.error_at(
                skipped + start,
                format_args!("there are more fields than the limit of {MOST_COLUMNS}"),
            ));
        }
        let cells = record.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect();
        // The reader stops between the two bytes of a CRLF.
        let end =
            skipped + end + usize::from(sample.bytes[skipped + end - 1..].starts_with(b"\r\n"));
        records.push(Record { start: skipped + start, end, cells });
        Ok(records.len() < SAMPLE_RECORDS)
    })?;
    Ok(records)
}

/// The first record that is as wide as the table, if it reads as a header and all above it as titles.
fn locate_header<'a>(sample: &Chunk, records: &'a [Record]) -> Result<&'a Record> {
    let mut widths: Vec<usize> = records[records.len() / 2..].iter().map(Record::width).collect();
    widths.sort_unstable();
    let width = widths[widths.len() / 2];
    let is_lone_cell = |record: &Record| record.width() == 1 && width > 1;
    let titles = records
        .iter()
        .take_while(|record| {
            is_lone_cell(record)
                || record.cells.len() < width
                || (record.width() < width && record.filled() * 2 <= width)
        })
        .count();
    let Some((header, rows)) = records[titles..].split_first() else { return Ok(&records[0]) };

    let numeric_below = |index: usize| {
        rows.iter()
            .filter(|row| row.cells.get(index).is_some_and(|cell| looks_like_number(cell)))
            .count()
            * 2
            > rows.len()
    };
    let (numbers, labels): (Vec<&String>, Vec<&String>) = (0..header.cells.len())
        .filter(|&index| numeric_below(index))
        .map(|index| &header.cells[index])
        .filter(|cell| !cell.trim().is_empty())
        .partition(|cell| looks_like_number(cell));
    // Headers such as years, or 0, 1, 2, count upwards.
    let steps: Option<Vec<u32>> = numbers.iter().map(|cell| cell.trim().parse().ok()).collect();
    let counts_up = steps.is_some_and(|steps| {
        steps.len() > 1
            && steps.windows(2).all(|pair| {
                pair[0] < pair[1] && (pair[1] - pair[0] == 1 || (1800..2200).contains(&pair[0]))
            })
    });
    let reads_as_data = !numbers.is_empty() && labels.is_empty() && !counts_up;
    let reads_as_header = !reads_as_data
        && (!labels.is_empty()
            || counts_up
            || (width > 2 && records[..titles].iter().all(is_lone_cell)));
    match titles {
        0 if reads_as_data => {
            let advice = "if there is no header, set the `no_header` option; if it is one, set \
                          the `skip_rows` option to the number of lines above it";
            Err(sample.error_at(
                header.start,
                format_args!(
                    "{} reads as data, not as a column's name; {advice}",
                    quote(numbers[0])
                ),
            ))
        }
        _ if reads_as_header && titles > 0 => Ok(header),
        _ if titles == 0 || records[0].cells.len() >= width && !reads_as_header && width <= 2 => {
            Ok(&records[0])
        }
        _ => {
            let advice = "set the `skip_rows` option to the number of lines above the header, or \
                          the `delimiter` option";
            Err(sample.error_at(
                records[0].start,
                format_args!(
                    "this line has {} of the {width} fields that later ones have; {advice}",
                    records[0].width()
                ),
            ))
        }
    }
}
