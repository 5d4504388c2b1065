//! One group or frame. It is bound at its first row, and again when an argument's type widens.

use std::sync::Arc;

use rusqlite::functions::Context;
use rusqlite::types::ValueRef;
use udaf::Result;
use udaf::arrow::datatypes::DataType::{self, Binary, Float64, Int64, List, Null, Utf8};
use udaf::engine::varying_constants;
use udaf::engine::{BoundAggregate, CallCache, Cell, Operand, RowAccumulator, error};

use crate::arguments::{LARGEST_EXACT, read, refusal, sortable_time};
use crate::parameters::Parameter;
use crate::results::{NULL, Stored, stored};

/// SQLite does not say whether a call is in a window, nor which types later rows have.
const MOST_HELD_BYTES: usize = 16 << 20;

/// The operands of a call: the arguments, then the constants.
pub(crate) struct DeclaredOperands {
    pub(crate) calls: CallCache,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) arguments: usize,
}

impl DeclaredOperands {
    fn takes_states(&self) -> bool {
        self.calls.function().form().takes_states()
    }

    fn bind(&self, types: &[DataType], constants: &[Operand]) -> Result<Arc<BoundAggregate>> {
        let attempt = |stand_in: &DataType| {
            let columns = self.parameters.iter().zip(types).map(|(parameter, own)| {
                Operand::column(&parameter.name, if own.is_null() { stand_in } else { own }.clone())
            });
            self.calls.bind(&columns.chain(constants.to_vec()).collect::<Vec<_>>())
        };
        // Two arguments may have to be of one type.
        let known = types.iter().find(|own| !own.is_null());
        attempt(&Null).or_else(|error| known.and_then(|own| attempt(own).ok()).ok_or(error))
    }

    /// A call of `f_merge` that has seen no state value.
    fn bind_stateless(&self, constants: &[Operand]) -> Result<Arc<BoundAggregate>> {
        let function = self.calls.function();
        // Without overloads, a typed NULL would take the place of a constant that has a default.
        let mut signatures = function.signatures().filter(|_| function.is_overloaded());
        let signature = signatures.find(|own| own.constants.len() == constants.len());
        let nulls = vec![Operand::column("", Null); 1 + signature.map_or(0, |own| own.input.len())];
        self.calls.bind(&[&nulls, constants].concat())
    }

    /// Without a row there are no constants, nor the types that a state value records.
    pub(crate) fn result_of_nothing(&self) -> Result<Stored> {
        let types: Vec<_> =
            self.parameters.iter().map(|own| own.type_for(ValueRef::Null)).collect();
        let is_untyped = self.calls.function().form().gives_state() && types.contains(&Null);
        if self.arguments < types.len() || is_untyped {
            return Ok(NULL);
        }
        let call =
            if self.takes_states() { self.bind_stateless(&[]) } else { self.bind(&types, &[]) };
        stored(&call?.result_of_nothing()?)
    }
}

pub(crate) struct Group {
    layout: Arc<DeclaredOperands>,
    rows: RowAccumulator,
    /// The types that its first row has bound it to. None once it has been bound again.
    first_types: Option<Vec<DataType>>,
    /// Each constant as the first row had it, and as the function takes it.
    given: Vec<rusqlite::types::Value>,
    constants: Vec<Operand>,
}

impl Group {
    pub(crate) fn new(layout: &Arc<DeclaredOperands>, row: &Context<'_>) -> Result<Self> {
        let (parameters, constants) = (&layout.parameters, layout.arguments..row.len());
        let given =
            constants.clone().map(|at| row.get(at).map_err(|cause| error!(Data, "{cause}")));
        let constants = constants.map(|at| parameters[at].constant(row.get_raw(at)));
        let constants: Vec<_> = constants.collect::<Result<_>>()?;
        let types = (0..layout.arguments).map(|at| parameters[at].type_for(row.get_raw(at)));
        let types: Vec<DataType> = types.collect();
        let call = match layout.takes_states() {
            true => layout.bind_stateless(&constants)?,
            false => layout.bind(&types, &constants)?,
        };
        Ok(Self {
            layout: Arc::clone(layout),
            rows: RowAccumulator::new(&call, MOST_HELD_BYTES)?,
            first_types: Some(types),
            given: given.collect::<Result<_>>()?,
            constants,
        })
    }

    /// Makes it a group with no rows, unless it is no longer bound as a new one would be.
    pub(crate) fn clear(&mut self) -> bool {
        self.first_types.is_some() && self.rows.clear().is_ok()
    }

    /// Whether a new group with this first row would be bound as this one was.
    pub(crate) fn suits(&self, row: &Context<'_>) -> bool {
        let mut types = self.first_types.iter().flatten().zip(&self.layout.parameters).enumerate();
        types.all(|(at, (own, parameter))| parameter.type_for(row.get_raw(at)) == *own)
            && self.has_constants_of(row)
    }

