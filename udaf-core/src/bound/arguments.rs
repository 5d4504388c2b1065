//! Converts the columns of a call to what its kernel reads.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray, UInt32Array};
use arrow_schema::{DataType, FieldRef};
use arrow_select::take::take_arrays;

use super::{BoundAggregate, Passing};
use crate::column::strings::Strings;
use crate::convert::{conform, exact_floats, may_round};
use crate::types::arrays::struct_array;
use crate::types::{cast_exactly, has_variables};
use crate::{Result, error};

impl BoundAggregate {
    fn convert(&self, column: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
        if self.is_derived
            && (to.is_string() || has_variables(to))
            && Strings::takes(column.data_type())
        {
            return Ok(Arc::clone(column));
        }
        if !self.is_exact || !may_round(column.data_type(), to) {
            return conform(column, to);
        }
        exact_floats(column).map_err(|cause| {
            error!(Data, "{cause}; cast the column to a double to round it, or to a narrower type")
        })
    }

    /// The plain number that the argument at this position is converted to, if it is. The column may
    /// be given in that type instead, so that several calls can share one conversion.
    #[doc(hidden)]
    pub fn converts_to(&self, argument: usize) -> Option<&DataType> {
        let is_direct = matches!(self.passing, Passing::Directly) && !self.form.takes_states();
        let to = self.kernel_input.get(argument).filter(|_| is_direct)?.data_type();
        let is_number =
            matches!(to, DataType::Float64 | DataType::Int64 | DataType::Decimal128(..));
        let from = &self.argument_types[argument];
        let is_checked = self.is_exact && may_round(from, to);
        (is_number && from != to && !has_variables(to) && !is_checked).then_some(to)
    }

    /// Like `prepare`. A value that the filter leaves out need not fit its argument.
    pub(crate) fn prepare_kept<'a>(
        &self,
        columns: &'a [ArrayRef],
        rows: usize,
        filter: Option<&BooleanArray>,
    ) -> Result<Cow<'a, [ArrayRef]>> {
        self.prepare(columns, rows).or_else(|error| {
            let kept = filter.ok_or(error)?.iter().zip(0..);
            let kept: UInt32Array = kept.map(|(flag, row)| flag?.then_some(row)).collect();
            Ok(self.prepare(&take_arrays(columns, &kept, None)?, rows)?.into_owned().into())
        })
    }

    /// Converts a batch's columns to what the kernel reads.
    pub(crate) fn prepare<'a>(
        &self,
        columns: &'a [ArrayRef],
        rows: usize,
    ) -> Result<Cow<'a, [ArrayRef]>> {
        if columns.len() != self.argument_count()
            || columns.iter().any(|column| column.len() != rows)
        {
            return Err(error!(Plan, "expected {} columns of {rows} rows", self.argument_count()));
        }
        let pairs = columns.iter().zip(&self.kernel_input);
        let is_read =
            |(column, field): (&ArrayRef, &FieldRef)| column.data_type() == field.data_type();
        match &self.passing {
            Passing::Directly if pairs.clone().all(is_read) => Ok(columns.into()),
            Passing::Directly => {
                pairs.map(|(column, field)| self.convert(column, field.data_type())).collect()
            }
            Passing::Collected => {
                pairs.map(|(column, field)| cast_exactly(column, field.data_type())).collect()
            }
            Passing::AsRow(fields) => {
                let fields = fields.iter().zip(columns).map(|(field, column)| {
                    field.clone().with_data_type(column.data_type().clone())
                });
                let row = struct_array(&fields.collect(), columns.to_vec(), None, rows)?;
                Ok(vec![conform(&row, self.kernel_input[0].data_type())?].into())
            }
        }
    }
}
