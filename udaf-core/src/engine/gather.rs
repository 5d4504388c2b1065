//! Gathers rows into batches, since a kernel is called once for many.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Float64Array, Int64Array, NullArray, StringArray};
use arrow_buffer::{BooleanBufferBuilder, Buffer, NullBuffer};
use arrow_schema::DataType;

use crate::convert::convert_losslessly;
use crate::types::arrays::Offsets;
use crate::types::type_name;
use crate::{Result, Value, error, value};

/// One value of a row. The usual ones are lent, and go into a batch without an allocation.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Cell<'a> {
    /// A null, in a column of any type.
    Null,
    /// An integer.
    Long(i64),
    /// A float.
    Double(f64),
    /// A string.
    Text(&'a str),
    /// Bytes.
    Bytes(&'a [u8]),
    /// A value of any type.
    Value(&'a Value),
}

impl Cell<'_> {
    fn to_value(self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Long(number) => number.into(),
            Self::Double(number) => number.into(),
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => Value::Binary(bytes.to_vec()),
            Self::Value(value) => value.clone(),
        }
    }
}

/// Columns that grow by one cell at a time.
#[derive(Debug)]
pub struct RowBuffer {
    columns: Vec<Gathered>,
}

#[derive(Debug)]
struct Gathered {
    data_type: DataType,
    cells: Cells,
    /// The rows that are null, in order. Each has a filler among the cells.
    nulls: Vec<usize>,
}

#[derive(Debug)]
enum Cells {
    Nulls(usize),
    Longs(Vec<i64>),
    Doubles(Vec<f64>),
    /// Where each string ends, and the bytes of them all.
    Strings(Vec<usize>, Vec<u8>),
    /// With the bytes of their heap.
    Values(Vec<Value>, usize),
}

impl RowBuffer {
    /// Empty columns of these types.
    pub fn new(types: &[DataType]) -> Self {
        Self { columns: types.iter().map(Gathered::new).collect() }
    }

    /// Adds a cell to the end of a column. A value of another type is an error, now or in
    /// [`batch`](Self::batch).
    #[inline]
    pub fn push(&mut self, column: usize, cell: Cell<'_>) -> Result<()> {
        let column = &mut self.columns[column];
        match (&mut column.cells, cell) {
            (Cells::Doubles(numbers), Cell::Double(number)) => numbers.push(number),
            (Cells::Longs(numbers), Cell::Long(number)) => numbers.push(number),
            _ => return column.push(cell),
        }
        Ok(())
    }

    /// Copies some rows out, as one array for each column.
    pub fn batch(&self, rows: Range<usize>) -> Result<Vec<ArrayRef>> {
        self.columns.iter().map(|column| column.array(rows.clone())).collect()
    }

    /// Keeps only this many leading rows. The memory stays, for the next ones.
    pub fn truncate(&mut self, rows: usize) {
        self.columns.iter_mut().for_each(|column| column.truncate(rows));
    }

    /// Drops this many leading rows.
    pub(super) fn drop_first(&mut self, rows: usize) {
        self.columns.iter_mut().for_each(|column| column.drop_first(rows));
    }

    /// The bytes of the rows.
    pub fn bytes(&self) -> usize {
        self.columns.iter().map(Gathered::bytes).sum()
    }

    /// Converts the columns to other types, unless a value would change.
    pub(super) fn retype(&mut self, types: &[DataType]) -> Result<()> {
        for (column, to) in self.columns.iter_mut().zip(types) {
            if column.data_type == *to {
                continue;
            }
            let mut converted = Gathered::new(to);
            if let Cells::Nulls(rows) = column.cells {
                (0..rows).try_for_each(|_| converted.push(Cell::Null))?;
            } else {
                let array = convert_losslessly(&column.array(0..column.len())?, to)?;
                for row in 0..array.len() {
                    converted.push(Cell::Value(&value::read(&array, row)?))?;
                }
            }
            *column = converted;
        }
        Ok(())
    }
}

impl Gathered {
    fn new(data_type: &DataType) -> Self {
        let cells = match data_type {
            DataType::Null => Cells::Nulls(0),
            DataType::Int64 => Cells::Longs(Vec::new()),
            DataType::Float64 => Cells::Doubles(Vec::new()),
            DataType::Utf8 | DataType::Binary => Cells::Strings(Vec::new(), Vec::new()),
            _ => Cells::Values(Vec::new(), 0),
        };
        Self { data_type: data_type.clone(), cells, nulls: Vec::new() }
    }

    fn len(&self) -> usize {
        match &self.cells {
            Cells::Nulls(rows) => *rows,
            Cells::Longs(numbers) => numbers.len(),
            Cells::Doubles(numbers) => numbers.len(),
            Cells::Strings(ends, _) => ends.len(),
            Cells::Values(values, _) => values.len(),
        }
    }

