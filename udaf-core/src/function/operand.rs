//! What a call is given, and how that is matched with an overload.

use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field, Fields};

use crate::names::quote;
use crate::types::{Variables, cast_exactly, conform, format_cell, type_name, widens_to};
use crate::{Result, error, value};

/// One argument or constant of a call.
#[derive(Clone, Debug)]
pub struct Operand {
    pub(crate) name: String,
    pub(crate) data_type: DataType,
    pub(crate) constant: Option<ArrayRef>,
}

impl Operand {
    /// A column.
    pub fn column(name: impl Into<String>, data_type: DataType) -> Self {
        Self { name: name.into(), data_type, constant: None }
    }

    /// A constant, as an array of one row.
    pub fn constant(value: ArrayRef) -> Self {
        Self {
            name: format_cell(&value, 0),
            data_type: value.data_type().clone(),
            constant: Some(value),
        }
    }

    /// The column's name, or the constant's text.
    pub fn name(&self) -> &str {
        &self.name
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
        let converted = if widens_to(&self.data_type, wanted) {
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
                false => !wanted.is_string() && survives(array),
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

/// Arrow rounds a text that has too many places for a decimal.
fn parsed_exactly(text: &str, wanted: &DataType) -> bool {
    match wanted {
        DataType::Decimal128(digits, scale) => {
            crate::types::parse_decimal(text, *digits, *scale).is_some()
        }
        _ => true,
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
                "the argument {} takes {wanted}, but {} is {found}",
                quote(field.name()),
                quote(&operand.name)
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
