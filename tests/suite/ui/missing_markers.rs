use udaf::prelude::*;

#[derive(Udaf, Clone, Default)]
struct NoReduce(i64);

#[udaf::aggregate]
impl NoReduce {
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> i64 { 0 }
}

#[derive(Udaf, Clone, Default)]
struct NoMerge(i64);

#[udaf::aggregate]
impl NoMerge {
    #[reduce]
    fn add(&mut self, _x: i64) {}
    #[finish]
    fn total(&self) -> i64 { 0 }
}

#[derive(Udaf, Clone, Default)]
struct NoFinish(i64);

#[udaf::aggregate]
impl NoFinish {
    #[reduce]
    fn add(&mut self, _x: i64) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
}

fn main() {}
