use udaf::prelude::*;

#[derive(Row)]
struct Employee {
    salary: i64,
}

#[derive(Row)]
struct Flower {
    width: f64,
}

#[derive(Udaf, Clone, Default)]
struct Average(i64);

#[udaf::aggregate]
impl Average {
    #[reduce]
    fn add(&mut self, _employee: &Employee) {}
    #[merge]
    fn combine(&mut self, _other: &Self) {}
    #[finish]
    fn total(&self) -> i64 { 0 }
}

fn average(flowers: Dataset<Flower>) {
    let _ = flowers.select(Average::column());
}

fn main() {}
