//! What the JVM can ask for. `Native.scala` has the same operations, in the same order.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use serde_json::{Value as Json, json};
use udaf::arrow::buffer::Buffer;
use udaf::engine::{BoundAggregate, error};
use udaf::{Registry, Result};

use crate::call::{Function, SparkCall};
use crate::stage::Stage;

const LIST: i32 = 0;
const DESCRIBE: i32 = 1;
const COMPACT: i32 = 2;
const RESULT: i32 = 3;
const OPEN: i32 = 4;
const ADD_ROWS: i32 = 5;
const ADD_COLUMNS: i32 = 6;
const TAKE: i32 = 7;
const CLOSE: i32 = 8;
const ABRIDGE: i32 = 9;

/// Past this many, the calls are forgotten. One that is still running is bound again.
const MOST_CALLS_KEPT: usize = 256;

pub(crate) struct Library {
    registry: Registry,
    /// By their descriptions.
    calls: RwLock<udaf::collections::HashMap<Vec<u8>, Arc<SparkCall>>>,
    /// Those of the running tasks, by number.
    stages: Mutex<HashMap<Vec<u8>, Arc<Mutex<Stage>>>>,
    stages_opened: AtomicU64,
}

impl Library {
    pub(crate) fn new(registry: Registry) -> Self {
        Self {
            registry,
            calls: RwLock::default(),
            stages: Mutex::default(),
            stages_opened: AtomicU64::new(0),
        }
    }

    /// `subject` is the description of a call or a stage, or the number of a stage that is open.
    pub(crate) fn answer(&self, operation: i32, subject: &[u8], data: &Buffer) -> Result<Vec<u8>> {
        let stages = || self.stages.lock().unwrap_or_else(PoisonError::into_inner);
        let on_stage = |work: &dyn Fn(&mut Stage) -> Result<Vec<u8>>| {
            let stage = stages()
                .get(subject)
                .cloned()
                .ok_or_else(|| error!(Cancelled, "the task has ended"))?;
            work(&mut stage.lock().unwrap_or_else(PoisonError::into_inner))
        };
        let number = |bytes: usize| (bytes as u64).to_le_bytes().to_vec();
        match operation {
            LIST => Ok(self.list().to_string().into()),
            DESCRIBE => Ok(self.call(subject)?.describe()?.to_string().into()),
            COMPACT => self
                .aggregate(subject)
                .and_then(|(call, bound)| call.fold(&bound, data)?.state_value()),
            ABRIDGE => self
                .aggregate(subject)
                .and_then(|(call, bound)| call.fold(&bound, data)?.abridged()?.state_value()),
            RESULT => self.call(subject)?.result(data),
            OPEN => {
                let stage = Stage::new(subject, |call| Ok(self.aggregate(call)?.1))?;
                let id = self.stages_opened.fetch_add(1, Relaxed).to_le_bytes().to_vec();
                stages().insert(id.clone(), Arc::new(Mutex::new(stage)));
                Ok(id)
            }
            ADD_ROWS => on_stage(&|stage| stage.add_rows(data).map(number)),
            ADD_COLUMNS => on_stage(&|stage| stage.add_columns(data).map(number)),
            TAKE => on_stage(&Stage::take),
            CLOSE => {
                // It is freed once the lock is.
                let _stage = stages().remove(subject);
                Ok(Vec::new())
            }
            _ => Err(error!(Plan, "the jar's two halves are of different releases")),
        }
    }

    fn list(&self) -> Json {
        let aggregates = self.registry.aggregates_with_companions().map(|function| {
            let usage = function.summaries();
            json!({
                "name": function.name(),
                "usage": format!("{} - {}", usage.join(", "), function.doc()),
                "scalar": false,
                "volatile": function.is_volatile(),
                "constants": function.signatures().map(|own| own.constants.len()).max(),
            })
        });
        let scalars = self.registry.scalars_with_companions().map(|function| {
            let (name, usage, volatile) = (function.name(), function.doc(), function.is_volatile());
            json!({"name": name, "usage": usage, "scalar": true, "volatile": volatile, "constants": 0})
        });
        aggregates.chain(scalars).collect()
    }

    fn call(&self, description: &[u8]) -> Result<Arc<SparkCall>> {
        if let Some(call) =
            self.calls.read().unwrap_or_else(PoisonError::into_inner).get(description)
        {
            return Ok(Arc::clone(call));
        }
        let call = Arc::new(SparkCall::new(&self.registry, description)?);
        let mut calls = self.calls.write().unwrap_or_else(PoisonError::into_inner);
        if calls.len() >= MOST_CALLS_KEPT {
            calls.clear();
        }
        calls.insert(description.to_vec(), Arc::clone(&call));
        Ok(call)
    }

    fn aggregate(&self, description: &[u8]) -> Result<(Arc<SparkCall>, Arc<BoundAggregate>)> {
        let call = self.call(description)?;
        match &call.function {
            Function::Aggregate(bound) => Ok((Arc::clone(&call), Arc::clone(bound))),
            Function::Scalar(bound) => Err(error!(Plan, "`{}` is not an aggregate", bound.name())),
        }
    }
}
