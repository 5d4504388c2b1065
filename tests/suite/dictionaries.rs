//! Filters and computed columns over a dictionary.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use udaf::ScalarFunction;
use udaf::arrow::compute::cast;
use udaf::arrow::datatypes::DataType;
use udaf::functions::count;
use udaf::prelude::*;

use crate::support::{column, frame, lines, results};

/// A hundred rows of each.
fn modes() -> Frame {
    let modes = [Some("air"), None, Some(""), Some("AIR"), Some("rail")];
    let modes = column((0..500).map(|row| modes[row % 5].map(String::from)));
    let dictionary = DataType::Dictionary(DataType::Int8.into(), DataType::Utf8.into());
    frame([("mode", cast(&modes, &dictionary).unwrap())])
}

fn counts(rows: &Frame, call: udaf::ScalarCall) -> Vec<String> {
    results(&rows.with_column("k", call).group_by(["k"]).agg([count().of([])]))
}

#[test]
fn a_function_sees_nulls_and_constants_but_no_entry_that_a_filter_has_left_out() {
    let filled = ScalarFunction::new("filled", |mode: Option<&str>| mode != Some(""));
    let initial = ScalarFunction::new("initial", |mode: Option<&str>, other: &str| {
        mode.unwrap_or(other)[..1].to_uppercase()
    });
    let (rows, call) = (modes().filter(filled.of(["mode"])), initial.of(["mode"]).constant("none"));
    assert_eq!(counts(&rows, call.clone()), ["A|200", "N|100", "R|100"]);
    let first = rows.with_column("k", call).collect().unwrap().head(3);
    assert_eq!(lines(&first), ["air|A", "NULL|N", "AIR|A"]);
}

#[test]
fn a_function_runs_once_for_each_entry_unless_it_is_volatile() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let length = ScalarFunction::new("length", |mode: &str| {
        CALLS.fetch_add(1, Relaxed);
        mode.len()
    });
    for (function, calls) in [(length.clone(), 4), (length.volatile(), 400)] {
        assert_eq!(
            counts(&modes(), function.of(["mode"])),
            ["NULL|100", "0|100", "3|200", "4|100"]
        );
        assert_eq!(CALLS.swap(0, Relaxed), calls);
    }
}
