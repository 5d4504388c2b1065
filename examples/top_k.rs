//! A constant, which belongs to the call and is checked when the query is planned.

use udaf::prelude::*;

/// The `k` largest values.
#[derive(Udaf, Clone)]
struct TopK {
    best: Vec<f64>,
}

#[udaf::aggregate]
impl TopK {
    #[zero]
    fn new(#[param] k: u32) -> Result<Self, String> {
        if k == 0 { Err("k must be at least 1".into()) } else { Ok(Self { best: Vec::new() }) }
    }

    #[reduce]
    fn add(&mut self, x: f64, #[param] k: u32) {
        self.best.insert(self.best.partition_point(|best| best.total_cmp(&x).is_ge()), x);
        self.best.truncate(k as usize);
    }

    #[merge]
    fn combine(&mut self, other: &Self, #[param] k: u32) {
        other.best.iter().for_each(|&x| self.add(x, k));
    }

    #[finish]
    fn largest(&self) -> Vec<f64> {
        self.best.clone()
    }
}

fn main() -> udaf::Result<()> {
    let iris = Frame::read(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/iris.csv"))?;
    iris.group_by(["class"]).agg([TopK::with(2).of(["petalWidth"])]).collect()?.sorted()?.show();
    Ok(())
}
