//! Chooses a table for some keys, and feeds it.

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_row::RowConverter;
use arrow_schema::DataType;
use udaf_core::Result;

use super::Expected;
use super::bytes::ByteTable;
use super::column::{KeyColumn, row_converter};
use super::extent::Extent;
use super::layout::KeyPacking;
use super::numbering::NewGroups;
use super::words::{DirectTable, WordTable};
use crate::batch::Batch;
use crate::trace::Path;

/// The rows whose words and hashes stay in the first-level cache from one stage to the next.
const STAGE_ROWS: usize = 1024;
/// Stands for a null among strings, since it is not UTF-8.
const NULL_TEXT: &[u8] = &[0xff];

pub(super) enum KeyTable {
    Packed { layout: KeyPacking, words: Vec<u64>, table: PackedTable },
    Text(ByteTable),
    General(RowConverter, ByteTable),
}

pub(super) enum PackedTable {
    Direct(DirectTable),
    One(WordTable<1>),
    Two(WordTable<2>),
    Three(WordTable<3>),
    /// With room to put each row's words side by side.
    Wide(ByteTable, Vec<u64>),
}

impl KeyTable {
    /// An empty table that can take all these keys. It leaves more room after each migration, so that they stay few.
    pub(super) fn fitting(keys: &[&Batch], migrations: u32, expected: Expected) -> Result<Self> {
        let extents = keys
            .iter()
            .map(|keys| Some(KeyColumn::all(keys)?.iter().map(Extent::of).collect::<Vec<_>>()));
        let extents = extents
            .reduce(|left, right| {
                Some(left?.into_iter().zip(right?).map(|(left, right)| left.and(right)).collect())
            })
            .flatten();
        let layout = |spare_bits| KeyPacking::new(extents.as_ref()?, spare_bits);
        let packed = |layout, table| Ok(Self::Packed { layout, words: Vec::new(), table });
        if let Some(tight) = layout(migrations.min(1))
            && let Some(slots) = tight.key_space().filter(|slots| *slots <= expected.direct_slots)
        {
            return packed(tight, PackedTable::Direct(DirectTable::new(slots)));
        }
        let is_one_string =
            matches!(keys[0].columns.as_slice(), [only] if *only.data_type() == DataType::Utf8);
        let groups = expected.groups;
        match layout(1 + 3 * migrations).map(|layout| (layout.word_count(), layout)) {
            Some((1, layout)) => packed(layout, PackedTable::One(WordTable::new(groups))),
            Some((2, layout)) => packed(layout, PackedTable::Two(WordTable::new(groups))),
            Some((3, layout)) => packed(layout, PackedTable::Three(WordTable::new(groups))),
            _ if is_one_string => Ok(Self::Text(ByteTable::new(groups))),
            Some((_, layout)) => {
                packed(layout, PackedTable::Wide(ByteTable::new(groups), Vec::new()))
            }
            None => Ok(Self::General(row_converter(&keys[0].columns)?, ByteTable::new(groups))),
        }
    }

    pub(super) fn path(&self) -> Path {
        match self {
            Self::Packed { table: PackedTable::Direct(_), .. } => Path::DirectKeys,
            Self::Packed { table: PackedTable::One(_), .. } => Path::OneWordKeys,
            Self::Packed { table: PackedTable::Two(_), .. } => Path::TwoWordKeys,
            Self::Packed { table: PackedTable::Three(_), .. } => Path::ThreeWordKeys,
            Self::Packed { table: PackedTable::Wide(..), .. } => Path::WideKeys,
            Self::Text(_) => Path::TextKeys,
            Self::General(..) => Path::GeneralKeys,
        }
    }

    pub(super) fn memory(&self) -> usize {
        match self {
            Self::Packed { table: PackedTable::Direct(table), .. } => table.memory(),
            Self::Packed { table: PackedTable::One(table), .. } => table.memory(),
            Self::Packed { table: PackedTable::Two(table), .. } => table.memory(),
            Self::Packed { table: PackedTable::Three(table), .. } => table.memory(),
            Self::Packed { table: PackedTable::Wide(table, _), .. }
            | Self::Text(table)
            | Self::General(_, table) => table.memory(),
        }
    }

    /// Gives the leading rows their ids, and returns how many: fewer than all if a key does not fit.
    pub(super) fn assign(
        &mut self,
        keys: &Batch,
        ids: &mut [u32],
        new: &mut NewGroups,
    ) -> Result<usize> {
        let stages = (0..keys.rows)
            .step_by(STAGE_ROWS)
            .map(|start| start..keys.rows.min(start + STAGE_ROWS));
        let columns = if matches!(self, Self::Packed { .. }) {
            KeyColumn::all(keys).expect("a key column keeps its type")
        } else {
            Vec::new()
        };
        let mut groups = new.next;
        for rows in stages {
            let Range { start, .. } = rows;
            let ids = &mut ids[rows.clone()];
            new.offset = start;
            match self {
                Self::Packed { layout, words, table } => {
                    // While new keys come, looking up first would be wasted.
                    let had_no_new_keys = std::mem::replace(&mut groups, new.next) == new.next;
                    if let PackedTable::Direct(direct) = table
                        && had_no_new_keys
                        && layout.look_up(&columns, rows.clone(), direct, ids)
                    {
                        continue;
                    }
                    if !layout.pack(&columns, rows, words) {
                        return Ok(start);
                    }
                    table.assign(words, ids, new);
                }
                Self::Text(table) => {
                    let text = keys.columns[0].as_string::<i32>();
                    table.assign(
                        |row| {
                            if text.is_valid(start + row) {
                                text.value(start + row).as_bytes()
                            } else {
                                NULL_TEXT
                            }
                        },
                        ids,
                        new,
                    );
                }
                Self::General(converter, table) => {
                    let encoded = converter.convert_columns(&keys.slice(rows).columns)?;
                    table.assign(|row| encoded.row(row).data(), ids, new);
                }
            }
        }
        Ok(keys.rows)
    }
}

impl PackedTable {
    fn assign(&mut self, words: &[u64], ids: &mut [u32], new: &mut NewGroups) {
        match self {
            Self::Direct(table) => table.assign(words, ids, new),
            Self::One(table) => table.assign(words, ids, new),
            Self::Two(table) => table.assign(words, ids, new),
            Self::Three(table) => table.assign(words, ids, new),
            Self::Wide(table, by_row) => {
                let width = words.len() / ids.len();
                by_row.resize(words.len(), 0);
                for (index, column) in words.chunks(ids.len()).enumerate() {
                    by_row
                        .chunks_exact_mut(width)
                        .zip(column)
                        .for_each(|(row, &word)| row[index] = word);
                }
                table.assign(|row| bytemuck::cast_slice(&by_row[row * width..][..width]), ids, new);
            }
        }
    }
}
