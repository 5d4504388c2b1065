//! The messages between the two halves: frames, one after another. `Frames.scala` is the other end.
//!
//! ```text
//! length (4) | kind (4) | contents | padding to eight bytes
//! ```

use std::ops::Range;

use udaf::Result;
use udaf::engine::error;

/// The kind of a frame that holds a row, or a part of a column.
pub(crate) const ROW: u8 = 0;
pub(crate) const STATE: u8 = 1;
/// It starts a batch of columns.
pub(crate) const COLUMNS: u8 = 2;
pub(crate) const BOUNDS: u8 = 3;
const HEADER_BYTES: usize = 8;

/// Each frame's kind, and where its contents are.
pub(crate) fn frames(bytes: &[u8]) -> impl Iterator<Item = (u8, Range<usize>)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let &[a, b, c, d, kind, ..] = bytes.get(next..)?.first_chunk::<HEADER_BYTES>()?;
        let start = next + HEADER_BYTES;
        let end = start + u32::from_le_bytes([a, b, c, d]) as usize;
        next = end.next_multiple_of(8);
        Some((kind, start..end))
    })
}

/// Adds a frame of whatever `fill` appends.
pub(crate) fn push(bytes: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
    let start = bytes.len() + HEADER_BYTES;
    bytes.resize(start, 0);
    fill(bytes);
    let length = i32::try_from(bytes.len() - start)
        .map_err(|_| error!(Memory, "one row cannot hold more than 2 GiB"))?;
    bytes[start - HEADER_BYTES..][..4].copy_from_slice(&length.to_le_bytes());
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    Ok(())
}
