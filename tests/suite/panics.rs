//! Panics where no error can be returned. Each would abort this program if it got out.

use udaf::Aggregation;
use udaf::prelude::*;

use crate::support::*;

/// Three groups, each in both of two batches.
fn brittle(faults: &str) -> Aggregation {
    let rows = || batch([("x", column([1i64, 2, 3]))]);
    let call = udaf_conformance::brittle().aggregate("brittle").unwrap().of(["x"]).constant(faults);
    Frame::from_batches([rows(), rows()]).unwrap().group_by(["x"]).agg([call])
}

#[test]
fn buffers_that_panic_when_dropped_leave_the_result_whole() {
    for faults in ["drop", "drop, payload"] {
        for threads in [1, 4] {
            assert_eq!(results(&brittle(faults).threads(threads)), ["1|2", "2|2", "3|2"]);
        }
    }
}

#[test]
fn a_panic_among_such_buffers_is_an_error() {
    for faults in ["drop, merge", "drop, merge, payload"] {
        let mut running = brittle(faults).running().unwrap();
        let rows = batch([("x", column([1i64, 2, 3]))]);
        let outcome = running.push(&rows).and_then(|()| running.push(&rows));
        assert_fails(outcome, &["`brittle` failed in merge"]);
    }
}

#[test]
fn a_panic_while_measuring_is_an_error() {
    let query = brittle("drop, measure").memory_limit(1 << 30);
    assert_fails(query.collect(), &["`brittle` failed in measuring"]);
}
