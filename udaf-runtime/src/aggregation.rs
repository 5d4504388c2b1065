//! Keys and aggregates over rows and stored states, and the ways to run them.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use udaf_core::{Call, Registry, Result, ScalarCall};

use crate::batch::Batch;
use crate::contribution::{Contribution, Ledger};
use crate::execute::{self, GroupSet, Job, Stage, emit};
use crate::frame::Frame;
use crate::parallel::{lock, unlock};
use crate::place::InFile;
use crate::provenance::Provenance;
use crate::query::{Input, Plan, Query, Reader, Step};
use crate::settings::{Settings, setters};
use crate::source::{Authority, Source};
use crate::state::{Saved, Spool, State, StateWriter};
use crate::table::Table;
use crate::write::{Output, Writer};

/// A frame with its keys, which still needs its aggregates.
#[derive(Clone, Debug)]
#[must_use]
pub struct Grouped {
    frame: Frame,
    keys: Vec<String>,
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

/// One attempt at an aggregation.
pub(crate) struct Attempt<'a> {
    aggregation: &'a Aggregation,
    source: Option<&'a dyn Source>,
    pub(crate) plan: Arc<Plan>,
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

    fn with_settings(&self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut aggregation = self.clone();
        change(&mut aggregation.settings);
        aggregation
    }

    setters!();

    pub(crate) fn attempt<T>(&self, mut work: impl FnMut(Attempt<'_>) -> Result<T>) -> Result<T> {
        let mut with = |source: Option<&dyn Source>| {
            work(Attempt {
                aggregation: self,
                source,
                plan: Arc::new(Plan::new(&self.query, source)?),
            })
        };
        match &self.input {
            Some(input) => input.attempt(|source| with(Some(source))),
            None => with(None),
        }
    }

    /// The columns of the result: the keys, then one for each aggregate.
    pub fn schema(&self) -> Result<SchemaRef> {
        self.attempt(|attempt| Ok(attempt.plan.result_schema()))
    }

    /// Runs the query. Its rows come in no particular order.
    pub fn collect(&self) -> Result<Table> {
        self.attempt(|attempt| {
            attempt.check_repeats()?;
            Table::new(attempt.plan.result_schema(), attempt.gather()?, attempt.plan.keys().len())
                .and_then(|table| table.made_by(self.provenance.clone(), &self.settings))
        })
    }

    /// Runs the query and prints its first 20 rows.
    pub fn show(&self) -> Result<()> {
        self.collect().map(|table| table.show())
    }

    /// Hands over the result in batches, from any thread, without holding all of it.
    pub fn stream(&self, sink: impl Fn(RecordBatch) -> Result<()> + Sync) -> Result<()> {
        self.attempt(|attempt| {
            attempt
                .check_repeats()
                .and_then(|()| attempt.stream(Stage::Final, &attempt.plan.result_schema(), &sink))
        })
    }

    /// Streams the result to a file, which must not be an input or one of the states.
    pub fn write(&self, output: impl Into<Output>) -> Result<()> {
        let output = output.into();
        self.attempt(|attempt| {
            attempt.check_repeats()?;
            let schema = attempt.plan.result_schema();
            let writer = Writer::create(&output, &schema, &self.provenance)?;
            attempt.stream(Stage::Final, &schema, &|batch| writer.write(&batch))?;
            writer.finish()
        })
    }

    /// Runs the query up to its buffers, without finishing them.
    ///
    /// Under a memory limit, a large state is kept in a temporary file in the spill folder.
    pub fn partial(&self) -> Result<State> {
        self.attempt(|attempt| {
            let (ledger, provenance) = (attempt.ledger()?, self.provenance.clone());
            state_of(&attempt.plan, &ledger, &self.settings, provenance, |sink| {
                attempt.run(Stage::Partial, |mut groups, most_bytes| {
                    emit(&mut groups, Stage::Partial, most_bytes, &mut |batch| sink(batch))
                })
            })
        })
    }

    /// Streams the partial result to a state file, as [`State::save`] would write it.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_over(path.as_ref())?.or_refuse().in_file(path.as_ref())
    }

    /// Adds this run to the state in a file, which is made if it is not there.
    ///
    /// If another run updates the file meanwhile, this one runs again on top of it.
    pub fn update(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        while let Saved::Overtaken(_) = self.on_top_of(path)?.save_over(path)? {}
        Ok(())
    }

