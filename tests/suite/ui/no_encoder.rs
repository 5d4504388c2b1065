use udaf::prelude::*;

#[derive(Clone, Default)]
struct Opaque;

#[derive(Udaf, Clone)]
struct InField {
    count: i64,
    opaque: Opaque,
}

#[derive(Udaf, Clone, Default)]
struct InArgument(i64);

#[udaf::aggregate]
impl InArgument {
    #[reduce]
    fn add(&mut self, _x: Opaque) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> i64 { 0 }
}

#[derive(Udaf, Clone, Default)]
struct InResult(i64);

#[udaf::aggregate]
impl InResult {
    #[reduce]
    fn add(&mut self, _x: i64) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> Opaque { Opaque }
}

#[derive(Udaf, Clone, Default)]
struct InConstant(i64);

#[udaf::aggregate]
impl InConstant {
    #[reduce]
    fn add(&mut self, _x: i64) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self, #[param] _k: Opaque) -> i64 { 0 }
}

fn main() {}
