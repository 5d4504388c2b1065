//! Type variables: the placeholders behind `Any`, `AnyDecimal` and `NotNull`.
//!
//! Each is written as an Arrow type that no column has, so that it nests in a signature like any other.

use arrow_schema::{DataType, Field, UnionFields, UnionMode};

use super::{DECIMAL_DIGITS, children, map_children};

/// [`TypeVariable::Decimal`]. It is a decimal to whoever asks, of a scale that no column has.
pub(crate) const ANY_DECIMAL: DataType = DataType::Decimal128(DECIMAL_DIGITS, i8::MIN);

/// A place in a signature that takes many types. A call's arguments say which it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeVariable {
    /// [`Any<N>`](crate::Any): any type that has values. Those with one number stand for one type.
    Any(u8),
    /// [`AnyAs<T, N>`](crate::AnyAs): the same, within one family.
    Confined(Family, u8),
    /// [`AnyDecimal`](crate::AnyDecimal): a decimal of any scale.
    Decimal,
    /// [`NotNull`](crate::NotNull): every type, since its values are never read.
    Unread,
}

/// Types whose values are held alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Integers, dates and timestamps.
    Longs,
    /// Floats.
    Floats,
    /// Decimals.
    Decimals,
    /// Strings.
    Strings,
}

impl Family {
    const ALL: [Self; 4] = [Self::Longs, Self::Floats, Self::Decimals, Self::Strings];

    fn name(self) -> &'static str {
        match self {
            Self::Longs => "long",
            Self::Floats => "float",
            Self::Decimals => "decimal",
            Self::Strings => "string",
        }
    }

    fn holds(self, widened: &DataType) -> bool {
        match self {
            Self::Longs => {
                matches!(widened, DataType::Int64 | DataType::Date32 | DataType::Timestamp(..))
            }
            Self::Floats => *widened == DataType::Float64,
            Self::Decimals => matches!(widened, DataType::Decimal128(..)),
            Self::Strings => *widened == DataType::Utf8,
        }
    }
}

impl TypeVariable {
    /// The variable that a type of a signature is, if it is one.
    pub fn of(data_type: &DataType) -> Option<Self> {
        let DataType::Union(fields, _) = data_type else {
            return (*data_type == ANY_DECIMAL).then_some(Self::Decimal);
        };
        let name = fields.iter().next()?.1.name().strip_prefix("udaf.")?;
        match name.split_once('.') {
            Some(("any", number)) => number.parse().ok().map(Self::Any),
            Some((family, number)) => {
                let family = Family::ALL.into_iter().find(|own| own.name() == family);
                Some(Self::Confined(family?, number.parse().ok()?))
            }
            None => (name == "unread").then_some(Self::Unread),
        }
    }

    /// Its type in a signature. But for a decimal, that is a union whose one field has its name.
    pub fn data_type(self) -> DataType {
        let name = match self {
            Self::Decimal => return ANY_DECIMAL,
            Self::Any(number) => format!("udaf.any.{number}"),
            Self::Confined(family, number) => format!("udaf.{}.{number}", family.name()),
            Self::Unread => "udaf.unread".to_owned(),
        };
        let fields: UnionFields =
            [(0, Field::new(name, DataType::Null, true).into())].into_iter().collect();
        DataType::Union(fields, UnionMode::Sparse)
    }

    /// Whether it may stand for this widened type.
    pub(crate) fn admits(self, widened: &DataType) -> bool {
        !matches!(self, Self::Confined(family, _) if !family.holds(widened))
    }

    /// The variable that a type is, if its values are held as an [`Any`](crate::Any) holds them, or not at all.
    pub(crate) fn open(data_type: &DataType) -> Option<Self> {
        Self::of(data_type).filter(|own| *own != Self::Decimal)
    }
}

/// Whether this is the type of a [`NotNull`](crate::NotNull) argument, which takes any column.
pub fn is_unread(data_type: &DataType) -> bool {
    TypeVariable::of(data_type) == Some(TypeVariable::Unread)
}

/// Whether the type is, or holds, one that is known only when a query is planned.
pub fn has_variables(data_type: &DataType) -> bool {
    TypeVariable::of(data_type).is_some()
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
    assigned: Vec<[DataType; 3]>,
    /// Whether a number may be passed as a narrower one, with a check of its range.
    pub(crate) may_narrow: bool,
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

    /// Gives a variable its type. False if it already stands for another type.
    pub(crate) fn assign(
        &mut self,
        variable: &DataType,
        actual: DataType,
        given: &DataType,
    ) -> bool {
        if let Some((earlier, _)) = self.assigned(variable) {
            return *earlier == actual;
        }
        self.assigned.push([variable.clone(), actual, given.clone()]);
        true
    }

    /// The widened type that a variable stands for, and that type as it was given.
    pub(crate) fn assigned(&self, variable: &DataType) -> Option<(&DataType, &DataType)> {
        let found = self.assigned.iter().find(|[known, ..]| known == variable);
        found.map(|[_, actual, given]| (actual, given))
    }

    pub(crate) fn resolve(&self, field: &Field) -> Field {
        let declared = field.data_type();
        let resolved = match self.assigned(declared) {
            Some((actual, _)) => actual.clone(),
            None if has_variables(declared) => map_children(declared, |child| self.resolve(child)),
            None => return field.clone(),
        };
        field.clone().with_data_type(resolved)
    }
}
