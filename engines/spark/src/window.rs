//! One task's calls over one frame. The JVM finds each row's bounds, in `Bounds.scala`.

use serde::Deserialize;
use udaf::Result;
use udaf::arrow::array::AsArray;
use udaf::arrow::buffer::{Buffer, ScalarBuffer};
use udaf::engine::Sweep;

use crate::frames::{BOUNDS, frames};
use crate::operator::{Layout, Operator};
use crate::write;

/// A result may be as large as its frame, so they are given a few at a time.
const MOST_RESULT_BYTES: usize = 2 << 20;

#[derive(Deserialize)]
pub(crate) struct Settings {
    slides: bool,
}

pub(crate) struct Window {
    layout: Layout,
    sweeps: Vec<Sweep>,
    /// For each frame that is left: its start, its end, and how many rows have its result.
    bounds: ScalarBuffer<u64>,
}

impl Window {
    pub(crate) fn new((layout, Settings { slides }): (Layout, Settings)) -> Result<Self> {
        let sweeps = layout.calls.iter().map(|(call, _)| Sweep::new(&call.aggregate()?, slides));
        Ok(Self { sweeps: sweeps.collect::<Result<_>>()?, layout, bounds: Vec::new().into() })
    }
}

impl Operator for Window {
    /// The message has rows, and then the bounds that have been found since the last.
    fn add(&mut self, message: &Buffer) -> Result<Vec<u8>> {
        // What is left of those has no result.
        self.take(0)?;
        let (columns, rows) = self.layout.read(message)?;
        for (sweep, (_, own)) in self.sweeps.iter_mut().zip(&self.layout.calls) {
            let arguments = own.columns.iter().map(|&at| columns[at].clone()).collect();
            sweep.append(arguments, rows, own.filter.map(|at| columns[at].as_boolean()))?;
        }
        if let Some((_, part)) = frames(message).find(|(kind, _)| *kind == BOUNDS) {
            self.bounds = message.slice_with_length(part.start, part.len()).into();
        }
        Ok(Vec::new())
    }

    fn take(&mut self, _: u8) -> Result<Vec<u8>> {
        let (mut done, mut results) = (0, 0);
        for &[start, end, rows] in self.bounds.as_chunks().0 {
            let mut bytes = 0;
            for sweep in &mut self.sweeps {
                sweep.move_to(start as usize..end as usize)?;
                bytes += if rows > 0 { sweep.note_result()? } else { 0 };
            }
            (done, results) = (done + 3, results + usize::from(rows > 0));
            if bytes > MOST_RESULT_BYTES {
                break;
            }
        }
        self.bounds = self.bounds.slice(done, self.bounds.len() - done);
        if results == 0 {
            return Ok(Vec::new());
        }
        let calls = self.sweeps.iter_mut().zip(&self.layout.calls);
        let columns = calls.map(|(sweep, (call, _))| call.lower(&sweep.take_results()?));
        write::rows(&columns.collect::<Result<Vec<_>>>()?, results)
    }
}
