//! Binding at the first row, for engines that have no planning step.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_schema::{DataType, Fields, TimeUnit};

use super::{BoundAggregate, Operand};
use crate::types::{
    DECIMAL_DIGITS, DURATION, INSTANT_ZONE, INT128, TIME, TIMESTAMP, children, has_variables,
};
use crate::{AggregateFunction, Result, Value, value};

/// A call that is forgotten is bound again, and still shares states with its earlier self.
const MOST_CALLS_KEPT: usize = 32;
/// Choices multiply, so no more lists of types than this are tried on a state value.
const MOST_TRIALS: usize = 4096;

/// An operand's type, and its value if it is a constant.
type Key = Vec<(DataType, Option<Value>)>;
type Recent = VecDeque<(Key, Arc<BoundAggregate>)>;

/// One function with its latest calls, so that it can be bound again for each batch or group.
#[derive(Debug)]
pub struct CallCache {
    function: AggregateFunction,
    recent: Mutex<Recent>,
}

impl CallCache {
    /// A cache with no calls.
    pub fn new(function: AggregateFunction) -> Self {
        Self { function, recent: Mutex::default() }
    }

    /// The function.
    pub fn function(&self) -> &AggregateFunction {
        &self.function
    }

    /// Like [`AggregateFunction::bind`]. The names of columns do not tell calls apart.
    pub fn bind(&self, operands: &[Operand]) -> Result<Arc<BoundAggregate>> {
        self.cached(key(operands)?, |_| true, || self.function.bind(operands))
    }

    /// The call of `f_merge` that takes this state value, for an engine that has no typed NULL.
    ///
    /// The argument types are found by trial, among the declared ones and, for an
    /// [`Any`](crate::Any), those that are not nested.
    pub fn bind_to_state(
        &self,
        state: &[u8],
        constants: &[Operand],
    ) -> Result<Arc<BoundAggregate>> {
        let takes = |call: &BoundAggregate| call.takes_state(state);
        self.cached(key(constants)?, takes, || {
            let lists = self.function.signatures().flat_map(|own| choices(&own.input));
            let mut outcomes = lists.take(MOST_TRIALS).map(|types| {
                let columns = [DataType::Binary].into_iter().chain(types);
                let columns = columns.map(|data_type| Operand::column("state", data_type));
                self.function.bind(&columns.chain(constants.to_vec()).collect::<Vec<_>>())
            });
            // If none takes it, the first says why when it is given the value.
            let first = outcomes.next().expect("a function has an overload");
            match first.as_deref().is_ok_and(takes) {
                true => first,
                false => outcomes.flatten().find(|call| takes(call)).map_or(first, Ok),
            }
        })
    }

    fn cached(
        &self,
        key: Key,
        fits: impl Fn(&BoundAggregate) -> bool,
        bind: impl FnOnce() -> Result<Arc<BoundAggregate>>,
    ) -> Result<Arc<BoundAggregate>> {
        let mut recent = self.recent();
        if let Some((_, call)) = recent.iter().find(|(known, call)| *known == key && fits(call)) {
            return Ok(Arc::clone(call));
        }
        let call = bind()?;
        recent.truncate(MOST_CALLS_KEPT - 1);
        recent.push_front((key, Arc::clone(&call)));
        Ok(call)
    }

    fn recent(&self) -> MutexGuard<'_, Recent> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn key(operands: &[Operand]) -> Result<Key> {
    let part = |operand: &Operand| {
        let constant = operand.constant.as_ref().map(|constant| value::read(constant, 0));
        Ok((operand.data_type.clone(), constant.transpose()?))
    };
    operands.iter().map(part).collect()
}

/// Each list of types that these arguments may have had.
fn choices(arguments: &Fields) -> Vec<Vec<DataType>> {
    arguments.iter().fold(vec![Vec::new()], |lists, argument| {
        let types = match argument.data_type() {
            open if has_variables(open) && children(open).is_empty() => leaves(),
            declared => vec![declared.clone()],
        };
        let longer = |own: &DataType| {
            lists.iter().map(|list| [list, std::slice::from_ref(own)].concat()).collect::<Vec<_>>()
        };
        types.iter().flat_map(longer).take(MOST_TRIALS).collect()
    })
}

fn leaves() -> Vec<DataType> {
    use DataType::*;
    let zone = || Some(INSTANT_ZONE.into());
    let times = [
        Date32,
        TIMESTAMP,
        DURATION,
        TIME,
        Timestamp(TimeUnit::Microsecond, zone()),
        Timestamp(TimeUnit::Nanosecond, None),
        Timestamp(TimeUnit::Nanosecond, zone()),
    ];
    let decimals = (0..=DECIMAL_DIGITS as i8).map(|scale| Decimal128(DECIMAL_DIGITS, scale));
    let plain = [Int64, Float64, Utf8, Binary, Boolean, UInt64, INT128];
    plain.into_iter().chain(times).chain(decimals).collect()
}
