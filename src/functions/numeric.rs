//! The sum of PostgreSQL's `numeric`, which has no limit to its digits.

use bigdecimal::BigDecimal;

use crate::engine::types::{DECIMAL_DIGITS, parse_decimal};
use crate::{Numeric, Udaf};

#[derive(Udaf, Clone, Default)]
pub(super) struct NumericSum {
    #[udaf(serde)]
    sum: BigDecimal,
    /// The most that any value has; none if there is no finite one.
    places: Option<i64>,
    /// The plain sum of the infinities and NaNs.
    special: Option<f64>,
}

/// The digits and the places of a number of up to 38 digits.
fn short(text: &str) -> Option<(i128, i64)> {
    let places = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    Some((parse_decimal(text, DECIMAL_DIGITS, places.try_into().ok()?)?, places as i64))
}

#[udaf::aggregate(name = "sum")]
impl NumericSum {
    #[reduce]
    fn add(&mut self, x: &Numeric) -> Result<(), String> {
        // The library's parser and its addition each allocate, which the usual number is spared.
        let sum = match short(&x.0) {
            Some((units, places)) if places == self.sum.fractional_digit_count() => {
                let (digits, _) = std::mem::take(&mut self.sum).into_bigint_and_scale();
                self.sum = BigDecimal::new(digits + units, places);
                self.places = self.places.max(Some(places));
                return Ok(());
            }
            Some((units, places)) => Some(BigDecimal::new(units.into(), places)),
            None => x.0.parse().ok(),
        };
        let other = match (sum, &x.0) {
            (Some(sum), _) => {
                Self { places: Some(sum.fractional_digit_count()), sum, special: None }
            }
            (_, text) => {
                let special = text.parse().map_err(|_| format!("{text:?} is no number"))?;
                Self { special: Some(special), ..Self::default() }
            }
        };
        self.combine(&other);
        Ok(())
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.sum += &other.sum;
        self.places = self.places.max(other.places);
        self.special =
            self.special.into_iter().chain(other.special).reduce(|own, other| own + other);
    }

    #[finish]
    fn total(&self) -> Option<Numeric> {
        let special = self.special.map(|own| own.to_string().replace("inf", "Infinity"));
        special.or_else(|| Some(self.sum.with_scale(self.places?).to_plain_string())).map(Numeric)
    }
}
