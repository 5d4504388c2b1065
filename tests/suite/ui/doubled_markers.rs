use udaf::prelude::*;

#[derive(Udaf, Clone, Default)]
struct Twice(i64);

#[udaf::aggregate]
impl Twice {
    #[reduce]
    fn add(&mut self, _x: i64) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> i64 { 0 }
    #[reduce]
    fn add_again(&mut self, _x: i64) {}
    #[merge]
    fn combine_again(&mut self, _other: &Self) {}
    #[finish]
    fn total_again(&self) -> i64 { 0 }
}

#[derive(Udaf, Clone, Default)]
struct Both(i64);

#[udaf::aggregate]
impl Both {
    #[reduce]
    #[retract]
    fn add(&mut self, _x: i64) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> i64 { 0 }
}

fn main() {}
