//! What the JVM can ask for. `Native.scala` has the same operations, in the same order.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use serde_json::{Value as Json, json};
use udaf::arrow::buffer::Buffer;
use udaf::engine::{OperandList, error};
use udaf::{Registry, Result};

use crate::call::SparkCall;
use crate::groups::Groups;
use crate::operator::{Layout, Operator};
use crate::window::Window;

const LIST: i32 = 0;
const DESCRIBE: i32 = 1;
const COMPACT: i32 = 2;
const RESULT: i32 = 3;
const OPEN_GROUPS: i32 = 4;
const OPEN_WINDOW: i32 = 5;
const ADD: i32 = 6;
const TAKE: i32 = 7;
const CLOSE: i32 = 8;

/// Past this many, the calls are forgotten. One that is still running is bound again.
const MOST_CALLS_KEPT: usize = 256;

pub(crate) struct Library {
    registry: Registry,
    /// By their descriptions.
    calls: RwLock<udaf::collections::HashMap<Vec<u8>, Arc<SparkCall>>>,
    /// Those of the running tasks, by number.
    operators: Mutex<HashMap<Vec<u8>, SharedOperator>>,
    operators_opened: AtomicU64,
}

type SharedOperator = Arc<Mutex<dyn Operator>>;

impl Library {
    pub(crate) fn new(registry: Registry) -> Self {
        Self {
            registry,
            calls: RwLock::default(),
            operators: Mutex::default(),
            operators_opened: AtomicU64::new(0),
        }
    }

    /// `subject` is the description of a call or an operator, or the number of an operator that is open.
    pub(crate) fn answer(&self, operation: i32, subject: &[u8], data: &Buffer) -> Result<Vec<u8>> {
        let operators = || self.operators.lock().unwrap_or_else(PoisonError::into_inner);
        let open = |operator: SharedOperator| {
            let id = self.operators_opened.fetch_add(1, Relaxed).to_le_bytes().to_vec();
            operators().insert(id.clone(), operator);
            Ok(id)
        };
        let bind = |description: &[u8]| self.call(description);
        match operation {
            LIST => Ok(self.list().to_string().into()),
            DESCRIBE => Ok(self.call(subject)?.describe()?.to_string().into()),
            COMPACT => self.call(subject)?.fold(data)?.state_value(),
            RESULT => self.call(subject)?.result(data),
            OPEN_GROUPS => open(Arc::new(Mutex::new(Groups::new(Layout::new(subject, bind)?)?))),
            OPEN_WINDOW => open(Arc::new(Mutex::new(Window::new(Layout::new(subject, bind)?)?))),
            ADD | TAKE => {
                let shared = operators().get(subject).cloned();
                let shared = shared.ok_or_else(|| error!(Cancelled, "the task has ended"))?;
                let mut operator = shared.lock().unwrap_or_else(PoisonError::into_inner);
                if operation == ADD { operator.add(data) } else { operator.take(data[0]) }
            }
            CLOSE => {
                // It is freed once the lock is.
                let _operator = operators().remove(subject);
                Ok(Vec::new())
            }
            _ => Err(error!(Plan, "the jar's two halves are of different releases")),
        }
    }

    fn list(&self) -> Json {
        let aggregates = self.registry.aggregates_with_companions().map(|function| {
            let usage = function.summaries();
            let names =
                |list: &OperandList<'_>| list.fields().map(|own| own.name().clone()).collect();
            let operands: Vec<Vec<_>> = function.operand_lists().iter().map(names).collect();
            json!({
                "name": function.name(),
                "usage": format!("{} - {}", usage.join(", "), function.doc()),
                "scalar": false,
                "volatile": function.is_volatile(),
                "constants": function.signatures().map(|own| own.constants.len()).max(),
                "operands": operands,
            })
        });
        let scalars = self.registry.scalars_with_companions().map(|function| {
            let (name, usage, volatile) = (function.name(), function.doc(), function.is_volatile());
            json!({"name": name, "usage": usage, "scalar": true, "volatile": volatile, "constants": 0, "operands": []})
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
}
