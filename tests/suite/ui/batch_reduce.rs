use udaf::prelude::*;

#[derive(Udaf, Clone, Default)]
struct Alone(f64);

#[udaf::aggregate]
impl Alone {
    #[reduce(batch)]
    fn add_all(&mut self, _x: &[f64]) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> f64 { 0.0 }
}

#[derive(Udaf, Clone, Default)]
struct Twice(f64);

#[udaf::aggregate]
impl Twice {
    #[reduce]
    fn add(&mut self, _x: f64) {}
    #[reduce(batch)]
    fn add_all(&mut self, _x: &[f64]) {}
    #[reduce(batch)]
    fn add_more(&mut self, _x: &[f64]) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> f64 { 0.0 }
}

#[derive(Udaf, Clone, Default)]
struct Fewer(f64);

#[udaf::aggregate]
impl Fewer {
    #[reduce]
    fn add(&mut self, _x: f64, _y: f64) {}
    #[reduce(batch)]
    fn add_all(&mut self, _x: &[f64]) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> f64 { 0.0 }
}

#[derive(Udaf, Clone, Default)]
struct NoArguments(f64);

#[udaf::aggregate]
impl NoArguments {
    #[reduce]
    fn add(&mut self) {}
    #[reduce(batch)]
    fn add_all(&mut self) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> f64 { 0.0 }
}

#[derive(Udaf, Clone, Default)]
struct Misspelt(f64);

#[udaf::aggregate]
impl Misspelt {
    #[reduce]
    fn add(&mut self, _x: f64) {}
    #[reduce(bacth)]
    fn add_all(&mut self, _x: &[f64]) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> f64 { 0.0 }
}

#[derive(Udaf, Clone, Default)]
struct AnotherType(f64);

#[udaf::aggregate]
impl AnotherType {
    #[reduce]
    fn add(&mut self, _x: f64) {}
    #[reduce(batch)]
    fn add_all(&mut self, _x: &[i64]) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> f64 { 0.0 }
}

#[derive(Udaf, Clone, Default)]
struct NotPlain(f64);

#[udaf::aggregate]
impl NotPlain {
    #[reduce]
    fn add(&mut self, _x: Option<f64>) {}
    #[reduce(batch)]
    fn add_all(&mut self, _x: &[Option<f64>]) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> f64 { 0.0 }
}

fn main() {}
