//! An aggregate as SQLite calls it. The same callbacks serve groups and windows.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use rusqlite::Connection;
use rusqlite::functions::{self, Context, WindowAggregate};
use rusqlite::types::ValueRef;
use udaf::arrow::datatypes::{DataType, Field};
use udaf::engine::types::{has_variables, holds};
use udaf::engine::{CallCache, OperandList};
use udaf::{AggregateFunction, Result, Signature};

use crate::group::{DeclaredOperands, Group};
use crate::parameters::Parameter;
use crate::results::{NULL, Stored};
use crate::{convert, flags};

/// The overloads that take one number of operands. They may differ in how many are constants.
struct Aggregate {
    layouts: Vec<Arc<DeclaredOperands>>,
    /// Groups that have ended, for later ones to use. SQLite calls a connection's functions one at a time.
    spares: Cell<[Option<Box<Group>>; 2]>,
}

/// The arguments as a caller may give them. A row is its fields, or one JSON object.
fn argument_lists(list: &OperandList<'_>, takes_states: bool) -> Vec<Vec<Field>> {
    let arguments: Vec<Field> = list.arguments.iter().map(|field| field.as_ref().clone()).collect();
    match arguments.len() {
        // A row of one field is given as that field.
        _ if list.is_whole_row && list.signature.input.len() < 2 => Vec::new(),
        // The typed NULLs may be left out, since a state value tells its types.
        2.. if takes_states => vec![arguments[..1].to_vec(), arguments],
        _ => vec![arguments],
    }
}

/// One for each number of operands.
fn by_operands(function: &AggregateFunction) -> impl Iterator<Item = (i32, Aggregate)> {
    let mut lists = BTreeMap::<usize, BTreeMap<usize, Vec<Vec<Field>>>>::new();
    for declared in function.operand_lists() {
        for mut list in argument_lists(&declared, function.form().takes_states()) {
            let arguments = list.len();
            list.extend(declared.signature.constants.iter().map(|field| field.as_ref().clone()));
            lists.entry(list.len()).or_default().entry(arguments).or_default().push(list);
        }
    }
    lists.into_iter().map(|(operands, by_arguments)| {
        let layout = |(arguments, lists): (usize, Vec<_>)| {
            let calls = CallCache::new(function.clone());
            let mut parameters = Parameter::of_lists(&lists);
            for (at, parameter) in parameters.iter_mut().enumerate().take(arguments) {
                let is_hidden_key = |own: &Signature| {
                    let is_hidden =
                        |key: &DataType| has_variables(key) && !holds(own.output.data_type(), key);
                    own.compared_arguments().contains(&at) && is_hidden(own.input[at].data_type())
                };
                parameter.is_hidden_key =
                    !function.form().takes_states() && function.signatures().any(is_hidden_key);
            }
            Arc::new(DeclaredOperands { calls, parameters, arguments })
        };
        (
            operands as i32,
            Aggregate {
                layouts: by_arguments.into_iter().map(layout).collect(),
                spares: Cell::default(),
            },
        )
    })
}

pub(crate) fn register(
    connection: &Connection,
    function: &AggregateFunction,
) -> rusqlite::Result<()> {
    by_operands(function).try_for_each(|(operands, aggregate)| {
        let flags = flags(function.is_volatile());
        connection.create_window_function(function.name(), operands, flags, aggregate)
    })
}

/// `f_finish` is `f_merge` of one row, since only the state value says what its types are.
pub(crate) fn register_finisher(
    connection: &Connection,
    merge: &AggregateFunction,
) -> rusqlite::Result<()> {
    by_operands(merge).try_for_each(|(operands, aggregate)| {
        let finish = move |row: &mut Context<'_>| {
            if row.get_raw(0) == ValueRef::Null {
                return Ok(NULL);
            }
            let result = aggregate
                .group(row)
                .and_then(|mut group| group.add(row).and_then(|()| group.result()));
            result.map_err(|error| aggregate.fail(error))
        };
        connection.create_scalar_function(
            merge.name(),
            operands,
            flags(merge.is_volatile()),
            finish,
        )
    })
}

/// Without a group once it has failed, since SQLite finishes it even then.
type State = AssertUnwindSafe<Option<Box<Group>>>;

impl Aggregate {
    fn group(&self, first: &Context<'_>) -> Result<Box<Group>> {
        let mut spares = self.spares.take();
        let spare = spares.iter_mut().find_map(|own| own.take_if(|own| own.suits(first)));
        self.spares.set(spares);
        if let Some(spare) = spare {
            return Ok(spare);
        }
        let attempts = self.layouts.iter().map(|layout| Group::new(layout, first));
        attempts.reduce(Result::or).expect("there is a layout").map(Box::new)
    }

    fn end(&self, mut group: Box<Group>) {
        // Among several layouts, a row's values choose.
        if self.layouts.len() == 1 && group.clear() {
            // A group that starts with a NULL is bound otherwise than the rest, so two are kept.
            let [latest, earlier] = self.spares.take();
            self.spares.set([Some(group), latest.or(earlier)]);
        }
    }

    #[inline]
    fn change(
        &self,
        state: &mut State,
        work: impl FnOnce(&mut Group) -> Result<()>,
    ) -> rusqlite::Result<()> {
        state.0.as_deref_mut().map_or(Ok(()), work).map_err(|error| {
            state.0 = None;
            self.fail(error)
        })
    }

    #[cold]
    fn fail(&self, error: udaf::Error) -> rusqlite::Error {
        convert(self.layouts[0].calls.function().blame(error))
    }
}

impl functions::Aggregate<State, Stored> for Aggregate {
    fn init(&self, row: &mut Context<'_>) -> rusqlite::Result<State> {
        Ok(AssertUnwindSafe(Some(self.group(row).map_err(|error| self.fail(error))?)))
    }

    #[inline]
    fn step(&self, row: &mut Context<'_>, state: &mut State) -> rusqlite::Result<()> {
        self.change(state, |group| group.add(row))
    }

    fn finalize(&self, _: &mut Context<'_>, mut state: Option<State>) -> rusqlite::Result<Stored> {
        let result = self.value(state.as_mut());
        state.and_then(|own| own.0).into_iter().for_each(|group| self.end(group));
        result
    }
}

impl WindowAggregate<State, Stored> for Aggregate {
    fn value(&self, state: Option<&mut State>) -> rusqlite::Result<Stored> {
        let Some(state) = state else {
            return self.layouts[0].result_of_nothing().map_err(|error| self.fail(error));
        };
        let mut result = NULL;
        self.change(state, |group| group.result().map(|own| result = own)).map(|()| result)
    }

    fn inverse(&self, row: &mut Context<'_>, state: &mut State) -> rusqlite::Result<()> {
        self.change(state, |group| group.remove(row))
    }
}
