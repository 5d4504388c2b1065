//! Runs an aggregation.
//!
//! ```text
//! tasks -> each thread's table -> exchange (partitions by hash) -> merge and finish -> sink
//!              | when it stops paying       | past the memory limit
//!              rows pass through            pieces spill to disk
//! ```
//!
//! When order matters, each stretch of tasks has a table of its own, and every partition folds its
//! pieces in their order. The result is then the same at any thread count.

mod emit;
mod exchange;
mod merge;
mod partial;
mod piece;
mod ranges;
mod run;
mod stretch;

use std::cell::RefCell;

use udaf_core::Result;

pub(crate) use self::emit::{Stage, emit};
use self::exchange::Exchange;
use self::partial::Worker;
pub(crate) use self::partial::{Input, Job};
use self::piece::Piece;
use self::run::Run;
use crate::groups::{GroupSet, Shape};
use crate::parallel::Threads;
use crate::settings::Settings;
use crate::trace::Path;

/// The partitions of a large aggregation: enough for many cores, and for each to fit a cache.
const MOST_PARTITIONS: usize = 256;
const GROUPS_PER_PARTITION: usize = 1 << 13;

/// Gives `sink` every group once, in sets, from any thread.
///
/// `job_count` is about how many jobs there are, if they hold no data until they run.
pub(crate) fn aggregate<'a>(
    shape: &Shape,
    settings: &Settings,
    jobs: impl Iterator<Item = Result<Job<'a>>> + Send,
    job_count: Option<usize>,
    sink: impl Fn(GroupSet, usize) -> Result<()> + Sync,
) -> Result<()> {
    let threads = Threads::new(settings.aggregating_threads()?);
    both_stages(&Run::new(shape, settings, &threads)?, jobs, job_count, sink)
}

fn both_stages<'a>(
    run: &Run<'_>,
    jobs: impl Iterator<Item = Result<Job<'a>>> + Send,
    job_count: Option<usize>,
    sink: impl Fn(GroupSet, usize) -> Result<()> + Sync,
) -> Result<()> {
    run.threads.for_each(partition(run, jobs, job_count)?, |pieces| {
        merge::finish(run, pieces, &|groups| sink(groups, run.batch_bytes))
    })
}

/// Like [`aggregate`], in two stages: the first's keys, which are distinct, are the second's rows.
pub(crate) fn aggregate_distinct<'a>(
    [first, second]: &[Shape; 2],
    settings: &Settings,
    jobs: impl Iterator<Item = Result<Job<'a>>> + Send,
    sink: impl Fn(GroupSet, usize) -> Result<()> + Sync,
) -> Result<()> {
    settings.tuning.trace.note(Path::DistinctRows);
    let threads = Threads::new(settings.aggregating_threads()?);
    let run = &Run::new(first, settings, &threads)?;
    let jobs = partition(run, jobs, None)?.map(|pieces| -> Result<Job<'_>> {
        Ok(Box::new(move |sink| {
            let sink = RefCell::new(sink);
            merge::finish(run, pieces, &|groups| sink.borrow_mut()(Input::Rows(groups.keys)))
        }))
    });
    // The first stage still holds its share of the memory.
    let rest =
        Settings { memory_limit: settings.memory_limit.map(|limit| limit / 2), ..settings.clone() };
    both_stages(&Run::new(second, &rest, &threads)?, jobs, None, sink)
}

/// Runs the partial stage, and gives the pieces of each partition.
fn partition<'a>(
    run: &Run<'_>,
    jobs: impl Iterator<Item = Result<Job<'a>>> + Send,
    job_count: Option<usize>,
) -> Result<std::vec::IntoIter<Vec<Piece>>> {
    let shape = run.shape;
    let partitions_at_most =
        |count: usize| if shape.key_types.is_empty() { 1 } else { count.min(MOST_PARTITIONS) };
    let mut exchange = Exchange::new(run, partitions_at_most(MOST_PARTITIONS), run.exchange_bytes);

    let mut workers = run.threads.fold(
        stretch::stretches(run, jobs, job_count),
        || Worker::new(run),
        |worker, task, job| worker.run(task, job, &exchange),
    )?;
    workers.retain(|worker| worker.group_count() > 0 || worker.has_pending_rows());
    // One group is one partition, so its buffers are merged here, in pairs, on all the threads.
    while shape.key_types.is_empty() && workers.len() > 2 {
        let (count, mut all) = (workers.len().div_ceil(2), workers.into_iter());
        let pairs = (0..count).filter_map(|_| Some((all.next()?, all.next())));
        workers = run
            .threads
            .map(pairs, |(own, other)| other.into_iter().try_fold(own, Worker::absorb))?;
    }
    if exchange.is_empty() {
        if !workers.is_empty() && workers.iter().all(Worker::is_ascending) {
            run.settings.tuning.trace.note(Path::KeyRanges);
            return Ok(ranges::partition(run.threads, workers)?.into_iter());
        }
        let groups: usize = workers.iter().map(Worker::group_count).sum();
        let for_threads = if run.threads.count() > 1 { 4 * run.threads.count() } else { 1 };
        if workers.iter().all(|worker| !worker.has_pending_rows()) {
            let count = partitions_at_most(
                for_threads.max(groups / GROUPS_PER_PARTITION).min(groups.max(1)),
            );
            exchange = Exchange::new(run, count, run.exchange_bytes);
        }
    }
    run.threads.for_each(workers.into_iter(), |mut worker| worker.flush(&exchange))?;
    Ok(exchange.into_partitions().collect::<Vec<_>>().into_iter())
}
