//! Kernels: one aggregate's buffers for many groups, behind one dynamic call for each batch.
//!
//! ```text
//! group ids   0 2 0 1 2 …      one for each row
//! buffers     [B, B, B]        a plain `Vec`, indexed by group id
//! ```

pub(crate) mod batch;
pub(crate) mod rows;
pub(crate) mod slots;
pub(crate) mod typed;
pub(crate) mod untyped;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;

use self::rows::{Groups, Mixed, Rows, RunsOrFiltered, Targets, has_runs};
use self::slots::Slots;
use crate::Result;
use crate::aggregate::Other;
use crate::column::Heap;
use crate::quiet::{EachQuiet, Quiet};

/// What one kind of aggregate does to a buffer, for one call with its constants.
pub(crate) trait Logic: Send + Sync + 'static {
    type Buffer: Clone + Send + Sync;
    const HEAP: Heap;
    /// Whether it has `reduce_batch`.
    const BATCHES: bool = false;
    /// Whether it has `finish_shared`.
    const FINISHES_SHARED: bool = false;

    fn zero(&self) -> Result<Self::Buffer>;

    fn reduce(&self, arguments: &[ArrayRef], targets: impl Targets<Self::Buffer>) -> Result<()>;

    fn reduce_batch(&self, _: &[ArrayRef], _: &mut Self::Buffer, _: Range<usize>) -> Result<()> {
        unreachable!("only a logic that batches is given runs")
    }

    fn retract(
        &self,
        _arguments: &[ArrayRef],
        _buffer: &mut Self::Buffer,
        _rows: Rows<'_>,
    ) -> Result<()> {
        Err(crate::error!(Plan, "there is no `#[retract]` method"))
    }

    fn merge(&self, buffer: &mut Self::Buffer, other: Other<'_, Self::Buffer>) -> Result<()>;

    fn finish(&self, buffers: &mut [Self::Buffer]) -> Result<ArrayRef>;

    fn finish_shared(&self, _: &mut dyn Iterator<Item = &Self::Buffer>) -> Result<ArrayRef> {
        unreachable!("only a logic that says so finishes shared buffers")
    }

    fn encode(&self, buffers: &[Self::Buffer]) -> Result<ArrayRef>;

    /// For a state value that is a query's result, and so meets no more rows.
    fn encode_folded(&self, buffers: &[Self::Buffer]) -> Result<ArrayRef> {
        self.encode(buffers)
    }

    /// See `Accumulator::abridged`.
    fn abridged(&self, _: &[Self::Buffer]) -> Result<Option<Vec<Self::Buffer>>> {
        Ok(None)
    }

    fn decode(&self, encoded: &ArrayRef) -> Result<Vec<Self::Buffer>>;

    fn heap_size(buffer: &Self::Buffer) -> usize;
}

