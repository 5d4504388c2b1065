//! Aggregates of numbers. Those of integers take `i64`, even from 32-bit columns.

use udaf::prelude::*;

#[derive(Udaf, Clone, Default)]
pub(crate) struct Rows {
    rows: i64,
}

#[udaf::aggregate]
impl Rows {
    #[reduce]
    fn add(&mut self) {
        self.rows += 1;
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.rows += other.rows;
    }

    #[finish]
    fn result(&self) -> i64 {
        self.rows
    }
}

#[derive(Udaf, Clone, Default)]
pub(crate) struct IntegerMean {
    sum: i64,
    count: i64,
}

#[udaf::aggregate]
impl IntegerMean {
    #[reduce]
    fn add(&mut self, x: i64) {
        self.sum += x;
        self.count += 1;
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.sum += other.sum;
        self.count += other.count;
    }

    #[finish]
    fn result(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum as f64 / self.count as f64)
    }
}

#[derive(Udaf, Clone, Default)]
pub(crate) struct Mean {
    sum: f64,
    count: i64,
}

#[udaf::aggregate]
impl Mean {
    #[reduce]
    fn add(&mut self, x: f64) {
        self.sum += x;
        self.count += 1;
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.sum += other.sum;
        self.count += other.count;
    }

    #[finish]
    fn result(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }
}

#[derive(Udaf, Clone, Default)]
pub(crate) struct Middle {
    values: Vec<f64>,
}

#[udaf::aggregate]
impl Middle {
    #[reduce]
    fn add(&mut self, x: f64) {
        self.values.push(x);
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.values.extend(&other.values);
    }

    #[finish]
    fn result(&mut self) -> Option<f64> {
        let count = self.values.len();
        let (_, &mut lower, above) =
            self.values.select_nth_unstable_by(count.checked_sub(1)? / 2, f64::total_cmp);
        let upper = above.iter().copied().reduce(f64::min).filter(|_| count.is_multiple_of(2));
        Some(lower.midpoint(upper.unwrap_or(lower)))
    }
}

#[derive(Udaf, Clone, Default)]
pub(crate) struct Deviation {
    count: f64,
    mean: f64,
    squares: f64,
}

#[udaf::aggregate]
impl Deviation {
    #[reduce]
    fn add(&mut self, x: f64) {
        let distance = x - self.mean;
        self.count += 1.0;
        self.mean += distance / self.count;
        self.squares += distance * (x - self.mean);
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        let distance = other.mean - self.mean;
        let shift = distance * other.count / (self.count + other.count).max(1.0);
        self.squares += other.squares + distance * shift * self.count;
        self.mean += shift;
        self.count += other.count;
    }

    #[finish]
    fn result(&self) -> Option<f64> {
        (self.count > 1.0).then(|| (self.squares / (self.count - 1.0)).sqrt())
    }
}

#[derive(Udaf, Clone)]
pub(crate) struct Gap {
    most: i64,
    least: i64,
}

#[udaf::aggregate]
impl Gap {
    #[zero]
    fn new() -> Self {
        Self { most: i64::MIN, least: i64::MAX }
    }

    #[reduce]
    fn add(&mut self, high: i64, low: i64) {
        self.most = self.most.max(high);
        self.least = self.least.min(low);
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.add(other.most, other.least);
    }

    #[finish]
    fn result(&self) -> i64 {
        self.most - self.least
    }
}

#[derive(Udaf, Clone)]
pub(crate) struct TopTwo {
    first: f64,
    second: f64,
}

#[udaf::aggregate]
impl TopTwo {
    #[zero]
    fn new() -> Self {
        Self { first: f64::NEG_INFINITY, second: f64::NEG_INFINITY }
    }

    #[reduce]
    fn add(&mut self, x: f64) {
        self.second = self.second.max(self.first.min(x));
        self.first = self.first.max(x);
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.add(other.first);
        self.add(other.second);
    }

    #[finish]
    fn result(&self) -> Vec<f64> {
        [self.first, self.second].into_iter().filter(|x| *x > f64::NEG_INFINITY).collect()
    }
}

#[derive(Udaf, Clone, Default)]
pub(crate) struct RSquared {
    /// Of 1, x, y, xx, yy and xy.
    sums: [i64; 6],
}

#[udaf::aggregate]
impl RSquared {
    #[reduce]
    fn add(&mut self, x: i64, y: i64) {
        self.combine(&Self { sums: [1, x, y, x * x, y * y, x * y] });
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.sums.iter_mut().zip(other.sums).for_each(|(own, other)| *own += other);
    }

    #[finish]
    fn result(&self) -> f64 {
        let [n, x, y, xx, yy, xy] = self.sums.map(|sum| sum as f64);
        (n * xy - x * y).powi(2) / ((n * xx - x * x) * (n * yy - y * y))
    }
}
