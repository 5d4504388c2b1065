//! The digits of a decimal, in a field that has room beyond a decimal's 38.

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field};

use super::Column;
use super::argument::Argument;
use crate::types::{DIGITS, flagged};
use crate::{Result, passed_by_value};

/// A buffer's field that holds digits at the scale of the call's [`AnyDecimal`](crate::AnyDecimal)s.
///
/// It is stored as an `i128` is, and may pass 38 digits. Unlike a plain `i128`, it is converted
/// where states or values of several scales meet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DecimalDigits(pub i128);

impl Argument for DecimalDigits {
    passed_by_value!();
}

impl Column for DecimalDigits {
    type Reader = <i128 as Column>::Reader;
    type Writer = <i128 as Column>::Writer;

    fn data_type() -> DataType {
        i128::data_type()
    }

    fn field(name: &str) -> Field {
        flagged(i128::field(name), DIGITS)
    }

    fn reader(array: &ArrayRef) -> Result<Self::Reader> {
        i128::reader(array)
    }

    #[inline]
    fn read(reader: &Self::Reader, row: usize) -> Result<Self> {
        i128::read(reader, row).map(Self)
    }

    fn write(value: &Self, writer: &mut Self::Writer) -> Result<()> {
        i128::write(&value.0, writer)
    }

    fn write_filler(writer: &mut Self::Writer) {
        i128::write_filler(writer);
    }

    fn into_array(
        writer: Self::Writer,
        to: &DataType,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        i128::into_array(writer, to, nulls)
    }
}
