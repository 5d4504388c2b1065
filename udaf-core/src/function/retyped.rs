//! A call whose types only its values tell: the scale of numerics, or what state values were made of.
//!
//! Each group is a call of its own types. When a wider one comes, its buffer is converted.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, UInt32Array};
use arrow_schema::{DataType, Field, Fields};
use arrow_select::take::take_arrays;

use super::bound::BoundAggregate;
use super::kin::Kin;
use super::operand::Operand;
use crate::aggregate::Other;
use crate::column::Heap;
use crate::engine::CallCache;
use crate::kernel::Logic;
use crate::kernel::rows::{Groups, Targets};
use crate::types::nested::struct_array;
use crate::types::sql::places;
use crate::types::{DECIMAL_DIGITS, NUMERIC, children, conform, replaced, type_name};
use crate::value::{self, Retyping};
use crate::{Accumulator, Result, error};

pub(super) struct Retyped {
    pub(super) calls: CallCache,
    pub(super) kin: Kin,
    /// The arguments as they were given, each with whether a variable stands for its type.
    pub(super) arguments: Vec<(Operand, bool)>,
    pub(super) constants: Vec<Operand>,
    /// The call of the types that were planned, for a group that nothing tells others.
    pub(super) planned: Arc<BoundAggregate>,
    /// False if the buffer cannot be converted, so that all rows must fit the planned scale.
    pub(super) follows_rows: bool,
    pub(super) output: Field,
}

#[derive(Default)]
pub(super) struct Group {
    /// It has one group.
    buffer: Option<Accumulator>,
    /// Between the two passes over a batch, its rows in that batch.
    rows: Vec<u32>,
}

impl Clone for Group {
    fn clone(&self) -> Self {
        Self { buffer: self.buffer.as_ref().map(|own| own.copy(0..1)), rows: Vec::new() }
    }
}

pub(super) fn buffer_fields() -> Fields {
    vec![Field::new("state", DataType::Binary, true)].into()
}

fn zero(call: &Arc<BoundAggregate>) -> Result<Accumulator> {
    let mut zero = call.accumulator();
    zero.grow(1).map(|()| zero)
}

fn scale_in(own: &DataType) -> i8 {
    match own {
        DataType::Decimal128(_, scale) => *scale,
        _ => children(own).iter().map(|child| scale_in(child.data_type())).max().unwrap_or(0),
    }
}

fn scale_of(call: &BoundAggregate) -> i8 {
    scale_in(&DataType::Struct(call.signature().input.clone()))
}

fn most_places(column: &dyn Array) -> usize {
    match column.as_struct_opt() {
        Some(own) if *own.data_type() == *NUMERIC => {
            own.column(0).as_string::<i32>().iter().flatten().map(places).max().unwrap_or(0)
        }
        _ => {
            let data = column.to_data();
            let parts = data.child_data().iter().cloned().map(arrow_array::make_array);
            parts.map(|part| most_places(&part)).max().unwrap_or(0)
        }
    }
}

/// The earlier and the later buffer as one of this call.
fn joined(call: &Arc<BoundAggregate>, parts: [&Accumulator; 2]) -> Result<Accumulator> {
    let mut both = zero(call)?;
    for part in parts {
        both.merge_state_values([part.state_values(0..1)?.value(0)], &[0])?;
    }
    Ok(both)
}

impl Retyped {
    fn bind(&self, types: impl Iterator<Item = DataType>) -> Result<Arc<BoundAggregate>> {
        let state =
            self.planned.form.takes_states().then(|| Operand::column("state", DataType::Binary));
        let typed = |((own, _), data_type): (&(Operand, bool), _)| Operand {
            data_type,
            constant: None,
            ..own.clone()
        };
        let arguments = self.arguments.iter().zip(types).map(typed);
        self.calls.bind(
            &state.into_iter().chain(arguments).chain(self.constants.clone()).collect::<Vec<_>>(),
        )
    }

    fn call_for_state(&self, state: &[u8], may_be_far: bool) -> Result<Arc<BoundAggregate>> {
        match self.kin.maker_of(state).filter(|own| own.is_near || may_be_far) {
            Some(maker) => {
                self.bind(maker.signature.input.iter().map(|own| own.data_type().clone()))
            }
            None => Ok(Arc::clone(&self.planned)),
        }
    }

    fn call_for_rows(&self, columns: &[ArrayRef], least_scale: i8) -> Result<Arc<BoundAggregate>> {
        if !self.follows_rows {
            return Ok(Arc::clone(&self.planned));
        }
        let open = columns.iter().zip(&self.arguments).filter(|(_, (_, is_open))| *is_open);
        let places = open.map(|(column, _)| most_places(column)).max().unwrap_or(0);
        let scale = (places.min(DECIMAL_DIGITS.into()) as i8).max(least_scale);
        self.bind(at_scale(&self.arguments, &DataType::Decimal128(DECIMAL_DIGITS, scale)))
    }

