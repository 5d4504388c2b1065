//! What a call is given, and how that is matched with an overload.

use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field, Fields};

use crate::convert::conform;
use crate::names::quote;
use crate::types::{
    Variables, cast_exactly, children, list_element, type_name, widened, widens_to,
};
use crate::value::collation::Collation;
use crate::value::{self, format_cell};
use crate::{Error, IntoConstant, Result, Value, error};

/// One argument or constant of a call.
#[derive(Clone, Debug)]
pub struct Operand {
    pub(crate) name: String,
    pub(crate) data_type: DataType,
    pub(crate) constant: Option<ArrayRef>,
    pub(crate) collation: Option<Collation>,
}

/// The error for a call whose constants differ between its rows, in an engine that cannot see them ahead.
#[cold]
pub fn varying_constants() -> Error {
    error!(Plan, "its constants must be the same in every row")
}

impl Operand {
    /// A column.
    pub fn column(name: impl Into<String>, data_type: DataType) -> Self {
        Self { name: name.into(), data_type, constant: None, collation: None }
    }

    /// The same, with strings that do not compare by their bytes. An [`Any`](crate::Any) follows the
    /// collation, or fails where it cannot.
    #[must_use]
    pub fn collated(self, collation: Option<Collation>) -> Self {
        Self { collation, ..self }
    }

    /// A constant, as an array of one row. It may also stand for an argument.
    pub fn constant(value: ArrayRef) -> Self {
        Self {
            name: format_cell(&value, 0),
            data_type: value.data_type().clone(),
            constant: Some(value),
            collation: None,
        }
    }

    /// A constant that an engine passes as a column of at least one row. It is an error if it varies.
    pub fn repeated(column: &ArrayRef) -> Result<Self> {
        let rows = column.len().saturating_sub(1);
        if column.is_empty() || column.slice(0, rows).to_data() != column.slice(1, rows).to_data() {
            return Err(varying_constants());
        }
        Ok(Self::constant(column.slice(0, 1)))
    }

    /// The column's name, or the constant's text.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The elements of a text such as `[0.5, 0.9]`.
    fn listed(&self) -> Option<&str> {
        let text =
            self.constant.as_ref().filter(|_| self.data_type.is_string()).and(Some(&self.name))?;
        text.trim().strip_prefix('[')?.strip_suffix(']')
    }

    /// What such a text gives, if a list is wanted. A list of strings would take it whole.
    fn listed_as(&self, wanted: &DataType) -> Option<Option<ArrayRef>> {
        let element = list_element(wanted).filter(|own| !own.data_type().is_string())?;
        let elements = self.listed()?.trim().split_terminator(',');
        let parse = |text: &str| {
            let text = Self::constant(text.trim().into_array().ok()?);
            value::read(&text.constant_as(element).ok()?, 0).ok()
        };
        let list = elements.map(parse).collect::<Option<_>>().map(Value::List);
        Some(list.and_then(|list| value::build(wanted, &[&list]).ok()))
    }

    /// Whether both are lists or neither is, which alone tells overloads apart by their constants.
    pub(crate) fn has_shape_of(&self, declared: &Field) -> bool {
        let is_list = list_element(&self.data_type).is_some() || self.listed().is_some();
        is_list == list_element(declared.data_type()).is_some()
    }

    /// The constant in the declared type. A number or a text converts if nothing is lost.
    pub(crate) fn constant_as(&self, declared: &Field) -> Result<ArrayRef> {
        let (name, wanted) = (quote(declared.name()), declared.data_type());
        let Some(given) = &self.constant else {
            return Err(error!(
                Plan,
                "{name} must be a constant, but {} is a column",
                quote(&self.name)
            ));
        };
        if given.logical_null_count() > 0 && !declared.is_nullable() {
            return Err(error!(Plan, "the constant {name} cannot be null"));
        }
        let converted = if let Some(list) = self.listed_as(wanted) {
            list
        } else if widens_to(&self.data_type, wanted) {
            conform(given, wanted)
                .and_then(|array| value::build(wanted, &[&value::read(&array, 0)?]))
                .ok()
        } else {
            let survives = |array: &ArrayRef| {
                cast_exactly(array, &self.data_type)
                    .is_ok_and(|back| back.to_data() == given.to_data())
            };
            cast_exactly(given, wanted).ok().filter(|array| match given.data_type().is_string() {
                true => parsed_exactly(&self.name, wanted),
                false => keeps_its_meaning(&self.data_type, wanted) && survives(array),
            })
        };
        converted.ok_or_else(|| {
            error!(
                Plan,
                "the constant {name} takes {}, which {} is not",
                type_name(wanted),
                quote(&self.name)
            )
        })
    }
}

