//! Reads Arrow files and streams that may be damaged.
//!
//! Arrow's own readers allocate whatever a length asks for, and a failed allocation aborts the
//! process. This one finds the messages and checks their lengths, and leaves the decoding to Arrow.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::Buffer;
use arrow_ipc::convert::fb_to_schema;
use arrow_ipc::reader::{read_dictionary, read_footer_length, read_record_batch};
use arrow_ipc::{Block, Message, root_as_footer, root_as_message};
use arrow_schema::SchemaRef;
use udaf_core::engine::catch_panic;
use udaf_core::{ErrorKind, Result, error};

use super::Medium;
use super::lengths::{self, CONTINUATION, damaged};

/// The footer's length and Arrow's magic.
const TRAILER_BYTES: u64 = 10;
/// A file's magic is padded to at most this.
const MOST_ALIGNMENT: u64 = 64;

pub(crate) struct Reader {
    bytes: Bytes,
    schema: SchemaRef,
    rest: Rest,
    dictionaries: Arc<HashMap<i64, ArrayRef>>,
    is_state: bool,
}

/// A batch that has been found, and that any thread can read and decode.
pub(crate) struct Encoded {
    bytes: Bytes,
    schema: SchemaRef,
    /// As they were at this batch. A stream may replace them later.
    dictionaries: Arc<HashMap<i64, ArrayRef>>,
    envelope: Envelope,
    rows: usize,
}

/// Where the messages that have not been read are.
enum Rest {
    Blocks(std::vec::IntoIter<Block>),
    From(u64),
}

#[derive(Clone)]
struct Bytes {
    medium: Arc<dyn Medium>,
    size: u64,
}

/// A message whose body has not been read.
struct Envelope {
    header: Vec<u8>,
    body_start: u64,
    body_length: u64,
}

impl Envelope {
    fn end(&self) -> u64 {
        self.body_start + self.body_length
    }
}

fn parse(header: &[u8]) -> Result<Message<'_>> {
    root_as_message(header).map_err(|_| damaged("a message cannot be parsed"))
}

/// Arrow panics on some damage, such as a type that it does not know.
fn decode<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_panic(work).map_err(|error| match error.kind() {
        ErrorKind::Panic => damaged(&format!("its decoder {error}")),
        _ => error,
    })
}

fn schema_of(schema: Option<arrow_ipc::Schema<'_>>) -> Result<SchemaRef> {
    let schema = schema.ok_or_else(|| damaged("it has no schema"))?;
    if !schema.endianness().equals_to_target_endianness() {
        return Err(error!(Data, "the Arrow data is in another machine's byte order"));
    }
    decode(|| Ok(Arc::new(fb_to_schema(schema))))
}

impl Bytes {
    fn new(medium: impl Medium + 'static) -> Result<Self> {
        Ok(Self { size: medium.size()?, medium: Arc::new(medium) })
    }

    fn read(&self, start: u64, length: u64) -> Result<Buffer> {
        if start.saturating_add(length) > self.size {
            return Err(damaged("a length reaches past the end"));
        }
        self.medium.read_range(start, length as usize)
    }

    fn body(&self, envelope: &Envelope) -> Result<Buffer> {
        self.read(envelope.body_start, envelope.body_length)
    }

    fn word(&self, start: u64) -> Result<[u8; 4]> {
        self.read(start, 4).map(|word| [word[0], word[1], word[2], word[3]])
    }

    /// None at the mark that ends a stream.
    fn envelope(&self, start: u64) -> Result<Option<Envelope>> {
        let (length, start) = match self.word(start)? {
            CONTINUATION => (self.word(start + 4)?, start + 8),
            length => (length, start + 4),
        };
        let length = u64::from(u32::from_le_bytes(length));
        if length == 0 {
            return Ok(None);
        }
        let header = self.read(start, length)?.to_vec();
        lengths::check_no_batch_in(&header)?;
        let body_start = start + length;
        let body_length = u64::try_from(parse(&header)?.bodyLength())
            .ok()
            .filter(|&length| length <= self.size - body_start)
            .ok_or_else(|| damaged("a batch reaches past the end"))?;
        Ok(Some(Envelope { header, body_start, body_length }))
    }

    /// A footer that lists a batch twice, or leaves out the last, would give a wrong count.
    fn check_blocks(&self, blocks: &[Block]) -> Result<()> {
        let mut blocks = blocks.to_vec();
        blocks.sort_by_key(Block::offset);
        let mut end = 0;
        for block in &blocks {
            if block.offset() < end {
                return Err(damaged("its footer lists batches that overlap"));
            }
            let length = block.bodyLength().saturating_add(block.metaDataLength().into());
            end = block.offset().saturating_add(length);
        }
        let end = if blocks.is_empty() { self.schema_end() } else { u64::try_from(end).ok() };
        match end.map(|end| self.envelope(end)) {
            Some(Ok(Some(next))) if parse(&next.header)?.header_as_record_batch().is_some() => {
                Err(damaged("its footer leaves out a batch"))
            }
            _ => Ok(()),
        }
    }

    /// Where the copy of the schema at the start of a file ends, if its writer made one.
    fn schema_end(&self) -> Option<u64> {
        let mut starts = (8..=MOST_ALIGNMENT).step_by(8);
        let start = starts.find(|&start| self.word(start).is_ok_and(|word| word != [0; 4]))?;
        Some(self.envelope(start).ok()??.end())
    }
}

impl Encoded {
    pub(crate) fn row_count(&self) -> usize {
        self.rows
    }

