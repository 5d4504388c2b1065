//! A part of a text file that holds whole records.

use memchr::{memchr, memchr_iter, memchr2, memrchr2};
use udaf_core::__runtime::names::quote;
use udaf_core::{Error, Result, error};

pub(super) struct Chunk {
    pub(super) bytes: Vec<u8>,
    pub(super) first_line: usize,
    /// The bytes of the file that were read for it.
    pub(super) weight: u64,
    /// Whether it was converted from another encoding, which leaves U+FFFD for what it cannot read.
    pub(super) is_converted: bool,
    pub(super) is_last: bool,
}

pub(super) fn count_lines(bytes: &[u8]) -> usize {
    match memchr_iter(b'\n', bytes).count() {
        0 => memchr_iter(b'\r', bytes).count(),
        lines => lines,
    }
}

impl Chunk {
    pub(super) fn line_at(&self, position: usize) -> usize {
        self.first_line + count_lines(&self.bytes[..position])
    }

    pub(super) fn error_at(&self, position: usize, message: impl std::fmt::Display) -> Error {
        error!(Data, "line {}: {message}", self.line_at(position))
    }

    pub(super) fn text(&self) -> Result<&str> {
        let fault = |position: usize| {
            let start = memrchr2(b'\n', b'\r', &self.bytes[..position])
                .map_or(0, |end| end + 1)
                .max(position.saturating_sub(30));
            let end = memchr2(b'\n', b'\r', &self.bytes[position..])
                .map_or(self.bytes.len(), |length| position + length)
                .min(position + 30);
            let near = quote(&String::from_utf8_lossy(&self.bytes[start..end]));
            let assumed = if self.is_converted { "in the encoding given" } else { "UTF-8" };
            if self.bytes[position] == 0 && self.line_at(position) > 1 {
                return self.error_at(
                    position,
                    format_args!("the text near {near} has a NUL character; remove it"),
                );
            }
            self.error_at(
                position,
                format_args!(
                    "the text near {near} is not {assumed}; name its encoding, such as \
                     windows-1252 or utf-16le, with the `encoding` option"
                ),
            )
        };
        let text = std::str::from_utf8(&self.bytes).map_err(|error| fault(error.valid_up_to()))?;
        let unreadable = memchr(0, &self.bytes)
            .or_else(|| self.is_converted.then(|| text.find('\u{fffd}')).flatten());
        unreadable.map_or(Ok(text), |position| Err(fault(position)))
    }
}
