//! A sum of floats with no rounding until the end.
//!
//! Every finite float is a whole number of the smallest one. That number is kept in digits of 32
//! bits, each in an `i128`, so that a value adds to one digit and a carry is almost never due.

use crate::{Precise, Udaf};

const DIGIT_BITS: u32 = 32;
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// Two digits below this add without overflow.
const FULL: u128 = 1 << 120;

/// The correctly rounded sum of floats. It has the same bits in whatever order they are added.
#[derive(Udaf, Clone, Debug, Default)]
pub struct ExactSum {
    /// The place of the first digit.
    lowest: u16,
    digits: Vec<i128>,
    /// The plain sum of the infinities and NaNs.
    special: Option<f64>,
}

#[udaf::aggregate]
impl ExactSum {
    #[reduce]
    #[inline]
    fn add_number(&mut self, x: Precise) {
        self.add(x.rounded);
        if x.rest != [0.0; 2] {
            self.add_rest(x.rest);
        }
    }

    #[cold]
    fn add_rest(&mut self, rest: [f64; 2]) {
        rest.into_iter().for_each(|part| self.add(part));
    }

    /// Adds a value.
    #[inline]
    pub fn add(&mut self, x: f64) {
        if !x.is_finite() {
            self.special = Some(self.special.unwrap_or(0.0) + x);
            return;
        }
        let bits = x.abs().to_bits();
        let shift = ((bits >> FRACTION_BITS) as u32).saturating_sub(1);
        let size = (bits - (u64::from(shift) << FRACTION_BITS)).cast_signed();
        let amount = i128::from(if x < 0.0 { -size } else { size }) << (shift % DIGIT_BITS);
        // A zero needs no digit of its own, far below all the others.
        let is_zero = bits == 0 && !self.digits.is_empty();
        self.add_at(if is_zero { self.lowest } else { (shift / DIGIT_BITS) as u16 }, amount);
    }

    #[inline]
    fn add_at(&mut self, place: u16, amount: i128) {
        match self.digits.get_mut(place.wrapping_sub(self.lowest) as usize) {
            Some(digit) if digit.unsigned_abs() < FULL => *digit += amount,
            _ => self.make_room_and_add(place, amount),
        }
    }

    #[cold]
    fn make_room_and_add(&mut self, place: u16, amount: i128) {
        if matches!(self.digits[..], [] | [0]) {
            self.lowest = place;
        }
        let below = self.lowest.saturating_sub(place);
        self.digits.splice(..0, std::iter::repeat_n(0, below.into()));
        self.lowest -= below;
        let index = usize::from(place - self.lowest);
        self.digits.resize(self.digits.len().max(index + 1), 0);
        let sum = self.digits[index] + amount;
        let carry = if sum.unsigned_abs() < FULL { 0 } else { sum >> DIGIT_BITS };
        self.digits[index] = sum - (carry << DIGIT_BITS);
        if carry != 0 {
            self.add_at(place + 1, carry);
        }
    }

    /// Adds the values of another.
    #[merge]
    pub fn merge(&mut self, other: &Self) {
        other.special.into_iter().for_each(|x| self.add(x));
        (other.lowest..).zip(&other.digits).for_each(|(place, digit)| self.add_at(place, *digit));
    }

    /// None if there are no values. A sum past the largest float is infinite.
    #[finish]
    pub fn sum(&self) -> Option<f64> {
        if let Some(special) = self.special {
            return Some(if special.is_nan() { f64::NAN } else { special });
        }
        let positive = |sign: i128| carried(self.digits.iter().map(|digit| sign * digit));
        let rounded = |digits: Vec<u32>| round(self.lowest, &digits);
        let sum = positive(1).map(rounded).or_else(|| Some(-rounded(positive(-1)?)));
        sum.filter(|_| !self.digits.is_empty())
    }
}

/// The same number in plain digits, the lowest first. None if it is negative.
fn carried(digits: impl Iterator<Item = i128>) -> Option<Vec<u32>> {
    let mut carry = 0;
    let digits = digits.chain([0; (i128::BITS / DIGIT_BITS) as usize]).map(|digit| {
        let sum = carry + digit;
        carry = sum >> DIGIT_BITS;
        sum as u32
    });
    let digits = digits.collect();
    (carry == 0).then_some(digits)
}

/// The nearest float, or the even one of two.
fn round(lowest: u16, digits: &[u32]) -> f64 {
    let Some(top) = digits.iter().rposition(|digit| *digit != 0) else { return 0.0 };
    // The leading three digits hold more bits than a float. Any others only break a tie.
    let (rest, leading) = digits[..=top].split_at(top.saturating_sub(2));
    let number =
        leading.iter().rev().fold(0, |number, &digit| number << DIGIT_BITS | u128::from(digit));
    let nearest = (number | u128::from(rest.iter().any(|digit| *digit != 0))) as f64;
    // Each step is exact: a result below the normal floats has too few bits to have been rounded.
    let steps = usize::from(lowest) + rest.len();
    let digit = (1u64 << DIGIT_BITS) as f64;
    (0..steps).fold(nearest * f64::from_bits(1), |sum, _| sum * digit)
}