/// Arrow also casts between times and numbers, in units that the caller never chose.
fn keeps_its_meaning(from: &DataType, to: &DataType) -> bool {
    let is_moment = |own: &DataType| matches!(own, DataType::Date32 | DataType::Timestamp(..));
    let (from, to) = (widened(from), widened(to));
    match (children(&from), children(&to)) {
        ([], []) if from.is_numeric() => to.is_numeric() || to == DataType::Boolean,
        ([], []) if is_moment(&from) => is_moment(&to),
        ([], []) => from == to || from.is_null() || from.is_string(),
        ([], inside) => inside.iter().all(|own| keeps_its_meaning(&from, own.data_type())),
        (inside, []) => inside.iter().all(|own| keeps_its_meaning(own.data_type(), &to)),
        (from, to) => from.iter().enumerate().all(|(position, from)| {
            let named = to.iter().find(|to| to.name() == from.name());
            let target = named.or(to.get(position));
            target.is_some_and(|to| keeps_its_meaning(from.data_type(), to.data_type()))
        }),
    }
}

/// Arrow rounds a text that has too many places for a decimal.
fn parsed_exactly(text: &str, wanted: &DataType) -> bool {
    match wanted {
        DataType::Decimal128(digits, scale) => {
            crate::types::parse_decimal(text, *digits, *scale).is_some()
        }
        _ => true,
    }
}

/// No zone is assumed, since that would move every value.
fn remedy(given: &DataType, wanted: &DataType) -> &'static str {
    match (widened(given), wanted) {
        (DataType::Timestamp(_, None) | DataType::Date32, DataType::Timestamp(_, Some(_))) => {
            "; it has no time zone, so give it one: with `AT TIME ZONE` or a cast in SQL, or with the \
             `column_type` option for a text file; or take a `NaiveDateTime`"
        }
        (DataType::Timestamp(_, Some(_)), DataType::Timestamp(_, None)) => {
            "; it has a time zone, so convert it to local times, with `AT TIME ZONE` or a cast in \
             SQL; or take a `DateTime<Utc>`"
        }
        _ => "",
    }
}

/// What it costs to pass `operands` as `declared`, or why they do not fit.
pub(crate) fn match_arguments(
    declared: &Fields,
    operands: &[Operand],
    variables: &mut Variables,
) -> Result<u64> {
    let one = |(field, operand): (&std::sync::Arc<Field>, &Operand)| {
        variables.cost(&operand.data_type, field.data_type()).ok_or_else(|| {
            let (wanted, found) = (type_name(field.data_type()), type_name(&operand.data_type));
            error!(
                Plan,
                "the argument {} takes {wanted}, but {} is {found}{}",
                quote(field.name()),
                quote(&operand.name),
                remedy(&operand.data_type, field.data_type())
            )
        })
    };
    declared.iter().zip(operands).map(one).sum()
}

/// The cheapest of the overloads that take this many operands, or why none of them fits.
pub(crate) fn cheapest<T>(
    candidates: impl Iterator<Item = Result<(u64, T)>>,
    operands: &[Operand],
    overloads: impl Fn() -> Vec<String>,
) -> Result<T> {
    let (fitting, refused): (Vec<_>, Vec<_>) = candidates.partition(Result::is_ok);
    if let Some((_, best)) = fitting.into_iter().flatten().min_by_key(|(cost, _)| *cost) {
        return Ok(best);
    }
    let reasons: Vec<String> =
        refused.into_iter().filter_map(|refusal| Some(refusal.err()?.to_string())).collect();
    if !reasons.is_empty() && reasons.iter().all(|reason| *reason == reasons[0]) {
        return Err(error!(Plan, "{}", reasons[0]));
    }
    let given: Vec<String> = operands
        .iter()
        .map(|operand| format!("{}: {}", quote(&operand.name), type_name(&operand.data_type)))
        .collect();
    Err(error!(Plan, "cannot take ({}); expected {}", given.join(", "), overloads().join(" or ")))
}