    fn add_rows(&self, group: &mut Group, columns: &[ArrayRef]) -> Result<()> {
        let call = self
            .call_for_rows(columns, group.buffer.as_ref().map_or(0, |own| scale_of(own.bound())))?;
        let buffer = match group.buffer.take() {
            Some(own) if own.bound().fingerprint() == call.fingerprint() => own,
            Some(own) => joined(&call, [&own, &zero(&call)?])?,
            None => zero(&call)?,
        };
        let columns = columns.iter().zip(call.argument_types()).map(|(own, to)| conform(own, to));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        group.buffer.insert(buffer).reduce(&columns, Groups::Single(columns[0].len()), None)
    }

    fn add_state(&self, group: &mut Group, state: &[u8], may_be_far: bool) -> Result<()> {
        if let Some(own) = group.buffer.as_mut().filter(|own| own.bound().takes_state(state)) {
            return own.merge_state_values([state], &[0]);
        }
        let mut later = zero(&self.call_for_state(state, may_be_far)?)?;
        later.merge_state_values([state], &[0])?;
        Self::add_buffer(group, &later)
    }

    fn add_buffer(group: &mut Group, later: &Accumulator) -> Result<()> {
        match &mut group.buffer {
            None => group.buffer = Some(later.copy(0..1)),
            Some(own) if own.bound().is_twin(later.bound()) => own.merge_shared(0, later, 0)?,
            Some(own) => {
                // The one with more places is tried first. It may lack the room for the whole part.
                let mut calls = [own.bound(), later.bound()];
                calls.sort_by_key(|call| -scale_of(call));
                let attempt = |call| joined(call, [own, later]);
                *own = attempt(calls[0]).or_else(|error| attempt(calls[1]).map_err(|_| error))?;
            }
        }
        Ok(())
    }
}

/// The types of the arguments, with this decimal for each numeric that a variable stands for.
pub(super) fn at_scale(
    arguments: &[(Operand, bool)],
    decimal: &DataType,
) -> impl Iterator<Item = DataType> {
    arguments.iter().map(move |(own, is_open)| match is_open {
        true => replaced(&own.data_type, &NUMERIC, decimal),
        false => own.data_type.clone(),
    })
}

impl Logic for Retyped {
    type Buffer = Box<Group>;
    const HEAP: Heap = Heap::Deep;

    fn zero(&self) -> Result<Box<Group>> {
        Ok(Box::default())
    }

    fn reduce(&self, columns: &[ArrayRef], mut targets: impl Targets<Box<Group>>) -> Result<()> {
        if self.planned.form.takes_states() {
            let states = columns[0].as_binary::<i32>();
            return targets.each(|group, row| self.add_state(group, states.value(row), false));
        }
        targets.borrowed().each(|group, row| {
            group.rows.push(row as u32);
            Ok(())
        })?;
        targets.each(|group, _| match std::mem::take(&mut group.rows) {
            rows if rows.is_empty() => Ok(()),
            rows => self.add_rows(group, &take_arrays(columns, &UInt32Array::from(rows), None)?),
        })
    }

    fn merge(&self, group: &mut Box<Group>, other: Other<'_, Box<Group>>) -> Result<()> {
        other.shared().buffer.iter().try_for_each(|later| Self::add_buffer(group, later))
    }

    fn finish(&self, groups: &mut [Box<Group>]) -> Result<ArrayRef> {
        let result = |group: &mut Box<Group>| {
            let result = match &mut group.buffer {
                Some(own) => own.finish(0..1)?,
                None => self.planned.result_of_nothing()?,
            };
            Retyping::default().apply(value::read(&result, 0)?, &self.output).ok_or_else(|| {
                error!(
                    Data,
                    "its result is {}, which {} cannot hold; give the NULL the type that the states were made from",
                    type_name(result.data_type()),
                    type_name(self.output.data_type())
                )
            })
        };
        let results = groups.iter_mut().map(result).collect::<Result<Vec<_>>>()?;
        value::build(self.output.data_type(), &results.iter().collect::<Vec<_>>())
    }

    fn encode(&self, groups: &[Box<Group>]) -> Result<ArrayRef> {
        let states = groups
            .iter()
            .map(|own| own.buffer.as_ref().map(|own| own.state_values(0..1)).transpose());
        let states = states.collect::<Result<Vec<_>>>()?;
        let states: BinaryArray = states.iter().map(|own| Some(own.as_ref()?.value(0))).collect();
        struct_array(&buffer_fields(), vec![Arc::new(states)], None, groups.len())
    }

    fn decode(&self, encoded: &ArrayRef) -> Result<Vec<Box<Group>>> {
        let states = encoded
            .as_struct_opt()
            .and_then(|own| own.column_by_name("state")?.as_binary_opt::<i32>());
        let group = |state: Option<&[u8]>| {
            let mut group = Box::<Group>::default();
            state
                .into_iter()
                .try_for_each(|state| self.add_state(&mut group, state, true))
                .map(|()| group)
        };
        states
            .ok_or_else(|| error!(State, "the buffers hold no state values"))?
            .iter()
            .map(group)
            .collect()
    }

    fn heap_size(group: &Box<Group>) -> usize {
        size_of::<Group>() + group.buffer.as_ref().map_or(0, Accumulator::total_size)
    }
}
