//! The conformance cases that need no SQL, on the runtime.

use serde_json::Value as Json;
use udaf::__private::{Path, Tuning};
use udaf::arrow::array::RecordBatch;
use udaf::prelude::*;
use udaf::{Aggregation, Call, Result};
use udaf_conformance::{Case, CaseCall, cases, registry};

fn call(spec: &CaseCall, registry: &Registry) -> Call {
    let function = registry.aggregate(&spec.function).unwrap();
    let call = function.of(spec.columns.iter().map(String::as_str));
    let call = spec.constants.iter().fold(call, |call, constant| match constant {
        Json::String(text) => call.constant(text.as_str()),
        number => call.constant(number.as_i64().unwrap()),
    });
    spec.filter.as_deref().into_iter().fold(call, Call::filter).order_by(spec.order_by.as_deref())
}

fn query(case: &Case, batches: Vec<RecordBatch>, registry: &Registry) -> Aggregation {
    let keys = case.by.iter().map(String::as_str);
    let calls = case.calls.iter().map(|spec| call(spec, registry));
    Frame::from_batches(batches).unwrap().group_by(keys).agg(calls)
}

fn check_all(setting: &str, run: impl Fn(&Case, &Registry) -> Result<Table>) {
    let registry = registry();
    for case in cases().iter().filter(|case| !case.needs_sql()) {
        let outcome = run(case, &registry).map(|table| table.batches().to_vec());
        case.check(setting, outcome.map_err(|error| error.to_string()));
    }
}

#[test]
fn on_one_thread() {
    check_all("one thread", |case, registry| {
        query(case, case.batches(), registry).threads(1).collect()
    });
}

#[test]
fn through_a_partial_result_of_each_partition() {
    check_all("partial results", |case, registry| {
        let partial = |batch| query(case, vec![batch], registry).partial();
        let states = case.batches().into_iter().map(partial).collect::<Result<Vec<_>>>()?;
        Aggregation::from_states(states, registry).collect()
    });
}

#[test]
fn with_the_partial_stage_skipped() {
    let tuning = Tuning { task_rows: 4, step_rows: 1, trial_groups: 1, ..Tuning::default() };
    check_all("skipping", |case, registry| {
        query(case, case.batches(), registry).tuned(&tuning).threads(3).collect()
    });
    assert!(tuning.trace.reached(Path::PassThrough));
}

#[test]
fn with_spilling() {
    let tuning = Tuning { task_rows: 1, ..Tuning::default() };
    check_all("spilling", |case, registry| {
        let limit = if case.by.is_empty() { usize::MAX } else { 1200 };
        query(case, case.batches(), registry).tuned(&tuning).memory_limit(limit).collect()
    });
    assert!(tuning.trace.reached(Path::Spill));
}