    #[inline]
    pub(crate) fn add(&mut self, row: &Context<'_>) -> Result<()> {
        self.put(row)?;
        self.rows.add_row()
    }

    pub(crate) fn remove(&mut self, row: &Context<'_>) -> Result<()> {
        self.put(row)?;
        self.rows.remove_row()
    }

    #[inline(always)]
    fn put(&mut self, row: &Context<'_>) -> Result<()> {
        for at in 0..self.rows.call().argument_count() {
            match (row.get_raw(at), &self.rows.call().argument_types()[at]) {
                (ValueRef::Real(number), Float64) => self.rows.put(at, Cell::Double(number))?,
                (ValueRef::Integer(number), Int64) => self.rows.put(at, Cell::Long(number))?,
                (ValueRef::Integer(number), Float64) if number.unsigned_abs() <= LARGEST_EXACT => {
                    self.rows.put(at, Cell::Double(number as f64))?;
                }
                (other, _) => self.put_other(at, other)?,
            }
        }
        if self.has_constants_of(row) { Ok(()) } else { Err(varying_constants()) }
    }

    #[inline]
    fn has_constants_of(&self, row: &Context<'_>) -> bool {
        let mut given = (self.layout.arguments..).zip(&self.given);
        given.all(|(at, first)| row.get_raw(at) == ValueRef::from(first))
    }

    #[inline(never)]
    fn put_other(&mut self, at: usize, value: ValueRef<'_>) -> Result<()> {
        self.widen(at, value)?;
        let (parameter, to) = (&self.layout.parameters[at], &self.rows.call().argument_types()[at]);
        let may_round =
            || parameter.fixed_type().is_some() && !self.layout.calls.function().is_exact();
        let (owned, time);
        let cell = match (value, to) {
            (ValueRef::Null, _) => Cell::Null,
            (ValueRef::Text(bytes), Utf8) if let Ok(text) = str::from_utf8(bytes) => {
                time = if parameter.is_hidden_key { sortable_time(text)? } else { None };
                Cell::Text(time.as_deref().unwrap_or(text))
            }
            (ValueRef::Blob(bytes), Binary) => Cell::Bytes(bytes),
            (ValueRef::Integer(number), Float64) if may_round() => Cell::Double(number as f64),
            // Only its presence matters, so values of any class can share a column.
            (_, Int64) if parameter.is_unread() => Cell::Long(0),
            (_, Float64) if parameter.is_unread() => Cell::Double(0.0),
            (_, Utf8) if parameter.is_unread() => Cell::Text(""),
            (_, Binary) if parameter.is_unread() => Cell::Bytes(&[]),
            _ => {
                owned = read(value, to).ok_or_else(|| refusal(&parameter.name, to, value))?;
                Cell::Value(&owned)
            }
        };
        self.rows.put(at, cell)
    }

    /// Binds again at the first value of an argument that was null so far, or the first real among integers.
    fn widen(&mut self, at: usize, value: ValueRef<'_>) -> Result<()> {
        let (parameter, types) = (&self.layout.parameters[at], self.rows.call().argument_types());
        let call = match (&types[at], value) {
            (_, ValueRef::Null) => return Ok(()),
            (Null, ValueRef::Blob(state)) if self.layout.takes_states() => {
                self.layout.calls.bind_to_state(state, &self.constants)?
            }
            // A group whose values were all NULL had no type to record, so a later state has the true one.
            (Binary, ValueRef::Blob(state))
                if self.layout.takes_states() && !self.rows.call().opens_state(state) =>
            {
                self.layout.calls.bind_to_state(state, &self.constants)?
            }
            (Null, _) if self.layout.takes_states() => {
                return Err(refusal("state", &Binary, value));
            }
            (own @ Null, _)
            | (own @ Int64, ValueRef::Real(_))
            | (own @ List(_), ValueRef::Text(_))
                if parameter.fixed_type().is_none()
                    && (own.is_null() || !parameter.is_unread())
                    && (!own.is_nested() || read(value, own).is_none())
                    && parameter.type_for(value) != *own
                    && parameter.type_for(value).is_nested() >= own.is_nested() =>
            {
                let mut types = types.to_vec();
                types[at] = parameter.type_for(value);
                self.layout.bind(&types, &self.constants)?
            }
            _ => return Ok(()),
        };
        self.first_types = None;
        self.rows.rebind(&call)
    }

    pub(crate) fn result(&mut self) -> Result<Stored> {
        // A state value records its types, and `f_merge` passes over a NULL as it would a zero.
        let mut arguments = self.layout.parameters.iter().zip(self.rows.call().argument_types());
        if self.layout.calls.function().form().gives_state()
            && arguments.any(|(parameter, own)| own.is_null() && !parameter.sees_nulls)
        {
            return Ok(NULL);
        }
        stored(&self.rows.finish()?)
    }
}
