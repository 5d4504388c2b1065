//! A stored state as input to an aggregation, if it fits.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::{RecordBatch, new_empty_array};
use arrow_schema::DataType;
use udaf_core::__private::names::{self, quote};
use udaf_core::__private::types::{check_readable, children};
use udaf_core::{Result, error};

use super::call::PlannedCall;
use super::program::Program;
use super::scope::{Rule, Scope};
use crate::batch::Batch;
use crate::state::{CallRecord, State};
use crate::types::plain_type;

pub(crate) struct StoredInput {
    pub(crate) state: State,
    /// From the stored keys to the aggregation's.
    keys: Program,
    pub(super) key_types: Vec<DataType>,
    /// The stored column of each call's buffers.
    buffers: Vec<usize>,
}

impl StoredInput {
    pub(super) fn new(
        state: &State,
        scope: &Scope,
        key_slots: &[usize],
        calls: &[PlannedCall],
        filters: &[String],
    ) -> Result<Self> {
        let manifest = state.manifest();
        if manifest.filters != filters {
            let describe = |filters: &[String]| {
                if filters.is_empty() {
                    "none".to_owned()
                } else {
                    names::list(filters.iter().map(String::as_str))
                }
            };
            return Err(error!(
                State,
                "the state's filter is {}, but here it is {}",
                describe(&manifest.filters),
                describe(filters)
            ));
        }
        let keys = Program::new(scope, key_slots.to_vec(), Vec::new(), |slot| {
            match manifest.keys.iter().position(|key| key.expression == slot.expression) {
                None if matches!(slot.rule, Rule::Source(_)) => {
                    let stored =
                        names::list(manifest.keys.iter().map(|key| key.expression.as_str()));
                    Err(error!(
                        State,
                        "the state is not grouped by {}; its keys are [{stored}]",
                        quote(slot.field.name())
                    ))
                }
                position => Ok(position),
            }
        })?;
        let wanted: BTreeSet<String> = scope.expressions(key_slots).into_iter().collect();
        if manifest.keys.iter().any(|key| !wanted.contains(&key.expression))
            && let Some(call) = calls.iter().find(|call| call.bound.signature().ordered)
        {
            return Err(error!(
                State,
                "cannot roll up {}: it is ordered, and the state does not know the order between \
                 its groups",
                call.record.describe()
            ));
        }
        let no_keys = keys
            .columns
            .iter()
            .map(|&column| new_empty_array(state.schema().field(column).data_type()));
        let key_types = keys
            .run(Batch { columns: no_keys.collect(), rows: 0 })?
            .columns
            .iter()
            .map(|column| plain_type(column.data_type()))
            .collect();
        let buffers = calls.iter().map(|call| buffer_column(state, call)).collect::<Result<_>>()?;
        Ok(Self { state: state.clone(), keys, key_types, buffers })
    }

    /// The aggregation's keys, then its buffers.
    pub(crate) fn convert(&self, stored: &RecordBatch) -> Result<Batch> {
        let pick = |columns: &[usize]| {
            columns.iter().map(|&column| Arc::clone(stored.column(column))).collect::<Vec<_>>()
        };
        let mut batch =
            self.keys.run(Batch { columns: pick(&self.keys.columns), rows: stored.num_rows() })?;
        batch.columns.extend(pick(&self.buffers));
        Ok(batch)
    }
}

fn buffer_column(state: &State, call: &PlannedCall) -> Result<usize> {
    let (manifest, own) = (state.manifest(), &call.record);
    let is_alike = |stored: &CallRecord| {
        (&stored.aggregate, &stored.arguments, &stored.filter, &stored.order)
            == (&own.aggregate, &own.arguments, &own.filter, &own.order)
    };
    let rebound = |stored| PlannedCall::recorded(&call.function, stored).ok();
    let found =
        manifest.aggregates.iter().enumerate().filter(|(_, stored)| is_alike(stored)).find_map(
            |(position, stored)| {
                rebound(stored)
                    .filter(|today| today.record.constants == own.constants)
                    .map(|today| (position, stored, today))
            },
        );
    let Some((position, stored, today)) = found else {
        let held: Vec<String> = manifest.aggregates.iter().map(CallRecord::describe).collect();
        return Err(error!(
            State,
            "the state does not hold {}; it holds {}",
            own.describe(),
            held.join(", ")
        ));
    };
    let column = manifest.keys.len() + position;
    if state.group_count() == 0 {
        return Ok(column);
    }
    let check = || {
        if today.bound.fingerprint() != call.bound.fingerprint() {
            return Err(error!(
                State,
                "the state was made from ({}), but here the arguments are ({})",
                stored.argument_types.join(", "),
                own.argument_types.join(", ")
            ));
        }
        if stored.version != own.version {
            return Err(error!(
                State,
                "the state has version {} of its buffer, but the aggregate is at version {}",
                stored.version,
                own.version
            ));
        }
        check_readable(
            &children(state.schema().field(column).data_type()).into(),
            &call.bound.signature().buffer,
        )
    };
    check().map(|()| column).map_err(|error| error.within(own.describe()))
}
