//! Tuples, as structs with Spark's field names `_1`, `_2` and so on.

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

use super::argument::{Argument, for_each_tuple};
use super::fields::FieldReader;
use super::{Column, Heap};
use crate::types::arrays::{struct_array, struct_fields};
use crate::types::tuple_field_name;
use crate::{Result, passed_by_value};

macro_rules! tuple {
    ($($name:ident $index:tt)*) => {
        impl<$($name: Column),*> Argument for ($($name,)*) {
            passed_by_value!();
        }

        impl<$($name: Column),*> Column for ($($name,)*) {
            type Reader = ($(FieldReader<$name::Reader>,)*);
            type Writer = ($($name::Writer,)*);
            const HEAP: Heap = Heap::None$(.and($name::HEAP))*;

            fn data_type() -> DataType {
                DataType::Struct(vec![$($name::field(&tuple_field_name($index))),*].into())
            }

            fn reader(array: &ArrayRef) -> Result<Self::Reader> {
                Ok(($($name::open_field(array, &tuple_field_name($index))?,)*))
            }

            #[inline]
            fn read(reader: &Self::Reader, row: usize) -> Result<Self> {
                Ok(($($name::read(reader.$index.at(row)?, row)?,)*))
            }

            #[inline]
            fn read_into(reader: &Self::Reader, row: usize, target: &mut Self) -> Result<()> {
                $($name::read_into(reader.$index.at(row)?, row, &mut target.$index)?;)*
                Ok(())
            }

            fn write(value: &Self, writer: &mut Self::Writer) -> Result<()> {
                $($name::write(&value.$index, &mut writer.$index)?;)*
                Ok(())
            }

            fn write_filler(writer: &mut Self::Writer) {
                $($name::write_filler(&mut writer.$index);)*
            }

            fn into_array(writer: Self::Writer, data_type: &DataType, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
                let fields = struct_fields(data_type)?;
                let children = vec![$($name::into_array(writer.$index, fields[$index].data_type(), None)?),*];
                let length = children[0].len();
                struct_array(fields, children, nulls, length)
            }

            fn heap_size(value: &Self) -> usize {
                0 $(+ $name::heap_size(&value.$index))*
            }
        }
    };
}
for_each_tuple!(tuple);
