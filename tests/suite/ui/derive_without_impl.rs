use udaf::prelude::*;

#[derive(Udaf, Clone, Default)]
struct Sum(i64);

fn main() {
    let _ = Registry::new().with::<Sum>();
    let _ = Sum::of(["x"]);
}
