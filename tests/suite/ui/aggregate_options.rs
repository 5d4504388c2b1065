use udaf::prelude::*;

#[derive(Udaf, Clone, Default)]
struct Sum(i64);

#[udaf::aggregate(orderd, volatile = true, name = "a b", name = "c", speed)]
impl Sum {
    #[reduce]
    fn add(&mut self, _x: i64) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> i64 { 0 }
}

#[derive(Udaf, Clone, Default)]
struct Other(i64);

#[udaf::aggregate(name = sum, crate)]
impl Other {
    #[reduce]
    fn add(&mut self, _x: i64) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> i64 { 0 }
}

fn main() {}
