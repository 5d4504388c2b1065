//! A result for each row, over a window of its key's earlier rows.
//!
//! ```text
//! rows -> pile -> shares that fit the memory limit -> sorted by key and time -> swept -> pile -> input order
//!        pile.rs           shares.rs                        entries.rs         sweeper.rs        restore.rs
//! ```

mod clock;
mod entries;
mod evaluate;
mod given;
mod pile;
mod restore;
mod run;
mod shares;
mod sweeper;

use std::borrow::Borrow;
use std::fmt;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use udaf_core::{Call, Result};

pub(crate) use self::clock::{Clock, Reach};
use self::run::Run;
use crate::aggregation::Grouped;
use crate::batch::Batch;
use crate::frame::Frame;
use crate::provenance::Provenance;
use crate::query::{RollingPlan, RollingQuery, with_keys_alike};
use crate::settings::{Settings, setters};
use crate::table::Table;
use crate::write::{Output, Writer};

/// A frame with its keys and its time, which still needs its aggregates.
///
/// ```
/// # use udaf_core::{AggregateFunction, Result};
/// # use udaf_runtime::{Frame, Table};
/// fn features(orders: &Frame, labels: &Frame, sum: &AggregateFunction) -> Result<Table> {
///     let spending = ["7 days", "30 days"].map(|span| sum.of(["amount"]).within(span));
///     orders.group_by(["customer"]).rolling("time").at(labels).agg(spending).collect()
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Rolling {
    events: Frame,
    labels: Option<Frame>,
    keys: Vec<String>,
    time: String,
}

impl Grouped {
    /// Gives each row a result, over the rows of its key up to its time. They need not be sorted.
    ///
    /// A call's window is all of those rows, or [a span](Call::within) or [a number](Call::last) of
    /// them. Rows that tie in time are in each other's spans. One with no time has null results.
    pub fn rolling(&self, time: &str) -> Rolling {
        let (events, keys) = (self.frame.clone(), self.keys.clone());
        Rolling { events, labels: None, keys, time: time.to_owned() }
    }
}

impl Frame {
    /// Like [`Grouped::rolling`], with all rows as one key.
    pub fn rolling(&self, time: &str) -> Rolling {
        self.group_by([]).rolling(time)
    }
}

impl Rolling {
    /// Gives the results to the rows of another frame, which has the same keys and time.
    ///
    /// Each sees only rows from before its own time. A span includes its first moment.
    pub fn at(&self, labels: impl Borrow<Frame>) -> Self {
        Self { labels: Some(labels.borrow().clone()), ..self.clone() }
    }

    /// Computes these aggregates, with one sort and one sweep for all.
    pub fn agg(&self, calls: impl IntoIterator<Item = impl Into<Call>>) -> RollingAggregation {
        let Self { events, labels, keys, time } = self.clone();
        let calls = calls.into_iter().map(Into::into).collect();
        let query = RollingQuery { keys, time, calls, keeps_columns: true };
        RollingAggregation { settings: events.settings.clone(), events, labels, query }
    }
}

/// A rolling query that is ready to run. Its rows come in the order of the input, or of `at`'s.
#[derive(Clone)]
#[must_use]
pub struct RollingAggregation {
    events: Frame,
    labels: Option<Frame>,
    query: RollingQuery,
    settings: Settings,
}

impl RollingAggregation {
    /// Runs `work`, and again if a column of text turns out to be wider.
    fn attempt<T>(&self, mut work: impl FnMut(&Run<'_>) -> Result<T>) -> Result<T> {
        let Self { events, labels, query, settings } = self;
        let Some(labels) = labels else {
            return events.input.attempt(|source| {
                let plan = RollingPlan::new(query, (source, &events.steps), None)?;
                work(&Run::new(&plan, settings, source, None)?)
            });
        };
        let [event_input, label_input] = with_keys_alike([events, labels], &query.keys)?;
        event_input.attempt(|source| {
            label_input.attempt(|other| {
                let plan =
                    RollingPlan::new(query, (source, &events.steps), Some((other, &labels.steps)))?;
                work(&Run::new(&plan, settings, source, Some(other))?)
            })
        })
    }

    fn provenance(&self) -> Provenance {
        let mut provenance = self.events.provenance.clone();
        self.labels.iter().for_each(|labels| provenance.add(&labels.provenance));
        provenance
    }

    /// The columns of the result: those of its rows, then one for each aggregate.
    pub fn schema(&self) -> Result<SchemaRef> {
        self.attempt(|run| Ok(run.plan.schema.clone()))
    }

    /// Runs the query.
    pub fn collect(&self) -> Result<Table> {
        self.attempt(|run| {
            let (mut batches, schema) = (Vec::new(), run.plan.schema.clone());
            run.stream(&mut |batch| {
                batches.push(batch);
                Ok(())
            })?;
            let columns = schema.fields().len() - run.plan.calls.len();
            Table::new(schema, batches, columns)?.made_by(self.provenance(), &self.settings)
        })
    }

    /// Runs the query and prints its first 20 rows.
    pub fn show(&self) -> Result<()> {
        self.collect().map(|table| table.show())
    }

    /// Hands over the result in batches, in order. Under a memory limit, it is never held whole.
    pub fn stream(&self, mut sink: impl FnMut(RecordBatch) -> Result<()>) -> Result<()> {
        self.attempt(|run| {
            run.stream(&mut |batch: Batch| sink(batch.with_schema(&run.plan.schema)?))
        })
    }

    /// Streams the result to a file, which must not be an input.
    pub fn write(&self, output: impl Into<Output>) -> Result<()> {
        let output = output.into();
        self.attempt(|run| {
            let writer = Writer::create(&output, &run.plan.schema, &self.provenance())?;
            run.stream(&mut |batch| writer.write(&batch.with_schema(&run.plan.schema)?))?;
            writer.finish()
        })
    }

    /// Leaves out the rows' own columns, for a caller that holds them.
    #[doc(hidden)]
    pub fn results_only(&self) -> Self {
        let mut bare = self.clone();
        bare.query.keeps_columns = false;
        bare
    }

    /// For each call with a span: by how many of the times' finest units its window starts earlier.
    #[doc(hidden)]
    pub fn spans(&self) -> Result<Vec<Option<u64>>> {
        let ticks =
            |reach: &Reach| if let Reach::Ticks(ticks) = reach { Some(*ticks) } else { None };
        self.attempt(|run| Ok(run.plan.calls.iter().map(|(_, reach)| ticks(reach)).collect()))
    }

    fn with_settings(&self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut query = self.clone();
        change(&mut query.settings);
        query
    }

    setters!();
}

impl fmt::Debug for RollingAggregation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let RollingQuery { keys, time, calls, .. } = &self.query;
        formatter
            .debug_struct("RollingAggregation")
            .field("keys", keys)
            .field("time", time)
            .field("calls", calls)
            .finish_non_exhaustive()
    }
}
