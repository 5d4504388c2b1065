use udaf::prelude::*;

#[derive(Udaf, Clone, Default)]
struct TopK(i64);

#[udaf::aggregate]
impl TopK {
    #[reduce]
    fn add(&mut self, _x: i64) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self, #[param] k: i64) -> i64 { k }
}

fn main() {
    let _ = TopK::of(["x"]);
}
