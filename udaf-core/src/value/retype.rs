//! The same value in another type, as a state value needs when it meets a call of other types.

use arrow_array::types::{Decimal128Type, DecimalType};
use arrow_schema::{DataType, Field};

use super::Value;
use super::record::is_of_kind;
use crate::ScaledDecimal;
use crate::types::{
    DIGITS, NUMERIC, USUAL_DECIMAL, children, parse_decimal, without_trailing_zeros,
};

#[derive(Clone, Copy, Default)]
pub(crate) struct Retyping {
    /// The scales from and to which the fields that hold a decimal's digits are converted.
    pub(crate) scales: (i8, i8),
    /// Whether a number may become one of another kind, as a float does an integer.
    pub(crate) changes_kind: bool,
}

fn rescaled(units: i128, from: i8, to: i8) -> Option<i128> {
    let own = ScaledDecimal::new(units, from).rounded(to)?;
    (own.rounded(from)?.units == units).then_some(own.units)
}

fn decimal_text(units: i128, scale: i8) -> String {
    Decimal128Type::format_decimal(units, u8::MAX, scale)
}

impl Retyping {
    /// `None` if it would change.
    pub(crate) fn apply(self, value: Value, field: &Field) -> Option<Value> {
        let (to, inside) = (field.data_type(), children(field.data_type()));
        Some(match (value, to) {
            (Value::Int(units), _) if field.metadata().contains_key(DIGITS) => {
                Value::Int(rescaled(units, self.scales.0, self.scales.1)?)
            }
            (Value::Decimal { units, scale }, &DataType::Decimal128(_, to)) => {
                Value::Decimal { units: rescaled(units, scale, to)?, scale: to }
            }
            (Value::Decimal { units, scale }, _) if *to == *NUMERIC => {
                let text = decimal_text(units, scale);
                // That scale is ours alone, so its zeros are left off.
                let is_usual = DataType::Decimal128(38, scale) == USUAL_DECIMAL;
                let text = if is_usual { without_trailing_zeros(&text) } else { &text };
                Value::Struct(vec![text.into()])
            }
            (Value::Struct(values), DataType::Struct(_)) if values.len() == inside.len() => {
                let values = values.into_iter().zip(inside);
                Value::Struct(values.map(|(own, to)| self.apply(own, to)).collect::<Option<_>>()?)
            }
            (Value::List(values), DataType::List(to) | DataType::FixedSizeList(to, _)) => {
                Value::List(
                    values.into_iter().map(|own| self.apply(own, to)).collect::<Option<_>>()?,
                )
            }
            (Value::Map(entries), DataType::Map(..)) => {
                let entry =
                    |(key, own)| Some((self.apply(key, &inside[0])?, self.apply(own, &inside[1])?));
                Value::Map(entries.into_iter().map(entry).collect::<Option<_>>()?)
            }
            (Value::Struct(_), _) => return None,
            (value, _) if is_of_kind(&value, to) => value,
            (value, _) if self.changes_kind => number_as(&value, to)?,
            _ => return None,
        })
    }
}

fn number_as(value: &Value, to: &DataType) -> Option<Value> {
    let text = match *value {
        Value::Int(number) => number.to_string(),
        Value::Float(number) if number.fract() == 0.0 => format!("{number:.0}"),
        Value::Float(number) => number.to_string(),
        Value::Decimal { units, scale } => decimal_text(units, scale),
        _ => return None,
    };
    match *to {
        DataType::Float64 => {
            let float = Value::Float(text.parse().ok()?);
            let scale = if let Value::Decimal { scale, .. } = *value { scale } else { 0 };
            let own = parse_decimal(&text, 38, scale).map(|units| Value::Decimal { units, scale });
            (number_as(&float, &DataType::Decimal128(38, scale)) == own).then_some(float)
        }
        DataType::Decimal128(digits, scale) => {
            parse_decimal(&text, digits, scale).map(|units| Value::Decimal { units, scale })
        }
        _ => parse_decimal(&text, 38, 0).map(Value::Int).filter(|own| is_of_kind(own, to)),
    }
}
