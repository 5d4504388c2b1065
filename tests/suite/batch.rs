//! `#[reduce(batch)]`: which rows reach it, its law, and its errors.

use udaf::functions::{avg, sum};
use udaf::laws::{Laws, check};
use udaf::prelude::*;

use crate::support::*;

/// The sum of `x * y * scale`, and how many rows came in slices.
#[derive(Udaf, Clone, Default)]
struct Traced {
    sum: i64,
    sliced: usize,
}

#[udaf::aggregate]
impl Traced {
    #[reduce]
    fn add(&mut self, x: i64, y: u8, #[param] scale: i64) {
        self.sum += x * i64::from(y) * scale;
    }

    #[reduce(batch)]
    fn add_all(&mut self, x: &[i64], y: &[u8], #[param] scale: i64) -> Result<(), &'static str> {
        assert!(!x.is_empty() && x.len() == y.len() && scale >= 0, "out of range");
        x.iter().zip(y).for_each(|(&x, &y)| self.add(x, y, scale));
        self.sliced += x.len();
        if scale == 0 { Err("no scale") } else { Ok(()) }
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.sum += other.sum;
        self.sliced += other.sliced;
    }

    #[finish]
    fn trace(&self) -> String {
        format!("{} {}", self.sum, self.sliced)
    }
}

fn numbers() -> Frame {
    frame([
        ("x", column(0..1000i32)),
        ("gaps", column((0..1000i64).map(|x| (x % 400 != 399).then_some(x)))),
        ("y", column([2u8; 1000])),
        ("sorted", column((0..1000i64).map(|x| x / 500))),
        ("mixed", column((0..1000i64).map(|x| x % 2))),
    ])
}

#[test]
fn long_runs_come_as_slices_and_others_by_row() {
    let traced = |x| [Traced::with(5).of([x, "y"])];
    let by = |key, x| results(&numbers().group_by([key]).agg(traced(x)).threads(1));
    assert_eq!(results(&numbers().agg(traced("x")).threads(1)), ["4995000 1000"]);
    assert_eq!(by("sorted", "x"), ["0|1247500 500", "1|3747500 500"]);
    assert_eq!(by("sorted", "gaps"), ["0|1243510 499", "1|3739510 499"]);
    assert_eq!(by("mixed", "x"), ["0|2495000 0", "1|2500000 0"]);
}

#[test]
fn an_error_or_a_panic_names_the_batch_method() {
    for (scale, cause) in [(0, "no scale"), (-1, "out of range")] {
        let query = numbers().agg([Traced::with(scale).of(["x", "y"])]);
        assert_fails(query.collect(), &["`traced` failed in batch reduce (`add_all`)", cause]);
    }
}

macro_rules! total {
    ($name:ident, |$own:ident, $x:ident| $row:expr, $batch:expr) => {
        #[derive(Udaf, Clone, Default)]
        struct $name(f64);

        #[udaf::aggregate]
        impl $name {
            #[reduce]
            fn add(&mut self, $x: f64) {
                let $own = self.0;
                self.0 = $row;
            }

            #[reduce(batch)]
            fn add_all(&mut self, $x: &[f64]) {
                #[allow(unused_variables)]
                let $own = self.0;
                self.0 = $batch;
            }

            #[merge]
            fn combine(&mut self, other: &Self) {
                self.0 += other.0;
            }

            #[finish]
            fn total(&self) -> f64 {
                self.0
            }
        }
    };
}

total!(Right, |s, x| s + x, s + x.iter().rev().sum::<f64>());
total!(DropsRest, |s, x| s + x, s + x.chunks_exact(4).flatten().sum::<f64>());
total!(Overwrites, |s, x| s + x, x.iter().sum());
total!(StopsEarly, |s, x| s + x, s + x.iter().take(32).sum::<f64>());
total!(WrongRow, |s, x| s / 2.0 + x, s + x.iter().sum::<f64>());

#[test]
fn a_batch_reduce_must_equal_the_row_reduce() {
    check::<Right>();
    for laws in [Laws::of::<DropsRest>(), Laws::of::<Overwrites>(), Laws::of::<StopsEarly>()] {
        let violation = laws.run().unwrap_err();
        assert_eq!(violation.law(), Some("a batch equals its rows"), "{violation}");
        assert!(violation.to_string().contains("batch("), "{violation}");
    }
}

#[test]
fn the_other_laws_try_the_row_reduce() {
    let violation = Laws::of::<WrongRow>().run().unwrap_err();
    assert_eq!(violation.law(), Some("every split equals the sequential fold"));
}

#[test]
fn standard_sums_of_slices_do_not_overflow_on_the_way() {
    let rows = frame([
        ("float", column([f64::MAX, -f64::MAX].repeat(50).into_iter().chain([101.0]))),
        ("long", column([[i64::MAX; 50], [-i64::MAX; 50]].concat().into_iter().chain([202]))),
        ("plain", column((0..=100).map(f64::from))),
    ]);
    let totals = |x| results(&rows.agg([sum().of([x]), avg().of([x])]).threads(1));
    assert_eq!(totals("float"), ["101.0|1.0"]);
    assert_eq!(totals("long"), ["202|2.0"]);
    assert_eq!(totals("plain"), ["5050.0|50.0"]);
}
