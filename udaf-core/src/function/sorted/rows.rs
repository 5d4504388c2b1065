//! Rows as bytes that sort as the rows do: by the key, then by the other arguments in turn.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_row::{Row, RowConverter, SortField};
use arrow_schema::{DataType, Field, Fields, TimeUnit};

use crate::types::{cast_exactly, children, convert_losslessly};
use crate::{Result, error, names};

/// Each row after its length.
#[derive(Clone, Default)]
pub(super) struct Rows(Vec<u8>);

impl Rows {
    #[inline]
    pub(super) fn push(&mut self, row: Row<'_>) -> Result<()> {
        let length = u32::try_from(row.data().len());
        self.0.extend(length.map_err(|_| error!(Memory, "a row has over 4 GiB"))?.to_le_bytes());
        self.0.extend_from_slice(row.data());
        Ok(())
    }

    pub(super) fn extend(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    /// A place among the rows, from which later ones can be had.
    pub(super) fn end(&self) -> usize {
        self.0.len()
    }

    pub(super) fn extend_from(&mut self, other: &Self, place: usize) {
        self.0.extend_from_slice(&other.0[place..]);
    }

    pub(super) fn heap_size(&self) -> usize {
        self.0.capacity()
    }

    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let (length, tail) = rest.split_first_chunk()?;
            let row;
            (row, rest) = tail.split_at(u32::from_le_bytes(*length) as usize);
            Some(row)
        })
    }
}

pub(super) struct Layout {
    fields: Fields,
    /// The position of the argument that is sorted by.
    pub(super) key: usize,
    takes_row: bool,
    converter: RowConverter,
}

pub(super) fn has_nanoseconds(data_type: &DataType) -> bool {
    use DataType::{Duration, Time64, Timestamp};
    matches!(data_type, Timestamp(unit, _) | Duration(unit) | Time64(unit) if *unit == TimeUnit::Nanosecond)
        || children(data_type).iter().any(|child| has_nanoseconds(child.data_type()))
}

impl Layout {
    pub(super) fn new(fields: &Fields, key: usize, takes_row: bool) -> Result<Self> {
        let mut order: Vec<_> =
            fields.iter().map(|own| SortField::new(own.data_type().clone())).collect();
        order[..=key].rotate_right(1);
        Ok(Self { fields: fields.clone(), key, takes_row, converter: RowConverter::new(order)? })
    }

    /// The columns are those that a kernel is given.
    pub(super) fn encode_arguments(&self, columns: &[ArrayRef]) -> Result<arrow_row::Rows> {
        if !self.takes_row {
            return self.encode(columns);
        }
        let field = |own: &Field| {
            let found = columns[0].as_struct().column_by_name(own.name()).cloned();
            found.ok_or_else(|| error!(Plan, "a sorted row needs {}", names::quote(own.name())))
        };
        self.encode(&self.fields.iter().map(|own| field(own)).collect::<Result<Vec<_>>>()?)
    }

    pub(super) fn encode(&self, columns: &[ArrayRef]) -> Result<arrow_row::Rows> {
        let convert = |(column, field): (&ArrayRef, &std::sync::Arc<Field>)| {
            let (from, to) = (column.data_type(), field.data_type());
            match has_nanoseconds(from) || from.is_numeric() && to.is_numeric() {
                true => convert_losslessly(column, to),
                false => cast_exactly(column, to),
            }
        };
        let mut columns =
            columns.iter().zip(&self.fields).map(convert).collect::<Result<Vec<_>>>()?;
        columns.get_mut(..=self.key).into_iter().for_each(|moved| moved.rotate_right(1));
        Ok(self.converter.convert_columns(&columns)?)
    }

    /// The rows of all groups as columns, and how many each group has.
    pub(super) fn decode<'a>(
        &self,
        groups: impl Iterator<Item = &'a Rows>,
        sorts: bool,
    ) -> Result<(Vec<ArrayRef>, Vec<usize>)> {
        let (mut rows, mut counts, mut group) = (Vec::new(), Vec::new(), Vec::new());
        for own in groups {
            group.extend(own.iter().map(|row| (prefix(row), row)));
            if sorts {
                group.sort_unstable();
            }
            counts.push(group.len());
            rows.extend(group.drain(..).map(|(_, row)| row));
        }
        let parser = self.converter.parser();
        let mut columns =
            self.converter.convert_rows(rows.into_iter().map(|row| parser.parse(row)))?;
        columns[..=self.key].rotate_left(1);
        Ok((columns, counts))
    }
}

/// Most comparisons end here, without reading the rows.
#[inline]
fn prefix(row: &[u8]) -> u128 {
    let mut bytes = [0; 16];
    let length = row.len().min(bytes.len());
    bytes[..length].copy_from_slice(&row[..length]);
    u128::from_be_bytes(bytes)
}
