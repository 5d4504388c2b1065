//! PostgreSQL's `numeric`, whole.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

use super::argument::Argument;
use super::{Column, Heap};
use crate::types::NUMERIC;
use crate::types::arrays::{struct_array, struct_fields};
use crate::{Result, passed_by_value};

/// A decimal of any size and scale in plain notation, or `NaN`, `Infinity` or `-Infinity`.
///
/// An overload that takes it serves only PostgreSQL's `numeric`, and no state value. It is not among
/// the function's signatures, so give the function an overload for decimals too.
#[derive(Clone, Debug)]
pub struct Numeric(pub String);

impl Argument for Numeric {
    passed_by_value!();
}

impl Column for Numeric {
    type Reader = <String as Column>::Reader;
    type Writer = <String as Column>::Writer;
    const HEAP: Heap = Heap::Flat;

    fn data_type() -> DataType {
        NUMERIC.clone()
    }

    fn reader(array: &ArrayRef) -> Result<Self::Reader> {
        String::reader(array.as_struct_opt().map_or(array, |own| own.column(0)))
    }

    fn read(reader: &Self::Reader, row: usize) -> Result<Self> {
        String::read(reader, row).map(Self)
    }

    fn read_into(reader: &Self::Reader, row: usize, target: &mut Self) -> Result<()> {
        String::read_into(reader, row, &mut target.0)
    }

    fn write(value: &Self, writer: &mut Self::Writer) -> Result<()> {
        String::write(&value.0, writer)
    }

    fn write_filler(writer: &mut Self::Writer) {
        String::write_filler(writer);
    }

    fn into_array(
        writer: Self::Writer,
        to: &DataType,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        let texts = String::into_array(writer, &DataType::Utf8, nulls.clone())?;
        let rows = texts.len();
        struct_array(struct_fields(to)?, vec![texts], nulls, rows)
    }

    fn heap_size(value: &Self) -> usize {
        value.0.capacity()
    }
}
