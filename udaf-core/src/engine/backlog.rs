//! Rows that wait, so that they can be reduced in the order of their groups.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray, UInt32Array};
use arrow_schema::DataType;
use arrow_select::concat::concat;
use arrow_select::take::{take, take_arrays};

use super::{Accumulator, Groups};
use crate::Result;
use crate::column::strings::Strings;
use crate::types::{cast_exactly, slice_bytes};

/// About what a core's own cache holds beside the rows.
const CACHED_BYTES: usize = 1 << 20;
/// A smaller heap is a cache line or two, which the processor fetches ahead by itself.
const LEAST_HEAP_BYTES: usize = 128;
const SAMPLED_GROUPS: usize = 32;
const FIRST_REVIEW_ROWS: usize = 1 << 15;
const MOST_ROWS: usize = 1 << 18;
/// Rows are sorted into this many ranges of groups at most, so that the counts stay in the cache.
const MOST_RANGES: u32 = 1 << 12;
const STEP_ROWS: usize = 1 << 13;

/// Speeds up an [`Accumulator`] whose buffers, such as sets and maps, have outgrown the CPU cache.
///
/// When rows jump among such buffers, each waits for memory several times. A backlog holds rows
/// back, and then reduces them a few groups at a time. The rows of one group keep their order.
///
/// ```text
/// as they come   2 0 1 2 0 1 0 2
/// as reduced     0 0 0 1 1 2 2 2
/// ```
///
/// Give it every batch of one accumulator, and [`flush`](Self::flush) it before any other use of the
/// buffers. It reduces rows at once where waiting would gain nothing. An error in the author's
/// `reduce` may come from a later call than the one that brought its row.
#[derive(Debug)]
pub struct Backlog {
    most_bytes: usize,
    batches: Vec<Vec<ArrayRef>>,
    groups: Vec<u32>,
    bytes: usize,
    outgrows_cache: bool,
    rows_seen: usize,
    /// Measuring may walk buffers, so it waits until the rows have grown by a part.
    next_review: usize,
}

impl Backlog {
    /// A backlog that holds about this many bytes at most.
    pub fn new(most_bytes: usize) -> Self {
        Self {
            most_bytes,
            batches: Vec::new(),
            groups: Vec::new(),
            bytes: 0,
            outgrows_cache: false,
            rows_seen: 0,
            next_review: FIRST_REVIEW_ROWS,
        }
    }

    /// Whether no row is waiting.
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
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
        let bytes =
            || size_of_val(groups) + columns.iter().map(|own| slice_bytes(own)).sum::<usize>();
        let can_wait =
            |column: &ArrayRef| column.len() == groups.len() && is_flat(column.data_type());
        if !(self.pays(target, groups) && columns.iter().all(can_wait) && bytes() < self.most_bytes)
        {
            self.flush(target)?;
            return target.reduce(columns, Groups::Each(groups), filter);
        }
        let rows: UInt32Array = match filter {
            Some(filter) => {
                filter.iter().zip(0..).filter_map(|(flag, row)| flag?.then_some(row)).collect()
            }
            None => UInt32Array::from_iter_values(0..groups.len() as u32),
        };
        let own = |column: &ArrayRef| {
            let is_copied = filter.is_some() || column.data_type().is_primitive();
            let kept = if is_copied { take(column, &rows, None)? } else { Arc::clone(column) };
            // Views would keep whole pages alive.
            match kept.data_type() {
                DataType::Utf8View => cast_exactly(&kept, &DataType::Utf8),
                _ => Ok(kept),
            }
        };
        let batch = columns.iter().map(own).collect::<Result<Vec<_>>>()?;
        let mut earlier = self.batches.first().into_iter().flatten().zip(&batch);
        if earlier.any(|(earlier, own)| earlier.data_type() != own.data_type()) {
            self.flush(target)?;
        }
        if !rows.is_empty() {
            self.bytes += size_of::<u32>() * rows.len()
                + batch.iter().map(|own| slice_bytes(own)).sum::<usize>();
            self.groups.extend(rows.values().iter().map(|&row| groups[row as usize]));
            self.batches.push(batch);
        }
        let is_full = self.groups.len() >= MOST_ROWS || self.bytes >= self.most_bytes;
        if is_full { self.flush(target) } else { Ok(()) }
    }

    fn pays(&mut self, target: &Accumulator, groups: &[u32]) -> bool {
        self.rows_seen += groups.len();
        if !self.outgrows_cache && self.rows_seen >= self.next_review {
            self.next_review = self.rows_seen + self.rows_seen / 2;
            self.outgrows_cache = outgrows_cache(target);
        }
        self.outgrows_cache && jump(groups)
    }

    /// Reduces the rows that are waiting.
    pub fn flush(&mut self, target: &mut Accumulator) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let (batches, groups) =
            (std::mem::take(&mut self.batches), std::mem::take(&mut self.groups));
        self.bytes = 0;
        let whole =
            |at: usize| concat(&batches.iter().map(|own| own[at].as_ref()).collect::<Vec<_>>());
        let columns = (0..batches[0].len()).map(whole).collect::<Result<Vec<_>, _>>()?;
        drop(batches);
        rows_by_group(&groups).chunks(STEP_ROWS).try_for_each(|rows| {
            let groups: Vec<u32> = rows.iter().map(|&row| groups[row as usize]).collect();
            let columns = take_arrays(&columns, &UInt32Array::from(rows.to_vec()), None)?;
            target.reduce(&columns, Groups::Each(&groups), None)
        })
    }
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
        each >= LEAST_HEAP_BYTES && each * groups > CACHED_BYTES
    }
}

/// Whether most of the first rows are far from the group of the row before.
fn jump(groups: &[u32]) -> bool {
    const SAMPLED_ROWS: usize = 64;
    const NEAR: u32 = 4;
    let steps = groups.windows(2).take(SAMPLED_ROWS);
    steps.filter(|pair| pair[0].abs_diff(pair[1]) > NEAR).count() > SAMPLED_ROWS / 4
}

/// A stable counting sort, in which neighbouring groups may count as one.
fn rows_by_group(groups: &[u32]) -> Vec<u32> {
    let last = groups.iter().copied().max().unwrap_or(0);
    let shift = u32::BITS - (last / MOST_RANGES).leading_zeros();
    let range = |group: u32| (group >> shift) as usize;
    let mut next = vec![0u32; range(last) + 1];
    groups.iter().for_each(|&group| next[range(group)] += 1);
    next.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
    let mut rows = vec![0; groups.len()];
    for (&group, row) in groups.iter().zip(0..) {
        let place = &mut next[range(group)];
        rows[*place as usize] = row;
        *place += 1;
    }
    rows
}
