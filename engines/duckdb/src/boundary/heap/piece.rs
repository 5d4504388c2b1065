//! Buffers that no longer change, so that many groups can have them without a copy.

use std::sync::{Arc, OnceLock};

use udaf::Result;
use udaf::engine::{Accumulator, BoundAggregate};

/// Pieces are merged on trial whenever they have grown by this factor.
const TRIAL_GROWTH: usize = 4;
/// The merged buffer is kept if it is smaller by this one.
const WORTHWHILE_SHRINKING: usize = 3;

/// One buffer, or two pieces in order.
pub(super) struct Piece {
    buffer: Option<Accumulator>,
    halves: Option<[Arc<Piece>; 2]>,
    /// The heap of all its buffers.
    pub(super) bytes: usize,
    /// That of the largest part of it that has been merged.
    merged_bytes: usize,
    abridged: OnceLock<Result<Box<Accumulator>>>,
}

impl Piece {
    /// The accumulator has one group.
    pub(super) fn of(buffer: Accumulator) -> Self {
        let bytes = buffer.heap_size(0..1);
        let (buffer, abridged) = (Some(buffer), OnceLock::new());
        Self { buffer, halves: None, bytes, merged_bytes: bytes, abridged }
    }

    pub(super) fn after(self: Arc<Self>, before: Option<Arc<Self>>) -> Arc<Self> {
        let Some(before) = before else { return self };
        Arc::new(Self {
            buffer: None,
            bytes: before.bytes + self.bytes,
            merged_bytes: before.merged_bytes.max(self.merged_bytes),
            abridged: OnceLock::new(),
            halves: Some([before, self]),
        })
    }

    /// Becomes one buffer, if that is much smaller.
    pub(super) fn shrink(&mut self, call: &Arc<BoundAggregate>) -> Result<()> {
        if call.abridges() || self.halves.is_none() || self.bytes < TRIAL_GROWTH * self.merged_bytes
        {
            return Ok(());
        }
        let mut merged = call.accumulator();
        self.merge_into(&mut merged, 0, false)?;
        let merged = Self::of(merged);
        match merged.bytes * WORTHWHILE_SHRINKING <= self.bytes {
            true => *self = merged,
            false => self.merged_bytes = merged.bytes,
        }
        Ok(())
    }

    /// Whether another group has any part of it.
    pub(super) fn is_shared(self: &Arc<Self>) -> bool {
        let mut pending = vec![self];
        while let Some(piece) = pending.pop() {
            if Arc::strong_count(piece) > 1 {
                return true;
            }
            pending.extend(piece.halves.iter().flatten());
        }
        false
    }

    /// One buffer with all of it. The parts that no other group has are moved, not cloned.
    pub(super) fn into_whole(self: Arc<Self>, call: &Arc<BoundAggregate>) -> Result<Accumulator> {
        let (mut whole, mut pending) = (call.accumulator(), vec![self]);
        while let Some(piece) = pending.pop() {
            match Arc::try_unwrap(piece) {
                Ok(mut piece) => match piece.buffer.take() {
                    Some(buffer) => whole.absorb(buffer, &[0])?,
                    None => pending.extend(piece.halves.take().into_iter().flatten().rev()),
                },
                Err(shared) => shared.merge_into(&mut whole, 0, false)?,
            }
        }
        Ok(whole)
    }

    /// With `abridge`, each piece that others share is folded once, and they all merge that.
    pub(super) fn merge_into(
        &self,
        target: &mut Accumulator,
        group: usize,
        abridge: bool,
    ) -> Result<()> {
        let mut pending = vec![(self, false)];
        while let Some((piece, is_shared)) = pending.pop() {
            match &piece.buffer {
                _ if is_shared && abridge => piece.merge_abridged_into(target, group)?,
                Some(buffer) => add(target, group, buffer)?,
                None => {
                    let halves = piece.halves.iter().flatten().rev();
                    pending.extend(halves.map(|own| (&**own, Arc::strong_count(own) > 1)));
                }
            }
        }
        Ok(())
    }

    pub(super) fn merge_abridged_into(&self, target: &mut Accumulator, group: usize) -> Result<()> {
        let abridge = || {
            let mut whole = target.bound().accumulator();
            self.merge_into(&mut whole, 0, false)?;
            Ok(Box::new(whole.abridged(0..1)?.unwrap_or(whole)))
        };
        let abridged = self.abridged.get_or_init(abridge).as_ref().map_err(Clone::clone)?;
        add(target, group, abridged)
    }
}

/// A group one past the last starts as a clone.
fn add(target: &mut Accumulator, group: usize, buffer: &Accumulator) -> Result<()> {
    match group == target.group_count() {
        true => target.push_clones(buffer, 0..1),
        false => target.merge_shared(group, buffer, 0),
    }
}

impl Drop for Piece {
    // A chain may be as long as a partition, which is too deep for the stack.
    fn drop(&mut self) {
        let mut pending: Vec<_> = self.halves.take().into_iter().flatten().collect();
        while let Some(piece) = pending.pop() {
            pending.extend(
                Arc::into_inner(piece).and_then(|mut own| own.halves.take()).into_iter().flatten(),
            );
        }
    }
}
