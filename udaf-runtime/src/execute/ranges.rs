//! Partitions by ranges of a key that has come in ascending order on every thread.
//!
//! ```text
//! thread 1   1 2 3 4           7 8 9
//! thread 2         4 5 6 7
//! ranges     1-3 | 4 | 5-6 | 7 | 8-9
//! ```
//!
//! The first key of each task is a range of its own, since the task before may end with it. If the
//! input is sorted, every other range is then one thread's alone, and needs no merge. If it is sorted
//! only in parts, ranges overlap, and are merged like any partition.

use udaf_core::Result;

use super::partial::Worker;
use super::piece::Piece;
use crate::groups::GroupSet;
use crate::keys::key_numbers;
use crate::parallel::Threads;

/// So that many threads can share the finishing.
const MOST_GROUPS: usize = 1 << 15;

/// Each worker [is ascending](Worker::is_ascending).
pub(super) fn partition(threads: &Threads, workers: Vec<Worker<'_>>) -> Result<Vec<Vec<Piece>>> {
    let sets = threads.map(workers.into_iter(), Worker::into_groups)?;
    let numbers =
        |groups: &GroupSet| key_numbers(&groups.keys).expect("the keys have been ascending");
    let mut bounds = Vec::new();
    for (groups, task_starts) in &sets {
        let numbers = numbers(groups);
        let firsts = task_starts.iter().filter_map(|&group| numbers.get(group));
        bounds.extend(firsts.flat_map(|&first| [first, first.saturating_add(1)]));
        bounds.extend(numbers.iter().step_by(MOST_GROUPS));
    }
    bounds.sort_unstable();
    bounds.dedup();
    let split = threads.map(sets.into_iter(), |(groups, _)| {
        let (numbers, mut ranges) = (numbers(&groups), Vec::with_capacity(groups.keys.rows));
        for (range, bound) in (0..).zip(&bounds) {
            ranges.resize(numbers.partition_point(|own| own < bound), range);
        }
        ranges.resize(numbers.len(), bounds.len() as u32);
        groups.split(&ranges, bounds.len() + 1)
    })?;
    let mut partitions: Vec<Vec<Piece>> = (0..=bounds.len()).map(|_| Vec::new()).collect();
    for (range, groups) in split.into_iter().flatten() {
        partitions[range].push(Piece::Groups(groups));
    }
    partitions.retain(|pieces| !pieces.is_empty());
    Ok(partitions)
}
