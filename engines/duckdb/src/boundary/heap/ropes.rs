//! The buffers of an arena. A group is a rope: the pieces that it may share with others, and after them
//! a buffer that takes new rows. They are merged for a result, or where that makes them much smaller.

use std::ops::Range;
use std::sync::Arc;

use udaf::arrow::array::ArrayRef;
use udaf::engine::{Accumulator, BoundAggregate};
use udaf::{Error, Result};

use super::piece::Piece;
use super::waiting::Waiting;

/// Sharing a buffer with a smaller heap than this would cost more than copying it.
const MOST_BYTES_COPIED: usize = 256;
/// The same where groups are merged one after another, as in a GROUP BY, and so are copied only once.
const MOST_BYTES_COPIED_ONCE: usize = 2048;
const LEAST_GROUPS_IN_A_ROW: usize = 32;
/// Shared pieces are merged for finishing in batches of about this size.
const MOST_BYTES_MERGED: usize = 4 << 20;

/// A group past the last has had no rows yet.
pub(super) struct Ropes {
    open: Accumulator,
    waiting: Waiting,
    /// Whether each open buffer may be other than zero.
    has_rows: Vec<bool>,
    pieces: Vec<Option<Arc<Piece>>>,
    /// A failed merge, which has lost rows. Each later use reports it.
    fault: Option<Error>,
}

/// What ropes give to be merged into others.
pub(super) enum Share {
    /// A small buffer of each of several ropes.
    Clones(Accumulator),
    /// All of one rope.
    Pieces(Arc<Piece>),
}

impl Ropes {
    pub(super) fn new(call: &Arc<BoundAggregate>) -> Self {
        Self::of(call.accumulator())
    }

    pub(super) fn of(open: Accumulator) -> Self {
        let groups = open.group_count();
        Self {
            open,
            waiting: Waiting::default(),
            has_rows: vec![true; groups],
            pieces: vec![None; groups],
            fault: None,
        }
    }

    fn check(&self) -> Result<()> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    fn grow(&mut self, groups: usize) -> Result<()> {
        self.check()?;
        self.open.grow(groups)?;
        self.has_rows.resize(self.open.group_count(), false);
        self.pieces.resize(self.open.group_count(), None);
        Ok(())
    }

    fn reach(&mut self, groups: &[u32]) -> Result<()> {
        self.grow(groups.iter().copied().max().map_or(0, |last| last as usize + 1))
    }

    pub(super) fn reduce(&mut self, columns: &[ArrayRef], groups: &[u32]) -> Result<()> {
        self.reach(groups)?;
        groups.iter().for_each(|&group| self.has_rows[group as usize] = true);
        self.waiting.reduce(&mut self.open, columns, groups)
    }

    pub(super) fn has_waiting_rows(&self, groups: &[u32]) -> bool {
        self.waiting.has_any(groups)
    }

    /// Brings the open buffers of these groups up to date.
    pub(super) fn catch_up(&mut self, groups: &[u32]) -> Result<()> {
        if self.has_waiting_rows(groups) { self.waiting.flush(&mut self.open) } else { Ok(()) }
    }

    /// Exchanges each rope of `other` with that of its group here.
    pub(super) fn swap(&mut self, groups: &[u32], other: &mut Self) -> Result<()> {
        self.reach(groups)?;
        self.catch_up(groups)?;
        self.open.swap(groups, &mut other.open)?;
        for (theirs, &group) in groups.iter().enumerate() {
            std::mem::swap(&mut self.has_rows[group as usize], &mut other.has_rows[theirs]);
            std::mem::swap(&mut self.pieces[group as usize], &mut other.pieces[theirs]);
        }
        Ok(())
    }

    /// Takes these groups out, and leaves them empty.
    pub(super) fn take(&mut self, groups: &[u32]) -> Result<Self> {
        let mut taken = Self::new(self.open.bound());
        taken.grow(groups.len())?;
        self.swap(groups, &mut taken).map(|()| taken)
    }

    /// Those of the groups that must be closed before they are shared.
    pub(super) fn too_large_to_copy(&self, groups: &[u32]) -> Vec<u32> {
        let is_once =
            groups.len() >= LEAST_GROUPS_IN_A_ROW && groups.is_sorted_by(|own, next| own < next);
        let most = if is_once { MOST_BYTES_COPIED_ONCE } else { MOST_BYTES_COPIED };
        let is_large = |group: usize| {
            self.has_rows[group]
                && (self.pieces[group].is_some() || self.open.heap_size(group..group + 1) > most)
        };
        groups.iter().copied().filter(|&group| is_large(group as usize)).collect()
    }

    /// Makes the open buffer a piece.
    pub(super) fn close(&mut self, group: u32) -> Result<()> {
        if let Some(buffer) = self.take_open(group)? {
            let pieces = &mut self.pieces[group as usize];
            *pieces = Some(Arc::new(Piece::of(buffer)).after(pieces.take()));
        }
        Ok(())
    }

