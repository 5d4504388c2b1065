use udaf::prelude::*;

#[derive(Udaf, Clone, Default)]
struct Sum(i64);

#[udaf::aggregate]
impl Sum {
    #[reduce]
    fn add(&self, _x: i64) {}
    #[merge]
    fn combine(_other: &Self) {}
    #[finish]
    fn total(self) -> i64 { 0 }
    #[zero]
    fn new(&self) -> Self { Self(0) }
}

fn main() {}
