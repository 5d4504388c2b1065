//! The usual values of `numeric`, read from their digits and not through text.
//!
//! The layout is that of tables on disk, so it does not change. See `NumericShort` in
//! <https://github.com/postgres/postgres/blob/REL_15_STABLE/src/backend/utils/adt/numeric.c>.

use udaf::arrow::datatypes::{DataType, Decimal128Type, DecimalType};
use udaf::engine::Cell;

const FORM: u16 = 0xC000;
const SHORT_FORM: u16 = 0x8000;
const NEGATIVE: u16 = 0x2000;
const PLACES: u16 = 0x1F80;
/// Each stored digit is four decimal ones, and this many fit 64 bits.
const MOST_DIGITS: usize = 4;
/// A double holds each of these exactly.
const POWERS: [u64; 19] = {
    let (mut powers, mut at) = ([1; 19], 1);
    while at < powers.len() {
        powers[at] = 10 * powers[at - 1];
        at += 1;
    }
    powers
};

/// Room for a sign, 20 digits and a point.
pub(super) type TextRoom = [u8; 22];

/// `size` times ten to the power of `exponent`.
pub(super) struct ShortNumeric {
    is_negative: bool,
    size: u64,
    exponent: i32,
    /// The digits that are shown after its point.
    places: i32,
}

impl ShortNumeric {
    /// From a value without its header. None if it is long, NaN or infinite.
    #[inline]
    pub(super) fn of(bytes: &[u8]) -> Option<Self> {
        let (&header, digits) = bytes.as_chunks().0.split_first()?;
        let header = u16::from_ne_bytes(header);
        if header & FORM != SHORT_FORM || digits.len() > MOST_DIGITS {
            return None;
        }
        // The power of the first digit is in the lowest seven bits, with its sign.
        let weight = i32::from((header << 9) as i16 >> 9);
        Some(Self {
            is_negative: header & NEGATIVE != 0,
            size: digits
                .iter()
                .fold(0, |size, &own| size * 10_000 + u64::from(u16::from_ne_bytes(own))),
            exponent: 4 * (weight + 1 - digits.len() as i32),
            places: ((header & PLACES) >> PLACES.trailing_zeros()).into(),
        })
    }

    /// As a double, a decimal or its text. None unless that is quick, and nothing is lost.
    #[inline]
    pub(super) fn cell<'a>(&self, to: &DataType, room: &'a mut TextRoom) -> Option<Cell<'a>> {
        match *to {
            DataType::Float64 => {
                // Both are exact, so one operation rounds as a parser would.
                let size = (self.size >> f64::MANTISSA_DIGITS == 0).then_some(self.size as f64)?;
                let power = power(self.exponent)? as f64;
                let size = if self.exponent < 0 { size / power } else { size * power };
                Some(Cell::Double(if self.is_negative { -size } else { size }))
            }
            DataType::Decimal128(digits, scale) => {
                let size = self.units(scale.into())? as i128;
                let units = if self.is_negative { -size } else { size };
                Decimal128Type::is_valid_decimal_precision(units, digits)
                    .then_some(Cell::Decimal(units))
            }
            _ => self.text(room).map(Cell::Text),
        }
    }

    #[inline]
    fn units(&self, scale: i32) -> Option<u128> {
        let (shift, size) = (self.exponent + scale, self.size);
        let power = power(shift)?;
        match shift < 0 {
            true => size.is_multiple_of(power).then(|| (size / power).into()),
            false => Some(u128::from(size) * u128::from(power)),
        }
    }

    fn text<'a>(&self, room: &'a mut TextRoom) -> Option<&'a str> {
        let (mut rest, mut start) = (u64::try_from(self.units(self.places)?).ok()?, room.len());
        let mut put = |byte: u8| {
            start = start.checked_sub(1)?;
            room[start] = byte;
            Some(())
        };
        let mut written = 0;
        while rest > 0 || written <= self.places {
            put(b'0' + (rest % 10) as u8)?;
            (rest, written) = (rest / 10, written + 1);
            if written == self.places {
                put(b'.')?;
            }
        }
        if self.is_negative {
            put(b'-')?;
        }
        str::from_utf8(&room[start..]).ok()
    }
}

/// Ten to the power of the exponent's size.
#[inline]
fn power(exponent: i32) -> Option<u64> {
    POWERS.get(exponent.unsigned_abs() as usize).copied()
}
