//! The partial stage of one task, on the runtime's grouping.

use serde::Deserialize;
use serde_json::Value as Json;
use udaf::Result;
use udaf::arrow::buffer::Buffer;
use udaf::arrow::datatypes::DataType;
use udaf::engine::Grouping;

use crate::call::parse;
use crate::frames::{self, frames};
use crate::library::Library;
use crate::types::from_spark;
use crate::{columns, read, write};

/// The first frame of a stage. The description of each call follows.
#[derive(Deserialize)]
struct Description {
    keys: usize,
    columns: Vec<Json>,
    calls: Vec<Positions>,
}

#[derive(Deserialize)]
struct Positions {
    columns: Vec<usize>,
    filter: Option<usize>,
}

pub(crate) struct Stage {
    types: Vec<DataType>,
    groups: Grouping,
}

impl Stage {
    pub(crate) fn new(library: &Library, bytes: &[u8]) -> Result<Self> {
        let mut parts = frames(bytes).map(|(_, part)| &bytes[part]);
        let Description { keys, columns, calls } = parse(parts.next().unwrap_or_default())?;
        // A key is only compared and given back, so it need not be valid text.
        let text = |at| if at < keys { DataType::Binary } else { DataType::Utf8 };
        let types = columns.iter().enumerate().map(|(at, own)| from_spark(own, &text(at)));
        let types: Vec<_> = types.collect::<Result<_>>()?;
        let calls = calls.into_iter().zip(parts).map(|(Positions { columns, filter }, call)| {
            Ok((library.aggregate(call)?.1, columns, filter))
        });
        Ok(Self {
            groups: Grouping::new(&types[..keys], calls.collect::<Result<Vec<_>>>()?)?,
            types,
        })
    }

    /// Gives the bytes that are then held.
    pub(crate) fn add_rows(&mut self, bytes: &[u8]) -> Result<usize> {
        let rows: Vec<&[u8]> = frames(bytes).map(|(_, row)| &bytes[row]).collect();
        self.groups.add(read::rows(&self.types, &rows)?, rows.len()).map(|()| self.groups.memory())
    }

    /// Gives the bytes that are then held.
    pub(crate) fn add_columns(&mut self, batch: &Buffer) -> Result<usize> {
        let (columns, rows) = columns::read(&self.types, batch)?;
        self.groups.add(columns, rows).map(|()| self.groups.memory())
    }

    /// Some groups, as a frame for each row of keys and state values. None are left if it is empty.
    pub(crate) fn take(&mut self) -> Result<Vec<u8>> {
        let (columns, mut bytes) = (self.groups.take()?.unwrap_or_default(), Vec::new());
        for row in 0..columns.first().map_or(0, |column| column.len()) {
            frames::push(&mut bytes, |bytes| write::row(&columns, row, bytes))?;
        }
        Ok(bytes)
    }
}
