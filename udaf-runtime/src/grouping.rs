//! The runtime's grouping, for an engine that lets the stages of its aggregation be replaced.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field};
use udaf_core::engine::BoundAggregate;
use udaf_core::{Result, error};

use crate::batch::{Batch, plain_type};
use crate::groups::{GroupSet, GroupTable, Shape, ShapeCall};
use crate::keys::{Expected, check_key_type};
use crate::trace::Trace;

const DIRECT_SLOTS: usize = 1 << 20;
/// An executor has little memory outside its heap.
const BACKLOG_BYTES: usize = 8 << 20;
const MOST_ROWS_GIVEN: usize = 1 << 12;
const MOST_HEAP_GIVEN: usize = 4 << 20;

/// One call of a [`Grouping`], with the positions of what it reads among the columns.
pub struct GroupedCall(ShapeCall);

impl GroupedCall {
    /// It reduces these arguments, in the rows where the filter is true.
    pub fn reducing(
        bound: Arc<BoundAggregate>,
        columns: Vec<usize>,
        filter: Option<usize>,
    ) -> Self {
        Self(ShapeCall { bound, columns, filter, merges: false })
    }

    /// It merges the bare values that an earlier stage has given.
    pub fn merging(bound: Arc<BoundAggregate>, column: usize) -> Self {
        Self(ShapeCall { bound, columns: vec![column], filter: None, merges: true })
    }
}

impl std::fmt::Debug for GroupedCall {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.bound.fmt(formatter)
    }
}

/// What a [`Grouping`] gives for each call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TakenAs {
    /// State values, which may be stored.
    StateValues,
    /// [Bare values](udaf_core::engine::Accumulator::bare_values), for a later stage of the same query.
    BareValues,
    /// Results.
    Results,
}

/// Groups batches by their leading columns, on the caller's thread.
///
/// It never spills. The engine watches [`memory`](Self::memory), and takes the groups out early.
pub struct Grouping {
    shape: Shape,
    table: GroupTable,
    /// The groups that are being given out, and how many have been.
    leaving: Option<(GroupSet, usize)>,
}

impl Grouping {
    /// With no keys it has one group, even before any row.
    pub fn new(keys: &[DataType], calls: impl IntoIterator<Item = GroupedCall>) -> Result<Self> {
        keys.iter().try_for_each(|key| check_key_type(&Field::new("key", key.clone(), true)))?;
        let calls = calls.into_iter().map(|call| call.0);
        let shape =
            Shape { key_types: keys.iter().map(plain_type).collect(), calls: calls.collect() };
        Ok(Self { table: Self::empty_table(&shape), shape, leaving: None })
    }

    fn empty_table(shape: &Shape) -> GroupTable {
        let expected = Expected { direct_slots: DIRECT_SLOTS, groups: 0 };
        GroupTable::new(shape.clone(), expected, Trace::default()).with_backlog(BACKLOG_BYTES)
    }

    /// Adds rows. Their number is given because there may be no columns.
    ///
    /// It gives each row's group. Groups are numbered from zero as they appear, and leave in that order.
    pub fn add(&mut self, columns: Vec<ArrayRef>, rows: usize) -> Result<&[u32]> {
        let (keys, calls) = (&self.shape.key_types, &self.shape.calls);
        let mut positions = calls.iter().flat_map(|call| call.columns.iter().chain(&call.filter));
        let types = columns.iter().take(keys.len()).map(|column| plain_type(column.data_type()));
        if columns.iter().any(|column| column.len() != rows)
            || positions.any(|&position| position >= columns.len())
            || types.ne(keys.iter().cloned())
        {
            return Err(error!(Plan, "a batch of {rows} rows lacks a key or an argument"));
        }
        self.table.add_rows(&Batch { columns, rows })?;
        Ok(self.table.latest_groups(rows))
    }

    /// The bytes of the keys, the table and the buffers, their heap included.
    pub fn memory(&mut self) -> usize {
        self.table.memory()
    }

    /// Takes some of the groups out: their keys, then a column for each call, and their number.
    ///
    /// Call it until it gives `None`. It is then empty, and can take rows again.
    pub fn take(&mut self, form: TakenAs) -> Result<Option<(Vec<ArrayRef>, usize)>> {
        let (mut groups, start) = match self.leaving.take() {
            Some(leaving) => leaving,
            None => {
                let mut table = std::mem::replace(&mut self.table, Self::empty_table(&self.shape));
                table.ensure_global_group()?;
                (table.into_groups()?, 0)
            }
        };
        let rows = next_count(&groups, start);
        if rows == 0 {
            return Ok(None);
        }
        let mut columns = groups.keys.slice(start..start + rows).columns;
        for accumulator in &mut groups.accumulators {
            columns.push(match form {
                TakenAs::StateValues => Arc::new(accumulator.state_values(start..start + rows)?),
                TakenAs::BareValues => Arc::new(accumulator.bare_values(start..start + rows)?),
                TakenAs::Results => accumulator.finish(start..start + rows)?,
            });
        }
        self.leaving = Some((groups, start + rows));
        Ok(Some((columns, rows)))
    }
}

/// How many groups to give at once, from this one on.
fn next_count(groups: &GroupSet, start: usize) -> usize {
    let most = MOST_ROWS_GIVEN.min(groups.keys.rows - start);
    let heaps: Vec<_> = groups.accumulators.iter().filter(|own| own.bound().has_heap()).collect();
    let mut bytes = 0;
    let is_full = |group: usize| {
        bytes += heaps.iter().map(|own| own.heap_size(group..group + 1)).sum::<usize>();
        bytes > MOST_HEAP_GIVEN
    };
    (start..start + most).position(is_full).map_or(most, |last| last + 1)
}

impl std::fmt::Debug for Grouping {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Grouping")
            .field("groups", &self.table.group_count())
            .finish_non_exhaustive()
    }
}
