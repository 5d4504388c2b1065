//! Cuts a file into chunks of whole records, as UTF-8.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use memchr::memrchr2;
use udaf_core::__runtime::names::quote;
use udaf_core::{Result, error};

use super::chunk::{Chunk, count_lines};
use super::syntax::Syntax;
use crate::source::listing::first_bytes;
use crate::source::options::TextOptions;

pub(super) const CHUNK_BYTES: usize = 1 << 20;
pub(super) const SAMPLE_BYTES: usize = 1 << 16;
pub(super) const MOST_RECORD_BYTES: usize = 64 << 20;

pub(super) struct Chunks {
    reader: Box<dyn Read + Send>,
    /// Shares its position with the file inside `reader`.
    file: File,
    size: usize,
    syntax: Option<Syntax>,
    /// The start of the next chunk. Its weight is the file's position so far.
    rest: Chunk,
    has_ended: bool,
}

impl Chunks {
    /// Chunks of about `size` bytes that end with a line.
    pub(super) fn open(path: &Path, size: usize, options: &TextOptions) -> Result<Self> {
        let named = |label: &String| {
            Encoding::for_label_no_replacement(label.as_bytes())
                .ok_or_else(|| error!(Plan, "there is no encoding {}", quote(label)))
        };
        let encoding =
            options.encoding.as_ref().map(named).transpose()?.filter(|encoding| *encoding != UTF_8);
        let file = File::open(path)?;
        let start = first_bytes(path)?;
        let raw: Box<dyn Read + Send> = if start.starts_with(&[0x1f, 0x8b]) {
            Box::new(MultiGzDecoder::new(file.try_clone()?))
        } else {
            Box::new(file.try_clone()?)
        };
        let reader = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(raw);
        let rest = Chunk {
            bytes: Vec::new(),
            first_line: 1,
            weight: 0,
            is_converted: encoding.is_some(),
            is_last: false,
        };
        Ok(Self { reader: Box::new(reader), file, size, syntax: None, rest, has_ended: false })
    }

    /// Chunks that end with a delimited record, from `start` bytes into the text.
    pub(super) fn delimited(mut self, syntax: Syntax, start: usize) -> Result<Self> {
        self.read(start)?;
        self.rest.first_line += count_lines(&std::mem::take(&mut self.rest.bytes));
        Ok(Self { syntax: Some(syntax), ..self })
    }

    fn read(&mut self, bytes: usize) -> Result<()> {
        self.rest.bytes.reserve(bytes);
        let read = self.reader.by_ref().take(bytes as u64).read_to_end(&mut self.rest.bytes);
        let read = read.map_err(|cause| match cause.kind() {
            std::io::ErrorKind::UnexpectedEof | std::io::ErrorKind::InvalidInput => {
                error!(Data, "the gzip data is cut off or damaged: {cause}")
            }
            _ => cause.into(),
        })?;
        self.has_ended = read < bytes;
        Ok(())
    }

    fn last_record_end(&self) -> Result<Option<usize>> {
        let bytes = self.rest.bytes.as_slice();
        // A carriage return at the very end may be half of a line break.
        let end = bytes.len() - usize::from(!self.has_ended && bytes.ends_with(b"\r"));
        let last_break = match self.syntax {
            Some(syntax) => syntax.last_break(&self.rest, end, self.has_ended)?,
            None => memrchr2(b'\n', b'\r', &bytes[..end]),
        };
        Ok(if self.has_ended { Some(end) } else { last_break.map(|position| position + 1) })
    }

    fn cut(&mut self) -> Result<Chunk> {
        let end = loop {
            let held = self.rest.bytes.len();
            if held > MOST_RECORD_BYTES {
                return Err(self.rest.error_at(0, too_long()));
            }
            self.read(self.size.max(held.min(MOST_RECORD_BYTES + 1 - held)))?;
            if let Some(end) = self.last_record_end()? {
                break end;
            }
        };
        let rest = Chunk {
            bytes: self.rest.bytes.split_off(end),
            first_line: self.rest.line_at(end),
            weight: self.file.stream_position()?,
            is_converted: self.rest.is_converted,
            is_last: false,
        };
        let weight = rest.weight - self.rest.weight;
        let is_last = self.has_ended && rest.bytes.is_empty();
        Ok(Chunk { weight, is_last, ..std::mem::replace(&mut self.rest, rest) })
    }
}

pub(super) fn too_long() -> String {
    format!(
        "the record is longer than the limit of {} MiB; is a quote left open, or is the file one JSON array?",
        MOST_RECORD_BYTES >> 20
    )
}

impl Iterator for Chunks {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Result<Chunk>> {
        (!self.has_ended).then(|| self.cut().inspect_err(|_| self.has_ended = true))
    }
}
