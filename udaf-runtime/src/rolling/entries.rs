//! The rows of a share in the order of their keys and times. Only an entry for each is sorted.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use udaf_core::Result;

use super::run::Run;
use crate::batch::Batch;
use crate::trace::Path;

/// A row's time, its batch and its place in that, from the highest bits down. So ties keep input order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry(i128);

impl Entry {
    #[inline]
    fn new(time: i64, batch: usize, row: usize) -> Self {
        Self(i128::from(time) << 64 | (batch as i128) << 32 | row as i128)
    }

    #[inline]
    pub(super) fn time(self) -> i64 {
        (self.0 >> 64) as i64
    }

    /// Its batch, and its row in that.
    #[inline]
    pub(super) fn place(self) -> (usize, usize) {
        ((self.0 >> 32) as u32 as usize, self.0 as u32 as usize)
    }
}

pub(super) struct Entries {
    pub(super) all: Vec<Entry>,
    /// Where those of each key end.
    pub(super) ends: Vec<usize>,
}

/// With fewer in each thread, on average, their rooms would outweigh them.
const LEAST_ROWS_OF_A_KEY: usize = 8;

/// The key of a row that gets no entry.
pub(super) const LEFT_OUT: u32 = u32::MAX;

impl Entries {
    /// `keys` has the number of each row's key. `earlier` are times that come first in key 0.
    pub(super) fn new(
        run: &Run<'_>,
        batches: &[Batch],
        keys: &[Vec<u32>],
        key_count: usize,
        earlier: &[i64],
    ) -> Result<Self> {
        // A counting sort. Each thread takes consecutive batches, and has its own room for each key.
        let rows: usize = keys.iter().map(Vec::len).sum();
        let parts = run.threads.count().min(rows / key_count / LEAST_ROWS_OF_A_KEY).max(1);
        let part_batches = batches.len().div_ceil(parts).max(1);
        let counts = run.threads.map(keys.chunks(part_batches), |keys| {
            let mut counts = vec![0; key_count];
            for &key in keys.iter().flatten() {
                counts.get_mut(key as usize).into_iter().for_each(|count| *count += 1);
            }
            Ok(counts)
        })?;
        let count = earlier.len() + counts.iter().flatten().sum::<usize>();
        let mut all: Vec<Entry> = vec![0i128; count].into_iter().map(Entry).collect();
        let (first, mut left) = all.split_at_mut(earlier.len());
        first.iter_mut().zip(earlier).for_each(|(entry, &time)| *entry = Entry::new(time, 0, 0));
        let mut rooms = Vec::from_iter(counts.iter().map(|_| Vec::with_capacity(key_count)));
        let end_of = |key: usize| {
            for (rooms, counts) in rooms.iter_mut().zip(&counts) {
                rooms.push(left.split_off_mut(..counts[key]).unwrap_or_default());
            }
            count - left.len()
        };
        let ends: Vec<usize> = (0..key_count).map(end_of).collect();
        drop(counts);
        run.threads.for_each(rooms.into_iter().enumerate(), |(part, mut rooms)| {
            for at in part * part_batches..batches.len().min((part + 1) * part_batches) {
                let times = batches[at].columns[run.plan.keys.len()].as_primitive::<Int64Type>();
                for (row, (&time, &key)) in times.values().iter().zip(&keys[at]).enumerate() {
                    let room =
                        rooms.get_mut(key as usize).and_then(|own| own.split_off_first_mut());
                    room.into_iter().for_each(|entry| *entry = Entry::new(time, at, row));
                }
            }
            Ok(())
        })?;
        sort(run, &mut all, &ends)?;
        Ok(Self { all, ends })
    }

    pub(super) fn of_key(&self, key: usize) -> Range<usize> {
        key.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[key]
    }
}

/// Sorts the entries of each key, unless they are in order.
fn sort(run: &Run<'_>, mut entries: &mut [Entry], ends: &[usize]) -> Result<()> {
    let Run { settings, threads, .. } = run;
    let most = entries.len().div_ceil(threads.count()).max(settings.tuning.task_rows);
    let (mut tasks, mut large, mut task) = (Vec::new(), Vec::new(), Vec::new());
    let (mut start, mut task_rows) = (0, 0);
    for &end in ends {
        let own = entries.split_off_mut(..end - start).unwrap_or_default();
        start = end;
        if own.is_sorted() {
            continue;
        }
        settings.tuning.trace.note(Path::SortedByTime);
        if own.len() > most {
            large.push(own);
            continue;
        }
        task_rows += task.push_mut(own).len();
        if task_rows >= settings.tuning.step_rows {
            tasks.push(std::mem::take(&mut task));
            task_rows = 0;
        }
    }
    tasks.push(task);
    // A large key is halved at its median until each thread can have a part.
    while !large.is_empty() {
        let halves = threads.map(large.into_iter(), |own| {
            let middle = own.len() / 2;
            own.select_nth_unstable(middle);
            Ok(<[_; 2]>::from(own.split_at_mut(middle)))
        })?;
        let small: Vec<_>;
        (large, small) = halves.into_iter().flatten().partition(|own| own.len() > most);
        tasks.splice(0..0, small.into_iter().map(|own| vec![own]));
    }
    threads.for_each(tasks.into_iter(), |task| {
        task.into_iter().for_each(<[Entry]>::sort_unstable);
        settings.cancel.check()
    })
}
