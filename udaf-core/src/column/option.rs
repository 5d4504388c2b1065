//! `Option` and `Box`.
//!
//! A column has one kind of null. Where two are needed, as in `Option<Option<T>>`, or none is
//! allowed, as in a map's key, the inner value is shielded by a struct with the one field `value`.

use arrow_array::{Array, ArrayRef, StructArray};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field};

use super::argument::Argument;
use super::{Column, Heap, downcast, unexpected};
use crate::types::nested::{struct_array, struct_fields};
use crate::{Result, passed_by_value};

pub(super) fn shield_type(inner: DataType, shielded: bool) -> DataType {
    if shielded { DataType::Struct(vec![Field::new("value", inner, true)].into()) } else { inner }
}

pub(super) fn unshield(array: &ArrayRef, shielded: bool) -> Result<&ArrayRef> {
    if !shielded {
        return Ok(array);
    }
    downcast::<StructArray>(array)?.columns().first().ok_or_else(|| unexpected(array.data_type()))
}

pub(super) fn shielded_array<T: Column>(
    writer: T::Writer,
    data_type: &DataType,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    if !T::NULLABLE {
        return T::into_array(writer, data_type, nulls);
    }
    let fields = struct_fields(data_type)?;
    let inner = T::into_array(writer, fields[0].data_type(), None)?;
    let length = inner.len();
    struct_array(fields, vec![inner], nulls, length)
}

impl<T: Column> Column for Option<T> {
    type Reader = (Option<NullBuffer>, T::Reader);
    type Writer = (Vec<bool>, T::Writer);
    const NULLABLE: bool = true;
    const HEAP: Heap = T::HEAP;

    fn data_type() -> DataType {
        shield_type(T::data_type(), T::NULLABLE)
    }

    fn reader(array: &ArrayRef) -> Result<Self::Reader> {
        Ok((array.logical_nulls(), T::reader(unshield(array, T::NULLABLE)?)?))
    }

    #[inline]
    fn read(reader: &Self::Reader, row: usize) -> Result<Self> {
        let mut value = None;
        Self::read_into(reader, row, &mut value).map(|()| value)
    }

    #[inline]
    fn read_into((nulls, reader): &Self::Reader, row: usize, target: &mut Self) -> Result<()> {
        match target {
            _ if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => *target = None,
            Some(value) => T::read_into(reader, row, value)?,
            None => *target = Some(T::read(reader, row)?),
        }
        Ok(())
    }

    #[inline]
    fn write(value: &Self, writer: &mut Self::Writer) -> Result<()> {
        let Some(value) = value else {
            Self::write_filler(writer);
            return Ok(());
        };
        writer.0.push(true);
        T::write(value, &mut writer.1)
    }

    fn write_filler((valid, writer): &mut Self::Writer) {
        valid.push(false);
        T::write_filler(writer);
    }

    // Rows that are null further out were written as fillers, which are null here too.
    fn into_array(
        (valid, writer): Self::Writer,
        data_type: &DataType,
        _: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        shielded_array::<T>(writer, data_type, valid.contains(&false).then(|| valid.into()))
    }

    fn heap_size(value: &Self) -> usize {
        value.as_ref().map_or(0, T::heap_size)
    }
}

impl<T: Column> Argument for Box<T> {
    passed_by_value!();
    const SEES_NULL: bool = T::NULLABLE;
}

impl<T: Column> Column for Box<T> {
    type Reader = T::Reader;
    type Writer = T::Writer;
    const NULLABLE: bool = T::NULLABLE;
    const HEAP: Heap = T::HEAP.and(Heap::Flat);

    fn data_type() -> DataType {
        T::data_type()
    }

    fn reader(array: &ArrayRef) -> Result<T::Reader> {
        T::reader(array)
    }

    fn read(reader: &T::Reader, row: usize) -> Result<Self> {
        T::read(reader, row).map(Self::new)
    }

    fn read_into(reader: &T::Reader, row: usize, target: &mut Self) -> Result<()> {
        T::read_into(reader, row, target)
    }

    fn write(value: &Self, writer: &mut T::Writer) -> Result<()> {
        T::write(value, writer)
    }

    fn write_filler(writer: &mut T::Writer) {
        T::write_filler(writer);
    }

    fn into_array(
        writer: T::Writer,
        data_type: &DataType,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        T::into_array(writer, data_type, nulls)
    }

    fn heap_size(value: &Self) -> usize {
        size_of::<T>() + T::heap_size(value)
    }
}
