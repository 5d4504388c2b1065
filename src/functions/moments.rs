//! Variance, skewness and kurtosis, from sums of powers of the distance to the running mean.
//!
//! The update is Welford's, and the merge is Chan's and Pébay's: neither subtracts large sums.

use crate::Udaf;

/// An aggregate that is a formula over another buffer.
macro_rules! statistic {
    ($type:ident($($argument:ident),+) = |$moments:ident: $buffer:ty| $formula:expr) => {
        #[derive(Udaf, Clone, Default)]
        pub(super) struct $type {
            moments: $buffer,
        }

        #[udaf::aggregate]
        impl $type {
            #[reduce]
            fn add(&mut self, $($argument: f64),+) {
                self.moments.add($($argument),+);
            }

            #[merge]
            fn combine(&mut self, other: &Self) {
                if self.moments.count() == 0.0 {
                    self.moments = other.moments;
                } else if other.moments.count() > 0.0 {
                    self.moments.combine(&other.moments);
                }
            }

            #[finish]
            fn value(&self) -> Option<f64> {
                let $moments = &self.moments;
                $formula
            }
        }
    };
}
pub(super) use statistic;

/// SQL's division.
pub(super) fn ratio(dividend: f64, divisor: f64) -> Option<f64> {
    (divisor != 0.0).then(|| dividend / divisor)
}

#[derive(Udaf, Clone, Copy, Default)]
pub(super) struct Spread {
    count: i64,
    pub(super) mean: f64,
    pub(super) squares: f64,
}

impl Spread {
    pub(super) fn count(&self) -> f64 {
        self.count as f64
    }

    /// The divisor of a sample's variance; zero if there is none.
    pub(super) fn freedom(&self) -> f64 {
        (self.count() - 1.0).max(0.0)
    }

    #[inline]
    pub(super) fn add(&mut self, x: f64) {
        let distance = x - self.mean;
        self.count += 1;
        self.mean += distance / self.count();
        self.squares += distance * (x - self.mean);
    }

    /// Neither may be empty.
    pub(super) fn combine(&mut self, other: &Self) {
        let (own, distance) = (self.count(), other.mean - self.mean);
        self.count += other.count;
        let shift = distance * (other.count() / self.count());
        self.mean += shift;
        self.squares += other.squares + distance * shift * own;
    }
}

statistic!(VarSamp(x) = |spread: Spread| ratio(spread.squares, spread.freedom()));
statistic!(VarPop(x) = |spread: Spread| ratio(spread.squares, spread.count()));
statistic!(StddevSamp(x) = |spread: Spread| ratio(spread.squares, spread.freedom()).map(f64::sqrt));
statistic!(StddevPop(x) = |spread: Spread| ratio(spread.squares, spread.count()).map(f64::sqrt));

#[derive(Udaf, Clone, Copy, Default)]
pub(super) struct HigherMoments {
    spread: Spread,
    cubes: f64,
    fourths: f64,
}

impl HigherMoments {
    fn count(&self) -> f64 {
        self.spread.count()
    }

    /// `combine`, for one value.
    #[inline]
    fn add(&mut self, x: f64) {
        let (before, squares) = (self.count(), self.spread.squares);
        let distance = x - self.spread.mean;
        let step = distance / (before + 1.0);
        let added = distance * before * step;
        self.fourths += step
            * (step * (added * (before * before - before + 1.0) + 6.0 * squares)
                - 4.0 * self.cubes);
        self.cubes += step * (added * (before - 1.0) - 3.0 * squares);
        self.spread = Spread {
            count: self.spread.count + 1,
            mean: self.spread.mean + step,
            squares: squares + added,
        };
    }

    /// Neither may be empty.
    fn combine(&mut self, other: &Self) {
        let (a, b) = (self.count(), other.count());
        let (a_squares, b_squares) = (self.spread.squares, other.spread.squares);
        let distance = other.spread.mean - self.spread.mean;
        let step = distance / (a + b);
        self.fourths += other.fourths
            + distance * step.powi(3) * a * b * (a * a - a * b + b * b)
            + 6.0 * step * step * (a * a * b_squares + b * b * a_squares)
            + 4.0 * step * (a * other.cubes - b * self.cubes);
        self.cubes += other.cubes
            + distance * step * step * a * b * (a - b)
            + 3.0 * step * (a * b_squares - b * a_squares);
        self.spread.combine(&other.spread);
    }
}

statistic!(
    Skewness(x) = |moments: HigherMoments| ratio(
        moments.count().sqrt() * moments.cubes,
        moments.spread.squares.powf(1.5)
    )
);
statistic!(
    Kurtosis(x) = |moments: HigherMoments| ratio(
        moments.count() * moments.fourths,
        moments.spread.squares.powi(2)
    )
    .map(|plain| plain - 3.0)
);
