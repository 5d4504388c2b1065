//! A sketch from another crate, carried in the buffer by serde.

use sketches_ddsketch::{Config, DDSketch, DDSketchError};
use udaf::prelude::*;

/// A quantile whose value is within 1%.
#[derive(Udaf, Clone)]
struct Quantile {
    #[udaf(serde)]
    sketch: DDSketch,
}

#[udaf::aggregate]
impl Quantile {
    #[zero]
    fn new() -> Self {
        Self { sketch: DDSketch::new(Config::defaults()) }
    }

    #[reduce]
    fn add(&mut self, x: f64) {
        self.sketch.add(x);
    }

    #[merge]
    fn combine(&mut self, other: &Self) -> Result<(), DDSketchError> {
        self.sketch.merge(&other.sketch)
    }

    #[finish]
    fn estimate(&self, #[param] q: f64) -> Result<Option<f64>, DDSketchError> {
        self.sketch.quantile(q)
    }
}

fn main() -> udaf::Result<()> {
    let iris = Frame::read(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/iris.csv"))?;
    let state =
        iris.group_by(["class"]).agg([Quantile::with(0.9).of(["petalLength"])]).partial()?;

    let registry = Registry::new().with::<Quantile>()?;
    udaf::Aggregation::from_states([state], &registry).collect()?.sorted()?.show();
    Ok(())
}
