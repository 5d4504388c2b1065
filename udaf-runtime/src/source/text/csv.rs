//! Splits delimited text into cells.

use csv::{ByteRecord, ReaderBuilder};
use udaf_core::Result;

use super::chunks::Chunk;
use super::grid::Grid;

pub(super) struct Dialect {
    pub(super) delimiter: u8,
    pub(super) names: Vec<String>,
    /// Whether a space follows each delimiter, and is no part of the value.
    pub(super) is_padded: bool,
    /// The bytes of text ahead of the first row.
    pub(super) data_start: usize,
}

/// Calls `visit` with the start, the fields and the end of each record that is not empty, while it returns true.
#[inline]
pub(super) fn each_record(
    bytes: &[u8],
    delimiter: u8,
    mut visit: impl FnMut(usize, &ByteRecord, usize) -> Result<bool>,
) -> Result<()> {
    let mut reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(1 << 15)
        .from_reader(bytes);
    let mut record = ByteRecord::new();
    let mut start = 0;
    while reader.read_byte_record(&mut record).map_err(std::io::Error::from)? {
        start += bytes[start..].iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
        let end = reader.position().byte() as usize;
        if !record.as_slice().trim_ascii_start().is_empty() && !visit(start, &record, end)? {
            break;
        }
        start = end;
    }
    Ok(())
}

impl Dialect {
    pub(super) fn split(&self, chunk: &Chunk, positions: &[usize]) -> Result<Grid> {
        let width = self.names.len();
        let mut columns = vec![(Vec::new(), Vec::new()); positions.len()];
        let mut grid = Grid::new(positions.len());
        each_record(chunk.text()?.as_bytes(), self.delimiter, |start, record, _| {
            if record.len() != width
                && (record.len() < width
                    || record.iter().skip(width).any(|extra| !extra.trim_ascii().is_empty()))
            {
                let advice = "if the separator or the header was mistaken, set the `delimiter` \
                              option or the `skip_rows` option";
                return Err(chunk.error_at(
                    start,
                    format_args!("expected {width} fields, found {}; {advice}", record.len()),
                ));
            }
            grid.row_starts.push(start as u32);
            for ((text, ends), &position) in columns.iter_mut().zip(positions) {
                text.extend_from_slice(if self.is_padded {
                    record[position].trim_ascii()
                } else {
                    &record[position]
                });
                ends.push(text.len() as u32);
            }
            Ok(true)
        })?;
        for (column, (text, ends)) in grid.columns.iter_mut().zip(columns) {
            (column.text, column.ends) =
                (String::from_utf8(text).expect("UTF-8 was cut at ASCII delimiters"), ends);
        }
        Ok(grid)
    }
}
