//! The runtime's partial stage, for an engine that lets it be replaced.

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

/// Groups batches by their leading columns, on the caller's thread, and gives state values.
///
/// It never spills. The engine watches [`memory`](Self::memory), and takes the groups out early.
pub struct Grouping {
    shape: Shape,
    table: GroupTable,
    /// The groups that are being given out, and how many have been.
    leaving: Option<(GroupSet, usize)>,
}

impl Grouping {
    /// Each call comes with the positions of its arguments among the columns, and of its filter.
    pub fn new(
        keys: &[DataType],
        calls: impl IntoIterator<Item = (Arc<BoundAggregate>, Vec<usize>, Option<usize>)>,
    ) -> Result<Self> {
        keys.iter().try_for_each(|key| check_key_type(&Field::new("key", key.clone(), true)))?;
        let calls =
            calls.into_iter().map(|(bound, columns, filter)| ShapeCall { bound, columns, filter });
        let shape =
            Shape { key_types: keys.iter().map(plain_type).collect(), calls: calls.collect() };
        Ok(Self { table: Self::empty_table(&shape), shape, leaving: None })
    }

    fn empty_table(shape: &Shape) -> GroupTable {
        let expected = Expected { direct_slots: DIRECT_SLOTS, groups: 0 };
        GroupTable::new(shape.clone(), expected, Trace::default()).with_backlog(BACKLOG_BYTES)
    }

    /// Adds rows. Their number is given because there may be no columns.
    pub fn add(&mut self, columns: Vec<ArrayRef>, rows: usize) -> Result<()> {
        let (keys, calls) = (&self.shape.key_types, &self.shape.calls);
        let mut positions = calls.iter().flat_map(|call| call.columns.iter().chain(&call.filter));
        let types = columns.iter().take(keys.len()).map(|column| plain_type(column.data_type()));
        if columns.iter().any(|column| column.len() != rows)
            || positions.any(|&position| position >= columns.len())
            || types.ne(keys.iter().cloned())
        {
            return Err(error!(Plan, "a batch of {rows} rows lacks a key or an argument"));
        }
        self.table.add_rows(&Batch { columns, rows })
    }

    /// The bytes of the keys, the table and the buffers, their heap included.
    pub fn memory(&mut self) -> usize {
        self.table.memory()
    }

    /// Takes some of the groups out: their keys, then a state value for each call.
    ///
    /// Call it until it gives `None`. It is then empty, and can take rows again.
    pub fn take(&mut self) -> Result<Option<Vec<ArrayRef>>> {
        let (groups, start) = match self.leaving.take() {
            Some(leaving) => leaving,
            None => (
                std::mem::replace(&mut self.table, Self::empty_table(&self.shape)).into_groups()?,
                0,
            ),
        };
        let mut rows = MOST_ROWS_GIVEN.min(groups.keys.rows - start);
        let heap = |rows| {
            groups.accumulators.iter().map(|own| own.heap_size(start..start + rows)).sum::<usize>()
        };
        while rows > 1 && heap(rows) > MOST_HEAP_GIVEN {
            rows /= 2;
        }
        if rows == 0 {
            return Ok(None);
        }
        let mut columns = groups.keys.slice(start..start + rows).columns;
        for accumulator in &groups.accumulators {
            columns.push(Arc::new(accumulator.state_values(start..start + rows)?));
        }
        self.leaving = Some((groups, start + rows));
        Ok(Some(columns))
    }
}

impl std::fmt::Debug for Grouping {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Grouping")
            .field("groups", &self.table.group_count())
            .finish_non_exhaustive()
    }
}
