//! The type in which each argument is gathered. SQLite plans no types, so a value chooses it.

use rusqlite::types::ValueRef;
use udaf::Result;
use udaf::arrow::datatypes::{DataType, Field};
use udaf::engine::types::{USUAL_DECIMAL, has_variables, is_unread, widens_to};
use udaf::engine::{Operand, value};

use crate::arguments::{read, refusal, stored_type};

/// One position of a call, with what each overload declares there.
pub(crate) struct Parameter {
    pub(crate) name: String,
    declared: Vec<DataType>,
    /// Whether a null there reaches the aggregate.
    pub(crate) sees_nulls: bool,
    /// Whether it is an `Any` that only puts the rows in order, as the time of `ohlc` does.
    pub(crate) is_hidden_key: bool,
}

impl Parameter {
    /// One for each position of some lists, which are equally long.
    pub(crate) fn of_lists(lists: &[Vec<Field>]) -> Vec<Self> {
        let at = |position: usize| {
            let mut declared: Vec<_> =
                lists.iter().map(|own| own[position].data_type().clone()).collect();
            declared.dedup();
            let sees_nulls = lists.iter().any(|own| own[position].is_nullable());
            Self {
                name: lists[0][position].name().clone(),
                declared,
                sees_nulls,
                is_hidden_key: false,
            }
        };
        (0..lists[0].len()).map(at).collect()
    }

    /// The type, if it does not depend on the values.
    pub(crate) fn fixed_type(&self) -> Option<&DataType> {
        match self.declared.as_slice() {
            [only] if !has_variables(only) => Some(only),
            _ => None,
        }
    }

    pub(crate) fn is_unread(&self) -> bool {
        self.declared.iter().all(is_unread)
    }

    /// The value's own type if an overload takes that, or else the first that the value can be read as.
    pub(crate) fn type_for(&self, value: ValueRef<'_>) -> DataType {
        let stored = stored_type(value);
        if let Some(fixed) = self.fixed_type() {
            return fixed.clone();
        }
        if self.declared.iter().any(|declared| widens_to(&stored, declared)) {
            return stored;
        }
        let only_decimals = self.declared.iter().all(DataType::is_decimal);
        let fixed = self.declared.iter().filter(|own| !has_variables(own));
        // JSON's own types, for an array of anything.
        let arrays = [DataType::Int64, DataType::Float64, DataType::Utf8]
            .map(|own| DataType::new_list(own, true));
        let arrays = arrays.iter().filter(|own| self.declared.iter().any(|to| widens_to(own, to)));
        let mut others = fixed.chain(only_decimals.then_some(&USUAL_DECIMAL)).chain(arrays);
        others.find(|other| read(value, other).is_some()).cloned().unwrap_or(stored)
    }

    /// A constant stays as it is stored if it can, since the function converts numbers and text itself.
    pub(crate) fn constant(&self, constant: ValueRef<'_>) -> Result<Operand> {
        let data_type = self.fixed_type().filter(|own| own.is_nested() || own.is_temporal());
        let data_type = data_type.cloned().unwrap_or_else(|| stored_type(constant));
        let own =
            read(constant, &data_type).ok_or_else(|| refusal(&self.name, &data_type, constant))?;
        value::build(&data_type, &[&own]).map(Operand::constant)
    }
}
