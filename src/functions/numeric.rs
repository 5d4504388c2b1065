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

/// The library's parser allocates several times, which a number of up to 38 digits is spared.
fn parse(text: &str) -> Option<BigDecimal> {
    let places = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let units = places.try_into().ok().and_then(|scale| parse_decimal(text, DECIMAL_DIGITS, scale));
    units.map(|units| BigDecimal::new(units.into(), places as i64)).or_else(|| text.parse().ok())
}

#[udaf::aggregate(name = "sum")]
impl NumericSum {
    #[reduce]
    fn add(&mut self, x: &Numeric) -> Result<(), String> {
        let other = match (parse(&x.0), &x.0) {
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
