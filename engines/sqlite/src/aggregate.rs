//! An aggregate as SQLite calls it. The same callbacks serve groups and windows.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use rusqlite::Connection;
use rusqlite::functions::{self, Context, WindowAggregate};
use rusqlite::types::Value as Stored;
use udaf::arrow::datatypes::{DataType, Field};
use udaf::engine::CallCache;
use udaf::{AggregateFunction, Result, Signature};

use crate::group::{Group, Layout};
use crate::parameters::Parameter;
use crate::{convert, flags};

/// The overloads that take one number of operands. They may differ in how many are constants.
struct Aggregate {
    layouts: Vec<Arc<Layout>>,
}

/// The arguments as a caller may give them. A row is its fields, or one JSON object.
fn argument_lists(function: &AggregateFunction, signature: &Signature) -> Vec<Vec<Field>> {
    let input: Vec<Field> = signature.input.iter().map(|field| field.as_ref().clone()).collect();
    if function.form().takes_states() {
        // Other engines need a typed NULL for each argument, so the same SQL works here.
        let state = vec![Field::new("state", DataType::Binary, false)];
        let with_nulls = function.is_overloaded() && !input.is_empty();
        return [state.clone()]
            .into_iter()
            .chain(with_nulls.then(|| [state, input].concat()))
            .collect();
    }
    let whole = (signature.takes_row && input.len() > 1)
        .then(|| vec![Field::new_struct("row", input.clone(), false)]);
    [input].into_iter().chain(whole).collect()
}

pub(crate) fn register(
    connection: &Connection,
    function: &AggregateFunction,
) -> rusqlite::Result<()> {
    let mut lists = BTreeMap::<usize, BTreeMap<usize, Vec<Vec<Field>>>>::new();
    for signature in function.signatures() {
        for mut list in argument_lists(function, signature) {
            let arguments = list.len();
            list.extend(signature.constants.iter().map(|field| field.as_ref().clone()));
            lists.entry(list.len()).or_default().entry(arguments).or_default().push(list);
        }
    }
    for (operands, by_arguments) in lists {
        let layout = |(arguments, lists): (usize, Vec<_>)| {
            let calls = CallCache::new(function.clone());
            Arc::new(Layout { calls, parameters: Parameter::of_lists(&lists), arguments })
        };
        let aggregate = Aggregate { layouts: by_arguments.into_iter().map(layout).collect() };
        let flags = flags(function.is_volatile());
        connection.create_window_function(function.name(), operands as i32, flags, aggregate)?;
    }
    Ok(())
}

/// Without a group once it has failed, since SQLite finishes it even then.
type State = AssertUnwindSafe<Option<Group>>;

impl Aggregate {
    #[inline]
    fn change(
        &self,
        state: &mut State,
        work: impl FnOnce(&mut Group) -> Result<()>,
    ) -> rusqlite::Result<()> {
        state.0.as_mut().map_or(Ok(()), work).map_err(|error| {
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
        let attempts = self.layouts.iter().map(|layout| Group::new(layout, row));
        let group = attempts.reduce(Result::or).expect("there is a layout");
        Ok(AssertUnwindSafe(Some(group.map_err(|error| self.fail(error))?)))
    }

    #[inline]
    fn step(&self, row: &mut Context<'_>, state: &mut State) -> rusqlite::Result<()> {
        self.change(state, |group| group.add(row))
    }

    fn finalize(&self, _: &mut Context<'_>, mut state: Option<State>) -> rusqlite::Result<Stored> {
        self.value(state.as_mut())
    }
}

impl WindowAggregate<State, Stored> for Aggregate {
    fn value(&self, state: Option<&mut State>) -> rusqlite::Result<Stored> {
        let Some(state) = state else {
            return self.layouts[0].result_of_nothing().map_err(|error| self.fail(error));
        };
        let mut result = Stored::Null;
        self.change(state, |group| group.result().map(|own| result = own)).map(|()| result)
    }

    fn inverse(&self, row: &mut Context<'_>, state: &mut State) -> rusqlite::Result<()> {
        self.change(state, |group| group.remove(row))
    }
}
