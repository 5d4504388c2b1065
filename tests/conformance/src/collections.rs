//! Aggregates as users write them, with sets, maps and arguments that may be null.

use std::collections::{BTreeMap, HashSet};

use udaf::prelude::*;

/// The rows, the different numbers, the names, and the rows of the most frequent name.
#[derive(Udaf, Clone, Default)]
pub(crate) struct Census {
    rows: i64,
    numbers: HashSet<i64>,
    names: BTreeMap<String, i64>,
}

#[udaf::aggregate]
impl Census {
    #[reduce]
    fn add(&mut self, name: Option<&str>, number: Option<i64>) {
        self.rows += 1;
        self.numbers.extend(number);
        *self.names.entry(name.unwrap_or_default().to_owned()).or_default() += 1;
    }

    #[merge]
    fn combine(&mut self, other: Self) {
        self.rows += other.rows;
        self.numbers.extend(other.numbers);
        for (name, rows) in other.names {
            *self.names.entry(name).or_default() += rows;
        }
    }

    #[finish]
    fn counts(&self) -> Vec<i64> {
        let most = self.names.values().copied().max().unwrap_or(0);
        vec![self.rows, self.numbers.len() as i64, self.names.len() as i64, most]
    }
}

/// The total of each key of the maps.
#[derive(Udaf, Clone, Default)]
pub(crate) struct Stock(BTreeMap<String, i64>);

#[udaf::aggregate]
impl Stock {
    #[reduce]
    fn add(&mut self, amounts: BTreeMap<String, i64>) {
        self.combine(Self(amounts));
    }

    #[merge]
    fn combine(&mut self, other: Self) {
        for (key, amount) in other.0 {
            *self.0.entry(key).or_default() += amount;
        }
    }

    #[finish]
    fn totals(&self) -> BTreeMap<String, i64> {
        self.0.clone()
    }
}
