//! Aggregates that remember each different value.

use std::cmp::Reverse;

use crate::collections::{HashMap, HashSet};
use crate::{Any, Udaf};

#[derive(Udaf, Clone, Default)]
pub(super) struct CountDistinct {
    values: HashSet<Any>,
}

#[udaf::aggregate]
impl CountDistinct {
    #[reduce]
    fn add(&mut self, x: &Any) {
        if !self.values.contains(x) {
            self.values.insert(x.clone());
        }
    }

    #[merge]
    fn combine(&mut self, other: Self) {
        self.values.extend(other.values);
    }

    #[finish]
    fn count(&self) -> i64 {
        self.values.len() as i64
    }
}

#[derive(Udaf, Clone, Default)]
pub(super) struct Mode {
    counts: HashMap<Any, i64>,
}

#[udaf::aggregate]
impl Mode {
    #[reduce]
    fn add(&mut self, x: &Any) {
        self.count(x, 1);
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        other.counts.iter().for_each(|(x, &times)| self.count(x, times));
    }

    #[finish]
    fn most_frequent(&self) -> Option<Any> {
        self.counts.iter().min_by_key(|&(x, times)| (Reverse(times), x)).map(|(x, _)| x.clone())
    }

    fn count(&mut self, x: &Any, times: i64) {
        match self.counts.get_mut(x) {
            Some(count) => *count += times,
            None => drop(self.counts.insert(x.clone(), times)),
        }
    }
}
