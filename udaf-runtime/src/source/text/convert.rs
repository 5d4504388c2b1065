//! Parses a column of cells as one type.

use std::sync::Arc;

use arrow_array::types::{Date32Type, Decimal128Type, Float64Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, NullArray, PrimitiveArray, StringArray,
};
use arrow_buffer::{NullBuffer, NullBufferBuilder, OffsetBuffer};
use arrow_schema::DataType;
use udaf_core::__private::names::quote;
use udaf_core::__private::types::type_name;
use udaf_core::{Error, Result, error};

use super::dates::looks_like_date;
use super::grid::{Cell, Grid};
use super::json::{decode_nested, nested_type};
use super::kind::{Kind, Parser};
use super::numbers::looks_like_number;
use crate::source::Doubt;
use crate::source::options::TextOptions;
use crate::types::common_type;

/// How a column's text is read.
#[derive(Clone)]
pub(in crate::source) struct Reading {
    pub(in crate::source) data_type: DataType,
    pub(in crate::source) doubt: Option<Doubt>,
    pub(super) kind: Option<Kind>,
    pub(super) is_guessed: bool,
}

impl Reading {
    pub(in crate::source) fn is_same(&self, other: &Self) -> bool {
        self.data_type == other.data_type && self.kind == other.kind
    }

    /// The error is the first row that does not fit.
    pub(super) fn convert(
        &self,
        grid: &Grid,
        column: usize,
        options: &TextOptions,
    ) -> Result<ArrayRef, usize> {
        let parser = Parser { options, strict: self.is_guessed };
        let cells =
            || grid.cells(column).map(|cell| (!cell.is_null(&options.nulls)).then_some(cell));
        let parsed: ArrayRef = match self.kind {
            Some(Kind::Boolean) => {
                let flags = cells().enumerate().map(|(row, cell)| {
                    cell.map(|cell| parser.boolean(cell).ok_or(row)).transpose()
                });
                Arc::new(flags.collect::<Result<BooleanArray, _>>()?)
            }
            Some(Kind::Long) => {
                Arc::new(parse_all::<Int64Type>(cells(), |cell| parser.long(cell))?)
            }
            Some(Kind::Double) => {
                Arc::new(parse_all::<Float64Type>(cells(), |cell| parser.double(cell))?)
            }
            Some(kind @ Kind::Decimal { digits, scale }) => Arc::new(
                parse_all::<Decimal128Type>(cells(), |cell| parser.decimal(cell, digits, scale))?
                    .with_data_type(kind.data_type()),
            ),
            Some(Kind::Date(style)) => {
                Arc::new(parse_all::<Date32Type>(cells(), |cell| parser.date(cell, style))?)
            }
            Some(kind @ Kind::Timestamp { style, has_zone, in_nanoseconds }) => {
                let ticks = parse_all::<Int64Type>(cells(), |cell| {
                    parser.timestamp(cell, style, has_zone, in_nanoseconds)
                })?;
                arrow_cast::cast(&ticks, &kind.data_type()).map_err(|_| 0usize)?
            }
            None if self.data_type.is_null() => {
                return cells()
                    .position(|cell| cell.is_some())
                    .map_or(Ok(Arc::new(NullArray::new(grid.row_count()))), Err);
            }
            None if self.data_type.is_nested() => {
                return self.convert_nested(cells().map(|cell| Some(cell?.text)).collect());
            }
            None => {
                let column = &grid.columns[column];
                let offsets = OffsetBuffer::new(
                    [0].into_iter().chain(column.ends.iter().map(|&end| end as i32)).collect(),
                );
                let nulls = NullBuffer::from_iter(cells().map(|cell| cell.is_some()));
                Arc::new(StringArray::new(
                    offsets,
                    column.text.as_bytes().into(),
                    (nulls.null_count() > 0).then_some(nulls),
                ))
            }
        };
        if *parsed.data_type() == self.data_type {
            return Ok(parsed);
        }
        // Arrow's cast leaves a null where a value does not fit.
        let cast = arrow_cast::cast(&parsed, &self.data_type).map_err(|_| 0usize)?;
        (0..cast.len()).find(|&row| cast.is_null(row) && parsed.is_valid(row)).map_or(Ok(cast), Err)
    }

    fn convert_nested(&self, values: Vec<Option<&str>>) -> Result<ArrayRef, usize> {
        let fits = |text: &str| {
            nested_type(text)
                .and_then(|own| common_type(&self.data_type, &own))
                .is_some_and(|common| common == self.data_type)
        };
        if let Some(row) =
            values.iter().position(|value| self.is_guessed && value.is_some_and(|text| !fits(text)))
        {
            return Err(row);
        }
        decode_nested(values.iter().copied(), &self.data_type).ok_or_else(|| {
            values
                .iter()
                .position(|&value| decode_nested([value].into_iter(), &self.data_type).is_none())
                .unwrap_or(0)
        })
    }

    pub(super) fn refusal(&self, cell: Cell<'_>, options: &TextOptions) -> Error {
        error!(
            Data,
            "{} is not of the type {}; {}",
            quote(cell.text),
            type_name(&self.data_type),
            advice(cell.text, options)
        )
    }
}

/// The option that would make sense of a value.
pub(super) fn advice(text: &str, options: &TextOptions) -> &'static str {
    if looks_like_date(text) {
        "say how dates are written with the `date_format` option, or give another type with the \
         `column_type` option"
    } else if looks_like_number(text) && text.contains(',') && !options.decimal_comma {
        "if the comma is a decimal mark, set the `decimal_comma` option; thousands separators have \
         to be removed; to read text, set the `column_type` option"
    } else if looks_like_number(text) {
        "give the column's type with the `column_type` option"
    } else {
        "if it marks a missing value, name it with the `null` option; or give the column's type \
         with the `column_type` option"
    }
}

#[inline]
fn parse_all<'a, T: ArrowPrimitiveType>(
    cells: impl ExactSizeIterator<Item = Option<Cell<'a>>>,
    parse: impl Fn(Cell<'a>) -> Option<T::Native>,
) -> Result<PrimitiveArray<T>, usize> {
    let mut values = Vec::with_capacity(cells.len());
    let mut nulls = NullBufferBuilder::new(cells.len());
    for (row, cell) in cells.enumerate() {
        nulls.append(cell.is_some());
        values.push(cell.map_or(Some(T::Native::default()), &parse).ok_or(row)?);
    }
    Ok(PrimitiveArray::new(values.into(), nulls.finish()))
}

/// An array of one row.
pub(in crate::source) fn convert_one(
    text: &str,
    reading: &Reading,
    options: &TextOptions,
) -> Result<ArrayRef> {
    let mut grid = Grid::new(1);
    grid.columns[0].push(text);
    grid.row_starts.push(0);
    reading.convert(&grid, 0, options).map_err(|_| reading.refusal(Cell::plain(text), options))
}
