//! The rows that a sort would put first. Each thread keeps only the best that it has seen.

use std::collections::BinaryHeap;

use arrow_array::RecordBatch;
use arrow_select::interleave::interleave_record_batch;
use udaf_core::Result;

use super::sort::{Key, KeyEncoder};
use crate::parallel::Threads;

pub(super) fn first(
    batches: &[RecordBatch],
    order: &[Key],
    count: usize,
    threads: usize,
) -> Result<RecordBatch> {
    let (encoder, threads) =
        (KeyEncoder::new(&batches[0], order)?, Threads::new(threads.min(batches.len())));
    let kept = threads.fold(
        batches.iter().map(Ok),
        BinaryHeap::<(Vec<u8>, (usize, usize))>::new,
        |best, position, batch| {
            for (row, key) in encoder.encode(batch)?.iter().enumerate() {
                if best.len() < count {
                    best.push((key.data().to_vec(), (position, row)));
                } else if let Some(mut worst) = best.peek_mut()
                // A thread meets the rows in their order, so it keeps the earliest of any that tie.
                && key.data() < worst.0.as_slice()
                {
                    key.data().clone_into(&mut worst.0);
                    worst.1 = (position, row);
                }
            }
            Ok(())
        },
    )?;
    let mut kept: Vec<_> = kept.into_iter().flatten().collect();
    kept.sort_unstable();
    let places: Vec<_> = kept.into_iter().take(count).map(|(_, place)| place).collect();
    Ok(interleave_record_batch(&batches.iter().collect::<Vec<_>>(), &places)?)
}
