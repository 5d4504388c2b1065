//! One run of a rolling query, and how its memory limit is shared out.

use std::sync::Arc;

use udaf_core::Result;

use super::evaluate::evaluate;
use super::pile::{Filler, Pile};
use super::restore::Restorer;
use super::shares::each_share;
use crate::batch::{Batch, Pending};
use crate::parallel::Threads;
use crate::query::{Reader, RollingPlan, Side};
use crate::settings::{REPRODUCIBLE_TABLES, Settings};
use crate::source::Source;

/// A smaller limit counts as this.
const LEAST_BYTES: usize = 1 << 16;
/// A batch is gathered up to this size at most, and results are handed over at it.
const BATCH_BYTES: usize = 16 << 20;

pub(super) struct Run<'a> {
    pub(super) plan: &'a RollingPlan,
    pub(super) settings: &'a Settings,
    pub(super) threads: Threads,
    /// The share that is being swept may take half of it, and each of the four piles an eighth.
    pub(super) limit: usize,
    pub(super) batch_bytes: usize,
    events: &'a dyn Source,
    labels: Option<&'a dyn Source>,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        plan: &'a RollingPlan,
        settings: &'a Settings,
        events: &'a dyn Source,
        labels: Option<&'a dyn Source>,
    ) -> Result<Self> {
        settings.check_reproducible(plan.calls.iter().map(|(call, _)| &*call.bound))?;
        let threads = Threads::new(settings.aggregating_threads()?);
        let limit = settings.memory_limit.unwrap_or(usize::MAX).max(LEAST_BYTES);
        // The ranges on disk follow from it, and show in the last digits of floats.
        let shares = if settings.reproducible { REPRODUCIBLE_TABLES } else { threads.count() };
        let batch_bytes = BATCH_BYTES.min(limit / 16 / shares);
        Ok(Self { plan, settings, threads, limit, batch_bytes, events, labels })
    }

    /// Gives the result in batches, in order.
    pub(super) fn stream(&self, sink: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let (plan, files) = (self.plan, self.spill_files());
        let filler = || Filler::new(self, Arc::clone(&files), self.limit / 8);
        let (kept, results) = (filler(), filler());
        let labels = self.labels.zip(plan.labels.as_ref());
        let mut sides = Vec::from_iter([(self.events, &plan.events)].into_iter().chain(labels));
        // Text may make the query start again, so what can be read only once comes last.
        let labels_come_first = self.events.is_stream();
        if labels_come_first {
            sides.reverse();
        }
        let read = |(source, side)| self.read(source, side, filler(), &kept);
        let mut sides = sides.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        if labels_come_first {
            sides.reverse();
        }
        let mut carried = None;
        each_share(self, sides, plan.keys.len() + 1, &mut |share| {
            carried = evaluate(self, share, carried.take(), &results)?;
            Ok(())
        })?;
        let mut restorer = Restorer::new(self, kept.into_pile());
        each_share(self, vec![results.into_pile()], 1, &mut |share| restorer.add(share, sink))
    }

    /// Piles up the keys, times and arguments, and apart from them the columns that the result keeps.
    fn read(&self, source: &dyn Source, side: &Side, items: Filler, kept: &Filler) -> Result<Pile> {
        let (reader, tasks) = Reader::open(source, &side.program, self.settings)?;
        let read = |_: &mut (), position, task| {
            let add = |pending: &mut Pending| {
                let Some(mut batch) = pending.take()? else { return Ok(()) };
                let columns = batch.columns.split_off(side.kept.unwrap_or(0));
                items.push(position, self.plan.item(side, Batch { columns, rows: batch.rows })?)?;
                side.kept.map_or(Ok(()), |_| kept.push(position, batch))
            };
            let mut pending = Pending::default();
            reader.read(task, &mut |batch| {
                pending.push(batch.plain()?);
                match pending.has_reached(self.settings.tuning.step_rows, self.batch_bytes) {
                    true => add(&mut pending),
                    false => Ok(()),
                }
            })?;
            add(&mut pending)
        };
        self.threads.fold(tasks, || (), read)?;
        Ok(Pile { needs_positions: side.kept.is_some(), ..items.into_pile() })
    }
}
