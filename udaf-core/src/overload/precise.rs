//! An aggregate of `Precise` numbers is one overload for each kind of number, so that engines cast
//! none. All run the same kernel.

use arrow_schema::{DataType, Field};

use super::Overload;
use crate::column::precise::PRECISE;
use crate::types::{ANY_DECIMAL, INT128, NUMERIC};

impl Overload {
    pub(crate) fn for_each_number(self) -> Vec<Self> {
        let is_precise = |field: &Field| *field.data_type() == *PRECISE;
        if !self.signature.input.iter().any(|field| is_precise(field)) {
            return vec![self];
        }
        // Rows are sorted by their bytes, which a numeric's text would not bear.
        let numeric = self.signature.sorted_by.is_none().then(|| NUMERIC.clone());
        let kinds =
            [DataType::Float64, DataType::Int64, INT128, ANY_DECIMAL].into_iter().chain(numeric);
        let overload = |kind: DataType| {
            let mut own = self.clone();
            let input = self.signature.input.iter().map(|field| match is_precise(field) {
                true => Field::clone(field).with_data_type(kind.clone()),
                false => Field::clone(field),
            });
            own.signature.input = input.collect();
            own.signature.shares_state = kind != DataType::Float64;
            own
        };
        kinds.map(overload).collect()
    }
}
