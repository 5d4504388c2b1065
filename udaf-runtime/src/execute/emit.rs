//! Turns groups into batches, cut by bytes so that strings and lists stay within Arrow's offsets.

use std::ops::Range;

use udaf_core::{ErrorKind, Result};

use crate::batch::Batch;
use crate::groups::GroupSet;

const MOST_ROWS: usize = 1 << 16;

/// What follows the keys in a batch.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// Encoded buffers.
    Partial,
    /// Results.
    Final,
}

pub(crate) fn emit(
    groups: &mut GroupSet,
    stage: Stage,
    most_bytes: usize,
    sink: &mut dyn FnMut(Batch) -> Result<()>,
) -> Result<()> {
    let count = groups.keys.rows;
    let mut ranges: Vec<Range<usize>> = (0..count)
        .step_by(MOST_ROWS)
        .map(|start| start..count.min(start + MOST_ROWS))
        .rev()
        .collect();
    while let Some(range) = ranges.pop() {
        let heap = || {
            groups
                .accumulators
                .iter()
                .map(|accumulator| accumulator.heap_size(range.clone()))
                .sum::<usize>()
        };
        let divisible = range.len() > 1;
        if !divisible || heap() <= most_bytes {
            match convert(groups, stage, range.clone()) {
                // A result may be far larger than its buffer.
                Err(error) if divisible && error.kind() == ErrorKind::Memory => {}
                batch => {
                    sink(batch?)?;
                    continue;
                }
            }
        }
        let middle = range.start.midpoint(range.end);
        ranges.extend([middle..range.end, range.start..middle]);
    }
    Ok(())
}

fn convert(groups: &mut GroupSet, stage: Stage, range: Range<usize>) -> Result<Batch> {
    if stage == Stage::Partial {
        return groups.encode(range);
    }
    let mut batch = groups.keys.slice(range.clone());
    for accumulator in &mut groups.accumulators {
        batch.columns.push(accumulator.finish(range.clone())?);
    }
    Ok(batch)
}
