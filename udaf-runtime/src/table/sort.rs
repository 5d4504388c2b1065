//! A stable sort of batches by some of their columns, on many threads.
//!
//! ```text
//! keys as comparable bytes -> an entry for each row, dealt into ranges -> each range sorted and gathered
//! ```
//!
//! An entry has the first eight bytes in which any keys differ, so most comparisons read no key.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::SortOptions;
use arrow_select::interleave::interleave_record_batch;
use udaf_core::__runtime::canonical_float;
use udaf_core::Result;

use super::BATCH_BYTES;
use crate::batch::Batch;
use crate::parallel::Threads;

/// The entries of a range fit a cache.
const RANGE_ROWS: usize = 1 << 15;
const MOST_RANGES: usize = 1 << 10;
const SAMPLES_PER_RANGE: usize = 16;
/// How far into the keys a prefix may reach.
const WINDOW_BYTES: usize = 128;

/// A column's position, and its direction.
pub(super) type Key = (usize, SortOptions);

/// Arithmetic gives NaNs of either sign, which would sort to both ends.
fn canonical(column: &ArrayRef) -> ArrayRef {
    match column.as_primitive_opt::<Float64Type>() {
        Some(floats) => Arc::new(floats.unary::<_, Float64Type>(canonical_float)),
        None => Arc::clone(column),
    }
}

/// Turns the keys of a batch into bytes that sort as they do.
pub(super) struct KeyEncoder<'a> {
    converter: RowConverter,
    order: &'a [Key],
}

impl<'a> KeyEncoder<'a> {
    /// It is an error if a key's type has no order.
    pub(super) fn new(model: &RecordBatch, order: &'a [Key]) -> Result<Self> {
        let field = |&(column, options): &Key| {
            SortField::new_with_options(model.column(column).data_type().clone(), options)
        };
        Ok(Self { converter: RowConverter::new(order.iter().map(field).collect())?, order })
    }

    pub(super) fn encode(&self, batch: &RecordBatch) -> Result<Rows> {
        let columns = self.order.iter().map(|(column, _)| canonical(batch.column(*column)));
        Ok(self.converter.convert_columns(&columns.collect::<Vec<_>>())?)
    }
}

#[derive(Clone, Copy)]
struct Entry {
    prefix: u64,
    batch: u32,
    row: u32,
}

impl Entry {
    /// The order of the input.
    fn place(self) -> (usize, usize) {
        (self.batch as usize, self.row as usize)
    }
}

struct Keys {
    batches: Vec<Rows>,
    /// Where the bytes of a prefix are.
    offsets: Vec<usize>,
}

impl Keys {
    /// The first batch must have a row.
    fn new(batches: &[RecordBatch], order: &[Key], threads: &Threads) -> Result<Self> {
        let encoder = KeyEncoder::new(&batches[0], order)?;
        let mut model = encoder.encode(&batches[0].slice(0, 1))?.row(0).data().to_vec();
        model.resize(WINDOW_BYTES, 0);
        let converted = threads.map(batches.iter(), |batch| {
            let (keys, mut differences) = (encoder.encode(batch)?, [0; WINDOW_BYTES]);
            for key in &keys {
                for ((bits, own), model) in differences.iter_mut().zip(key.data()).zip(&model) {
                    *bits |= own ^ model;
                }
            }
            Ok((keys, differences))
        })?;
        let (batches, differences): (Vec<_>, Vec<_>) = converted.into_iter().unzip();
        // No key is the beginning of another, so two that differ do so at an offset that both have.
        let varies = |&offset: &usize| differences.iter().any(|bits| bits[offset] != 0);
        let offsets = (0..WINDOW_BYTES).filter(varies).take(size_of::<u64>()).collect();
        Ok(Self { batches, offsets })
    }

