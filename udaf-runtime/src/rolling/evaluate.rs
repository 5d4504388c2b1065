//! The results of one share: its keys are numbered, its rows sorted, and its pieces swept on the threads.

use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array, new_null_array};
use udaf_core::Result;

use super::entries::{Entries, LEFT_OUT};
use super::pile::Filler;
use super::run::Run;
use super::shares::Share;
use super::sweeper::{Cut, Sorted, Sweeper};
use crate::batch::Batch;
use crate::keys::{Expected, Grouper};
use crate::parallel::lock;
use crate::trace::Path;

const DIRECT_SLOTS: usize = 1 << 16;
const PIECES_PER_THREAD: usize = 4;

/// The key at which a share ended, which may go on in the next.
pub(super) struct Carried {
    key: Batch,
    sweeper: Sweeper,
    /// Those of its rows that are still in a span.
    times: Vec<i64>,
}

/// Where in the input each row of a batch was.
pub(super) enum Positions {
    From(i64),
    Listed(Int64Array),
}

impl Positions {
    #[inline]
    pub(super) fn of(&self, row: usize) -> i64 {
        match self {
            Self::From(first) => first + row as i64,
            Self::Listed(positions) => positions.value(row),
        }
    }
}

/// Adds batches of positions and results to the pile. `carried` is from the share before.
pub(super) fn evaluate(
    run: &Run<'_>,
    share: Share,
    carried: Option<Carried>,
    results: &Filler,
) -> Result<Option<Carried>> {
    let Share { sides, has_positions, bound } = share;
    let width = run.plan.keys.len();
    let last_key = bound.map(|own| Batch { columns: own.columns[..width].to_vec(), rows: 1 });
    let (keys, key_count) =
        numbered(run, &sides, carried.as_ref().map(|own| &own.key), last_key.as_ref())?;
    let (sweeper, times) = carried.map(|own| (own.sweeper, own.times)).unzip();
    let times = times.unwrap_or_default();
    let events = Entries::new(run, &sides[0], &keys[0], key_count, &times)?;
    let labels = sides.get(1).map(|own| Entries::new(run, own, &keys[1], key_count, &[]));
    let labels = labels.transpose()?;
    drop(keys);

    let asked = &sides[sides.len() - 1];
    let positions =
        asked.iter().scan(0, |next, batch| {
            let first = std::mem::replace(next, *next + batch.rows as i64);
            let listed = batch.columns.last().filter(|_| has_positions);
            Some(listed.map_or(Positions::From(first), |own| {
                Positions::Listed(own.as_primitive().clone())
            }))
        });
    let positions: Vec<_> = positions.collect();
    for (batch, positions) in asked.iter().zip(&positions) {
        results.push(0, without_time(run, &batch.columns[width], positions))?;
    }

    let sorted = Sorted {
        run,
        batches: &sides[0],
        events: &events,
        labels: labels.as_ref(),
        positions: &positions,
        swept_before: times.len(),
        results,
    };
    let cuts = cuts(&sorted, sweeper.is_some());
    let (first, count) = (Mutex::new(sweeper), cuts.len() - 1);
    let mut ends = run.threads.map(0..count, |piece| {
        let sweeper = if piece == 0 { lock(&first).take() } else { None };
        sorted.sweep(
            cuts[piece]..cuts[piece + 1],
            sweeper,
            piece + 1 == count && last_key.is_some(),
        )
    })?;
    let end = last_key.zip(ends.pop().flatten());
    Ok(end.map(|(key, (sweeper, times))| Carried { key, sweeper, times }))
}

