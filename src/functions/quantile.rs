//! Exact quantiles.

use super::compare::Comparable;
use crate::Udaf;

pub(super) fn check_fraction(p: f64) -> Result<(), String> {
    if (0.0..=1.0).contains(&p) {
        Ok(())
    } else {
        Err(format!("p must be from 0 to 1, but is {p}"))
    }
}

/// Selects in place, in linear time.
fn interpolated(values: &mut [f64], p: f64) -> Option<f64> {
    let position = p * values.len().checked_sub(1)? as f64;
    let (_, &mut lower, above) = values.select_nth_unstable_by(position as usize, f64::compare);
    let weight = position.fract();
    Some(match above.iter().copied().min_by(f64::compare) {
        Some(upper) if weight > 0.0 && upper != lower => {
            (position.ceil() - position) * lower + weight * upper
        }
        _ => lower,
    })
}

#[derive(Udaf, Clone, Default)]
pub(super) struct Median {
    values: Vec<f64>,
}

#[udaf::aggregate]
impl Median {
    #[reduce]
    fn add(&mut self, x: f64) {
        self.values.push(x);
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.values.extend(&other.values);
    }

    #[finish]
    fn median(&mut self) -> Option<f64> {
        interpolated(&mut self.values, 0.5)
    }
}

#[derive(Udaf, Clone)]
pub(super) struct Percentile {
    values: Vec<f64>,
}

#[udaf::aggregate]
impl Percentile {
    #[zero]
    fn new(#[param] p: f64) -> Result<Self, String> {
        check_fraction(p).map(|()| Self { values: Vec::new() })
    }

    #[reduce]
    fn add(&mut self, x: f64) {
        self.values.push(x);
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.values.extend(&other.values);
    }

    #[finish]
    fn percentile(&mut self, #[param] p: f64) -> Option<f64> {
        interpolated(&mut self.values, p)
    }
}
