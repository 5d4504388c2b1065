use udaf::prelude::*;

#[derive(Udaf, Clone, Default)]
struct Sum(i64);

#[udaf::aggregate]
impl Sum {
    #[reduce]
    fn add(&mut self, _x: i64) {}
    #[merge]
    fn combine(&mut self, _other: &i64) {}
    #[finish]
    fn total(&self) -> i64 { 0 }
}

fn main() {}
