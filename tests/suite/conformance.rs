//! The conformance cases that need no SQL, on the runtime.

use serde_json::Value as Json;
use udaf::arrow::array::RecordBatch;
use udaf::prelude::*;
use udaf::{Aggregation, Call, Result};
use udaf_conformance::{Case, CaseCall, cases, generated, registry, seeds};
use udaf_runtime::__testing::{Path, Tuning};

use crate::support::column;

fn call(spec: &CaseCall, registry: &Registry) -> Call {
    let function = registry.aggregate(&spec.function).unwrap();
    let call = function.of(spec.columns.iter().map(String::as_str));
    let call = spec.constants.iter().fold(call, |call, constant| match constant {
        Json::String(text) => call.constant(text.as_str()),
        number => call.constant(number.as_i64().unwrap()),
    });
    let call = if spec.distinct { call.distinct() } else { call };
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
fn generated_cases_agree_with_a_plain_fold() {
    let (registry, lacks) =
        (registry(), ["windows", "frames", "grouping sets", "pivot", "joins", "companions"]);
    for seed in seeds(60) {
        let case = generated(seed, &lacks);
        let whole = || query(&case, case.batches(), &registry);
        let tuning = Tuning { task_rows: 256, trial_groups: 16, ..Tuning::default() };
        let partial = |batch| query(&case, vec![batch], &registry).partial();
        let outcome = match seed % 3 {
            0 => whole().collect(),
            1 => whole().tuned(&tuning).threads(3).collect(),
            _ => case
                .batches()
                .into_iter()
                .map(partial)
                .collect::<Result<Vec<_>>>()
                .and_then(|states| Aggregation::from_states(states, &registry).collect()),
        };
        case.check(
            "the runtime",
            outcome.map(|table| table.batches().to_vec()).map_err(|error| error.to_string()),
        );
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

/// Each case runs for many copies of its table at once, so that its own groups outgrow the limit.
#[test]
fn with_spilling() {
    const COPIES: usize = 300;
    let registry = registry();
    let has_rows = |case: &Case| case.batches().iter().any(|batch| batch.num_rows() > 0);
    for case in cases().iter().filter(|case| !case.needs_sql() && has_rows(case)) {
        let copy = |batch: &RecordBatch, copy: usize| {
            let names = batch.schema_ref().fields().iter().map(|field| field.name().as_str());
            let ids = ("copy", column(vec![copy; batch.num_rows()]));
            let columns = names.zip(batch.columns().to_vec()).chain([ids]);
            RecordBatch::try_from_iter_with_nullable(columns.map(|(name, c)| (name, c, true)))
        };
        let batches = case.batches();
        let copies = batches.iter().flat_map(|batch| (0..COPIES).map(move |id| copy(batch, id)));
        let tuning = Tuning { task_rows: 64, ..Tuning::default() };
        let query = Frame::from_batches(copies.map(Result::unwrap))
            .unwrap()
            .group_by(["copy"].into_iter().chain(case.by.iter().map(String::as_str)))
            .agg(case.calls.iter().map(|spec| call(spec, &registry)));
        let without_copy = |batch: &RecordBatch| {
            batch.project(&(1..batch.num_columns()).collect::<Vec<_>>()).unwrap()
        };
        let outcome = query.tuned(&tuning).memory_limit(6000).collect();
        let outcome = outcome.map(|table| table.batches().iter().map(without_copy).collect());
        case.check_copies("spilling", COPIES, outcome.map_err(|error| error.to_string()));
        assert!(case.error.is_some() || tuning.trace.reached(Path::Spill), "{}", case.name);
    }
}
