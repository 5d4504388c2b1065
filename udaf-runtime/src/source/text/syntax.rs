//! Where the records and fields of delimited text begin and end.

use csv_core::{ReadRecordResult, ReaderBuilder};
use memchr::{memchr, memchr2, memrchr2};
use udaf_core::Result;

use super::chunk::Chunk;
use crate::source::options::TextOptions;

pub(super) const MOST_COLUMNS: usize = 16_384;
pub(super) const STRAY_QUOTE_ADVICE: &str = "if quotes are plain text, set the `no_quote` option";

#[derive(Clone, Copy)]
pub(super) struct Syntax {
    pub(super) delimiter: u8,
    has_quotes: bool,
    escape: Option<u8>,
}

/// An empty line is a record without fields.
pub(super) struct Record<'a> {
    pub(super) start: usize,
    /// Past its line break.
    pub(super) end: usize,
    /// As it is written, without its line break.
    pub(super) raw: &'a [u8],
    text: &'a [u8],
    ends: &'a [usize],
}

impl<'a> Record<'a> {
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    /// Empty past the last.
    #[inline]
    pub(super) fn field(&self, index: usize) -> &'a [u8] {
        let start = || index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        self.ends.get(index).map_or(&[], |&end| &self.text[start()..end])
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.len()).map(|index| self.field(index))
    }

    pub(super) fn is_blank(&self) -> bool {
        self.text.trim_ascii_start().is_empty()
    }
}

pub(super) fn is_line_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

impl Syntax {
    pub(super) fn new(delimiter: u8, options: &TextOptions) -> Self {
        let escape = options.escape.map(|escape| escape as u8).filter(|escape| *escape != b'"');
        Self { delimiter, has_quotes: !options.no_quote, escape }
    }

    pub(super) fn finds_quotes(self, bytes: &[u8]) -> bool {
        self.has_quotes && memchr(b'"', bytes).is_some()
    }

    /// Calls `visit` with each record from the byte `start` on, while it returns true.
    #[inline]
    pub(super) fn each_record(
        self,
        chunk: &Chunk,
        mut start: usize,
        mut visit: impl FnMut(&Record<'_>) -> Result<bool>,
    ) -> Result<()> {
        let bytes = chunk.bytes.as_slice();
        let mut reader = ReaderBuilder::new()
            .delimiter(self.delimiter)
            .quoting(self.has_quotes)
            .escape(self.escape)
            .build();
        // The room for fields is fixed, so that a line of delimiters costs no more than its bytes.
        let (mut text, mut ends) = (vec![0; bytes.len() + 1], vec![0; MOST_COLUMNS]);
        while start < bytes.len() {
            let (mut end, mut length, mut fields) = (start, 0, 0);
            if is_line_break(bytes[start]) {
                end += 1;
            } else {
                loop {
                    let (outcome, read, written, found) =
                        reader.read_record(&bytes[end..], &mut text[length..], &mut ends[fields..]);
                    (end, length, fields) = (end + read, length + written, fields + found);
                    match outcome {
                        ReadRecordResult::InputEmpty => {}
                        ReadRecordResult::Record | ReadRecordResult::End => break,
                        _ => {
                            let message = "there are more fields than the limit of";
                            return Err(chunk.error_at(start, format!("{message} {MOST_COLUMNS}")));
                        }
                    }
                }
            }
            let raw = &bytes[start..end - usize::from(is_line_break(bytes[end - 1]))];
            end += usize::from(bytes[end - 1..].starts_with(b"\r\n"));
            if !visit(&Record { start, end, raw, text: &text[..length], ends: &ends[..fields] })? {
                break;
            }
            start = end;
        }
        Ok(())
    }

    /// The quote that closes the one at `open`.
    fn closing_quote(self, bytes: &[u8], open: usize) -> Option<usize> {
        let mut from = open + 1;
        loop {
            let found = from + memchr2(b'"', self.escape.unwrap_or(b'"'), bytes.get(from..)?)?;
            if bytes[found] == b'"' && bytes.get(found + 1) != Some(&b'"') {
                return Some(found);
            }
            from = found + 2;
        }
    }

    /// Whether each field of a record is in quotes, which the `csv` crates do not tell.
    pub(super) fn quoted_fields(self, raw: &[u8]) -> impl Iterator<Item = bool> {
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let start = next?;
            let is_quoted = self.has_quotes && raw.get(start) == Some(&b'"');
            let rest = if is_quoted { self.closing_quote(raw, start) } else { Some(start) };
            next = rest.and_then(|rest| Some(rest + memchr(self.delimiter, &raw[rest..])? + 1));
            Some(is_quoted)
        })
    }

    /// Where the last line break outside quotes is, among the bytes before `end`.
    pub(super) fn last_break(
        self,
        chunk: &Chunk,
        end: usize,
        is_last: bool,
    ) -> Result<Option<usize>> {
        let bytes = &chunk.bytes[..end];
        let ends_field = |byte: u8| byte == self.delimiter || is_line_break(byte);
        let break_in = |start: usize, end: usize| {
            memrchr2(b'\n', b'\r', &bytes[start..end]).map(|found| start + found)
        };
        let (mut outside, mut from, mut last_break) = (0, 0, None);
        while self.has_quotes
            && let Some(open) = memchr(b'"', &bytes[from..]).map(|found| from + found)
        {
            from = open + 1;
            if open > 0 && !ends_field(bytes[open - 1]) {
                continue;
            }
            last_break = break_in(outside, open).or(last_break);
            let fault = match self.closing_quote(bytes, open) {
                None if !is_last => return Ok(last_break),
                None => "is never closed",
                Some(close) => {
                    (outside, from) = (close + 1, close + 1);
                    let mut after = bytes[outside..].iter().copied();
                    if after.find(|&byte| byte != b' ' || ends_field(byte)).is_none_or(ends_field) {
                        continue;
                    }
                    "is not closed at the end of a field"
                }
            };
            let advice = match bytes[open..].windows(2).take(1 << 12).any(|pair| pair == b"\\\"") {
                true if self.escape.is_none() => {
                    "if `\\\"` is a quote, set the `escape` option to `\\`"
                }
                _ => STRAY_QUOTE_ADVICE,
            };
            return Err(
                chunk.error_at(open, format_args!("a quote opens here and {fault}; {advice}"))
            );
        }
        Ok(break_in(outside, end).or(last_break))
    }
}
