//! Whether a difference on seeded rows or large parts has an innocent cause.
//!
//! A correct aggregate may overflow there, round, or start to approximate. Each of these shows in
//! `reduce` alone, so the tests here run it without `merge` and look at what the buffer holds.

use std::collections::HashSet;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Fields};

use super::axis::Axis;
use super::draw::Random;
use super::equality::{are_within, holds, tolerance};
use super::law::{Pair, Way, fold};
use super::leaves::Leaves;
use super::trial::{Case, Trial};
use crate::panic::catch_panic;
use crate::types::{children, list_element};
use crate::{Error, ErrorKind, Value, value};

/// The error that is allowed a buffer which only `merge` compresses.
const COMPRESSION_ERROR: f64 = 0.05;

/// What `reduce` alone does with some rows, from the least doubt to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Nature {
    Exact,
    /// The buffer keeps some of the rows, and their order decides which.
    Selective,
    /// The order of the rows changes the result, though the aggregate is not `ordered`.
    Approximate,
}

pub(super) fn is_overflow(error: &Error) -> bool {
    let message = error.to_string().to_lowercase();
    ["overflow", "tryfrominterror"].iter().any(|word| message.contains(word))
}

fn leaves(trial: &Trial<'_>, way: &Way) -> Option<Leaves> {
    trial.contents(way).ok().map(|contents| Leaves::of(&contents))
}

/// How far floats may be off, which grows as the values get close together for their size.
fn slack(trial: &Trial<'_>) -> f64 {
    let signature = trial.subject.signature();
    let is_single = holds(&signature.buffer_type(), &|inner| *inner == DataType::Float32);
    let rows = Value::List(trial.case.rows.iter().cloned().map(Value::Struct).collect());
    let [numbers, times] = Leaves::of(&rows).sorted().crowding();
    let precision = if is_single { f32::EPSILON.into() } else { f64::EPSILON };
    tolerance(signature).max(1e-7) + 32.0 * (numbers * precision + times * f64::EPSILON)
}

fn differ(trial: &Trial<'_>, left: &ArrayRef, right: &ArrayRef) -> bool {
    let is_beyond = |tolerance| matches!(are_within(left, right, tolerance), Ok(false));
    let given = trial.subject.equality.as_ref();
    is_beyond(1e-9)
        && given.is_none_or(|are_equal| matches!(catch_panic(|| are_equal(left, right)), Ok(false)))
        && is_beyond(slack(trial))
}

/// An error decides nothing, since it may be a limit that the aggregate sets. A panic does, unless
/// it is an overflow or `reduce` alone fails too.
pub(super) fn disagree(trial: &Trial<'_>, pair: &Pair) -> bool {
    match pair.each_ref().map(|way| trial.result(way)) {
        [Ok(left), Ok(right)] => differ(trial, &left, &right),
        [Ok(_), Err(error)] | [Err(error), Ok(_)] => {
            error.kind() == ErrorKind::Panic
                && !is_overflow(&error)
                && trial.folds().iter().all(|way| trial.result(way).is_ok())
        }
        _ => false,
    }
}

/// What `reduce` alone holds at the end of each part, and on the way where that is cheap.
fn history(trial: &Trial<'_>) -> Vec<Value> {
    let count = trial.case.rows.len();
    let starts = trial.case.parts().map(|part| part.start);
    let stride = if count > 48 && has_collection(trial) { count } else { count.div_ceil(48) };
    let is_end = |end: &usize| end.is_multiple_of(stride) || *end == count || starts.contains(end);
    let runs: HashSet<_> = starts
        .into_iter()
        .flat_map(|start| (start + 1..=count).filter(is_end).map(move |end| start..end))
        .collect();
    runs.iter().filter_map(|run| trial.contents(&fold(run)).ok()).collect()
}

pub(super) fn has_run_out_of_range(trial: &Trial<'_>) -> bool {
    let (fields, Ok(zero)) = (&trial.subject.signature().buffer, trial.contents(&Way::Zero)) else {
        return false;
    };
    let can_run_out = holds(&trial.subject.signature().buffer_type(), &DataType::is_numeric);
    let overflows = Leaves::of(&zero).overflows();
    can_run_out
        && history(trial).iter().any(|buffer| {
            is_near_limit(fields, buffer, &zero) || Leaves::of(buffer).overflows() > overflows
        })
}

/// Whether the two buffers differ only as floats do that were added up in another order.
pub(super) fn is_rounding(trial: &Trial<'_>, pair: &Pair) -> bool {
    if !holds(&trial.subject.signature().buffer_type(), &DataType::is_floating) {
        return false;
    }
    let [Some(left), Some(right)] = pair.each_ref().map(|way| leaves(trial, way)) else {
        return false;
    };
    let history = || history(trial).iter().map(Leaves::of).collect::<Vec<_>>();
    left.len() == right.len() && left.differ_by_rounding(&right, &history(), slack(trial))
}

