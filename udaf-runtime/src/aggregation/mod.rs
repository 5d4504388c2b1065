//! Keys and aggregates over rows and stored states.

mod attempt;
mod outcomes;

use std::fmt;
use std::path::Path;

use udaf_core::{Call, Registry, Result, ScalarCall};

pub(crate) use self::attempt::state_of;
use crate::frame::Frame;
use crate::place::InFile;
use crate::provenance::Provenance;
use crate::query::{Input, Query, Step};
use crate::settings::{Settings, setters};
use crate::source::Authority;
use crate::state::State;

/// A frame with its keys, which still needs its aggregates.
#[derive(Clone, Debug)]
#[must_use]
pub struct Grouped {
    pub(crate) frame: Frame,
    pub(crate) keys: Vec<String>,
}

impl Frame {
    /// Groups by these columns. Nulls form one group, all NaNs form one, and -0.0 joins 0.0.
    pub fn group_by<'a>(&self, keys: impl IntoIterator<Item = &'a str>) -> Grouped {
        Grouped { frame: self.clone(), keys: keys.into_iter().map(str::to_owned).collect() }
    }

    /// Aggregates all rows as one group, which gives one row even if there is no input.
    pub fn agg(&self, calls: impl IntoIterator<Item = impl Into<Call>>) -> Aggregation {
        self.group_by([]).agg(calls)
    }
}

impl Grouped {
    /// Computes these aggregates for each group, in one pass.
    pub fn agg(&self, calls: impl IntoIterator<Item = impl Into<Call>>) -> Aggregation {
        let Frame { input, steps, settings, provenance } = self.frame.clone();
        let query = Query {
            steps,
            keys: Some(self.keys.clone()),
            calls: calls.into_iter().map(Into::into).collect(),
            ..Query::default()
        };
        Aggregation { input: Some(input), query, settings, label: None, provenance }
    }
}

/// A query that is ready to run: to its result, or to a [`State`] that more can be added to.
#[derive(Clone)]
#[must_use]
pub struct Aggregation {
    input: Option<Input>,
    query: Query,
    pub(crate) settings: Settings,
    label: Option<String>,
    pub(crate) provenance: Provenance,
}

impl Aggregation {
    /// Merges partial results, with the keys and the aggregates that they record.
    ///
    /// The aggregates are looked up in the registry. An `ordered` one sees the states in this order.
    pub fn from_states(states: impl IntoIterator<Item = State>, registry: &Registry) -> Self {
        let query = Query { registry: registry.clone(), ..Query::default() };
        let (settings, provenance) = Default::default();
        Self { input: None, query, settings, label: None, provenance }.with_states(states)
    }

    /// Merges partial results in, ahead of the rows. They may have more keys and aggregates.
    ///
    /// Text files are then read with the types that the states record.
    pub fn with_states(&self, states: impl IntoIterator<Item = State>) -> Self {
        let mut merged = self.clone();
        for state in states {
            merged.input = merged.input.map(|input| {
                input.with_types(&state.manifest().columns.with_styles(), Authority::State)
            });
            merged.provenance.add(&state.provenance);
            merged.provenance.merged.insert(state.manifest().id.clone());
            merged.query.states.push(state);
        }
        merged
    }

    /// Merges in the state in this file, if there is one, ahead of any other.
    ///
    /// It is the first half of [`update`](Self::update). Saving to the file is then refused if
    /// another run has made it or added to it meanwhile.
    pub fn on_top_of(&self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let stored = path.try_exists().in_file(path)?.then(|| State::load(path)).transpose()?;
        let mut merged = self.with_states(stored.clone());
        merged.provenance.add(&Provenance::of_state(path).in_file(path)?);
        if let Some(stored) = stored {
            merged.query.states.rotate_right(1);
            merged.attempt(|attempt| {
                stored.blame(attempt.plan.manifest().check_covers(stored.manifest()))
            })?;
        }
        Ok(merged)
    }

    /// Adds a computed column for [`roll_up`](Self::roll_up), such as the month of a stored day.
    pub fn with_column(&self, name: &str, value: impl Into<ScalarCall>) -> Self {
        let mut computed = self.clone();
        computed.query.steps.push(Step::WithColumn(name.to_owned(), value.into()));
        computed
    }

    /// Groups by these keys instead. The states must have them, or those that they are computed from.
    pub fn roll_up<'a>(&self, keys: impl IntoIterator<Item = &'a str>) -> Self {
        let mut rolled = self.clone();
        rolled.query.keys = Some(keys.into_iter().map(str::to_owned).collect());
        rolled
    }

    /// Names this run's rows, in place of their files' contents. No state takes a label twice.
    pub fn label(&self, label: &str) -> Self {
        Self { label: Some(label.to_owned()), ..self.clone() }
    }

    /// Lets a save write over a state that was not merged in, whose groups are then lost.
    pub fn replacing(&self) -> Self {
        let mut replacing = self.clone();
        replacing.provenance.replaces = true;
        replacing
    }

    /// The threads that it runs on, which may be fewer than were asked for.
    ///
    /// There are at most 1,024. Under a memory limit there is at most one for each megabyte, but
    /// four in any case, and at most 64 if the query is reproducible.
    pub fn thread_count(&self) -> Result<usize> {
        self.settings.aggregating_threads()
    }

    /// What to tell a user who gets fewer threads than they would expect.
    #[doc(hidden)]
    pub fn note_on_threads(&self) -> Result<Option<String>> {
        let used = self.thread_count()?;
        let asked = self.settings.threads.map_or_else(|| self.settings.thread_count(), Ok)?;
        Ok((used < asked).then(|| {
            format!(
                "there is room for only {used} of {asked} threads; each needs 1 MB of the memory limit, \
                 and 1024 is the most"
            )
        }))
    }

    fn with_settings(&self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut aggregation = self.clone();
        change(&mut aggregation.settings);
        aggregation
    }

    setters!();
}

impl fmt::Debug for Aggregation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Query { keys, calls, states, .. } = &self.query;
        formatter
            .debug_struct("Aggregation")
            .field("keys", keys)
            .field("calls", calls)
            .field("states", states)
            .finish_non_exhaustive()
    }
}
