//! Partitions, where groups and rows wait to be merged: in memory, or past its allowance on disk.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use udaf_core::Result;

use super::piece::{Folder, Piece, spill};
use super::run::Run;
use crate::batch::Batch;
use crate::groups::{GroupSet, rows_by_part};
use crate::keys::{Partitioner, canonical};
use crate::parallel::lock;
use crate::spill::Spilled;
use crate::trace::Path;

/// After a compaction that freed little, this many others are left out.
const COMPACTIONS_SKIPPED: usize = 64;
/// Near the golden share of the partitions, so that successive turns start far apart.
const TURN_STRIDE: usize = 157;

struct Waiting {
    /// The task that made the piece, or zero if order does not matter.
    order: usize,
    bytes: usize,
    piece: Piece,
}

impl Waiting {
    fn new(order: usize, mut piece: Piece) -> Self {
        Self { order, bytes: piece.memory(), piece }
    }
}

#[derive(Default)]
struct Partition {
    in_memory: Vec<Waiting>,
    on_disk: Vec<(usize, Spilled)>,
    bytes: usize,
    /// The bytes left by the last compaction.
    compacted_bytes: usize,
}

impl Partition {
    fn hold(&mut self, waiting: Waiting) {
        self.bytes += waiting.bytes;
        self.in_memory.push(waiting);
    }
}

/// The tasks that have ended: all those before `next`, and some after.
#[derive(Default)]
struct Completed {
    next: usize,
    later: BTreeSet<usize>,
}

pub(super) struct Exchange<'a> {
    run: &'a Run<'a>,
    partitioner: Partitioner,
    partitions: Vec<Mutex<Partition>>,
    allowance: usize,
    bytes: AtomicUsize,
    compactions_to_skip: AtomicUsize,
    turns: AtomicUsize,
    completed: Mutex<Completed>,
}

