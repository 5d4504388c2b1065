//! `String`.

use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

use super::argument::Argument;
use super::strings::Strings;
use super::{Column, Heap};
use crate::types::arrays::Offsets;
use crate::{Result, passed_by_value};

impl Argument for String {
    passed_by_value!();
}

impl Column for String {
    type Reader = Strings;
    type Writer = (Offsets, Vec<u8>);
    const HEAP: Heap = Heap::Flat;

    fn data_type() -> DataType {
        DataType::Utf8
    }

    fn reader(array: &ArrayRef) -> Result<Strings> {
        Strings::open(array)
    }

    #[inline]
    fn read(reader: &Strings, row: usize) -> Result<Self> {
        Ok(reader.value(row).to_owned())
    }

    #[inline]
    fn read_into(reader: &Strings, row: usize, target: &mut Self) -> Result<()> {
        reader.value(row).clone_into(target);
        Ok(())
    }

    #[inline]
    fn write(value: &Self, (offsets, bytes): &mut Self::Writer) -> Result<()> {
        offsets.push(value.len())?;
        bytes.extend_from_slice(value.as_bytes());
        Ok(())
    }

    fn write_filler((offsets, _): &mut Self::Writer) {
        offsets.push_empty();
    }

    fn into_array(
        (offsets, bytes): Self::Writer,
        _: &DataType,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        Ok(Arc::new(StringArray::try_new(offsets.finish(), bytes.into(), nulls)?))
    }

    fn heap_size(value: &Self) -> usize {
        value.capacity()
    }
}