    fn entry(&self, batch: usize, row: usize) -> Entry {
        let key = self.batches[batch].row(row).data();
        let bytes = self.offsets.iter().map(|&offset| key.get(offset).copied().unwrap_or(0));
        let prefix = bytes.fold(0, |prefix, byte| prefix << 8 | u64::from(byte));
        Entry { prefix, batch: batch as u32, row: row as u32 }
    }

    /// What orders entries of one prefix.
    fn rank(&self, entry: Entry) -> (&[u8], (usize, usize)) {
        let (batch, row) = entry.place();
        (self.batches[batch].row(row).data(), (batch, row))
    }

    fn sort(&self, entries: &mut [Entry]) {
        entries.sort_unstable_by_key(|entry| entry.prefix);
        let mut ranked = Vec::new();
        let ties = entries.chunk_by_mut(|left, right| left.prefix == right.prefix);
        for tied in ties.filter(|tied| tied.len() > 1) {
            ranked.extend(tied.iter().map(|&entry| (self.rank(entry), entry)));
            ranked.sort_unstable_by_key(|&(rank, _)| rank);
            tied.iter_mut().zip(ranked.drain(..)).for_each(|(slot, (_, entry))| *slot = entry);
        }
    }

    /// The first entry of each range but the first, such that the ranges are about equal.
    fn bounds(&self, rows: usize, ranges: usize) -> Vec<Entry> {
        let stride = rows.div_ceil(ranges * SAMPLES_PER_RANGE);
        let (mut sample, mut row) = (Vec::new(), 0);
        for (batch, keys) in self.batches.iter().enumerate() {
            while row < keys.num_rows() {
                sample.push(self.entry(batch, row));
                row += stride;
            }
            row -= keys.num_rows();
        }
        self.sort(&mut sample);
        sample.into_iter().step_by(SAMPLES_PER_RANGE).skip(1).collect()
    }

    fn range_of(&self, entry: Entry, bounds: &[Entry]) -> usize {
        let below = bounds.partition_point(|bound| bound.prefix < entry.prefix);
        let is_reached =
            |&bound: &Entry| bound.prefix == entry.prefix && self.rank(bound) <= self.rank(entry);
        match bounds.get(below) {
            Some(next) if is_reached(next) => below + bounds[below..].partition_point(is_reached),
            _ => below,
        }
    }
}

/// Every batch must have a row. How the result is cut does not depend on the threads.
pub(super) fn sort(
    batches: &[RecordBatch],
    order: &[Key],
    threads: usize,
) -> Result<Vec<RecordBatch>> {
    let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
    let ranges = rows.div_ceil(RANGE_ROWS).min(MOST_RANGES);
    let threads = Threads::new(threads.min(ranges));
    let keys = Keys::new(batches, order, &threads)?;
    let bounds = keys.bounds(rows, ranges);
    let mut dealt = threads.fold(
        batches.iter().map(Ok),
        || vec![Vec::new(); ranges],
        |ranges, position, batch| {
            for entry in (0..batch.num_rows()).map(|row| keys.entry(position, row)) {
                ranges[keys.range_of(entry, &bounds)].push(entry);
            }
            Ok(())
        },
    )?;

    let bytes: usize = batches.iter().map(|batch| Batch::from(batch).bytes()).sum();
    let most_rows = (rows / bytes.div_ceil(BATCH_BYTES).max(1)).max(1);
    let sources: Vec<&RecordBatch> = batches.iter().collect();
    let shares = (0..ranges).map(|range| -> Vec<Vec<Entry>> {
        dealt.iter_mut().map(|ranges| std::mem::take(&mut ranges[range])).collect()
    });
    let sorted = threads.map(shares, |shares| {
        let mut entries = shares.concat();
        keys.sort(&mut entries);
        let gather = |entries: &[Entry]| {
            let places: Vec<_> = entries.iter().map(|entry| entry.place()).collect();
            Ok(interleave_record_batch(&sources, &places)?)
        };
        entries.chunks(most_rows).map(gather).collect::<Result<Vec<_>>>()
    })?;
    Ok(sorted.concat())
}
