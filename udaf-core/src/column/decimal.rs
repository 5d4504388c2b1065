//! Exact decimals.

use std::fmt;
use std::ops::{Add, AddAssign, Neg, Sub, SubAssign};
use std::str::FromStr;

use arrow_array::ArrayRef;
use arrow_array::types::{Decimal128Type, DecimalType};
use arrow_schema::DataType;

use super::Column;
use super::argument::Argument;
use super::primitive::stored_as;
use crate::types::{DECIMAL_DIGITS, checked_units, parse_decimal, units_to_float};
use crate::value::{FromValue, Value};
use crate::{Error, Result, error, passed_by_value};

/// An exact decimal of up to 38 digits, `SCALE` of them after the point.
///
/// Sums and differences panic on overflow in every build, which fails the query.
///
/// ```
/// # use udaf_core::Decimal;
/// let price: Decimal<2> = "19.99".parse()?;
/// assert_eq!((price + Decimal::from_units(1)).to_string(), "20.00");
/// # Ok::<(), udaf_core::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decimal<const SCALE: u8>(i128);

impl<const SCALE: u8> Decimal<SCALE> {
    const ARROW_SCALE: i8 = {
        assert!(SCALE <= DECIMAL_DIGITS, "a decimal has at most 38 digits");
        SCALE as i8
    };

    /// The decimal that is `units` times ten to the power of `-SCALE`: cents, at scale 2.
    pub const fn from_units(units: i128) -> Self {
        Self(units)
    }

    /// The digits, without the point.
    pub const fn units(self) -> i128 {
        self.0
    }

    /// The value as a float, rounded.
    pub fn to_f64(self) -> f64 {
        units_to_float(self.0) / 10f64.powi(SCALE.into())
    }
}

macro_rules! arithmetic {
    ($operator:ident $method:ident $assign:ident $assign_method:ident $checked:ident) => {
        impl<const SCALE: u8> $operator for Decimal<SCALE> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(self.0.$checked(other.0).expect("decimal overflow"))
            }
        }

        impl<const SCALE: u8> $assign for Decimal<SCALE> {
            fn $assign_method(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    };
}
arithmetic!(Add add AddAssign add_assign checked_add);
arithmetic!(Sub sub SubAssign sub_assign checked_sub);

impl<const SCALE: u8> Neg for Decimal<SCALE> {
    type Output = Self;

    fn neg(self) -> Self {
        Self(0) - self
    }
}

impl<const SCALE: u8> fmt::Display for Decimal<SCALE> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&Decimal128Type::format_decimal(
            self.0,
            DECIMAL_DIGITS + 1,
            Self::ARROW_SCALE,
        ))
    }
}

impl<const SCALE: u8> fmt::Debug for Decimal<SCALE> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Refuses text that would have to be rounded.
impl<const SCALE: u8> FromStr for Decimal<SCALE> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let units = parse_decimal(text, DECIMAL_DIGITS, Self::ARROW_SCALE);
        units
            .map(Self)
            .ok_or_else(|| error!(Data, "{text:?} is not a decimal with at most {SCALE} places"))
    }
}

impl<const SCALE: u8> From<Decimal<SCALE>> for Value {
    fn from(decimal: Decimal<SCALE>) -> Self {
        Self::Decimal { units: decimal.units(), scale: SCALE as i8 }
    }
}

impl<const SCALE: u8> FromValue for Decimal<SCALE> {
    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Decimal { units, scale } if *scale == SCALE as i8 => {
                Some(Self::from_units(*units))
            }
            _ => None,
        }
    }
}

impl<const SCALE: u8> Argument for Decimal<SCALE> {
    passed_by_value!();
}

impl<const SCALE: u8> Column for Decimal<SCALE> {
    stored_as!(Decimal128Type, DataType::Decimal128(DECIMAL_DIGITS, Self::ARROW_SCALE));

    #[inline]
    fn read(reader: &Self::Reader, row: usize) -> Result<Self> {
        Ok(Self(reader[row]))
    }

    fn write(value: &Self, writer: &mut Vec<i128>) -> Result<()> {
        writer.push(checked_units(value.0, DECIMAL_DIGITS)?);
        Ok(())
    }
}
