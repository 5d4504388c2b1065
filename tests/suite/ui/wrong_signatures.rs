use udaf::prelude::*;

#[derive(Udaf, Clone, Default)]
struct Odd(i64);

#[udaf::aggregate]
impl Odd {
    #[reduce]
    fn add<T>(&mut self, _x: T) {}
    #[merge]
    fn combine(&mut self) {}
    #[finish]
    async fn total(&self) {}
}

#[derive(Udaf, Clone, Default)]
struct Returns(i64);

#[udaf::aggregate]
impl Returns {
    #[reduce]
    fn add(&mut self, x: i64) -> i64 { x }
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> i64 { 0 }
    #[retract]
    fn remove(&mut self) {}
}

#[derive(Udaf, Clone, Default)]
struct RetractsOther(i64);

#[udaf::aggregate]
impl RetractsOther {
    #[reduce]
    fn add(&mut self, _x: i64) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> i64 { 0 }
    #[retract]
    fn remove(&mut self, _x: f64) {}
}

fn main() {}
