//! Values that are given to a call as its constants.

use arrow_array::ArrayRef;

use super::encode;
use crate::Result;

/// A value that can be given as a constant: a column type, `&str` or a slice.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be given as a value",
    note = "give a column type, a `&str` or a slice; inside a tuple or a list, use `String`"
)]
pub trait IntoConstant {
    #[doc(hidden)]
    fn into_array(self) -> Result<ArrayRef>;
}

#[diagnostic::do_not_recommend]
impl<T: crate::Column> IntoConstant for T {
    fn into_array(self) -> Result<ArrayRef> {
        encode([&self])
    }
}

/// An array of one row.
impl IntoConstant for ArrayRef {
    fn into_array(self) -> Result<ArrayRef> {
        match self.len() {
            1 => Ok(self),
            rows => Err(crate::error!(Plan, "a constant is an array of one row, and not {rows}")),
        }
    }
}

impl IntoConstant for &str {
    fn into_array(self) -> Result<ArrayRef> {
        encode([&self.to_owned()])
    }
}

impl<T: crate::Column + Clone> IntoConstant for &[T] {
    fn into_array(self) -> Result<ArrayRef> {
        encode([&self.to_vec()])
    }
}
