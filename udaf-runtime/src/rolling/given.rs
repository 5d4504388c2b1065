//! Results over frames that the caller has found, as pandas does for its own windows.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::Schema;
use udaf_core::engine::Sweep;
use udaf_core::{Call, Result, error};

use crate::batch::Batch;
use crate::frame::Frame;
use crate::groups::ShapeCall;
use crate::parallel;
use crate::query::plan_over_frames;
use crate::settings::Settings;
use crate::table::Table;

impl Frame {
    /// A row of results for each range of this frame's rows. It is fastest if neither end ever falls.
    #[doc(hidden)]
    pub fn over_frames(&self, calls: &[Call], frames: &[Range<usize>]) -> Result<Table> {
        let (batches, calls, fields) = self.input.attempt(|source| {
            let (program, calls, fields) = plan_over_frames(source, &self.steps, calls)?;
            Ok((self.read_all(source, &program)?, calls, fields))
        })?;
        let rows = (!batches.is_empty()).then(|| Batch::concat(&batches)).transpose()?;
        let rows = rows.unwrap_or(Batch { columns: Vec::new(), rows: 0 });
        if let Some(frame) = frames.iter().find(|own| own.start > own.end || own.end > rows.rows) {
            return Err(error!(Plan, "there is no frame {frame:?} among {} rows", rows.rows));
        }
        let threads = self.settings.thread_count()?;
        let most = frames.len().div_ceil(threads).max(self.settings.tuning.task_rows);
        let rising = frames.chunk_by(|own, next| own.start <= next.start && own.end <= next.end);
        let results = parallel::map(threads, rising.flat_map(|own| own.chunks(most)), |frames| {
            sweep(&calls, &rows, frames, &self.settings)
        })?;
        Table::new(Arc::new(Schema::new(fields)), results.concat(), 0)
    }
}

fn sweep(
    calls: &[ShapeCall],
    rows: &Batch,
    frames: &[Range<usize>],
    settings: &Settings,
) -> Result<Vec<Batch>> {
    let slides =
        frames.array_windows().any(|[own, next]| (own.start + 1..own.end).contains(&next.start));
    let sweeps = calls.iter().map(|call| Sweep::new(&call.bound, slides));
    let mut sweeps = sweeps.collect::<Result<Vec<_>>>()?;
    let (first, step_rows) = (frames[0].start, settings.tuning.step_rows);
    let mut left = first..frames[frames.len() - 1].end;
    let step = |frames: &[Range<usize>]| {
        settings.cancel.check()?;
        let new = left.start..frames[frames.len() - 1].end;
        left.start = new.end;
        let results = calls.iter().zip(&mut sweeps).map(|(call, sweep)| {
            if !new.is_empty() {
                call.append_to(sweep, &rows.slice(new.clone()))?;
            }
            for frame in frames {
                sweep.move_to(frame.start - first..frame.end - first)?;
                sweep.note_result()?;
            }
            sweep.take_results()
        });
        Ok(Batch { columns: results.collect::<Result<_>>()?, rows: frames.len() })
    };
    frames.chunks(step_rows).map(step).collect()
}
