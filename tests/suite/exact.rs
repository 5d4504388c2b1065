//! Numbers past the range of the usual types keep every digit, or are refused.

use std::sync::Arc;

use udaf::arrow::array::{ArrayRef, Decimal256Array};
use udaf::arrow::buffer::i256;
use udaf::arrow::datatypes::DataType;
use udaf::engine::types::INT128;
use udaf::functions::{self, approx_percentile, avg, max, min};
use udaf::prelude::*;
use udaf::{Decimal, Result, ScaledDecimal};

use crate::support::{assert_fails, column, frame, results};

fn wide(digits: &[&str], data_type: DataType) -> ArrayRef {
    let numbers = digits.iter().map(|digits| i256::from_string(digits).unwrap());
    Arc::new(Decimal256Array::from_iter_values(numbers).with_data_type(data_type))
}

const WIDE: [&str; 5] = [
    "-200000000000000000000000000000000000001",
    "5",
    "-900000000000000000000000000000000000000",
    "700000000000000000000000000000000000000",
    "200000000000000000000000000000000000255",
];

#[test]
fn integers_past_128_bits_compare_exactly() {
    let bounds = |digits| {
        results(&frame([("x", wide(digits, INT128))]).agg([min().of(["x"]), max().of(["x"])]))
    };
    assert_eq!(bounds(&WIDE[..2]), [WIDE[..2].join("|")]);
    assert_eq!(bounds(&WIDE), [WIDE[2..4].join("|")]);
}

#[test]
fn integers_past_128_bits_stay_whole_in_a_state_value() -> Result<()> {
    let (registry, values) = (functions::registry(), wide(&WIDE, INT128));
    let state = registry.aggregate("collect_list_state")?.of(["x"]).name("s");
    let states = frame([("x", values)]).agg([state]).collect()?;
    let merge = registry.aggregate("collect_list_merge")?.of(["s"]).constant(None::<i128>);
    let lists = Frame::from_batches(states.batches().to_vec())?.agg([merge]);
    assert_eq!(results(&lists), [format!("[{}]", WIDE.join(", "))]);
    Ok(())
}

#[test]
fn an_aggregate_that_picks_a_value_never_rounds_it() {
    let median = || approx_percentile().of(["x"]).constant(0.5);
    let odd = || column([(1u64 << 53) + 1]);
    let long = "1".repeat(45);
    let rounded = [
        (max().of(["x"]), wide(&[&long], DataType::Decimal256(50, 0)), long.as_str()),
        (median(), odd(), "9007199254740993"),
        (
            median(),
            column([Decimal::<20>::from_units(10i128.pow(20) + 1)]),
            "1.00000000000000000001",
        ),
    ];
    for (call, x, digits) in rounded {
        assert_fails(
            frame([("x", x)]).agg([call]).collect(),
            &[digits, "more digits than a double"],
        );
    }
    let of = |call, x| results(&frame([("x", x)]).agg([call])).remove(0);
    assert_eq!(of(median(), column([Some(1u64 << 60), None])), "1.152921504606847E18");
    assert_eq!(
        of(median(), column([Decimal::<18>::from_units(12_345 * 10i128.pow(16))])),
        "123.45"
    );
    assert_eq!(of(avg().of(["x"]), odd()), "9007199254740992.0");
}

#[derive(Udaf, Clone, Default)]
struct Product(Option<(i128, i8)>);

#[udaf::aggregate]
impl Product {
    #[reduce]
    fn add(&mut self, x: ScaledDecimal) {
        self.combine(&Self(Some((x.units, x.scale))));
    }

    #[merge]
    fn combine(&mut self, other: &Self) {
        self.0 = self.0.into_iter().chain(other.0).reduce(|a, b| (a.0 * b.0, a.1 + b.1));
    }

    #[finish]
    fn product(&self) -> Option<ScaledDecimal> {
        self.0.map(|(units, scale)| ScaledDecimal::new(units, scale))
    }
}

#[test]
fn a_product_of_decimals_has_its_point_in_the_right_place() {
    let of = |cents: [i128; 2]| {
        frame([("x", column(cents.map(Decimal::<2>::from_units)))]).agg([Product::of(["x"])])
    };
    assert_eq!(results(&of([250, 300])), ["7.50"]);
    assert_fails(of([250, 301]).collect(), &["`product`", "7.5250", "round it"]);
    let rounded = |units, scale| ScaledDecimal::new(units, 2).rounded(scale).map(|own| own.units);
    assert_eq!([rounded(-250, 0), rounded(249, 0), rounded(1, 3)], [-3, 2, 10].map(Some));
    assert_eq!([rounded(1, 100), rounded(1, -100)], [None, Some(0)]);
}
