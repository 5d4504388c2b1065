//! Joins consecutive jobs where order matters, since each stretch of them pays for a table.

use udaf_core::Result;

use super::partial::Job;
use super::run::Run;

/// A reproducible run is cut without regard to its threads, into at least this many stretches.
const LEAST_STRETCHES: usize = 4;
/// A stretch of this many jobs has rows enough to pay for a large table.
const MOST_JOBS: usize = 32;
/// For jobs that hold their data while they wait.
const MOST_HELD_JOBS: usize = 8;

pub(super) fn stretches<'a, Jobs: Iterator<Item = Result<Job<'a>>> + Send>(
    run: &Run<'_>,
    jobs: Jobs,
    job_count: Option<usize>,
) -> impl Iterator<Item = Result<Job<'a>>> + Send + use<'a, Jobs> {
    // So many jobs make so many stretches.
    let (per, count) = match job_count {
        _ if !run.sequenced || run.shape.key_types.is_empty() => (1, 1),
        Some(jobs) if run.settings.reproducible => {
            (jobs, (jobs / MOST_JOBS).max(LEAST_STRETCHES).next_power_of_two())
        }
        Some(jobs) => (jobs, (jobs / MOST_JOBS).max(1).next_multiple_of(run.threads.count())),
        None => (if run.settings.memory_limit.is_some() { 1 } else { MOST_HELD_JOBS }, 1),
    };
    let mut jobs = jobs.fuse();
    let most = jobs.size_hint().1.unwrap_or(usize::MAX);
    (0..most).map_while(move |stretch| {
        let length = ((stretch % count + 1) * per / count - stretch % count * per / count).max(1);
        let mut joined = Vec::new();
        // An error comes after the jobs ahead of it, which may have one of their own.
        while joined.len() < length && joined.last().is_none_or(Result::is_ok) {
            let Some(job) = jobs.next() else { break };
            joined.push(job);
        }
        if joined.len() < 2 {
            return joined.pop();
        }
        Some(Ok(Box::new(move |sink| joined.into_iter().try_for_each(|job| job?(sink)))))
    })
}
