//! Covariance, correlation and the least-squares line.

use super::moments::{Spread, ratio, statistic};
use crate::Udaf;

#[derive(Udaf, Clone, Copy, Default)]
pub(super) struct Pairs {
    y: Spread,
    x: Spread,
    /// The sum of the products of the distances to the two means.
    products: f64,
}

impl Pairs {
    fn count(&self) -> f64 {
        self.x.count()
    }

    #[inline]
    fn add(&mut self, y: f64, x: f64) {
        let distance = x - self.x.mean;
        self.x.add(x);
        self.y.add(y);
        self.products += distance * (y - self.y.mean);
    }

    /// Neither may be empty.
    fn combine(&mut self, other: &Self) {
        let weight = self.count() * other.count() / (self.count() + other.count());
        self.products +=
            other.products + (other.x.mean - self.x.mean) * (other.y.mean - self.y.mean) * weight;
        self.x.combine(&other.x);
        self.y.combine(&other.y);
    }

    fn slope(&self) -> Option<f64> {
        ratio(self.products, self.x.squares)
    }
}

statistic!(CovarSamp(y, x) = |pairs: Pairs| ratio(pairs.products, pairs.x.freedom()));
statistic!(CovarPop(y, x) = |pairs: Pairs| ratio(pairs.products, pairs.count()));
statistic!(
    Corr(y, x) =
        |pairs: Pairs| ratio(pairs.products, pairs.x.squares.sqrt() * pairs.y.squares.sqrt())
            .map(|corr| corr.clamp(-1.0, 1.0))
);
statistic!(RegrSlope(y, x) = |pairs: Pairs| pairs.slope());
statistic!(
    RegrIntercept(y, x) =
        |pairs: Pairs| pairs.slope().map(|slope| pairs.y.mean - slope * pairs.x.mean)
);
statistic!(
    RegrR2(y, x) =
        |pairs: Pairs| pairs
            .slope()
            .map(|slope| ratio(slope * pairs.products, pairs.y.squares).unwrap_or(1.0))
);