impl<'a> Exchange<'a> {
    pub(super) fn new(run: &'a Run<'a>, count: usize, allowance: usize) -> Self {
        Self {
            run,
            partitioner: Partitioner::new(count),
            partitions: (0..count).map(|_| Mutex::default()).collect(),
            allowance,
            bytes: AtomicUsize::new(0),
            compactions_to_skip: AtomicUsize::new(0),
            turns: AtomicUsize::new(0),
            completed: Mutex::default(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.partitions
            .iter()
            .map(lock)
            .all(|partition| partition.in_memory.is_empty() && partition.on_disk.is_empty())
    }

    pub(super) fn complete(&self, task: usize) {
        let Completed { next, later } = &mut *lock(&self.completed);
        later.insert(task);
        while later.remove(next) {
            *next += 1;
        }
    }

    /// No piece can still arrive ahead of one whose order is at most this.
    fn last_complete_order(&self) -> usize {
        lock(&self.completed).next
    }

    pub(super) fn add_groups(&self, order: usize, groups: GroupSet) -> Result<()> {
        if self.partitions.len() == 1 {
            return self.add_pieces(order, [(0, Piece::Groups(groups))]);
        }
        let parts = self.partitioner.partitions(&groups.keys)?;
        let pieces = groups.split(&parts, self.partitions.len())?.into_iter();
        self.add_pieces(order, pieces.map(|(part, groups)| (part, Piece::Groups(groups))))
    }

    pub(super) fn add_rows(&self, order: usize, rows: Batch) -> Result<()> {
        let parts = self.partitioner.partitions(&canonical(&self.run.shape.keys_of(&rows))?)?;
        let by_part = rows_by_part(&parts, self.partitions.len());
        let mut pieces: Vec<Batch> = by_part
            .iter()
            .map(|taken| Batch {
                columns: Vec::with_capacity(rows.columns.len()),
                rows: taken.len(),
            })
            .collect();
        // A column at a time, so that it stays in the cache while it is dealt out.
        for column in &rows.columns {
            for (piece, taken) in
                pieces.iter_mut().zip(&by_part).filter(|(piece, _)| piece.rows > 0)
            {
                piece.columns.push(arrow_select::take::take(column, taken, None)?);
            }
        }
        let pieces = pieces.into_iter().enumerate().filter(|(_, piece)| piece.rows > 0);
        self.add_pieces(order, pieces.map(|(part, piece)| (part, Piece::Rows(piece))))
    }

    fn add_pieces(
        &self,
        order: usize,
        pieces: impl IntoIterator<Item = (usize, Piece)>,
    ) -> Result<()> {
        let pieces = pieces.into_iter().map(|(part, piece)| (part, Waiting::new(order, piece)));
        let mut pieces: Vec<_> = pieces.collect();
        self.bytes.fetch_add(pieces.iter().map(|(_, own)| own.bytes).sum(), Relaxed);
        // Partitions fall due together. Threads that went through them in step would take turns.
        let first =
            self.turns.fetch_add(1, Relaxed).wrapping_mul(TURN_STRIDE) % pieces.len().max(1);
        pieces.rotate_left(first);
        // A partition that another thread is compacting waits until the rest are done.
        let mut busy = Vec::new();
        for (part, waiting) in pieces {
            match self.partitions[part].try_lock() {
                Ok(mut partition) => self.add(&mut partition, waiting)?,
                Err(_) => busy.push((part, waiting)),
            }
        }
        for (part, waiting) in busy {
            self.add(&mut lock(&self.partitions[part]), waiting)?;
        }
        self.spill_if_full()
    }

    fn add(&self, partition: &mut Partition, waiting: Waiting) -> Result<()> {
        partition.hold(waiting);
        let due = partition.bytes
            > self.run.settings.tuning.compaction_bytes.max(2 * partition.compacted_bytes);
        // What follows a spilled piece cannot be folded ahead of it.
        if due
            && partition.in_memory.len() > 1
            && partition.bytes < self.run.merge_bytes
            && (partition.on_disk.is_empty() || !self.run.sequenced)
        {
            if self
                .compactions_to_skip
                .fetch_update(Relaxed, Relaxed, |skips| skips.checked_sub(1))
                .is_err()
            {
                self.compact(partition)?;
            }
            partition.compacted_bytes = partition.bytes;
        }
        Ok(())
    }

    /// Takes out the pieces up to `last_order`, in order.
    fn release(&self, partition: &mut Partition, last_order: usize) -> Vec<Waiting> {
        let mut released: Vec<Waiting> =
            partition.in_memory.extract_if(.., |waiting| waiting.order <= last_order).collect();
        released.sort_by_key(|waiting| waiting.order);
        let bytes = released.iter().map(|waiting| waiting.bytes).sum();
        self.bytes.fetch_sub(bytes, Relaxed);
        partition.bytes -= bytes;
        released
    }

    /// Folds the leading pieces into one, so that memory follows the groups and not the rows.
    fn compact(&self, partition: &mut Partition) -> Result<()> {
        let before = partition.bytes;
        let pieces: Vec<Piece> = self
            .release(partition, self.last_complete_order())
            .into_iter()
            .map(|waiting| waiting.piece)
            .collect();
        if pieces.is_empty() {
            return Ok(());
        }
        self.run.settings.tuning.trace.note(Path::Compaction);
        let mut folder = Folder::new(self.run, pieces);
        while folder.step()? {}
        let folded = Waiting::new(0, Piece::Groups(folder.table.into_groups()?));
        self.bytes.fetch_add(folded.bytes, Relaxed);
        partition.hold(folded);
        if partition.bytes * 4 > before * 3 {
            self.compactions_to_skip
                .store(COMPACTIONS_SKIPPED.min(self.partitions.len() - 1), Relaxed);
        }
        Ok(())
    }

    fn spill_if_full(&self) -> Result<()> {
        if self.bytes.load(Relaxed) <= self.allowance {
            return Ok(());
        }
        self.run.settings.tuning.trace.note(Path::Spill);
        // Small partitions stay, so that another thread that has just spilled leaves nothing tiny to write.
        let worth_writing = self.allowance / self.partitions.len() / 4;
        for (part, partition) in self.partitions.iter().enumerate() {
            self.run.settings.cancel.check()?;
            let partition = &mut *lock(partition);
            if partition.bytes > worth_writing {
                self.spill(part, partition)?;
            }
        }
        Ok(())
    }

    fn spill(&self, part: usize, partition: &mut Partition) -> Result<()> {
        let complete = self.last_complete_order();
        let mut waiting = self.release(partition, usize::MAX).into_iter().peekable();
        partition.compacted_bytes = 0;
        while let Some(Waiting { order, mut bytes, piece }) = waiting.next() {
            let kind = std::mem::discriminant(&piece);
            // Neighbours are joined only if no other piece can come between them.
            let before_written = partition
                .on_disk
                .iter()
                .filter(|(written, _)| *written > order)
                .map(|(written, _)| written - 1)
                .min();
            let last_order = complete.max(order).min(before_written.unwrap_or(usize::MAX));
            let mut neighbours = vec![piece];
            while let Some(next) = waiting.next_if(|next| {
                next.order <= last_order
                    && std::mem::discriminant(&next.piece) == kind
                    && bytes + next.bytes <= self.run.batch_bytes
            }) {
                bytes += next.bytes;
                neighbours.push(next.piece);
            }
            let written = spill(self.run, part, neighbours)?;
            partition.on_disk.extend(written.into_iter().map(|spilled| (order, spilled)));
        }
        Ok(())
    }

    /// The pieces of each partition, in the order in which they are to be folded.
    pub(super) fn into_partitions(self) -> impl Iterator<Item = Vec<Piece>> + Send + use<> {
        self.partitions.into_iter().map(|partition| {
            let Partition { in_memory, on_disk, .. } = std::mem::take(&mut *lock(&partition));
            let on_disk =
                on_disk.into_iter().map(|(order, spilled)| (order, Piece::Spilled(spilled)));
            let mut pieces: Vec<_> = on_disk
                .chain(in_memory.into_iter().map(|waiting| (waiting.order, waiting.piece)))
                .collect();
            pieces.sort_by_key(|(order, _)| *order);
            pieces.into_iter().map(|(_, piece)| piece).collect()
        })
    }
}
