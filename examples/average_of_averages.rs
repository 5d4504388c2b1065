//! The law checker finds a merge bug that one thread would never show.

use udaf::laws::Laws;
use udaf::prelude::*;

#[derive(Udaf, Clone, Default)]
struct Average {
    mean: f64,
    count: i64,
}

#[udaf::aggregate]
impl Average {
    #[reduce]
    fn add(&mut self, x: f64) {
        self.count += 1;
        self.mean += (x - self.mean) / self.count as f64;
    }

    /// Wrong: the two means should be weighted by their counts.
    #[merge]
    fn combine(&mut self, other: &Self) {
        self.mean = match (self.count, other.count) {
            (_, 0) => self.mean,
            (0, _) => other.mean,
            _ => self.mean.midpoint(other.mean),
        };
        self.count += other.count;
    }

    #[finish]
    fn mean(&self) -> Option<f64> {
        (self.count > 0).then_some(self.mean)
    }
}

fn main() {
    // In a test this is `udaf::laws::check::<Average>()`, which panics with the same text.
    match Laws::of::<Average>().run() {
        Ok(()) => println!("every law holds"),
        Err(violation) => println!("{violation}"),
    }
}
