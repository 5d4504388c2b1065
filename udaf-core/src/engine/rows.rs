//! One group or frame, for an engine that hands over one row at a time.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::DataType;

use super::{BoundAggregate, Cell, RowBuffer, Single, Window};
use crate::{Result, error};

const BATCH_ROWS: usize = 1024;
/// Rows may be large, so their bytes are looked at this often.
const REVIEWED_ROWS: usize = 64;
const BATCH_BYTES: usize = 1 << 20;
const MOST_REUSED_BYTES: usize = 1 << 16;

/// One group that takes rows one at a time, and reduces them in batches.
///
/// [`put`](Self::put) each argument of a row, then [`add_row`](Self::add_row). So an error in the
/// author's `reduce` may come from a later call than the one that added its row.
///
/// Some engines say only afterwards that the group is a sliding frame, or that an argument has a
/// wider type than its first value. For those, it can hold rows that it has reduced, and start again.
#[derive(Debug)]
pub struct RowAccumulator {
    call: Arc<BoundAggregate>,
    frame: Frame,
    rows: RowBuffer,
    /// Of the rows that are held, so many have been added, reduced and removed again.
    added: usize,
    reduced: usize,
    removed: usize,
    /// The bytes of the rows that are reduced.
    reduced_bytes: usize,
    most_held_bytes: usize,
    holds_all: bool,
}

#[derive(Debug)]
enum Frame {
    Growing(Single),
    Sliding(Box<Window>),
}

impl Frame {
    fn new(call: &Arc<BoundAggregate>, slides: bool) -> Result<Self> {
        Ok(match slides {
            true => Self::Sliding(Box::new(Window::new(call)?)),
            false => Self::Growing(Single::new(call)?),
        })
    }
}

impl RowAccumulator {
    /// A group with no rows, which holds its first ones until they pass `most_held_bytes`.
    ///
    /// It holds them all while an argument has the null type.
    pub fn new(call: &Arc<BoundAggregate>, most_held_bytes: usize) -> Result<Self> {
        Ok(Self {
            frame: Frame::new(call, false)?,
            rows: RowBuffer::new(call.argument_types()),
            call: Arc::clone(call),
            added: 0,
            reduced: 0,
            removed: 0,
            reduced_bytes: 0,
            most_held_bytes,
            holds_all: true,
        })
    }

    /// A frame that is known to slide, and so need hold no rows.
    pub fn sliding(call: &Arc<BoundAggregate>) -> Result<Self> {
        Ok(Self { frame: Frame::new(call, true)?, holds_all: false, ..Self::new(call, 0)? })
    }

    /// Makes one from [`new`](Self::new) a group with no rows again. That is much cheaper than a new one.
    pub fn clear(&mut self) -> Result<()> {
        // One that has taken many rows would keep their memory.
        let is_small =
            self.holds_all && self.reduced_bytes < MOST_REUSED_BYTES && self.added == self.reduced;
        match &mut self.frame {
            Frame::Growing(buffer) if is_small => {
                self.rows.truncate(0);
                (self.added, self.reduced, self.removed, self.reduced_bytes) = (0, 0, 0, 0);
                buffer.clear()
            }
            _ => Self::new(&self.call, self.most_held_bytes).map(|new| *self = new),
        }
    }

    /// The call that this accumulates.
    pub fn call(&self) -> &Arc<BoundAggregate> {
        &self.call
    }

    /// Gives one argument of the next row, in the type that the call was bound to.
    #[inline]
    pub fn put(&mut self, argument: usize, cell: Cell<'_>) -> Result<()> {
        self.rows.push(argument, cell).map_err(|error| self.call.blame(error))
    }

    /// Adds the row that has been put.
    #[inline]
    pub fn add_row(&mut self) -> Result<()> {
        self.added += 1;
        if self.added.is_multiple_of(REVIEWED_ROWS) { self.review() } else { Ok(()) }
    }

