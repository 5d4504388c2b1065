//! The sum of PostgreSQL's `numeric`, which has no limit to its digits.

use bigdecimal::BigDecimal;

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

#[udaf::aggregate(name = "sum")]
impl NumericSum {
    #[reduce]
    fn add(&mut self, x: &Numeric) -> Result<(), String> {
        let other = match (x.0.parse::<BigDecimal>(), &x.0) {
            (Ok(sum), _) => Self { places: Some(sum.fractional_digit_count()), sum, special: None },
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
