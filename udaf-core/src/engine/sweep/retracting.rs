//! Frames of one buffer, which takes rows in and out.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};

use super::{Batches, Mover, Stop};
use crate::Result;
use crate::engine::{Accumulator, BoundAggregate};
use crate::kernel::moves::{Move, Prepared};

const ENTERING: usize = 0;
const LEAVING: usize = 1;

pub(super) struct Retracting {
    slides: bool,
    buffer: Accumulator,
    frame: Range<usize>,
    batches: Batches<Prepared>,
}

impl Retracting {
    pub(super) fn new(call: &Arc<BoundAggregate>, slides: bool) -> Result<Self> {
        Ok(Self { slides, buffer: call.zeros(1)?, frame: 0..0, batches: Batches(VecDeque::new()) })
    }
}

impl Mover for Retracting {
    fn append(
        &mut self,
        columns: Vec<ArrayRef>,
        rows: Range<usize>,
        filter: Option<&BooleanArray>,
    ) -> Result<()> {
        let prepared = self.buffer.bound().prepared(&columns, rows.len(), filter)?;
        self.batches.0.push_back((rows, prepared));
        Ok(())
    }

    fn visit(&mut self, stops: &[Stop], results: &mut Vec<ArrayRef>) -> Result<()> {
        let Self { slides, buffer, frame: old, batches } = self;
        // The batches that the listed moves read.
        let (mut moves, mut read) = (Vec::with_capacity(3 * stops.len()), [None; 2]);
        let mut make = |moves: &mut Vec<Move>, read: [Option<usize>; 2]| -> Result<()> {
            results.extend(buffer.slide(read.map(|at| Some(&batches.0[at?].1)), moves)?);
            moves.clear();
            Ok(())
        };
        for Stop { frame, has_result } in stops {
            let is_jump = frame.start >= old.end && frame.start > old.start;
            moves.extend(is_jump.then_some(Move::Clear));
            let leaving = if is_jump { 0..0 } else { old.start..frame.start };
            for (side, rows) in
                [(LEAVING, leaving), (ENTERING, old.end.max(frame.start)..frame.end)]
            {
                for (batch, rows) in batches.spans(rows) {
                    if read[side].is_some_and(|own| own != batch) {
                        make(&mut moves, read)?;
                    }
                    read[side] = Some(batch);
                    moves.push(if side == LEAVING { Move::Leave(rows) } else { Move::Enter(rows) });
                }
            }
            moves.extend(has_result.then_some(Move::Finish));
            *old = frame.clone();
        }
        make(&mut moves, read)?;
        batches.drop_before(if *slides { old.start } else { old.end });
        Ok(())
    }
}
