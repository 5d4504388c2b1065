//! A decimal that knows its scale.

use arrow_array::ArrayRef;
use arrow_array::types::{Decimal128Type, DecimalType};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use arrow_schema::DataType;

use super::Column;
use super::argument::Argument;
use super::primitive::{native_array, native_values};
use crate::types::arrays::unexpected;
use crate::types::{ANY_DECIMAL, DECIMAL_DIGITS, checked_units};
use crate::{Result, error, passed_by_value};

/// A decimal of whatever scale the argument has in the query, with that scale.
///
/// It suits arithmetic that changes the scale, as a product does. In a buffer or a result it is
/// stored at the argument's scale, and it is an error if that would round it. To keep more places,
/// store its two fields, or give a [`Decimal`](crate::Decimal).
///
/// ```
/// # use udaf_core::ScaledDecimal;
/// let (a, b) = (ScaledDecimal::new(250, 2), ScaledDecimal::new(301, 2));
/// let product = ScaledDecimal::new(a.units * b.units, a.scale + b.scale);
/// assert_eq!(product.rounded(2).map(|product| product.units), Some(753));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ScaledDecimal {
    /// The digits, without the point.
    pub units: i128,
    /// How many of them follow the point.
    pub scale: i8,
}

impl ScaledDecimal {
    /// The decimal that is `units` times ten to the power of `-scale`.
    pub const fn new(units: i128, scale: i8) -> Self {
        Self { units, scale }
    }

    /// The nearest decimal of this scale, with halves away from zero. `None` if it overflows.
    pub fn rounded(self, scale: i8) -> Option<Self> {
        let units = match 10i128.checked_pow(scale.abs_diff(self.scale).into()) {
            _ if self.units == 0 => 0,
            factor if scale >= self.scale => self.units.checked_mul(factor?)?,
            None => 0,
            Some(factor) => {
                let rounds_up = (self.units % factor).abs() >= factor / 2;
                self.units / factor + i128::from(rounds_up) * self.units.signum()
            }
        };
        Some(Self { units, scale })
    }

    fn units_at(self, scale: i8) -> Result<i128> {
        let is_exact =
            |own: &Self| own.rounded(self.scale).is_some_and(|back| back.units == self.units);
        let stored = self.rounded(scale).filter(is_exact).ok_or_else(|| {
            let text = Decimal128Type::format_decimal(self.units, DECIMAL_DIGITS + 1, self.scale);
            error!(Data, "{text} does not fit a decimal of {scale} places; round it first")
        })?;
        checked_units(stored.units, DECIMAL_DIGITS)
    }
}

fn scale_of(data_type: &DataType) -> Result<i8> {
    match data_type {
        DataType::Decimal128(_, scale) => Ok(*scale),
        other => Err(unexpected(other)),
    }
}

impl Argument for ScaledDecimal {
    passed_by_value!();
}

impl Column for ScaledDecimal {
    type Reader = (ScalarBuffer<i128>, i8);
    type Writer = Vec<Self>;

    fn data_type() -> DataType {
        ANY_DECIMAL
    }

    fn reader(array: &ArrayRef) -> Result<Self::Reader> {
        Ok((native_values::<Decimal128Type>(array)?, scale_of(array.data_type())?))
    }

    #[inline]
    fn read((units, scale): &Self::Reader, row: usize) -> Result<Self> {
        Ok(Self::new(units[row], *scale))
    }

    fn write(value: &Self, writer: &mut Vec<Self>) -> Result<()> {
        writer.push(*value);
        Ok(())
    }

    fn write_filler(writer: &mut Vec<Self>) {
        writer.push(Self::default());
    }

    fn into_array(
        writer: Vec<Self>,
        data_type: &DataType,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        let scale = scale_of(data_type)?;
        let units = writer.into_iter().map(|value| value.units_at(scale)).collect::<Result<_>>()?;
        native_array::<Decimal128Type>(units, data_type, nulls)
    }
}
