//! Frames of buffers that may be large, which are made and finished one at a time.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};

use super::{Batches, Mover, Rows, Stop};
use crate::Result;
use crate::engine::window::Leaving;
use crate::engine::{BoundAggregate, Window};

pub(super) struct Stepping {
    window: Window,
    frame: Range<usize>,
    /// That of this frame, if it has been asked for.
    result: Option<ArrayRef>,
    /// Those with rows that are yet to enter.
    batches: Batches<Rows>,
}

impl Stepping {
    pub(super) fn new(call: &Arc<BoundAggregate>, slides: bool) -> Result<Self> {
        let window = Window::with(call, if slides { Leaving::Stacked } else { Leaving::Never })?;
        Ok(Self { window, frame: 0..0, result: None, batches: Batches(VecDeque::new()) })
    }

    fn move_to(&mut self, frame: &Range<usize>) -> Result<()> {
        let old = std::mem::replace(&mut self.frame, frame.clone());
        match frame.start >= old.end {
            true => self.window.clear()?,
            false => self.window.pop(&[], frame.start - old.start)?,
        }
        for (batch, rows) in self.batches.spans(old.end.max(frame.start)..frame.end) {
            let (_, (columns, filter)) = &self.batches.0[batch];
            let columns =
                Vec::from_iter(columns.iter().map(|own| own.slice(rows.start, rows.len())));
            let filter = filter.as_ref().map(|own| own.slice(rows.start, rows.len()));
            self.window.push_filtered(&columns, rows.len(), filter.as_ref())?;
        }
        self.batches.drop_before(frame.end);
        self.result = None;
        Ok(())
    }
}

impl Mover for Stepping {
    fn append(
        &mut self,
        columns: Vec<ArrayRef>,
        rows: Range<usize>,
        filter: Option<&BooleanArray>,
    ) -> Result<()> {
        self.batches.0.push_back((rows, (columns, filter.cloned())));
        Ok(())
    }

    fn visit(&mut self, stops: &[Stop], results: &mut Vec<ArrayRef>) -> Result<()> {
        for Stop { frame, has_result } in stops {
            if *frame != self.frame {
                self.move_to(frame)?;
            }
            if *has_result {
                let result = self.result.take().map_or_else(|| self.window.result(), Ok)?;
                results.push(Arc::clone(self.result.insert(result)));
            }
        }
        Ok(())
    }
}
