//! What `#[reduce(batch)]` is given: runs of rows of one group, as slices.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type,
    UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef};

use crate::Result;
use crate::types::arrays::unexpected;

/// A number that a column holds as it is.
#[diagnostic::on_unimplemented(
    message = "`#[reduce(batch)]` cannot take a slice of `{Self}`",
    label = "this is not a plain number",
    note = "with a batch reduce, each argument of `#[reduce]` is `f32`, `f64` or an integer of 8 \
            to 64 bits"
)]
pub trait Sliced: Sized {
    /// Some rows of a column of this type.
    fn slice<'a>(column: &'a ArrayRef, rows: &Range<usize>) -> Result<&'a [Self]>;
}

macro_rules! sliced {
    ($($type:ty: $arrow:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Sliced for $type {
            fn slice<'a>(column: &'a ArrayRef, rows: &Range<usize>) -> Result<&'a [Self]> {
                let numbers = column.as_primitive_opt::<$arrow>();
                Ok(&numbers.ok_or_else(|| unexpected(column.data_type()))?.values()[rows.clone()])
            }
        }
    )*};
}
sliced!(
    i8: Int8Type, i16: Int16Type, i32: Int32Type, i64: Int64Type,
    u8: UInt8Type, u16: UInt16Type, u32: UInt32Type, u64: UInt64Type,
    f32: Float32Type, f64: Float64Type
);
