//! Frames of a call that sees each different row once.
//!
//! A row counts until its last repeat has left, so rows do not leave oldest first. Each has a leaf
//! of a binary tree of small buffers, and a change costs a merge or two for each level.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray};

use super::{Batches, Mover, Rows, Stop};
use crate::bound::guard::Step;
use crate::engine::{Accumulator, BoundAggregate, Groups};
use crate::{Result, Value, value};

pub(super) struct Distinct {
    slides: bool,
    frame: Range<usize>,
    batches: Batches<Rows>,
    tree: Tree,
}

struct Tree {
    /// The root is 1, and the children of `n` are `2n` and `2n + 1`. The second half are the leaves.
    nodes: Accumulator,
    /// The leaf of each row, and how often that row is in the frame.
    leaves: foldhash::HashMap<Vec<Value>, (u32, usize)>,
    unused: Vec<u32>,
    /// The leaves that have changed since the last result.
    changed: Vec<u32>,
}

impl Tree {
    fn new(call: &Arc<BoundAggregate>) -> Result<Self> {
        Ok(Self {
            nodes: call.zeros(2)?,
            leaves: Default::default(),
            unused: vec![0],
            changed: Vec::new(),
        })
    }

    fn width(&self) -> u32 {
        self.nodes.group_count() as u32 / 2
    }

    fn clear(&mut self, nodes: &[u32]) -> Result<()> {
        let mut zeros = self.nodes.bound().zeros(nodes.len())?;
        self.nodes.swap(nodes, &mut zeros)
    }

    fn widen(&mut self) -> Result<()> {
        let (width, mut wider) =
            (self.width(), self.nodes.bound().zeros(self.nodes.group_count())?);
        wider.push_clones(&self.nodes, width as usize..2 * width as usize)?;
        wider.grow(4 * width as usize)?;
        (self.nodes, self.changed) = (wider, (0..width).collect());
        self.unused.extend((width..2 * width).rev());
        Ok(())
    }

    fn change(&mut self, (columns, filter): &Rows, row: usize, enters: bool) -> Result<()> {
        if filter.as_ref().is_some_and(|own| own.is_null(row) || !own.value(row)) {
            return Ok(());
        }
        if self.unused.is_empty() {
            self.widen()?;
        }
        let (width, values) = (self.width(), columns.iter().map(|own| value::read(own, row)));
        match self.leaves.entry(values.collect::<Result<_>>()?) {
            Entry::Occupied(mut known) if enters => known.get_mut().1 += 1,
            Entry::Occupied(mut known) if known.get().1 > 1 => known.get_mut().1 -= 1,
            Entry::Occupied(known) => {
                let (leaf, _) = known.remove();
                self.unused.push(leaf);
                self.changed.push(leaf);
                self.clear(&[width + leaf])?;
            }
            Entry::Vacant(new) => {
                let (leaf, _) = *new.insert((self.unused.pop().unwrap_or_default(), 1));
                self.changed.push(leaf);
                let columns = Vec::from_iter(columns.iter().map(|own| own.slice(row, 1)));
                self.nodes.reduce(&columns, Groups::Each(&[width + leaf]), None)?;
            }
        }
        Ok(())
    }

    /// Merges the nodes above the leaves that have changed, from the bottom up.
    fn settle(&mut self) -> Result<()> {
        let (width, mut stale) = (self.width(), Vec::new());
        let mut level: Vec<u32> = self.changed.drain(..).map(|leaf| width + leaf).collect();
        level.sort_unstable();
        while level.first() > Some(&1) {
            level.iter_mut().for_each(|node| *node /= 2);
            level.dedup();
            stale.extend(&level);
        }
        self.clear(&stale)?;
        let merges = stale.iter().flat_map(|&node| [[node, 2 * node], [node, 2 * node + 1]]);
        self.nodes.merge_listed(&merges.collect::<Vec<_>>())
    }
}

impl Distinct {
    /// The call is the one that is given the different rows.
    pub(super) fn new(call: &Arc<BoundAggregate>, slides: bool) -> Result<Self> {
        Ok(Self { slides, frame: 0..0, batches: Batches(VecDeque::new()), tree: Tree::new(call)? })
    }

    fn move_to(&mut self, frame: &Range<usize>) -> Result<()> {
        let mut old = std::mem::replace(&mut self.frame, frame.clone());
        if frame.start >= old.end && frame.start > old.start {
            (self.tree, old) = (Tree::new(self.tree.nodes.bound())?, frame.start..frame.start);
        }
        for (rows, enters) in [(old.start..frame.start, false), (old.end..frame.end, true)] {
            for (batch, mut rows) in self.batches.spans(rows) {
                rows.try_for_each(|row| self.tree.change(&self.batches.0[batch].1, row, enters))?;
            }
        }
        self.batches.drop_before(if self.slides { frame.start } else { frame.end });
        self.tree.settle()
    }
}

impl Mover for Distinct {
    fn append(
        &mut self,
        columns: Vec<ArrayRef>,
        rows: Range<usize>,
        filter: Option<&BooleanArray>,
    ) -> Result<()> {
        self.batches.0.push_back((rows, (columns, filter.cloned())));
        Ok(())
    }

    fn visit(&mut self, stops: &[Stop], results: &mut Vec<ArrayRef>) -> Result<()> {
        // Values compare under the call's collation.
        Arc::clone(self.tree.nodes.bound()).guard(Step::Reduce, || {
            for Stop { frame, has_result } in stops {
                self.move_to(frame)?;
                if *has_result {
                    results.push(self.tree.nodes.finish(1..2)?);
                }
            }
            Ok(())
        })
    }
}
