//! Parses a column of cells as one type.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::types::{Date32Type, Decimal128Type, Decimal256Type, Float64Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, NullArray, PrimitiveArray, StringArray,
};
use arrow_buffer::{NullBuffer, NullBufferBuilder, OffsetBuffer};
use udaf_core::Result;
use udaf_core::engine::types::DECIMAL_DIGITS;

use super::grid::{Cell, GridColumn, Spelling};
use super::kind::{Kind, Leeway, Number, Parser};
use super::nested::{self, JsonType};
use super::numbers::{Amount, styles};
use super::order::misordered;
use super::reading::{Check, Reading};
use crate::source::options::TextOptions;

impl Reading {
    /// The error comes with the first row that does not fit.
    pub(super) fn convert(
        &self,
        column: &GridColumn,
        options: &TextOptions,
    ) -> Result<ArrayRef, (usize, udaf_core::Error)> {
        let refuse =
            |row, fails_check| (row, self.refusal(column.cell(row).text, fails_check, options));
        let array = self.parse(column, options).map_err(|row| refuse(row, false))?;
        self.failing_row(column, options).map_or(Ok(array), |row| Err(refuse(row, true)))
    }

    fn parse(&self, column: &GridColumn, options: &TextOptions) -> Result<ArrayRef, usize> {
        let parser = Parser { options, leeway: self.leeway };
        let has_empty_values = self.data_type.is_string() || self.data_type.is_binary();
        let is_null = |cell: Cell<'_>| {
            cell.is_null(&options.nulls)
                || cell.spelling == Spelling::QuotedBlank && !has_empty_values
        };
        let cells = || column.cells().map(|cell| (!is_null(cell)).then_some(cell));
        let parsed: ArrayRef = match self.kind {
            Some(Kind::Boolean) => {
                let flags = cells().enumerate().map(|(row, cell)| {
                    cell.map(|cell| parser.boolean(cell).ok_or(row)).transpose()
                });
                Arc::new(flags.collect::<Result<BooleanArray, _>>()?)
            }
            Some(kind @ Kind::Number(number, notation)) => {
                macro_rules! numbers {
                    ($type:ty, $parse:ident $(, $argument:expr)*) => {{
                        let parse = |cell| parser.$parse(&parser.number(cell, notation)? $(, $argument)*);
                        Arc::new(parse_all::<$type>(cells(), parse)?.with_data_type(kind.data_type()))
                    }};
                }
                match number {
                    Number::Long => numbers!(Int64Type, long),
                    Number::Double => numbers!(Float64Type, double),
                    Number::Decimal { digits: digits @ ..=DECIMAL_DIGITS, scale } => {
                        numbers!(Decimal128Type, decimal, digits, scale)
                    }
                    Number::Decimal { digits, scale } => {
                        numbers!(Decimal256Type, wide_decimal, digits, scale)
                    }
                }
            }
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
                let nulls: ArrayRef = Arc::new(NullArray::new(column.ends.len()));
                return cells().position(|cell| cell.is_some()).map_or(Ok(nulls), Err);
            }
            // Bytes are hexadecimal, as Arrow has them in JSON strings.
            None if self.data_type.is_nested() || self.data_type.is_binary() => {
                let texts: Vec<_> = cells().map(|cell| Some(cell?.text)).collect();
                return nested::decode(&texts, &self.data_type);
            }
            None => {
                let ends = column.ends.iter().map(|&end| end as i32);
                let nulls = NullBuffer::from_iter(cells().map(|cell| cell.is_some()));
                Arc::new(StringArray::new(
                    OffsetBuffer::new([0].into_iter().chain(ends).collect()),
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

    fn failing_row(&self, column: &GridColumn, options: &TextOptions) -> Option<usize> {
        let mut values =
            column.cells().enumerate().filter(|(_, cell)| !cell.is_null(&options.nulls));
        let is_blank = |cell: Cell<'_>| cell.spelling == Spelling::QuotedBlank;
        let found = match &self.check {
            Check::None if !self.data_type.is_nested() => None,
            Check::None => values.find(|(_, cell)| {
                let rounds = self.leeway == Leeway::Asked;
                JsonType::of(cell.text)
                    .is_some_and(|shape| shape.loses_digits(&self.data_type, rounds))
            }),
            Check::Blank => values.find(|(_, cell)| !is_blank(*cell)),
            Check::Nested(known) => values.find(|(_, cell)| {
                let own = JsonType::of(cell.text).filter(|_| cell.is_nested());
                own.and_then(|own| known.clone().joined(own)).as_ref() != Some(known)
            }),
            Check::Currency(known) => values.find(|(_, cell)| {
                Amount::of(cell.text.trim_ascii())
                    .is_some_and(|own| !["", known].contains(&own.currency))
            }),
            Check::Styles(known) => {
                let (parser, notation) =
                    (Parser { options, leeway: self.leeway }, self.kind?.notation()?);
                values.find(|(_, cell)| {
                    let own = parser.number(*cell, notation).map_or(0, |number| styles(&number));
                    !is_blank(*cell) && (*known == 0 || own & known != *known)
                })
            }
            Check::Order(first) => {
                let texts = values.map(|(row, cell)| (row, cell.text.trim_ascii()));
                return misordered([(0, first.as_str())].into_iter().chain(texts));
            }
            Check::Twins(_) if column.spellings.is_empty() => None,
            Check::Twins(seen) => values.find(|(_, cell)| {
                let own = match cell.spelling {
                    Spelling::Literal => 1,
                    Spelling::String if nested::is_literal(cell.text) => 2,
                    _ => 0,
                };
                seen.load(Relaxed) & own != own && seen.fetch_or(own, Relaxed) | own == 3
            }),
        };
        found.map(|(row, _)| row)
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
    cell: Cell<'_>,
    reading: &Reading,
    options: &TextOptions,
) -> Result<ArrayRef> {
    let mut column = GridColumn::default();
    column.push(cell);
    reading.convert(&column, options).map_err(|(_, error)| error)
}