/// Whether an integer may have saturated. A signed one may have come back a little since.
fn is_near_limit(fields: &Fields, buffer: &Value, zero: &Value) -> bool {
    fn is_narrow(field: &Field) -> bool {
        field.data_type().primitive_width().is_some_and(|bytes| bytes <= 2)
    }
    fn element_of(zero: &Value) -> &Value {
        if let Value::List(zeros) = zero { zeros.first().unwrap_or(zero) } else { zero }
    }
    fn test(data_type: &DataType, value: &Value, zero: &Value) -> bool {
        let inner = children(data_type);
        match (value, Axis::of(data_type)) {
            _ if value == zero => false,
            (Value::Int(number), Some(Axis { low: 0, high, .. })) => *number == high,
            (Value::Int(number), Some(Axis { high, .. })) => {
                high - number.saturating_abs() <= (high / 4).min(1 << 20)
            }
            (Value::Struct(values), _) => values.iter().enumerate().any(|(index, value)| {
                let zero = if let Value::Struct(zeros) = zero { &zeros[index] } else { zero };
                test(inner[index].data_type(), value, zero)
            }),
            // Wider integers in a collection are more likely hashes than sums at their limit.
            (Value::List(values), _) if is_narrow(&inner[0]) => {
                values.iter().any(|value| test(inner[0].data_type(), value, element_of(zero)))
            }
            (Value::Map(entries), _) if is_narrow(&inner[1]) => {
                entries.iter().any(|(_, value)| test(inner[1].data_type(), value, &Value::Null))
            }
            _ => false,
        }
    }
    test(&DataType::Struct(fields.clone()), buffer, zero)
}

/// Whether the buffer holds no more than a sketch of any use would keep exactly.
pub(super) fn is_small(trial: &Trial<'_>) -> bool {
    let size = |way| leaves(trial, &way).map_or(0, |leaves| leaves.len());
    trial.case.rows.len() <= 6 && size(trial.sequential()) <= size(Way::Zero) + 256
}

/// The same rows in other orders. Sorted ones take a sum as far as it can go.
fn reorderings(case: &Case) -> impl Iterator<Item = Case> {
    let mut random = Random(0);
    (0..if case.rows.len() <= 200 { 16 } else { 4 }).map(move |index| {
        let mut rows = case.rows.clone();
        match index {
            1 => rows.sort(),
            2 => rows.sort_by(|left, right| right.cmp(left)),
            4 => rows.reverse(),
            _ => random.shuffle(&mut rows),
        }
        Case::whole(rows)
    })
}

pub(super) fn depends_on_order(trial: &Trial<'_>) -> bool {
    let (subject, all) = (trial.subject, trial.sequential());
    let (Ok(first), false) = (trial.result(&all), subject.signature().ordered) else {
        return false;
    };
    reorderings(trial.case).any(|case| match subject.on(&case).result(&all) {
        Ok(other) => differ(trial, &first, &other),
        Err(_) => true,
    })
}

fn has_collection(trial: &Trial<'_>) -> bool {
    holds(&trial.subject.signature().buffer_type(), &|inner| {
        list_element(inner).is_some() || matches!(inner, DataType::Map(..) | DataType::Binary)
    })
}

fn is_selective(trial: &Trial<'_>) -> bool {
    let (all, count) = (trial.sequential(), trial.case.rows.len());
    if !has_collection(trial) {
        return false;
    }
    let Some(whole) = leaves(trial, &all) else { return false };
    let quarters = (0..4).map(|index| fold(&(index * count / 4..(index + 1) * count / 4)));
    let apart: usize = quarters.filter_map(|way| Some(leaves(trial, &way)?.len())).sum();
    if whole.len() >= count / 2 && whole.len() >= apart * 4 / 5 {
        return false;
    }
    let (whole, slack) = (whole.sorted(), slack(trial));
    reorderings(trial.case).take(3).any(|case| {
        let other = leaves(&trial.subject.on(&case), &all);
        other.is_none_or(|other| !whole.are_close(&other.sorted(), slack))
    })
}

pub(super) fn nature(trial: &Trial<'_>) -> Nature {
    if depends_on_order(trial) {
        Nature::Approximate
    } else if is_selective(trial) {
        Nature::Selective
    } else {
        Nature::Exact
    }
}

/// Whether the results are near each other, and one buffer is a compressed form of the other.
pub(super) fn is_compressed(trial: &Trial<'_>, pair: &Pair) -> bool {
    let result = |way| Some(Leaves::of(&value::read(&trial.result(way).ok()?, 0).ok()?));
    let [Some(left), Some(right)] = pair.each_ref().map(result) else { return false };
    let can_blur = holds(&trial.subject.signature().buffer_type(), &|inner| {
        inner.is_floating() || inner.is_binary()
    });
    let [a, b, _] = trial.case.parts();
    let ways = [fold(&(a.start..b.end)), fold(&a).merge(fold(&b))];
    left.are_near(&right, COMPRESSION_ERROR)
        && matches!(ways.map(|way| leaves(trial, &way)), [Some(folded), Some(merged)]
            if (can_blur && merged.len() != folded.len()) || merged.fills_another_field_than(&folded))
}

/// Whether `merge` keeps to another size than `reduce`, which no choice of rows explains: it drops
/// values when one side is empty, or exceeds a size that `reduce` has long stayed at.
pub(super) fn has_another_limit(trial: &Trial<'_>) -> bool {
    let size = |way: &Way| leaves(trial, way).map(|leaves| leaves.len());
    let ([a, b, _], count) = (trial.case.parts(), trial.case.rows.len());
    let drops = |part| {
        let pair = [fold(part), Way::Zero.merge(fold(part))];
        size(&pair[1]) < size(&pair[0]) && disagree(trial, &pair) && !is_compressed(trial, &pair)
    };
    let limit = size(&trial.sequential());
    let merged = size(&fold(&a).merge(fold(&b)));
    drops(&a)
        || drops(&b)
        || (merged > limit.map(|limit| limit + limit / 3)
            && [7, 11, 13].iter().all(|share| size(&fold(&(0..count * share / 16))) == limit))
}
