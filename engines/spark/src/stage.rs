//! The partial stage of one task, on the runtime's grouping.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value as Json;
use udaf::Result;
use udaf::arrow::array::ArrayRef;
use udaf::arrow::buffer::Buffer;
use udaf::arrow::datatypes::DataType;
use udaf::engine::{BoundAggregate, Grouping};

use crate::call::parse;
use crate::frames::{self, frames};

use crate::types::from_spark;
use crate::{columns, read, write};

/// The first frame of a stage. The description of each call follows.
#[derive(Deserialize)]
struct Description {
    keys: usize,
    columns: Vec<Json>,
    calls: Vec<Positions>,
    /// The bytes past which the groups must leave.
    limit: usize,
}

#[derive(Deserialize)]
struct Positions {
    columns: Vec<usize>,
    filter: Option<usize>,
}

pub(crate) struct Stage {
    types: Vec<DataType>,
    groups: Grouping,
    limit: usize,
    /// What was left of a batch when the groups reached the limit.
    waiting: Option<(Vec<ArrayRef>, usize)>,
    /// The bytes that a row has lately added.
    row_bytes: usize,
}

impl Stage {
    /// `aggregate` gives the call of a description.
    pub(crate) fn new(
        bytes: &[u8],
        aggregate: impl Fn(&[u8]) -> Result<Arc<BoundAggregate>>,
    ) -> Result<Self> {
        let mut parts = frames(bytes).map(|(_, part)| &bytes[part]);
        let Description { keys, columns, calls, limit } = parse(parts.next().unwrap_or_default())?;
        // A key is only compared and given back, so it need not be valid text.
        let text = |at| if at < keys { DataType::Binary } else { DataType::Utf8 };
        let types = columns.iter().enumerate().map(|(at, own)| from_spark(own, &text(at)));
        let types: Vec<_> = types.collect::<Result<_>>()?;
        let calls = calls
            .into_iter()
            .zip(parts)
            .map(|(Positions { columns, filter }, call)| Ok((aggregate(call)?, columns, filter)));
        Ok(Self {
            groups: Grouping::new(&types[..keys], calls.collect::<Result<Vec<_>>>()?)?,
            types,
            limit,
            waiting: None,
            row_bytes: limit / 8,
        })
    }

    /// Adds rows until the limit is passed, in steps that are small beside it.
    fn add(&mut self, columns: Vec<ArrayRef>, rows: usize) -> Result<usize> {
        let (mut done, mut held) = (0, self.groups.memory());
        let part = |start, count| columns.iter().map(|own| own.slice(start, count)).collect();
        while done < rows {
            let step = (self.limit / 8 / self.row_bytes.max(1)).clamp(1, rows - done);
            self.groups.add(part(done, step), step)?;
            let before = std::mem::replace(&mut held, self.groups.memory());
            self.row_bytes = (held.saturating_sub(before) / step).max(self.row_bytes / 4);
            done += step;
            if held > self.limit && done < rows {
                self.waiting = Some((part(done, rows - done), rows - done));
                break;
            }
        }
        Ok(held)
    }

    /// Gives the bytes that are then held.
    pub(crate) fn add_rows(&mut self, bytes: &[u8]) -> Result<usize> {
        let rows: Vec<&[u8]> = frames(bytes).map(|(_, row)| &bytes[row]).collect();
        self.add(read::rows(&self.types, &rows)?, rows.len())
    }

    /// Gives the bytes that are then held.
    pub(crate) fn add_columns(&mut self, batch: &Buffer) -> Result<usize> {
        let (columns, rows) = columns::read(&self.types, batch)?;
        self.add(columns, rows)
    }

    /// Some groups, as a frame for each row of keys and state values. None are left if it is empty.
    pub(crate) fn take(&mut self) -> Result<Vec<u8>> {
        let (mut columns, mut bytes) = (self.groups.take()?, Vec::new());
        if let Some((waiting, rows)) = self.waiting.take_if(|_| columns.is_none()) {
            self.add(waiting, rows)?;
            columns = self.groups.take()?;
        }
        let columns = columns.unwrap_or_default();
        for row in 0..columns.first().map_or(0, |column| column.len()) {
            frames::push(&mut bytes, |bytes| write::row(&columns, row, bytes))?;
        }
        Ok(bytes)
    }
}
