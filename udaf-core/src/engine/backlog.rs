//! Rows that wait, so that they can be reduced a few groups at a time.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, StringViewArray, UInt32Array, make_array};
use arrow_data::transform::MutableArrayData;
use arrow_schema::DataType;
use arrow_select::concat::concat;
use arrow_select::take::take;

use super::{Accumulator, Groups};
use crate::Result;
use crate::column::Heap;
use crate::column::strings::Strings;
use crate::kernel::groups::rows_by_part;
use crate::types::slice_bytes;

/// About what a core's own cache holds beside the rows.
const CACHED_BYTES: usize = 1 << 20;
/// A smaller heap is a cache line or two, which the processor fetches ahead by itself.
const LEAST_HEAP_BYTES: usize = 128;
/// Unless there are so many that it must fetch the buffers too.
const MANY_GROUPS: usize = 1 << 16;
const SAMPLED_GROUPS: usize = 32;
const FIRST_REVIEW_ROWS: usize = 1 << 15;
const USUAL_BYTES: usize = 16 << 20;
/// Rows are sorted this many at a time, while they are in the cache.
const BLOCK_ROWS: usize = 1 << 16;
/// They are sorted into about this many ranges of groups.
const RANGES: usize = 1 << 7;

/// Speeds up an [`Accumulator`] whose buffers, such as sets and maps, have outgrown the CPU cache.
///
/// When rows jump among such buffers, each waits for memory several times. A backlog holds rows
/// back, and then reduces them a few groups at a time. The rows of one group keep their order.
///
/// ```text
/// as they come   70 1 40 71 0 41 1 70
/// as reduced     1 0 1 | 40 41 | 70 71 70
/// ```
///
/// Give it every batch of one accumulator, and [`flush`](Self::flush) it before any other use of the
/// buffers. It reduces rows at once where waiting would gain nothing. An error in the author's
/// `reduce` may come from a later call than the one that brought its row.
#[derive(Debug)]
pub struct Backlog {
    most_bytes: usize,
    /// The latest rows, with their groups.
    batches: Vec<Vec<ArrayRef>>,
    groups: Vec<u32>,
    /// The earlier ones.
    blocks: Vec<Block>,
    /// The part of `bytes` that is in those.
    block_bytes: usize,
    /// A range has the groups that agree but for this many low bits.
    range_bits: u32,
    bytes: usize,
    outgrows_cache: bool,
    rows_seen: usize,
    /// Measuring may walk buffers, so it waits until the rows have grown by a part.
    next_review: usize,
}

/// It holds about 16 MB at most.
impl Default for Backlog {
    fn default() -> Self {
        Self::new(USUAL_BYTES)
    }
}

impl Backlog {
    /// A backlog that holds about this many bytes at most.
    pub fn new(most_bytes: usize) -> Self {
        Self {
            most_bytes,
            batches: Vec::new(),
            groups: Vec::new(),
            blocks: Vec::new(),
            block_bytes: 0,
            range_bits: 0,
            bytes: 0,
            outgrows_cache: false,
            rows_seen: 0,
            next_review: FIRST_REVIEW_ROWS,
        }
    }

    /// Whether no row is waiting.
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty() && self.blocks.is_empty()
    }

    /// The bytes of the rows that are waiting.
    pub fn memory(&self) -> usize {
        self.bytes
    }

    /// Like [`Accumulator::reduce`], now or later. A column of numbers is copied, so it may be lent.
    pub fn reduce(
        &mut self,
        target: &mut Accumulator,
        columns: &[ArrayRef],
        groups: &[u32],
        filter: Option<&BooleanArray>,
    ) -> Result<()> {
        let can_wait =
            |column: &ArrayRef| column.len() == groups.len() && is_flat(column.data_type());
        if !(self.pays(target, groups)
            && columns.iter().all(can_wait)
            && held_bytes(columns, groups.len()) < self.most_bytes)
        {
            self.flush(target)?;
            return target.reduce(columns, Groups::Each(groups), filter);
        }
        let rows = filter.map(|filter| -> UInt32Array {
            filter.iter().zip(0..).filter_map(|(flag, row)| flag?.then_some(row)).collect()
        });
        let batch =
            columns.iter().map(|own| kept(own, rows.as_ref())).collect::<Result<Vec<_>>>()?;
        let mut earlier = self.batches.first().into_iter().flatten().zip(&batch);
        if earlier.any(|(earlier, own)| earlier.data_type() != own.data_type()) {
            self.close_block(target)?;
        }
        let before = self.groups.len();
        match rows {
            Some(rows) => self.groups.extend(rows.values().iter().map(|&row| groups[row as usize])),
            None => self.groups.extend_from_slice(groups),
        }
        if self.groups.len() > before {
            self.bytes += held_bytes(&batch, self.groups.len() - before);
            self.batches.push(batch);
        }
        if self.bytes >= self.most_bytes {
            self.flush(target)
        } else if self.groups.len() >= BLOCK_ROWS {
            self.close_block(target)
        } else {
            Ok(())
        }
    }

    fn pays(&mut self, target: &Accumulator, groups: &[u32]) -> bool {
        self.rows_seen += groups.len();
        if !self.outgrows_cache && self.rows_seen >= self.next_review {
            self.next_review = self.rows_seen + self.rows_seen / 2;
            self.outgrows_cache = outgrows_cache(target);
        }
        self.outgrows_cache && jump(groups)
    }

    fn close_block(&mut self, target: &mut Accumulator) -> Result<()> {
        let range_bits = (target.group_count() / RANGES).checked_ilog2().unwrap_or(0);
        // With many more groups than at first, each range would have too few rows.
        if self.blocks.is_empty() || range_bits > self.range_bits + 1 {
            self.reduce_blocks(target)?;
            self.range_bits = range_bits;
        }
        let (batches, groups) =
            (std::mem::take(&mut self.batches), std::mem::take(&mut self.groups));
        if !groups.is_empty() {
            self.blocks.push(Block::new(&batches, &groups, self.range_bits)?);
        }
        self.block_bytes = self.bytes;
        Ok(())
    }

    fn reduce_blocks(&mut self, target: &mut Accumulator) -> Result<()> {
        let blocks = std::mem::take(&mut self.blocks);
        self.bytes -= std::mem::take(&mut self.block_bytes);
        let ranges = blocks.iter().map(|own| own.ends.len()).max().unwrap_or(0);
        (0..ranges)
            .try_for_each(|range| blocks.iter().try_for_each(|own| own.reduce(range, target)))
    }

    /// Reduces the rows that are waiting.
    pub fn flush(&mut self, target: &mut Accumulator) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        self.close_block(target)?;
        self.reduce_blocks(target)
    }
}