    fn save_over(&self, path: &Path) -> Result<Saved> {
        self.attempt(|attempt| {
            let schema = attempt.plan.state_schema(&attempt.ledger()?, None)?;
            let writer =
                StateWriter::create(path, Arc::clone(&schema), &self.provenance).in_file(path)?;
            attempt.stream(Stage::Partial, &schema, &|batch| writer.write(&batch).in_file(path))?;
            writer.finish().in_file(path)
        })
    }
}

/// The state of the batches that `fill` hands over, from any thread.
pub(crate) fn state_of(
    plan: &Plan,
    ledger: &Ledger,
    settings: &Settings,
    provenance: Provenance,
    fill: impl FnOnce(&(dyn Fn(Batch) -> Result<()> + Sync)) -> Result<()>,
) -> Result<State> {
    let spool = Mutex::new(Spool::new(&*plan.state_schema(&Ledger::default(), None)?, settings));
    fill(&|batch| lock(&spool).push(batch))?;
    let spool = unlock(spool);
    let schema = plan.state_schema(ledger, Some(spool.row_count()))?;
    spool.finish(schema, provenance)
}

impl Attempt<'_> {
    /// Everything that goes in. An error if something would go in twice.
    pub(crate) fn ledger(&self) -> Result<Ledger> {
        let Aggregation { query, settings, label, .. } = self.aggregation;
        let mut ledger = Ledger::default();
        query
            .states
            .iter()
            .try_for_each(|state| state.blame(ledger.add(&state.manifest().contributions)))?;
        let own = match (label, self.source) {
            (Some(label), _) => vec![Contribution::labelled(label)],
            (None, Some(source)) => source.contributions(&ledger, settings.thread_count()?)?,
            (None, None) => Vec::new(),
        };
        ledger.add(&own)?;
        Ok(ledger)
    }

    /// Identifying files costs a pass over them, which a query without states is spared.
    fn check_repeats(&self) -> Result<()> {
        if self.plan.stored.is_empty() { Ok(()) } else { self.ledger().map(drop) }
    }

    pub(crate) fn run(
        &self,
        stage: Stage,
        sink: impl Fn(GroupSet, usize) -> Result<()> + Sync,
    ) -> Result<()> {
        let (plan, settings) = (self.plan.as_ref(), &self.aggregation.settings);
        let stored = plan.stored.iter().filter(|input| input.state.group_count() > 0);
        let stored = stored.flat_map(|input| {
            input.state.parts().map(move |read| -> Result<Job<'_>> {
                Ok(Box::new(move |sink| {
                    let batch = read().and_then(|batch| plan.align_keys(input.convert(&batch)?));
                    input.state.blame(batch.and_then(|batch| sink(execute::Input::Buffers(batch))))
                }))
            })
        });
        let opened = self
            .source
            .zip(plan.rows.as_ref())
            .map(|(source, program)| Reader::open(source, program, settings));
        let (reader, tasks) = opened.transpose()?.unzip();
        let rows = reader.iter().zip(tasks).flat_map(|(reader, tasks)| {
            tasks.map(move |task| -> Result<Job<'_>> {
                let task = task?;
                Ok(Box::new(move |sink| {
                    reader.read(task, &mut |batch| {
                        sink(execute::Input::Rows(plan.align_keys(batch)?))
                    })
                }))
            })
        });
        // Distinct rows come in the order of a seeded hash.
        let may_drop_repeats = stage == Stage::Final && !settings.reproducible;
        match plan.over_distinct.as_ref().filter(|_| may_drop_repeats) {
            Some(stages) => execute::aggregate_distinct(stages, settings, rows, sink),
            None => {
                let count = reader.as_ref().and_then(|reader| reader.task_count);
                execute::aggregate(&plan.shape, settings, stored.chain(rows), count, sink)
            }
        }
    }

    fn stream(
        &self,
        stage: Stage,
        schema: &SchemaRef,
        sink: &(dyn Fn(RecordBatch) -> Result<()> + Sync),
    ) -> Result<()> {
        self.run(stage, |mut groups, most_bytes| {
            emit(&mut groups, stage, most_bytes, &mut |batch| sink(batch.with_schema(schema)?))
        })
    }

    fn gather(&self) -> Result<Vec<Batch>> {
        let batches = Mutex::new(Vec::new());
        self.run(Stage::Final, |mut groups, most_bytes| {
            emit(&mut groups, Stage::Final, most_bytes, &mut |batch| {
                lock(&batches).push(batch);
                Ok(())
            })
        })?;
        Ok(unlock(batches))
    }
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