    fn push(&mut self, cell: Cell<'_>) -> Result<()> {
        let row = self.len();
        let cell = match cell {
            Cell::Value(Value::Null) => Cell::Null,
            Cell::Value(Value::Int(number)) => i64::try_from(*number).map_or(cell, Cell::Long),
            Cell::Value(Value::Float(number)) => Cell::Double(*number),
            Cell::Value(Value::String(text)) => Cell::Text(text),
            Cell::Value(Value::Binary(bytes)) => Cell::Bytes(bytes),
            other => other,
        };
        let is_text = self.data_type == DataType::Utf8;
        let append = |ends: &mut Vec<usize>, all: &mut Vec<u8>, bytes: &[u8]| {
            all.extend_from_slice(bytes);
            ends.push(all.len());
        };
        match (&mut self.cells, cell) {
            (Cells::Nulls(rows), Cell::Null) => *rows += 1,
            (Cells::Values(values, heap), _) => {
                values.push(cell.to_value());
                *heap += values[row].heap_size();
            }
            (Cells::Longs(numbers), Cell::Long(number)) => numbers.push(number),
            (Cells::Doubles(numbers), Cell::Double(number)) => numbers.push(number),
            (Cells::Strings(ends, all), Cell::Text(text)) if is_text => {
                append(ends, all, text.as_bytes());
            }
            (Cells::Strings(ends, all), Cell::Bytes(bytes)) if !is_text => append(ends, all, bytes),
            (cells, Cell::Null) => {
                self.nulls.push(row);
                match cells {
                    Cells::Longs(numbers) => numbers.push(0),
                    Cells::Doubles(numbers) => numbers.push(0.0),
                    Cells::Strings(ends, all) => append(ends, all, &[]),
                    Cells::Nulls(_) | Cells::Values(..) => {
                        unreachable!("they hold nulls themselves")
                    }
                }
            }
            _ => {
                return Err(error!(
                    Data,
                    "expected {}, found {cell:?}",
                    type_name(&self.data_type)
                ));
            }
        }
        Ok(())
    }

    fn validity(&self, rows: &Range<usize>) -> Option<NullBuffer> {
        let [first, last] =
            [rows.start, rows.end].map(|bound| self.nulls.partition_point(|&row| row < bound));
        (first < last).then(|| {
            let mut valid = BooleanBufferBuilder::new(rows.len());
            valid.append_n(rows.len(), true);
            self.nulls[first..last].iter().for_each(|row| valid.set_bit(row - rows.start, false));
            valid.finish().into()
        })
    }

    fn array(&self, rows: Range<usize>) -> Result<ArrayRef> {
        if rows.end > self.len() {
            return Err(error!(Plan, "a column has {} rows, and not {}", self.len(), rows.end));
        }
        let nulls = self.validity(&rows);
        Ok(match &self.cells {
            Cells::Nulls(_) => Arc::new(NullArray::new(rows.len())),
            Cells::Longs(numbers) => {
                Arc::new(Int64Array::new(numbers[rows].to_vec().into(), nulls))
            }
            Cells::Doubles(numbers) => {
                Arc::new(Float64Array::new(numbers[rows].to_vec().into(), nulls))
            }
            Cells::Strings(ends, all) => {
                let start = |row: usize| row.checked_sub(1).map_or(0, |before| ends[before]);
                let mut offsets = Offsets::default();
                rows.clone().try_for_each(|row| offsets.push(ends[row] - start(row)))?;
                let bytes = Buffer::from(all[start(rows.start)..start(rows.end)].to_vec());
                match self.data_type {
                    DataType::Utf8 => {
                        Arc::new(StringArray::try_new(offsets.finish(), bytes, nulls)?)
                    }
                    _ => Arc::new(BinaryArray::try_new(offsets.finish(), bytes, nulls)?),
                }
            }
            Cells::Values(values, _) => {
                value::build(&self.data_type, &values[rows].iter().collect::<Vec<_>>())?
            }
        })
    }

    fn truncate(&mut self, rows: usize) {
        self.nulls.truncate(self.nulls.partition_point(|&row| row < rows));
        match &mut self.cells {
            Cells::Nulls(count) => *count = rows.min(*count),
            Cells::Longs(numbers) => numbers.truncate(rows),
            Cells::Doubles(numbers) => numbers.truncate(rows),
            Cells::Strings(ends, all) => {
                ends.truncate(rows);
                all.truncate(ends.last().copied().unwrap_or(0));
            }
            Cells::Values(values, heap) => {
                let dropped = values.drain(rows.min(values.len())..);
                *heap -= dropped.map(|value| value.heap_size()).sum::<usize>();
            }
        }
    }

    fn drop_first(&mut self, rows: usize) {
        self.nulls = self.nulls.iter().filter_map(|row| row.checked_sub(rows)).collect();
        match &mut self.cells {
            Cells::Nulls(count) => *count -= rows,
            Cells::Longs(numbers) => drop(numbers.drain(..rows)),
            Cells::Doubles(numbers) => drop(numbers.drain(..rows)),
            Cells::Strings(ends, all) => {
                let start = ends.drain(..rows).next_back().unwrap_or(0);
                ends.iter_mut().for_each(|end| *end -= start);
                all.drain(..start);
            }
            Cells::Values(values, heap) => {
                *heap -= values.drain(..rows).map(|value| value.heap_size()).sum::<usize>();
            }
        }
    }

    fn bytes(&self) -> usize {
        size_of_val(&*self.nulls)
            + match &self.cells {
                Cells::Nulls(_) => 0,
                Cells::Longs(numbers) => size_of_val(&**numbers),
                Cells::Doubles(numbers) => size_of_val(&**numbers),
                Cells::Strings(ends, all) => size_of_val(&**ends) + all.len(),
                Cells::Values(values, heap) => size_of_val(&**values) + heap,
            }
    }
}