    fn review(&mut self) -> Result<()> {
        let bytes = self.rows.bytes();
        if self.added - self.reduced >= BATCH_ROWS || bytes >= self.reduced_bytes + BATCH_BYTES {
            self.reduce()?;
            self.forget();
        }
        Ok(())
    }

    fn reduce(&mut self) -> Result<()> {
        while self.reduced < self.added {
            let rows = self.reduced..self.added.min(self.reduced + 2 * BATCH_ROWS);
            let columns = self.rows.batch(rows.clone()).map_err(|error| self.call.blame(error))?;
            self.reduced = rows.end;
            match &mut self.frame {
                Frame::Growing(buffer) => buffer.reduce(&columns, rows.len())?,
                Frame::Sliding(window) => window.push(&columns, rows.len())?,
            }
        }
        Ok(())
    }

    /// Drops the rows, which are all reduced, unless they are to be held.
    fn forget(&mut self) {
        // Those that have left the frame are never needed again.
        if self.holds_all && self.removed > BATCH_ROWS.max(self.added / 2) {
            self.rows.drop_first(self.removed);
            (self.added, self.reduced) = (self.added - self.removed, self.reduced - self.removed);
            self.removed = 0;
        }
        self.reduced_bytes = self.rows.bytes();
        let is_untyped = self.call.argument_types().iter().any(DataType::is_null);
        if !self.holds_all || (self.reduced_bytes > self.most_held_bytes && !is_untyped) {
            self.rows.truncate(0);
            (self.added, self.reduced, self.reduced_bytes, self.holds_all) = (0, 0, 0, false);
        }
    }

    /// Takes out the row that has been put, which must be the oldest.
    ///
    /// Without `#[retract]`, the first such call is an error unless all the rows are still held.
    pub fn remove_row(&mut self) -> Result<()> {
        // Without `retract`, a frame has a buffer for each row, and needs no values to drop one.
        let leaving = match self.call.in_windows().signature().retracts {
            true => self.rows.batch(self.added..self.added + 1)?,
            false => Vec::new(),
        };
        self.rows.truncate(self.added);
        if matches!(self.frame, Frame::Growing(_)) && !self.call.signature().retracts {
            self.restart(
                true,
                "without a `#[retract]` method, a frame can start to slide",
                "use a shorter frame, or one that starts at UNBOUNDED PRECEDING",
            )?;
        }
        self.reduce()?;
        self.removed += 1;
        match &mut self.frame {
            Frame::Growing(buffer) => buffer.retract(&leaving, 1),
            Frame::Sliding(window) => window.pop(&leaving, 1),
        }
    }

    /// Goes on as another call, whose arguments have wider types. It may be in the middle of a row.
    ///
    /// It is an error unless all the rows are still held, and none of their values would change.
    pub fn rebind(&mut self, call: &Arc<BoundAggregate>) -> Result<()> {
        self.call = Arc::clone(call);
        let slides = (self.removed > 0 || matches!(self.frame, Frame::Sliding(_)))
            && !call.signature().retracts;
        self.restart(slides, "an argument can change its type", "cast it to one type")?;
        self.rows.retype(call.argument_types()).map_err(|error| call.blame(error))
    }

    /// Has the rows of the frame reduced again.
    fn restart(&mut self, slides: bool, change: &str, remedy: &str) -> Result<()> {
        if !self.holds_all {
            let megabytes = self.most_held_bytes >> 20;
            let error =
                error!(Memory, "{change} only in its first {megabytes} MB of rows; {remedy}");
            return Err(self.call.blame(error));
        }
        (self.frame, self.reduced) = (Frame::new(&self.call, slides)?, self.removed);
        Ok(())
    }

    /// The result, as an array of one row. The group stays usable.
    pub fn finish(&mut self) -> Result<ArrayRef> {
        self.reduce()?;
        self.forget();
        match &mut self.frame {
            Frame::Growing(buffer) => buffer.finish(),
            Frame::Sliding(window) => window.result(),
        }
    }
}
