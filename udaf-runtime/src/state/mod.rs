//! Partial results: in memory, as batches and on disk.

mod closures;
mod file;
mod manifest;
mod parts;
mod spool;
mod verified;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Field, Schema, SchemaRef};
use udaf_core::engine::catch_panic;
use udaf_core::{Result, error};

pub(crate) use self::closures::{Closure, Closures};
pub(crate) use self::file::{Saved, StateWriter, check_not_a_state};
use self::manifest::METADATA_KEY;
pub(crate) use self::manifest::{
    Arrays, CallRecord, ColumnRecords, FORMAT, KeyRecord, Manifest, SortRecord,
};
use self::parts::Parts;
pub(crate) use self::spool::Spool;
use crate::place::InFile;
use crate::provenance::Provenance;

/// A partial result: the keys and encoded buffers of an aggregation, and a record of what they mean.
///
/// [`Aggregation::partial`](crate::Aggregation::partial) makes one.
/// [`Aggregation::from_states`](crate::Aggregation::from_states) merges and finishes any number,
/// and [`Aggregation::with_states`](crate::Aggregation::with_states) adds new rows to them.
#[derive(Clone)]
pub struct State {
    manifest: Arc<Manifest>,
    parts: Arc<Parts>,
    /// The file that it was loaded from.
    path: Option<PathBuf>,
    pub(crate) provenance: Provenance,
}

impl State {
    fn new(parts: Parts, provenance: Provenance) -> Result<Self> {
        let manifest = Arc::new(Manifest::of(&parts.schema)?);
        Ok(Self { manifest, parts: Arc::new(parts), path: None, provenance })
    }

    /// Opens a state file, after checking every byte of it.
    ///
    /// A large file is kept open, and its batches are read as they are merged or saved. It may be
    /// replaced or removed meanwhile. If it is changed in place, reading it is an error.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let load = || {
            let state = Self::new(file::open(path)?, Provenance::of_state(path)?)?;
            Ok(Self { path: Some(path.to_owned()), ..state })
        };
        catch_panic(load).in_file(path)
    }

    /// Writes one file, atomically and durably.
    ///
    /// If this state is built on that file, the save is refused if it would lose a key, an aggregate
    /// or what another run has added since. So is a save over an input, into an input folder, or over
    /// a state that was not merged in, unless it is [`replacing`](Self::replacing).
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let save = || {
            let writer =
                StateWriter::create(path.as_ref(), Arc::clone(self.schema()), &self.provenance)?;
            self.parts().try_for_each(|read| writer.write(&self.blame(read())?))?;
            writer.finish()?.or_refuse()
        };
        save().in_file(path.as_ref())
    }

    /// The same state, which may be saved over one that was not merged in. That one's groups are then lost.
    #[must_use]
    pub fn replacing(&self) -> Self {
        let mut replacing = self.clone();
        replacing.provenance.replaces = true;
        replacing
    }

    /// The key columns, then a struct column of buffers for each aggregate.
    ///
    /// The schema's metadata describes them, and must travel with them. A state that is on disk is read
    /// into memory, and stays there.
    ///
    /// It fails only if that file cannot be read, or has been changed in place since it was loaded.
    pub fn try_batches(&self) -> Result<&[RecordBatch]> {
        self.blame(self.parts.hold())
    }

    /// What reads each batch, on any thread and without keeping it.
    pub(crate) fn parts(
        &self,
    ) -> impl ExactSizeIterator<Item = impl FnOnce() -> Result<RecordBatch> + Send> + Send {
        (0..self.parts.count()).map(move |index| move || self.parts.read(index))
    }

    /// The reverse of [`try_batches`](Self::try_batches): one state for each partial result among these.
    pub fn from_batches(batches: impl IntoIterator<Item = RecordBatch>) -> Result<Vec<Self>> {
        let mut positions = std::collections::HashMap::new();
        let mut runs: Vec<Vec<RecordBatch>> = Vec::new();
        for batch in batches {
            let position = *positions
                .entry(batch.schema_ref().metadata().get(METADATA_KEY).cloned())
                .or_insert(runs.len());
            runs.resize_with(runs.len().max(position + 1), Vec::new);
            runs[position].push(batch);
        }
        let state = |batches: Vec<RecordBatch>| {
            let schema = batches[0].schema();
            let differ = batches.iter().any(|batch| batch.schema_ref().fields() != schema.fields());
            let state = Self::new(Parts::in_memory(schema, batches), Provenance::default())?;
            if differ {
                return Err(error!(
                    State,
                    "the batches of one partial result differ in their columns"
                ));
            }
            match state.manifest.groups {
                Some(groups) if state.group_count() > groups => Err(error!(
                    State,
                    "a partial result of {groups} groups came as {} rows: a batch would count \
                     twice",
                    state.group_count()
                )),
                _ => Ok(state),
            }
        };
        runs.into_iter().map(state).collect()
    }

    /// The number of groups.
    pub fn group_count(&self) -> usize {
        self.parts.rows
    }

    /// The labels and file names that have gone into it, in order.
    pub fn contributions(&self) -> impl Iterator<Item = &str> {
        self.manifest.contributions.iter().map(|contribution| contribution.name.as_str())
    }

    /// The keys, with their types.
    pub fn key_schema(&self) -> Schema {
        Schema::new(self.keys().map(|(field, _)| field.clone()).collect::<Vec<_>>())
    }

    /// The aggregates, as SQL would write their calls.
    pub fn calls(&self) -> impl Iterator<Item = String> {
        self.manifest.aggregates.iter().map(CallRecord::text)
    }

    /// The conditions that its rows have passed.
    pub fn filters(&self) -> impl Iterator<Item = &str> {
        self.manifest.filters.iter().map(String::as_str)
    }

    /// The input columns that it was made from, with their types.
    pub fn input_schema(&self) -> Schema {
        Schema::new(self.manifest.columns.fields())
    }

    pub(crate) fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub(crate) fn schema(&self) -> &SchemaRef {
        &self.parts.schema
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = (&Field, &KeyRecord)> {
        self.schema().fields().iter().map(AsRef::as_ref).zip(&self.manifest.keys)
    }

    /// Names the state's file in an error.
    pub(crate) fn blame<T>(&self, outcome: Result<T>) -> Result<T> {
        match &self.path {
            Some(path) => outcome.in_file(path),
            None => outcome,
        }
    }
}

impl fmt::Debug for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys: Vec<&str> = self.manifest.keys.iter().map(|key| key.name.as_str()).collect();
        let aggregates: Vec<String> =
            self.manifest.aggregates.iter().map(CallRecord::describe).collect();
        formatter
            .debug_struct("State")
            .field("keys", &keys)
            .field("aggregates", &aggregates)
            .field("groups", &self.group_count())
            .finish_non_exhaustive()
    }
}