    fn take_open(&mut self, group: u32) -> Result<Option<Accumulator>> {
        if !std::mem::take(&mut self.has_rows[group as usize]) {
            return Ok(None);
        }
        let mut buffer = self.open.bound().zeros(1)?;
        self.open.swap(&[group], &mut buffer).map(|()| Some(buffer))
    }

    /// The groups have caught up, and those that are too large to copy have been closed.
    pub(super) fn share(&self, groups: &[u32], shares: &mut Vec<Share>) -> Result<()> {
        self.check()?;
        let pieces = |group: &u32| self.pieces[*group as usize].as_ref();
        for run in groups.chunk_by(|left, right| pieces(left).is_none() && pieces(right).is_none())
        {
            let run_groups = run.iter().map(|&group| group as usize);
            match (pieces(&run[0]), shares.last_mut()) {
                (Some(pieces), _) => shares.push(Share::Pieces(Arc::clone(pieces))),
                (None, Some(Share::Clones(clones))) => {
                    clones.push_clones(&self.open, run_groups)?
                }
                (None, _) => {
                    let mut clones = self.open.bound().accumulator();
                    clones.push_clones(&self.open, run_groups)?;
                    shares.push(Share::Clones(clones));
                }
            }
        }
        Ok(())
    }

    /// There is a group for each rope that gave a share. New groups come in their order.
    pub(super) fn append(&mut self, mut groups: &[u32], shares: Vec<Share>) -> Result<()> {
        self.catch_up(groups)?;
        for share in shares {
            match share {
                Share::Clones(clones) => {
                    let groups = groups.split_off(..clones.group_count()).unwrap_or_default();
                    self.open.absorb(clones, groups)?;
                    self.reach(groups)?;
                    groups.iter().for_each(|&group| self.has_rows[group as usize] = true);
                }
                Share::Pieces(other) => {
                    let group = *groups.split_off_first().expect("each share has a group");
                    self.reach(&[group])?;
                    self.close(group)?;
                    let pieces = &mut self.pieces[group as usize];
                    let all = other.after(pieces.take());
                    if let Some(all) = Arc::get_mut(pieces.insert(all)) {
                        all.shrink(self.open.bound())?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Merges each rope that shares nothing into its open buffer. Gives them all, unless some are shared.
    pub(super) fn flatten(&mut self) -> Result<Option<&mut Accumulator>> {
        self.check()?;
        self.waiting.flush(&mut self.open)?;
        let flattened = (0..self.pieces.len()).try_for_each(|group| self.flatten_one(group));
        flattened.inspect_err(|error| self.fault = Some(error.clone()))?;
        Ok(self.pieces.iter().all(Option::is_none).then_some(&mut self.open))
    }

    fn flatten_one(&mut self, group: usize) -> Result<()> {
        let Some(pieces) = self.pieces[group].take_if(|own| !own.is_shared()) else {
            return Ok(());
        };
        let mut whole = pieces.into_whole(self.open.bound())?;
        if let Some(open) = self.take_open(group as u32)? {
            whole.absorb(open, &[0])?;
        }
        self.has_rows[group] = true;
        self.open.swap(&[group as u32], &mut whole)
    }

    /// Gives the results of all the ropes in order, a batch at a time.
    pub(super) fn finish(&mut self, give: &mut dyn FnMut(ArrayRef) -> Result<()>) -> Result<()> {
        if let Some(all) = self.flatten()? {
            return give(all.finish(0..all.group_count())?);
        }
        let (mut start, mut bytes, mut may_abridge) = (0, 0, self.open.bound().abridges());
        for (end, pieces) in (1..).zip(&self.pieces) {
            bytes += pieces.as_ref().map_or(0, |own| own.bytes);
            if end < self.pieces.len() && bytes < MOST_BYTES_MERGED {
                continue;
            }
            // Abridged pieces are refused where they overlap, and then all rows are needed.
            let abridged = may_abridge.then(|| self.finish_shared(start..end, true).ok()).flatten();
            may_abridge = abridged.is_some();
            give(abridged.map_or_else(|| self.finish_shared(start..end, false), Ok)?)?;
            (start, bytes) = (end, 0);
        }
        Ok(())
    }

    fn finish_shared(&self, groups: Range<usize>, abridge: bool) -> Result<ArrayRef> {
        let mut wholes = self.open.bound().accumulator();
        for (whole, group) in groups.clone().enumerate() {
            match &self.pieces[group] {
                None => wholes.push_clones(&self.open, group..group + 1)?,
                Some(pieces) => {
                    match abridge && Arc::strong_count(pieces) > 1 {
                        true => pieces.merge_abridged_into(&mut wholes, whole)?,
                        false => pieces.merge_into(&mut wholes, whole, abridge)?,
                    }
                    if self.has_rows[group] {
                        wholes.merge_shared(whole, &self.open, group)?;
                    }
                }
            }
        }
        wholes.finish(0..groups.len())
    }
}
