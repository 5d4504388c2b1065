use std::cell::Cell;

use udaf::prelude::*;

#[derive(Udaf, Clone, Default)]
struct Count {
    rows: Cell<i64>,
}

#[udaf::aggregate]
impl Count {
    #[reduce]
    fn add(&mut self, _x: f64) {
        self.rows.set(self.rows.get() + 1);
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.rows.set(self.rows.get() + other.rows.get());
    }

    #[finish]
    fn rows(&self) -> i64 {
        self.rows.get()
    }
}

fn main() {
    let _ = Registry::new().with::<Count>();
}
