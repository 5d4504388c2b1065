//! Checks the lengths that one batch claims, before Arrow allocates by them.

use std::io::{self, Read};

use arrow_ipc::{CompressionType, RecordBatch, root_as_message};
use udaf_core::{Error, Result, error};

/// What comes ahead of a message's length, in all but the oldest files.
pub(super) const CONTINUATION: [u8; 4] = [0xff; 4];
/// A buffer is believed if it claims to unpack to this size, or to this many times its own.
const SMALL_BYTES: u64 = 1 << 16;
const USUAL_RATIO: u64 = 16;
/// How many values a column of a state may have beyond one for each bit of its batch.
const FREE_VALUES: usize = 1 << 24;

pub(super) fn damaged(what: &str) -> Error {
    error!(Data, "the Arrow data is damaged or cut short: {what}")
}

/// The batch must agree with its first column, since a query may decode none.
pub(super) fn row_count(batch: RecordBatch<'_>) -> Result<usize> {
    let mut nodes = batch.nodes().into_iter().flatten().peekable();
    let agrees = nodes.peek().is_none_or(|first| first.length() == batch.length())
        && nodes.all(|node| node.length() >= 0 && node.null_count() <= node.length());
    let rows = usize::try_from(batch.length()).ok().filter(|_| agrees);
    rows.ok_or_else(|| damaged("the row counts of a batch disagree"))
}

/// A length that has grown by just the size of a message would drop that batch unnoticed.
pub(super) fn check_no_batch_in(bytes: &[u8]) -> Result<()> {
    let is_batch = |start: usize| {
        let header = bytes[start..].strip_prefix(&CONTINUATION).and_then(|rest| rest.get(4..));
        header.and_then(|header| root_as_message(header).ok()?.header_as_record_batch()).is_some()
    };
    match (0..bytes.len()).step_by(8).any(is_batch) {
        true => Err(damaged("a length takes in the next batch")),
        false => Ok(()),
    }
}

/// What follows the last buffer of a body should be padding.
fn check_padding(batch: RecordBatch<'_>, body: &[u8]) -> Result<()> {
    let ends =
        batch.buffers().into_iter().flatten().map(|buffer| buffer.offset() + buffer.length());
    let end = (ends.max().unwrap_or(0) as usize).next_multiple_of(8);
    check_no_batch_in(body.get(end..).unwrap_or_default())
}

pub(super) fn check(batch: RecordBatch<'_>, body: &[u8]) -> Result<()> {
    row_count(batch)?;
    for buffer in batch.buffers().into_iter().flatten() {
        let bytes = usize::try_from(buffer.offset())
            .ok()
            .and_then(|start| body.get(start..)?.get(..usize::try_from(buffer.length()).ok()?))
            .ok_or_else(|| damaged("a buffer lies outside its batch"))?;
        if let Some(compression) = batch.compression()
            && !bytes.is_empty()
            && !is_credible(bytes, compression.codec())
        {
            return Err(damaged("a compressed buffer does not have the length that it claims"));
        }
    }
    check_padding(batch, body)
}

/// Packed data and values of the null type let a few bytes stand for any number of values.
pub(super) fn check_proportion(batch: RecordBatch<'_>, body_bytes: usize) -> Result<()> {
    let mut counts =
        batch.nodes().into_iter().flatten().map(|node| node.length()).chain([batch.length()]);
    if batch.compression().is_some()
        || counts.any(|count| count as usize > FREE_VALUES + 8 * body_bytes)
    {
        return Err(damaged("a batch claims more values than its bytes hold"));
    }
    Ok(())
}

/// Arrow compares a modest claim with what it unpacks. A larger one is tried first, without storing.
fn is_credible(buffer: &[u8], codec: CompressionType) -> bool {
    let Some((claim, packed)) = buffer.split_first_chunk() else { return false };
    // A claim of -1 marks a buffer that is stored as it is.
    let claim = i64::from_le_bytes(*claim);
    let Ok(claim) = u64::try_from(claim) else { return claim == -1 };
    if claim <= SMALL_BYTES.max(USUAL_RATIO * packed.len() as u64) {
        return true;
    }
    let measure =
        |unpacked: &mut dyn Read| io::copy(&mut unpacked.take(claim + 1), &mut io::sink());
    let length = match codec {
        CompressionType::ZSTD => {
            zstd::Decoder::with_buffer(packed).and_then(|mut unpacked| measure(&mut unpacked))
        }
        _ => measure(&mut lz4_flex::frame::FrameDecoder::new(packed)),
    };
    length.is_ok_and(|length| length == claim)
}
