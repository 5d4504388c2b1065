use udaf::prelude::*;

#[derive(Udaf, Clone, Default)]
struct Misplaced(i64);

#[udaf::aggregate]
impl Misplaced {
    #[reduce]
    fn add(&mut self, #[param] _k: u32, _x: i64) {}
    #[merge]
    fn combine(&mut self, _other: &Self, #[param(k)] _k: u32, #[param] _: u32) {}
    #[finish]
    fn total(&self, _k: u32) -> i64 { 0 }
    fn helper(&self, #[param] _k: u32) {}
}

#[derive(Udaf, Clone, Default)]
struct Differing(i64);

#[udaf::aggregate]
impl Differing {
    #[reduce]
    fn add(&mut self, _x: i64, #[param] _k: u32) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self, #[param] k: i64) -> i64 { k }
}

fn main() {}
