//! What `#[reduce(batch)]` is given: runs of rows of one group, as slices.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type,
    UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef};

use super::rows::{Groups, Rows, has_runs};
use crate::Result;
use crate::types::nested::unexpected;

/// On shorter runs, the call costs more than a slice saves.
pub(crate) const SHORTEST_RUN: usize = 32;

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

impl Rows<'_> {
    /// Whether the runs are, on average, worth a call each.
    pub(crate) fn has_long_runs(self) -> bool {
        let changes = match self.groups {
            Groups::Single(_) => 0,
            Groups::Each(ids) if !has_runs(ids) => return false,
            Groups::Each(ids) => ids.iter().zip(&ids[1..]).filter(|(id, next)| id != next).count(),
        };
        let count = self.groups.row_count();
        let skipped = self.selection.map_or(0, |selection| count - selection.count_set_bits());
        (1 + changes + skipped) * SHORTEST_RUN <= count
    }

    /// Visits each run of rows that all count and are of one group, in order. None is empty.
    pub(crate) fn each_run(
        self,
        mut step: impl FnMut(usize, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let mut stretch = |(mut start, end): (usize, usize)| {
            let groups = match self.groups {
                Groups::Single(_) => Groups::Single(end),
                Groups::Each(ids) => Groups::Each(&ids[..end]),
            };
            while start < end {
                let run = start..groups.run_end(start);
                start = run.end;
                step(groups.of(run.start) as usize, run)?;
            }
            Ok(())
        };
        match self.selection {
            Some(selection) => selection.set_slices().try_for_each(stretch),
            None => stretch((0, self.groups.row_count())),
        }
    }
}
