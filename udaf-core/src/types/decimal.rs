//! Decimals that must fit their digits.

use arrow_array::types::{Decimal128Type, DecimalType};

use crate::{Result, error};

pub(crate) fn checked_units(units: i128, precision: u8) -> Result<i128> {
    let fits = Decimal128Type::is_valid_decimal_precision(units, precision);
    if fits { Ok(units) } else { Err(error!(Data, "a decimal overflows its {precision} digits")) }
}

/// `units as f64`. That is a call into the compiler's library, and the usual 64 bits need none.
#[inline]
pub(crate) fn units_to_float(units: i128) -> f64 {
    #[cold]
    #[inline(never)]
    fn wide(units: i128) -> f64 {
        units as f64
    }
    i64::try_from(units).map_or_else(|_| wide(units), |narrow| narrow as f64)
}

/// The units of a decimal in plain notation, if it fits without rounding.
pub fn parse_decimal(text: &str, precision: u8, scale: i8) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let unsigned = whole.strip_prefix(['+', '-']).unwrap_or(whole);
    let significant = fraction.trim_end_matches('0');
    let padding = usize::try_from(scale).ok()?.checked_sub(significant.len())?;
    if unsigned.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut digits =
        unsigned.chars().chain(significant.chars()).chain(std::iter::repeat_n('0', padding));
    let units = digits.try_fold(0i128, |units, digit| {
        units.checked_mul(10)?.checked_add(digit.to_digit(10)?.into())
    })?;
    checked_units(if whole.starts_with('-') { -units } else { units }, precision).ok()
}

/// A number in plain notation, without the zeros that end its fraction.
pub fn without_trailing_zeros(text: &str) -> &str {
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
}
