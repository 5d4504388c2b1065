//! Values that point into their column.

use arrow_array::{Array, ArrayRef, BinaryArray, StringArray};
use arrow_schema::{DataType, Field};

use super::Column;
use super::argument::Argument;
use super::fields::FieldReader;
use super::strings::Strings;
use crate::Result;
use crate::types::arrays::downcast;

/// A field of a `Row` that has a lifetime.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of a row",
    label = "this type has no encoder",
    note = "use a column type, `&str` or `&[u8]`; derive `Row` for a struct or `Column` for a \
            newtype"
)]
pub trait RowField<'a>: Sized {
    /// The downcast column.
    type Reader: 'static;

    /// The field's schema.
    fn field(name: &str) -> Field;

    /// Finds the field in a struct column.
    fn open_field(parent: &ArrayRef, name: &str) -> Result<FieldReader<Self::Reader>>;

    /// Reads one row.
    fn read(reader: &'a Self::Reader, row: usize) -> Result<Self>;

    /// Like `read`, but keeps the storage of `target`.
    #[inline]
    fn read_into(reader: &'a Self::Reader, row: usize, target: &mut Self) -> Result<()> {
        *target = Self::read(reader, row)?;
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: Column> RowField<'a> for T {
    type Reader = T::Reader;

    fn field(name: &str) -> Field {
        <T as Column>::field(name)
    }

    fn open_field(parent: &ArrayRef, name: &str) -> Result<FieldReader<T::Reader>> {
        <T as Column>::open_field(parent, name)
    }

    #[inline]
    fn read(reader: &'a T::Reader, row: usize) -> Result<T> {
        <T as Column>::read(reader, row)
    }

    #[inline]
    fn read_into(reader: &'a T::Reader, row: usize, target: &mut T) -> Result<()> {
        <T as Column>::read_into(reader, row, target)
    }
}

macro_rules! borrowed_field {
    ($type:ty, $array:ty, $data_type:ident, $nullable:literal, |$reader:ident, $row:ident| $read:expr) => {
        impl<'a> RowField<'a> for $type {
            type Reader = $array;

            fn field(name: &str) -> Field {
                Field::new(name, DataType::$data_type, $nullable)
            }

            fn open_field(parent: &ArrayRef, name: &str) -> Result<FieldReader<$array>> {
                FieldReader::open(parent, name, $nullable, |array| downcast(array).cloned())
            }

            #[inline]
            fn read($reader: &'a $array, $row: usize) -> Result<Self> {
                Ok($read)
            }
        }
    };
}
borrowed_field!(&'a str, StringArray, Utf8, false, |array, row| array.value(row));
borrowed_field!(&'a [u8], BinaryArray, Binary, false, |array, row| array.value(row));
borrowed_field!(Option<&'a str>, StringArray, Utf8, true, |array, row| array
    .is_valid(row)
    .then(|| array.value(row)));
borrowed_field!(Option<&'a [u8]>, BinaryArray, Binary, true, |array, row| array
    .is_valid(row)
    .then(|| array.value(row)));

impl Argument for &'static str {
    type This = Self;
    type Cursor = Strings;
    type Scratch<'a> = ();
    type Passed<'a> = &'a str;

    fn argument_type() -> DataType {
        DataType::Utf8
    }

    fn open(array: &ArrayRef) -> Result<Strings> {
        Strings::open(array)
    }

    #[inline]
    fn pass<'s, 'a: 's>(cursor: &'a Strings, row: usize, (): &'s mut ()) -> Result<&'s str> {
        Ok(cursor.value(row))
    }
}
