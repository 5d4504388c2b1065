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

/// Each as a float, divided by `one`.
pub(super) fn divided(units: &[i128], one: f64) -> Vec<f64> {
    // Added to the bits of this float, an integer of 52 bits is added to its value. Unlike a
    // conversion, that can be vectorised on every processor.
    const BASE: f64 = (3u64 << 51) as f64;
    let (mut floats, mut excess) = (vec![0.0; units.len()], 0);
    for (float, &units) in floats.iter_mut().zip(units) {
        let (low, high) = (units as u64, (units >> 64) as u64);
        excess |= high.wrapping_add(low >> 63) | low.wrapping_add(1 << 51) >> 52;
        *float = (f64::from_bits(BASE.to_bits().wrapping_add(low)) - BASE) / one;
    }
    if excess == 0 { floats } else { units.iter().map(|&own| units_to_float(own) / one).collect() }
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
    // So many digits fit 64 bits, in which they are read several times as fast.
    const DIGITS_AT_ONCE: usize = 18;
    let append = |units: i128, digits: &[u8]| {
        let digit =
            |own: u64, &byte: &u8| byte.is_ascii_digit().then(|| 10 * own + u64::from(byte - b'0'));
        let shifted = units.checked_mul(10u64.pow(digits.len() as u32).into())?;
        shifted.checked_add(digits.iter().try_fold(0, digit)?.into())
    };
    let zeros = &[b'0'; i8::MAX as usize][..padding];
    let units = [unsigned.as_bytes(), significant.as_bytes(), zeros]
        .into_iter()
        .try_fold(0, |units, digits| digits.chunks(DIGITS_AT_ONCE).try_fold(units, append))?;
    checked_units(if whole.starts_with('-') { -units } else { units }, precision).ok()
}

/// A number in plain notation, without the zeros that end its fraction.
pub fn without_trailing_zeros(text: &str) -> &str {
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
}
