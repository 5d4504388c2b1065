//! Sets, maps and sketches, written as a user would first write them.

use std::collections::{HashMap, HashSet};

use sketches_ddsketch::{Config, DDSketch};
use udaf::prelude::*;

pub fn registry() -> udaf::Result<Registry> {
    udaf::functions::registry().with::<Uniques>()?.with::<Commonest>()?.with::<Middle>()
}

#[derive(Udaf, Clone, Default)]
struct Uniques {
    seen: HashSet<String>,
}

#[udaf::aggregate]
impl Uniques {
    #[reduce]
    fn add(&mut self, text: &str) {
        if !self.seen.contains(text) {
            self.seen.insert(text.to_owned());
        }
    }

    #[merge]
    fn combine(&mut self, other: Self) {
        self.seen.extend(other.seen);
    }

    #[finish]
    fn count(&self) -> i64 {
        self.seen.len() as i64
    }
}

#[derive(Udaf, Clone, Default)]
struct Commonest {
    counts: HashMap<i64, i64>,
}

#[udaf::aggregate]
impl Commonest {
    #[reduce]
    fn add(&mut self, x: i64) {
        *self.counts.entry(x).or_default() += 1;
    }

    #[merge]
    fn combine(&mut self, other: Self) {
        other.counts.into_iter().for_each(|(x, times)| *self.counts.entry(x).or_default() += times);
    }

    #[finish]
    fn value(&self) -> Option<i64> {
        self.counts.iter().max_by_key(|(x, times)| (**times, -**x)).map(|(x, _)| *x)
    }
}

#[derive(Udaf, Clone)]
struct Middle {
    #[udaf(serde)]
    sketch: DDSketch,
}

#[udaf::aggregate]
impl Middle {
    #[zero]
    fn new() -> Self {
        Self { sketch: DDSketch::new(Config::defaults()) }
    }

    #[reduce]
    fn add(&mut self, x: f64) {
        self.sketch.add(x);
    }

    #[merge]
    fn combine(&mut self, other: &Self) -> Result<(), sketches_ddsketch::DDSketchError> {
        self.sketch.merge(&other.sketch)
    }

    #[finish]
    fn median(&self) -> Result<Option<f64>, sketches_ddsketch::DDSketchError> {
        self.sketch.quantile(0.5)
    }
}
