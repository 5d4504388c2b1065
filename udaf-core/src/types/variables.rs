//! Type variables: the placeholders behind `Any`, `AnyDecimal` and `NotNull`.
//!
//! They are Arrow types that no array can have, so that they nest in signatures like any other.

use arrow_schema::{DataType, Field};

use super::{DECIMAL_DIGITS, children, map_children};

pub(crate) const ANY_DECIMAL: DataType = DataType::Decimal128(DECIMAL_DIGITS, i8::MIN);

/// The variable that takes every type, since its values are never read.
pub(crate) const UNREAD: DataType = DataType::FixedSizeBinary(-2 - u8::MAX as i32);

pub(crate) fn any_type(index: u8) -> DataType {
    DataType::FixedSizeBinary(-1 - i32::from(index))
}

pub(super) fn is_variable(data_type: &DataType) -> bool {
    matches!(data_type, DataType::FixedSizeBinary(..0))
}

/// Whether the type is, or holds, one that is only settled when a query is planned.
pub fn has_variables(data_type: &DataType) -> bool {
    *data_type == ANY_DECIMAL
        || is_variable(data_type)
        || children(data_type).iter().any(|child| has_variables(child.data_type()))
}

/// The types that the variables of one call stand for.
#[derive(Clone, Default)]
pub(crate) struct Variables(Vec<(DataType, DataType)>);

impl Variables {
    /// Settles a variable. False if it already stands for another type.
    pub(super) fn settle(&mut self, variable: &DataType, actual: DataType) -> bool {
        if let Some(earlier) = self.get(variable) {
            return *earlier == actual;
        }
        self.0.push((variable.clone(), actual));
        true
    }

    fn get(&self, variable: &DataType) -> Option<&DataType> {
        self.0.iter().find(|(known, _)| known == variable).map(|(_, actual)| actual)
    }

    pub(crate) fn resolve(&self, field: &Field) -> Field {
        let declared = field.data_type();
        let resolved = match self.get(declared) {
            Some(actual) => actual.clone(),
            None if has_variables(declared) => map_children(declared, |child| self.resolve(child)),
            None => return field.clone(),
        };
        field.clone().with_data_type(resolved)
    }
}
