//! Gathers rows into batches, since a kernel is called once for many.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, Decimal128Array, Float64Array, Int64Array, NullArray, StringArray,
};
use arrow_buffer::{BooleanBufferBuilder, Buffer, NullBuffer};
use arrow_schema::DataType;

use crate::convert::convert_losslessly;
use crate::types::arrays::{Offsets, struct_array};
use crate::types::time::ticks_from_instant;
use crate::types::{NUMERIC, cast_exactly, checked_units, type_name};
use crate::{Result, Value, error, value};

/// One value of a row. The usual ones are lent, and go into a batch without an allocation.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Cell<'a> {
    /// A null, in a column of any type.
    Null,
    /// An integer; or a boolean, a date or a timestamp, as the number that Arrow stores for it.
    Long(i64),
    /// The digits of a decimal, at the scale of its column and within its precision.
    Decimal(i128),
    /// A float.
    Double(f64),
    /// A string, or the text of a [`NUMERIC`].
    Text(&'a str),
    /// Bytes.
    Bytes(&'a [u8]),
    /// A value of any type.
    Value(&'a Value),
}

impl<'a> Cell<'a> {
    /// The cell that lends a value to a column of this type, if there is one.
    fn lending(value: &'a Value, to: &DataType) -> Option<Self> {
        Some(match (value, to) {
            (Value::Null, _) => Self::Null,
            (Value::Int(number), DataType::Int64) => Self::Long((*number).try_into().ok()?),
            (Value::Bool(flag), DataType::Boolean) => Self::Long((*flag).into()),
            (Value::Date(date), DataType::Date32) => Self::Long(date.to_epoch_days().into()),
            (Value::Timestamp(time), DataType::Timestamp(unit, None)) => {
                Self::Long(ticks_from_instant(time.and_utc(), *unit).ok()?)
            }
            (Value::Instant(time), DataType::Timestamp(unit, Some(_))) => {
                Self::Long(ticks_from_instant(*time, *unit).ok()?)
            }
            (Value::Decimal { units, scale }, DataType::Decimal128(digits, own))
                if scale == own =>
            {
                Self::Decimal(checked_units(*units, *digits).ok()?)
            }
            (Value::Float(number), _) => Self::Double(*number),
            (Value::String(text), DataType::Utf8) => Self::Text(text),
            (Value::Binary(bytes), _) => Self::Bytes(bytes),
            (Value::Struct(parts), _)
                if let [Value::String(text)] = &parts[..]
                    && *to == *NUMERIC =>
            {
                Self::Text(text)
            }
            _ => return None,
        })
    }

    fn to_value(self) -> Option<Value> {
        Some(match self {
            Self::Null => Value::Null,
            Self::Long(number) => number.into(),
            Self::Decimal(_) => return None,
            Self::Double(number) => number.into(),
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => Value::Binary(bytes.to_vec()),
            Self::Value(value) => value.clone(),
        })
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
    Decimals(Vec<i128>),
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
            (Cells::Decimals(numbers), Cell::Decimal(number)) => numbers.push(number),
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
            DataType::Int64 | DataType::Boolean | DataType::Date32 | DataType::Timestamp(..) => {
                Cells::Longs(Vec::new())
            }
            DataType::Decimal128(..) => Cells::Decimals(Vec::new()),
            own if *own == *NUMERIC => Cells::Strings(Vec::new(), Vec::new()),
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
            Cells::Decimals(numbers) => numbers.len(),
            Cells::Strings(ends, _) => ends.len(),
            Cells::Values(values, _) => values.len(),
        }
    }

    fn push(&mut self, cell: Cell<'_>) -> Result<()> {
        let row = self.len();
        let cell = match cell {
            Cell::Value(value) => Cell::lending(value, &self.data_type).unwrap_or(cell),
            other => other,
        };
        let is_text = !matches!(self.data_type, DataType::Binary);
        let append = |ends: &mut Vec<usize>, all: &mut Vec<u8>, bytes: &[u8]| {
            all.extend_from_slice(bytes);
            ends.push(all.len());
        };
        match (&mut self.cells, cell) {
            (Cells::Nulls(rows), Cell::Null) => *rows += 1,
            (Cells::Values(values, heap), _) if let Some(value) = cell.to_value() => {
                values.push(value);
                *heap += values[row].heap_size();
            }
            (Cells::Longs(numbers), Cell::Long(number)) => numbers.push(number),
            (Cells::Doubles(numbers), Cell::Double(number)) => numbers.push(number),
            (Cells::Decimals(numbers), Cell::Decimal(number)) => numbers.push(number),
            (Cells::Strings(ends, all), Cell::Text(text)) if is_text => {
                append(ends, all, text.as_bytes());
            }
            (Cells::Strings(ends, all), Cell::Bytes(bytes)) if !is_text => append(ends, all, bytes),
            (cells, Cell::Null) => {
                self.nulls.push(row);
                match cells {
                    Cells::Longs(numbers) => numbers.push(0),
                    Cells::Doubles(numbers) => numbers.push(0.0),
                    Cells::Decimals(numbers) => numbers.push(0),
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
                let longs: ArrayRef =
                    Arc::new(Int64Array::new(numbers[rows].to_vec().into(), nulls));
                cast_exactly(&longs, &self.data_type)?
            }
            Cells::Decimals(numbers) => {
                let units = Decimal128Array::new(numbers[rows].to_vec().into(), nulls);
                Arc::new(units.with_data_type(self.data_type.clone()))
            }
            Cells::Doubles(numbers) => {
                Arc::new(Float64Array::new(numbers[rows].to_vec().into(), nulls))
            }
            Cells::Strings(ends, all) => {
                let start = |row: usize| row.checked_sub(1).map_or(0, |before| ends[before]);
                let mut offsets = Offsets::default();
                rows.clone().try_for_each(|row| offsets.push(ends[row] - start(row)))?;
                let bytes = Buffer::from(all[start(rows.start)..start(rows.end)].to_vec());
                let texts = |offsets, bytes| StringArray::try_new(offsets, bytes, nulls.clone());
                match &self.data_type {
                    DataType::Utf8 => Arc::new(texts(offsets.finish(), bytes)?),
                    DataType::Struct(fields) => {
                        let texts: ArrayRef = Arc::new(texts(offsets.finish(), bytes)?);
                        struct_array(fields, vec![texts], nulls, rows.len())?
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
            Cells::Decimals(numbers) => numbers.truncate(rows),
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
            Cells::Decimals(numbers) => drop(numbers.drain(..rows)),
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
                Cells::Decimals(numbers) => size_of_val(&**numbers),
                Cells::Strings(ends, all) => size_of_val(&**ends) + all.len(),
                Cells::Values(values, heap) => size_of_val(&**values) + heap,
            }
    }
}
