//! The results of many frames over one sequence of rows.
//!
//! | buffer | how its frame moves |
//! |---|---|
//! | small | `listed.rs`: the merges of many frames are listed, and then made in one loop |
//! | with a heap and `retract` | `retracting.rs`: one buffer takes rows in and out, in one loop |
//! | small, with DISTINCT | `distinct.rs`: a tree has a leaf for each different row |
//! | any other | `stepping.rs`: a [`Window`](super::Window) moves a frame at a time |
//!
//! Small buffers merge faster than a row is retracted, and their floats do not drift.

mod distinct;
mod listed;
mod retracting;
mod stepping;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_select::concat::concat;

use self::distinct::Distinct;
use self::listed::Listed;
use self::retracting::Retracting;
use self::stepping::Stepping;
use super::BoundAggregate;
use crate::{Result, error};

/// So many frames wait to be visited together. Their buffers fit a cache.
const MOST_STOPS: usize = 1 << 10;

/// A frame that moves forward over rows, for an engine that wants its results in batches.
///
/// Rows are numbered from zero as they are [appended](Self::append). Neither end of the frame may
/// fall, but it may jump, as from one partition to the next. A row costs a constant number of steps.
///
/// ```text
/// rows      0 1 2 3 | 4 5
/// move_to   0..1, 0..2, 1..3, 2..4, 4..5, 4..6      each followed by `note_result`
/// ```
///
/// Frames are visited many at a time, so an error in the author's code may come from a later call.
pub struct Sweep {
    call: Arc<BoundAggregate>,
    slides: bool,
    mover: Box<dyn Mover>,
    frame: Range<usize>,
    rows_appended: usize,
    stops: Vec<Stop>,
    /// One, if a result may be as large as its frame.
    most_stops: usize,
    results: Vec<ArrayRef>,
    result_bytes: usize,
}

/// A frame that is yet to be visited.
struct Stop {
    frame: Range<usize>,
    has_result: bool,
}

/// What holds the buffers of a frame.
trait Mover: Send + Sync {
    fn append(
        &mut self,
        columns: Vec<ArrayRef>,
        rows: Range<usize>,
        filter: Option<&BooleanArray>,
    ) -> Result<()>;

    /// Moves to each frame, and adds the results that are wanted.
    fn visit(&mut self, stops: &[Stop], results: &mut Vec<ArrayRef>) -> Result<()>;
}

/// The columns and the filter of a batch.
type Rows = (Vec<ArrayRef>, Option<BooleanArray>);

/// Consecutive batches, each with the numbers of its rows.
struct Batches<T>(VecDeque<(Range<usize>, T)>);

impl<T> Batches<T> {
    /// The position of each batch that has some of these rows, and where they are in it.
    fn spans(&self, rows: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let first = self.0.partition_point(|(own, _)| own.end <= rows.start);
        (first..).zip(self.0.range(first..)).map_while(move |(at, (own, _))| {
            let (start, end) = (rows.start.max(own.start), rows.end.min(own.end));
            (start < end).then(|| (at, start - own.start..end - own.start))
        })
    }

    fn drop_before(&mut self, row: usize) {
        while self.0.pop_front_if(|(own, _)| own.end <= row).is_some() {}
    }
}

impl Sweep {
    /// An empty frame, before any row. Unless it `slides`, its start moves only past all its rows.
    pub fn new(call: &Arc<BoundAggregate>, slides: bool) -> Result<Self> {
        let call = call.in_windows();
        let mover: Box<dyn Mover> = match call.has_heap() {
            false => Box::new(Listed::new(call, slides)),
            true if call.can_slide() => Box::new(Retracting::new(call, slides)?),
            true if let Some(inner) = call.over_distinct().filter(|own| !own.has_heap()) => {
                Box::new(Distinct::new(inner, slides)?)
            }
            true => Box::new(Stepping::new(call, slides)?),
        };
        let output = call.signature().output.data_type();
        let can_wait = !call.has_heap() || call.can_slide() && output.is_primitive();
        Ok(Self {
            call: Arc::clone(call),
            slides,
            mover,
            frame: 0..0,
            rows_appended: 0,
            stops: Vec::new(),
            most_stops: if can_wait { MOST_STOPS } else { 1 },
            results: Vec::new(),
            result_bytes: 0,
        })
    }

    /// Gives it more rows. Those whose filter is not true are numbered too, but count in no frame.
    pub fn append(
        &mut self,
        columns: Vec<ArrayRef>,
        rows: usize,
        filter: Option<&BooleanArray>,
    ) -> Result<()> {
        self.visit()?;
        let rows = self.rows_appended..self.rows_appended + rows;
        self.rows_appended = rows.end;
        if rows.is_empty() { Ok(()) } else { self.mover.append(columns, rows, filter) }
    }

    /// Makes these rows the frame.
    #[inline]
    pub fn move_to(&mut self, frame: Range<usize>) -> Result<()> {
        let old = &self.frame;
        let may_start = self.slides || frame.start == old.start || frame.start >= old.end;
        let ends = old.end.max(frame.start)..=self.rows_appended;
        if !(may_start && frame.start >= old.start && ends.contains(&frame.end)) {
            return Err(self.refuse(frame));
        }
        self.frame = frame.clone();
        self.stops.push(Stop { frame, has_result: false });
        Ok(())
    }

    #[cold]
    fn refuse(&self, frame: Range<usize>) -> crate::Error {
        error!(Plan, "a frame cannot move from the rows {:?} to {frame:?}", self.frame)
    }

    /// Notes the frame's result, and gives about the bytes of all that are noted.
    #[inline]
    pub fn note_result(&mut self) -> Result<usize> {
        match self.stops.last_mut() {
            Some(stop) if !stop.has_result => stop.has_result = true,
            _ => self.stops.push(Stop { frame: self.frame.clone(), has_result: true }),
        }
        if self.stops.len() >= self.most_stops {
            self.visit()?;
        }
        Ok(self.result_bytes)
    }

    fn visit(&mut self) -> Result<()> {
        if self.stops.is_empty() {
            return Ok(());
        }
        let known = self.results.len();
        self.mover.visit(&self.stops, &mut self.results)?;
        self.stops.clear();
        self.result_bytes +=
            self.results[known..].iter().map(Array::get_array_memory_size).sum::<usize>();
        Ok(())
    }

    /// Takes out the results that are noted, in their order.
    pub fn take_results(&mut self) -> Result<ArrayRef> {
        self.visit()?;
        self.result_bytes = 0;
        match std::mem::take(&mut self.results) {
            none if none.is_empty() => self.call.accumulator().finish(0..0),
            results => Ok(concat(&results.iter().map(AsRef::as_ref).collect::<Vec<_>>())?),
        }
    }
}

impl std::fmt::Debug for Sweep {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:?} over the rows {:?}", self.call, self.frame)
    }
}