/// [`Buffers`] with its logic erased. `Accumulator` documents each method.
pub(crate) trait Kernel: Slots + Any + Send + Sync {
    fn len(&self) -> usize;
    fn grow(&mut self, groups: usize) -> Result<()>;
    fn reduce(&mut self, arguments: &[ArrayRef], rows: Rows<'_>) -> Result<()>;
    fn batches(&self) -> bool;
    fn reduce_batch(
        &mut self,
        arguments: &[ArrayRef],
        group: usize,
        run: Range<usize>,
    ) -> Result<()>;
    fn retract(&mut self, arguments: &[ArrayRef], rows: Rows<'_>) -> Result<()>;
    fn absorb(&mut self, other: Box<dyn Kernel>, targets: &[u32]) -> Result<()>;
    fn merge_shared(&mut self, target: usize, other: &dyn Kernel, source: usize) -> Result<()>;
    fn split(self: Box<Self>, parts: &[u32], sizes: &[usize]) -> Vec<Box<dyn Kernel>>;
    fn copy(&self, groups: Range<usize>) -> Box<dyn Kernel>;
    fn finish(&mut self, groups: Range<usize>) -> Result<ArrayRef>;
    fn encode(&self, groups: Range<usize>, is_folded: bool) -> Result<ArrayRef>;
    fn decode(&self, encoded: &ArrayRef) -> Result<Box<dyn Kernel>>;
    fn abridged(&self, groups: Range<usize>) -> Result<Option<Box<dyn Kernel>>>;
    fn heap(&self) -> Heap;
    fn inline_size(&self) -> usize;
    fn heap_size(&self, groups: Range<usize>) -> usize;
}

pub(crate) fn new(logic: impl Logic) -> Box<dyn Kernel> {
    Box::new(Buffers { logic: Arc::new(Quiet::new(logic)), buffers: EachQuiet::default() })
}

struct Buffers<L: Logic> {
    logic: Arc<Quiet<L>>,
    buffers: EachQuiet<Vec<L::Buffer>>,
}

const SAME_CALL: &str = "only accumulators of one call are merged";

impl<L: Logic> Buffers<L> {
    fn sibling(&self, buffers: Vec<L::Buffer>) -> Box<dyn Kernel> {
        Box::new(Self { logic: Arc::clone(&self.logic), buffers: EachQuiet(buffers) })
    }
}

impl<L: Logic> Kernel for Buffers<L> {
    fn len(&self) -> usize {
        self.buffers.len()
    }

    fn grow(&mut self, groups: usize) -> Result<()> {
        let (logic, buffers): (&L, _) = (&self.logic, &mut *self.buffers);
        buffers.reserve(groups.saturating_sub(buffers.len()));
        while buffers.len() < groups {
            buffers.push(logic.zero()?);
        }
        Ok(())
    }

    /// Chooses the loop once, so that none of them tests for nulls or a filter at each row.
    fn reduce(&mut self, arguments: &[ArrayRef], rows: Rows<'_>) -> Result<()> {
        let buffers = self.buffers.as_mut_slice();
        match rows {
            Rows { groups: Groups::Each(ids), selection: None } if !has_runs(ids) => {
                self.logic.reduce(arguments, Mixed { buffers, ids })
            }
            _ => self.logic.reduce(arguments, RunsOrFiltered { buffers, rows }),
        }
    }

    fn batches(&self) -> bool {
        L::BATCHES
    }

    fn reduce_batch(
        &mut self,
        arguments: &[ArrayRef],
        group: usize,
        run: Range<usize>,
    ) -> Result<()> {
        if L::BATCHES {
            self.logic.reduce_batch(arguments, &mut self.buffers[group], run)
        } else {
            unreachable!()
        }
    }

    fn retract(&mut self, arguments: &[ArrayRef], rows: Rows<'_>) -> Result<()> {
        self.logic.retract(arguments, &mut self.buffers[0], rows)
    }

    fn absorb(&mut self, other: Box<dyn Kernel>, targets: &[u32]) -> Result<()> {
        let mut other = (other as Box<dyn Any>).downcast::<Self>().expect(SAME_CALL);
        assert_eq!(other.buffers.len(), targets.len());
        let logic: &L = &self.logic;
        let mut sources = EachQuiet(other.buffers.take().into_iter());
        for (source, &target) in sources.by_ref().zip(targets) {
            if target as usize == self.buffers.len() {
                self.buffers.push(source);
            } else {
                let mut spare = Quiet::new(source);
                logic.merge(&mut self.buffers[target as usize], Other::Spare(&mut spare.0))?;
            }
        }
        Ok(())
    }

    fn merge_shared(&mut self, target: usize, other: &dyn Kernel, source: usize) -> Result<()> {
        let other = (other as &dyn Any).downcast_ref::<Self>().expect(SAME_CALL);
        self.logic.merge(&mut self.buffers[target], Other::Shared(&other.buffers[source]))
    }

    fn split(mut self: Box<Self>, parts: &[u32], sizes: &[usize]) -> Vec<Box<dyn Kernel>> {
        let mut split: Vec<Vec<L::Buffer>> =
            sizes.iter().map(|&size| Vec::with_capacity(size)).collect();
        for (buffer, &part) in self.buffers.take().into_iter().zip(parts) {
            split[part as usize].push(buffer);
        }
        split.into_iter().map(|buffers| self.sibling(buffers)).collect()
    }

    fn copy(&self, groups: Range<usize>) -> Box<dyn Kernel> {
        let mut clones = EachQuiet(Vec::with_capacity(groups.len()));
        clones.extend_from_slice(&self.buffers[groups]);
        self.sibling(clones.take())
    }

    fn finish(&mut self, groups: Range<usize>) -> Result<ArrayRef> {
        self.logic.finish(&mut self.buffers[groups])
    }

    fn encode(&self, groups: Range<usize>, is_folded: bool) -> Result<ArrayRef> {
        let buffers = &self.buffers[groups];
        if is_folded { self.logic.encode_folded(buffers) } else { self.logic.encode(buffers) }
    }

    fn decode(&self, encoded: &ArrayRef) -> Result<Box<dyn Kernel>> {
        Ok(self.sibling(self.logic.decode(encoded)?))
    }

    fn abridged(&self, groups: Range<usize>) -> Result<Option<Box<dyn Kernel>>> {
        Ok(self.logic.abridged(&self.buffers[groups])?.map(|buffers| self.sibling(buffers)))
    }

    fn heap(&self) -> Heap {
        L::HEAP
    }

    fn inline_size(&self) -> usize {
        self.buffers.capacity() * size_of::<L::Buffer>()
    }

    fn heap_size(&self, groups: Range<usize>) -> usize {
        if L::HEAP == Heap::None { 0 } else { self.buffers[groups].iter().map(L::heap_size).sum() }
    }
}
