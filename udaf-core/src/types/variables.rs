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

/// Types whose values are held alike, to which a variable may be confined.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Family {
    Longs = 1,
    Floats,
    Decimals,
    Strings,
}

/// The variables of each family have a range of their own.
const FAMILY_SPAN: i32 = 1 << 10;

pub(crate) fn family_type(family: Family, index: u8) -> DataType {
    DataType::FixedSizeBinary(-(family as i32) * FAMILY_SPAN - i32::from(index))
}

pub(crate) fn is_confined(data_type: &DataType) -> bool {
    matches!(data_type, DataType::FixedSizeBinary(size) if *size <= -FAMILY_SPAN)
}

/// Whether a variable may stand for this widened type.
pub(super) fn admits(variable: &DataType, actual: &DataType) -> bool {
    let family = match actual {
        DataType::Int64 | DataType::Date32 | DataType::Timestamp(..) => Family::Longs as i32,
        DataType::Float64 => Family::Floats as i32,
        DataType::Decimal128(..) => Family::Decimals as i32,
        DataType::Utf8 => Family::Strings as i32,
        _ => 0,
    };
    matches!(variable, DataType::FixedSizeBinary(size) if [0, family].contains(&(-(size / FAMILY_SPAN))))
}

pub(super) fn is_variable(data_type: &DataType) -> bool {
    matches!(data_type, DataType::FixedSizeBinary(..0))
}

/// Whether this is the type of a [`NotNull`](crate::NotNull) argument, which takes any column.
pub fn is_unread(data_type: &DataType) -> bool {
    *data_type == UNREAD
}

/// Whether the type is, or holds, one that is only settled when a query is planned.
pub fn has_variables(data_type: &DataType) -> bool {
    *data_type == ANY_DECIMAL
        || is_variable(data_type)
        || children(data_type).iter().any(|child| has_variables(child.data_type()))
}

/// The variables that a type holds, with repeats.
pub fn variables_in(own: &DataType) -> Vec<&DataType> {
    match children(own) {
        [] => has_variables(own).then_some(own).into_iter().collect(),
        inside => inside.iter().flat_map(|child| variables_in(child.data_type())).collect(),
    }
}

/// The types that the variables of one call stand for.
#[derive(Clone, Default)]
pub(crate) struct Variables {
    /// Each variable, the widened type that it stands for, and that type as it was given.
    settled: Vec<[DataType; 3]>,
    /// Whether a number may be passed as a narrower one, with a check of its range.
    pub(super) may_narrow: bool,
    /// Whether a variable stands only for types that every engine has, and that sort by their bytes.
    pub(crate) is_portable: bool,
    /// Whether a variable stands for decimals whose scale only their values tell.
    pub(crate) lacks_scale: bool,
}

impl Variables {
    /// For the arguments of a call.
    pub(crate) fn narrowing() -> Self {
        Self { may_narrow: true, ..Self::default() }
    }

    /// Settles a variable. False if it already stands for another type.
    pub(super) fn settle(
        &mut self,
        variable: &DataType,
        actual: DataType,
        given: &DataType,
    ) -> bool {
        if let Some((earlier, _)) = self.settled(variable) {
            return *earlier == actual;
        }
        self.settled.push([variable.clone(), actual, given.clone()]);
        true
    }

    /// The widened type that a variable stands for, and that type as it was given.
    pub(crate) fn settled(&self, variable: &DataType) -> Option<(&DataType, &DataType)> {
        let found = self.settled.iter().find(|[known, ..]| known == variable);
        found.map(|[_, actual, given]| (actual, given))
    }

    pub(crate) fn resolve(&self, field: &Field) -> Field {
        let declared = field.data_type();
        let resolved = match self.settled(declared) {
            Some((actual, _)) => actual.clone(),
            None if has_variables(declared) => map_children(declared, |child| self.resolve(child)),
            None => return field.clone(),
        };
        field.clone().with_data_type(resolved)
    }
}