/// Rows in the order of their ranges of groups.
#[derive(Debug)]
struct Block {
    columns: Vec<ArrayRef>,
    groups: Vec<u32>,
    /// Where the rows of each range end.
    ends: Vec<u32>,
}

impl Block {
    fn new(batches: &[Vec<ArrayRef>], groups: &[u32], range_bits: u32) -> Result<Self> {
        let range = |group: &u32| (group >> range_bits) as usize;
        let ranges = groups.iter().max().map_or(0, range) + 1;
        let (rows, ends) = rows_by_part(groups.iter().map(range), ranges);
        let groups = rows.iter().map(|&row| groups[row as usize]).collect();
        let rows = UInt32Array::from(rows);
        let column = |at: usize| -> Result<ArrayRef> {
            let whole = concat(&batches.iter().map(|own| own[at].as_ref()).collect::<Vec<_>>())?;
            let sorted = take(&whole, &rows, None)?;
            // The bytes of long strings must follow their rows too.
            Ok(sorted.as_string_view_opt().map_or(Arc::clone(&sorted), |own| Arc::new(own.gc())))
        };
        Ok(Self {
            columns: (0..batches[0].len()).map(column).collect::<Result<_>>()?,
            groups,
            ends,
        })
    }

    fn reduce(&self, range: usize, target: &mut Accumulator) -> Result<()> {
        let end =
            |range: usize| self.ends.get(range).map_or(self.groups.len(), |own| *own as usize);
        let rows = range.checked_sub(1).map_or(0, end)..end(range);
        if rows.is_empty() {
            return Ok(());
        }
        let columns = self.columns.iter().map(|own| own.slice(rows.start, rows.len()));
        target.reduce(&columns.collect::<Vec<_>>(), Groups::Each(&self.groups[rows]), None)
    }
}

/// These rows of a column, or else all, in memory that is not lent and holds little else.
fn kept(column: &ArrayRef, rows: Option<&UInt32Array>) -> Result<ArrayRef> {
    let column = match rows {
        Some(rows) => take(column, rows, None)?,
        None if column.data_type().is_primitive() => {
            let lent = column.to_data();
            let mut copy = MutableArrayData::new(vec![&lent], false, lent.len());
            copy.try_extend(0, 0, lent.len())?;
            make_array(copy.freeze())
        }
        None => Arc::clone(column),
    };
    let is_sparse = |views: &&StringViewArray| {
        let pages = views.data_buffers().iter().map(|own| own.len());
        pages.sum::<usize>() > 2 * views.total_buffer_bytes_used()
    };
    Ok(match column.as_string_view_opt().filter(is_sparse) {
        Some(views) => Arc::new(views.gc()),
        None => column,
    })
}

/// With each row's group.
fn held_bytes(columns: &[ArrayRef], rows: usize) -> usize {
    let bytes = |column: &ArrayRef| match column.as_any_dictionary_opt() {
        Some(own) => slice_bytes(column).min(slice_bytes(own.keys()) + slice_bytes(own.values())),
        None => slice_bytes(column),
    };
    rows * size_of::<u32>() + columns.iter().map(bytes).sum::<usize>()
}

/// Whether batches of this type can always be joined, and cheaply.
fn is_flat(own: &DataType) -> bool {
    own.is_primitive() || Strings::takes(own) || matches!(own, DataType::Boolean | DataType::Binary)
}

/// It judges by a sample of the groups.
fn outgrows_cache(target: &Accumulator) -> bool {
    let groups = target.group_count();
    let sample = (0..SAMPLED_GROUPS).map(|at| at * groups / SAMPLED_GROUPS);
    let heap = |group: usize| target.heap_size(group..group + 1);
    groups >= SAMPLED_GROUPS && {
        let each = sample.map(heap).sum::<usize>() / SAMPLED_GROUPS;
        // A row touches only the end of a vector, however long that is.
        let is_large = each >= LEAST_HEAP_BYTES && target.bound().kernel.shape.heap != Heap::Flat;
        (is_large || groups >= MANY_GROUPS) && each * groups > CACHED_BYTES
    }
}

/// Whether most of the first rows are far from the group of the row before.
fn jump(groups: &[u32]) -> bool {
    const SAMPLED_ROWS: usize = 64;
    const NEAR: u32 = 4;
    let steps = groups.windows(2).take(SAMPLED_ROWS);
    steps.filter(|pair| pair[0].abs_diff(pair[1]) > NEAR).count() > SAMPLED_ROWS / 4
}
