//! Binding at the first row, for engines that have no planning step.

use std::collections::VecDeque;
use std::sync::{Arc, PoisonError, RwLock};

use arrow_schema::DataType;

use crate::bound::BoundAggregate;
use crate::overload::operand::Operand;
use crate::types::{holds, widened};
use crate::value::collation::Collation;
use crate::{AggregateFunction, Result, Value, value};

/// A call that is forgotten is bound again, and still shares states with its earlier self.
const MOST_CALLS_KEPT: usize = 32;
/// An operand's type, its collation, and the text of its value if it is a constant.
type Key = Vec<(DataType, Option<(u8, u32)>, Option<String>)>;
type Recent = VecDeque<(Key, Arc<BoundAggregate>)>;

/// One function with its latest calls, so that it can be bound again for each batch or group.
#[derive(Debug)]
pub struct CallCache {
    function: AggregateFunction,
    recent: RwLock<Recent>,
}

impl CallCache {
    /// A cache with no calls.
    pub fn new(function: AggregateFunction) -> Self {
        Self { function, recent: RwLock::default() }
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
        let takes =
            |call: &BoundAggregate| call.takes_state(state) || !self.function.is_overloaded();
        let collation = Collation::current();
        let mut key = key(constants)?;
        // No constant has an empty text, so this is never the key of a call from `bind`.
        key.push((DataType::Null, collation.map(Collation::key), Some(String::new())));
        self.cached(key, takes, || {
            // If none has made it, the first says why when it is given the value.
            let origin = self.function.state_origins(Vec::new(), constants).origin_of(state);
            let first =
                self.function.signatures().find(|own| own.constants.len() == constants.len());
            let types: Vec<DataType> = match (&origin, first) {
                _ if !self.function.is_overloaded() => Vec::new(),
                (Some(origin), _) => {
                    origin.signature.input.iter().map(|own| own.data_type().clone()).collect()
                }
                (None, first) => vec![DataType::Null; first.map_or(0, |own| own.input.len())],
            };
            let columns = [DataType::Binary].into_iter().chain(types);
            let columns = columns.map(state_operand);
            self.function.bind(&columns.chain(constants.to_vec()).collect::<Vec<_>>())
        })
    }

    fn cached(
        &self,
        key: Key,
        fits: impl Fn(&BoundAggregate) -> bool,
        bind: impl FnOnce() -> Result<Arc<BoundAggregate>>,
    ) -> Result<Arc<BoundAggregate>> {
        let find = |recent: &Recent| {
            let found = recent.iter().find(|(known, call)| *known == key && fits(call));
            found.map(|(_, call)| Arc::clone(call))
        };
        if let Some(call) = find(&self.recent.read().unwrap_or_else(PoisonError::into_inner)) {
            return Ok(call);
        }
        let mut recent = self.recent.write().unwrap_or_else(PoisonError::into_inner);
        // Another thread may have bound it since.
        if let Some(call) = find(&recent) {
            return Ok(call);
        }
        let call = bind()?;
        recent.truncate(MOST_CALLS_KEPT - 1);
        recent.push_front((key, Arc::clone(&call)));
        Ok(call)
    }
}

/// A state value or a typed NULL, with the collation of the scalar call that is running.
pub(super) fn state_operand(data_type: DataType) -> Operand {
    let collation = Collation::current().filter(|_| holds(&widened(&data_type), &DataType::Utf8));
    Operand::column("state", data_type).collated(collation)
}

fn key(operands: &[Operand]) -> Result<Key> {
    let part = |operand: &Operand| {
        let constant = operand.constant.as_ref().map(|constant| value::read(constant, 0));
        // Values would compare under the collation of any call around this one.
        let text = constant.transpose()?.map(|own: Value| format!("{own:?}"));
        Ok((operand.data_type.clone(), operand.collation.map(|own| own.key()), text))
    };
    operands.iter().map(part).collect()
}
