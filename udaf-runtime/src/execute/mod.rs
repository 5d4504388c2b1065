//! Runs an aggregation.
//!
//! ```text
//! tasks -> each thread's table -> exchange (partitions by hash) -> merge and finish -> sink
//!              | when it stops paying       | past the memory limit
//!              rows pass through            pieces spill to disk
//! ```
//!
//! When order matters, each task has a table of its own, and every partition folds its pieces in
//! task order. The result is then the same at any thread count.

mod emit;
mod exchange;
mod groups;
mod merge;
mod partial;
mod piece;
mod run;
mod spill;

use udaf_core::Result;

pub(crate) use self::emit::{Stage, emit};
use self::exchange::Exchange;
pub(crate) use self::groups::{GroupSet, GroupTable, Shape, ShapeCall};
use self::partial::Worker;
pub(crate) use self::partial::{Input, Job};
use self::run::Run;
use crate::parallel;
use crate::settings::Settings;

/// The partitions of a large aggregation: enough for many cores, and for each to fit a cache.
const MOST_PARTITIONS: usize = 256;
const GROUPS_PER_PARTITION: usize = 1 << 13;

/// Gives `sink` every group once, in sets, from any thread.
pub(crate) fn aggregate<'a>(
    shape: &Shape,
    settings: &Settings,
    jobs: impl Iterator<Item = Result<Job<'a>>> + Send,
    sink: impl Fn(GroupSet, usize) -> Result<()> + Sync,
) -> Result<()> {
    let run = Run::new(shape, settings)?;
    let partitions_at_most =
        |count: usize| if shape.key_types.is_empty() { 1 } else { count.min(MOST_PARTITIONS) };
    let mut exchange = Exchange::new(&run, partitions_at_most(MOST_PARTITIONS), run.exchange_bytes);

    let workers = parallel::fold(
        run.threads,
        jobs,
        || Worker::new(&run),
        |worker, task, job| worker.run(task, job, &exchange),
    )?;
    if exchange.is_empty() {
        let groups: usize = workers.iter().map(Worker::group_count).sum();
        let for_threads = if run.threads > 1 { 4 * run.threads } else { 1 };
        if workers.iter().all(|worker| !worker.has_pending_rows()) {
            let count = partitions_at_most(
                for_threads.max(groups / GROUPS_PER_PARTITION).min(groups.max(1)),
            );
            exchange = Exchange::new(&run, count, run.exchange_bytes);
        }
    }
    parallel::for_each(run.threads, workers.into_iter(), |mut worker| worker.flush(&exchange))?;
    parallel::for_each(run.threads, exchange.into_partitions(), |pieces| {
        merge::finish(&run, pieces, &|groups| sink(groups, run.batch_bytes))
    })
}
