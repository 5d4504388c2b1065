//! Aggregates that remember each different value.

use std::cmp::Reverse;

use super::Key;
use crate::Udaf;
use crate::collections::{HashMap, HashSet};

#[derive(Udaf, Clone)]
pub(super) struct CountDistinct<T: Key> {
    values: HashSet<T>,
}

#[udaf::aggregate]
impl<T: Key> CountDistinct<T> {
    #[zero]
    fn new() -> Self {
        Self { values: HashSet::default() }
    }

    #[reduce]
    fn add(&mut self, x: &T) {
        if !self.values.contains(x) {
            self.values.insert(x.clone());
        }
    }

    #[merge]
    fn combine(&mut self, mut other: Self) {
        if other.values.len() > self.values.len() {
            std::mem::swap(self, &mut other);
        }
        for value in other.values {
            self.values.insert(value);
        }
    }

    #[finish]
    fn count(&self) -> i64 {
        self.values.len() as i64
    }
}

#[derive(Udaf, Clone)]
pub(super) struct Mode<T: Key> {
    counts: HashMap<T, i64>,
}

#[udaf::aggregate]
impl<T: Key> Mode<T> {
    #[zero]
    fn new() -> Self {
        Self { counts: HashMap::default() }
    }

    #[reduce]
    fn add(&mut self, x: &T) {
        self.count(x, 1);
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        other.counts.iter().for_each(|(x, &times)| self.count(x, times));
    }

    #[finish]
    fn most_frequent(&self) -> Option<T> {
        self.counts.iter().min_by_key(|&(x, times)| (Reverse(times), x)).map(|(x, _)| x.clone())
    }

    #[inline]
    fn count(&mut self, x: &T, times: i64) {
        match self.counts.get_mut(x) {
            Some(count) => *count += times,
            None => drop(self.counts.insert(x.clone(), times)),
        }
    }
}
