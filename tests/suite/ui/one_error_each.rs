use udaf::prelude::*;

#[derive(Clone, Default)]
struct Opaque;

#[derive(Udaf, Clone, Default)]
struct WithoutSerialize {
    #[udaf(serde)]
    opaque: Opaque,
}

#[derive(Udaf, Clone, Default)]
struct Sorted(i64);

#[udaf::aggregate(sorted_by = tme)]
impl Sorted {
    #[reduce]
    fn add(&mut self, _time: i64, _x: f64) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> i64 { 0 }
}

fn main() {}
