use udaf::prelude::*;

#[derive(Udaf, Clone, Default)]
struct Misspelt(i64);

#[udaf::aggregate]
impl Misspelt {
    #[reduse]
    fn add(&mut self, _x: i64) {}
    #[merge(ordered)]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> i64 { 0 }
}

struct Plain;

impl Plain {
    #[reduce]
    fn add(&mut self, #[param] _k: u32) {}
}

#[udaf::aggregate]
struct OnTheStruct;

#[derive(Udaf, Clone)]
struct OnATrait;

#[udaf::aggregate]
impl Default for OnATrait {
    fn default() -> Self { Self }
}

fn main() {}