    /// With the columns at these positions, or else with all.
    pub(crate) fn decode(&self, columns: Option<&[usize]>) -> Result<RecordBatch> {
        let message = parse(&self.envelope.header)?;
        let batch = message.header_as_record_batch().expect("it was found to be a batch");
        let body = self.bytes.body(&self.envelope)?;
        lengths::check(batch, &body)?;
        let (schema, known) = (Arc::clone(&self.schema), &self.dictionaries);
        decode(|| Ok(read_record_batch(&body, batch, schema, known, columns, &message.version())?))
    }
}

impl Reader {
    pub(crate) fn file(medium: impl Medium + 'static) -> Result<Self> {
        let bytes = Bytes::new(medium)?;
        let footer_end = bytes.size.saturating_sub(TRAILER_BYTES);
        let trailer = bytes.read(footer_end, TRAILER_BYTES)?;
        let length = read_footer_length(std::array::from_fn(|index| trailer[index]))? as u64;
        let start = footer_end.checked_sub(length);
        let footer = bytes.read(start.ok_or_else(|| damaged("its footer is too long"))?, length)?;
        let footer = root_as_footer(&footer).map_err(|_| damaged("its footer cannot be parsed"))?;
        let batches = footer.recordBatches().ok_or_else(|| damaged("its footer has no batches"))?;
        let blocks: Vec<Block> =
            footer.dictionaries().into_iter().flatten().chain(batches).copied().collect();
        bytes.check_blocks(&blocks)?;
        let (schema, rest) = (schema_of(footer.schema())?, Rest::Blocks(blocks.into_iter()));
        Ok(Self { bytes, schema, rest, dictionaries: Arc::default(), is_state: false })
    }

    pub(crate) fn stream(medium: impl Medium + 'static) -> Result<Self> {
        let bytes = Bytes::new(medium)?;
        let first = bytes.envelope(0)?.ok_or_else(|| damaged("it has no schema"))?;
        let schema = schema_of(parse(&first.header)?.header_as_schema())?;
        Ok(Self {
            bytes,
            schema,
            rest: Rest::From(first.end()),
            dictionaries: Arc::default(),
            is_state: false,
        })
    }

    /// For part of a state, whose values we wrote in proportion to its bytes.
    pub(crate) fn of_state(self) -> Self {
        Self { is_state: true, ..self }
    }

    fn check_proportion(&self, batch: arrow_ipc::RecordBatch<'_>, of: &Envelope) -> Result<()> {
        if self.is_state {
            lengths::check_proportion(batch, of.body_length as usize)
        } else {
            Ok(())
        }
    }

    pub(crate) fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn next_envelope(&mut self) -> Result<Option<Envelope>> {
        match &mut self.rest {
            Rest::Blocks(blocks) => {
                let Some(block) = blocks.next() else { return Ok(None) };
                let start = block.offset() as u64;
                let agrees = |found: &Envelope| {
                    found.body_start - start == block.metaDataLength() as u64
                        && found.body_length == block.bodyLength() as u64
                };
                let found = self.bytes.envelope(start)?.filter(agrees);
                found.ok_or_else(|| damaged("a batch disagrees with the footer")).map(Some)
            }
            Rest::From(start) if *start == self.bytes.size => Ok(None),
            Rest::From(start) => {
                let found = self.bytes.envelope(*start)?;
                let after_mark = self.bytes.size.min(*start + 8);
                *start = found.as_ref().map_or(self.bytes.size, Envelope::end);
                let padding = MOST_ALIGNMENT.min(self.bytes.size - after_mark);
                if found.is_none()
                    && self.bytes.read(after_mark, padding)?.iter().any(|&byte| byte != 0)
                {
                    return Err(damaged("more follows the end of its stream"));
                }
                Ok(found)
            }
        }
    }

    /// Finds the next batch. Of the bodies, it reads only those of the dictionaries on the way.
    pub(crate) fn next_encoded(&mut self) -> Result<Option<Encoded>> {
        while let Some(envelope) = self.next_envelope()? {
            let message = parse(&envelope.header)?;
            let schema = Arc::clone(&self.schema);
            if let Some(batch) = message.header_as_record_batch() {
                self.check_proportion(batch, &envelope)?;
                let rows = lengths::row_count(batch)?;
                let (bytes, dictionaries) = (self.bytes.clone(), Arc::clone(&self.dictionaries));
                return Ok(Some(Encoded { bytes, schema, dictionaries, envelope, rows }));
            }
            let (dictionary, values) = message
                .header_as_dictionary_batch()
                .and_then(|dictionary| Some((dictionary, dictionary.data()?)))
                .ok_or_else(|| damaged("a message is not a batch"))?;
            self.check_proportion(values, &envelope)?;
            let body = self.bytes.body(&envelope)?;
            lengths::check(values, &body)?;
            let (known, version) = (Arc::make_mut(&mut self.dictionaries), &message.version());
            decode(|| Ok(read_dictionary(&body, dictionary, &schema, known, version)?))?;
        }
        Ok(None)
    }

    /// It reads headers alone, up to the first batch with a row.
    pub(crate) fn has_rows(mut self) -> Result<bool> {
        while let Some(envelope) = self.next_envelope()? {
            let message = parse(&envelope.header)?;
            match message.header_as_record_batch() {
                Some(batch) if lengths::row_count(batch)? > 0 => return Ok(true),
                None if message.header_as_dictionary_batch().is_none() => {
                    return Err(damaged("a message is not a batch"));
                }
                _ => {}
            }
        }
        Ok(false)
    }
}
