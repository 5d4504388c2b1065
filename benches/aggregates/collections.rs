//! Aggregates that keep the standard library's sets and maps.

use std::collections::{BTreeSet, HashMap, HashSet};

use udaf::chrono::NaiveDate;
use udaf::prelude::*;

#[derive(Udaf, Clone, Default)]
pub(crate) struct Uniques(HashSet<String>);

#[udaf::aggregate]
impl Uniques {
    #[reduce]
    fn add(&mut self, text: &str) {
        if !self.0.contains(text) {
            self.0.insert(text.to_owned());
        }
    }

    #[merge]
    fn combine(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    #[finish]
    fn result(&self) -> i64 {
        self.0.len() as i64
    }
}

#[derive(Udaf, Clone, Default)]
pub(crate) struct Days(BTreeSet<NaiveDate>);

#[udaf::aggregate]
impl Days {
    #[reduce]
    fn add(&mut self, day: NaiveDate) {
        self.0.insert(day);
    }

    #[merge]
    fn combine(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    #[finish]
    fn result(&self) -> i64 {
        self.0.len() as i64
    }
}

#[derive(Udaf, Clone, Default)]
pub(crate) struct Commonest(HashMap<String, i64>);

#[udaf::aggregate]
impl Commonest {
    #[reduce]
    fn add(&mut self, text: &str) {
        *self.0.entry(text.to_owned()).or_default() += 1;
    }

    #[merge]
    fn combine(&mut self, other: Self) {
        other.0.into_iter().for_each(|(text, times)| *self.0.entry(text).or_default() += times);
    }

    #[finish]
    fn result(&self) -> Option<String> {
        self.0.iter().min_by_key(|(text, times)| (-**times, *text)).map(|(text, _)| text.clone())
    }
}