/// The number of the key of each row of each batch of each side, and how many keys there are.
///
/// `first` gets the number 0, and `last` the highest. Rows that no result needs are left out.
fn numbered(
    run: &Run<'_>,
    sides: &[Vec<Batch>],
    first: Option<&Batch>,
    last: Option<&Batch>,
) -> Result<(Vec<Vec<Vec<u32>>>, usize)> {
    let (width, tuning) = (run.plan.keys.len(), &run.settings.tuning);
    let expected = Expected { direct_slots: DIRECT_SLOTS.min(run.limit / 64), groups: 0 };
    let (mut grouper, mut some) = (Grouper::new(expected, tuning.trace.clone()), Vec::new());
    let mut assign = |batch: &Batch| -> Result<(Vec<u32>, usize)> {
        run.settings.cancel.check()?;
        let mut keys = Vec::with_capacity(batch.rows);
        let columns = batch.columns[..width].to_vec();
        for step in (Batch { columns, rows: batch.rows }).slices(tuning.step_rows) {
            grouper.assign(&step, &mut some)?;
            keys.extend_from_slice(&some);
        }
        Ok((keys, grouper.group_count()))
    };
    first.map(&mut assign).transpose()?;
    // The keys that get results come first, so that any later one is known to need none.
    let mut keys = vec![Vec::new(); sides.len()];
    let (mut key_count, asked) = (usize::from(first.is_some()), sides.len() - 1);
    for batch in &sides[asked] {
        let own;
        (own, key_count) = assign(batch)?;
        keys[asked].push(own);
    }
    let last = last.map(&mut assign).transpose()?.map(|(own, count)| {
        key_count = count;
        own[0]
    });
    for batch in sides[..asked].iter().flatten() {
        keys[0].push(assign(batch)?.0);
    }

    let highest = key_count.saturating_sub(1) as u32;
    for (side, (batches, keys)) in sides.iter().zip(&mut keys).enumerate() {
        for (batch, keys) in batches.iter().zip(keys) {
            if last.is_some() || side < asked {
                let last = last.unwrap_or(highest);
                keys.iter_mut().for_each(|key| match *key {
                    own if own as usize >= key_count => *key = LEFT_OUT,
                    own if own == last => *key = highest,
                    own if own == highest => *key = last,
                    _ => {}
                });
            }
            if let Some(nulls) = batch.columns[width].nulls() {
                (!nulls.inner()).set_indices().for_each(|row| keys[row] = LEFT_OUT);
            }
        }
    }
    Ok((keys, key_count.max(1)))
}

/// The positions and the null results of the rows that have no time.
fn without_time(run: &Run<'_>, times: &ArrayRef, positions: &Positions) -> Batch {
    let missing = times.as_primitive::<Int64Type>().nulls().map(|nulls| !nulls.inner());
    let rows = missing.iter().flat_map(|own| own.set_indices());
    let positions: ArrayRef =
        Arc::new(Int64Array::from_iter_values(rows.map(|row| positions.of(row))));
    let rows = positions.len();
    let nulls = run.plan.result_types().map(|own| new_null_array(own, rows));
    Batch { columns: [positions].into_iter().chain(nulls).collect(), rows }
}

/// Where the pieces start and end. A cut inside a key has the next piece reduce its look-back again.
fn cuts(sorted: &Sorted<'_>, is_carried: bool) -> Vec<Cut> {
    let (Sorted { run, events, labels, .. }, asked) = (sorted, sorted.asked());
    let (rows, threads, settings) = (events.all.len(), run.threads.count(), run.settings);
    // Where a key is cut shows in the last digits of floats. A carried key's earlier rows are gone.
    let may_cut = |key: usize| {
        events.of_key(key).len() > rows / threads
            && !settings.reproducible
            && !(is_carried && key == 0)
    };
    let most =
        if (0..events.ends.len()).any(may_cut) { threads } else { PIECES_PER_THREAD * threads };
    let count = most.min(rows.div_ceil(settings.tuning.task_rows));
    let cut = |piece: usize| {
        let row = rows / count * piece;
        let key = events.ends.partition_point(|&end| end <= row);
        let own = asked.of_key(key);
        if !may_cut(key) {
            return Cut { key, asked: own.start };
        }
        settings.tuning.trace.note(Path::KeyInPieces);
        let before = |labels: &Entries| {
            own.start
                + labels.all[own].partition_point(|label| label.time() < events.all[row].time())
        };
        Cut { key, asked: labels.map_or(row, before) }
    };
    let mut cuts = vec![Cut { key: 0, asked: 0 }];
    cuts.extend((1..count).map(cut));
    cuts.dedup();
    cuts.push(Cut { key: events.ends.len() - 1, asked: asked.all.len() });
    cuts
}
