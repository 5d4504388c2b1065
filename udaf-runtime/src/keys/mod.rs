//! Keys become dense group ids here, numbered in order of first appearance.
//!
//! | keys | table |
//! |---|---|
//! | one number that has never fallen | none |
//! | numbers and short strings that pack into a few bits | an array indexed by those bits |
//! | that pack into one to three words | open addressing, with the key in the slot |
//! | that pack into more | the byte table, over the words |
//! | one long string | the byte table, over its bytes |
//! | anything else | the byte table, over Arrow's row format |
//!
//! The packing is fitted to the keys seen so far. When one does not fit, the table is built again
//! from the stored keys, with room to spare.

mod ascending;
mod bytes;
mod coded;
mod column;
mod dictionary;
mod extent;
mod hash;
mod layout;
mod numbering;
mod runs;
mod sink;
mod table;
mod text;
mod words;

use arrow_array::{Array, UInt32Array};
use udaf_core::Result;

use self::ascending::Ascending;
pub(crate) use self::ascending::key_numbers;
use self::coded::CodedColumns;
use self::column::KeyColumn;
pub(crate) use self::column::{canonical, check_key_type, row_converter};
use self::dictionary::DictionaryIds;
pub(crate) use self::hash::Partitioner;
pub(crate) use self::numbering::Expected;
use self::numbering::NewGroups;
use self::table::KeyTable;
use crate::batch::Batch;
use crate::trace::{Path, Trace};

/// Stored keys are joined until they have this many rows, so that their arrays' overhead stays small.
const SMALL_CHUNK_ROWS: usize = 1024;

pub(crate) struct Grouper {
    /// It stands in for the table until a key falls.
    ascending: Option<Ascending>,
    table: Option<KeyTable>,
    /// The key of each group.
    stored: Vec<Batch>,
    stored_bytes: usize,
    group_count: usize,
    dictionary: DictionaryIds,
    /// Only for several key columns.
    coded: Option<CodedColumns>,
    migrations: u32,
    expected: Expected,
    trace: Trace,
}

impl Grouper {
    pub(crate) fn new(expected: Expected, trace: Trace) -> Self {
        Self {
            ascending: None,
            table: None,
            stored: Vec::new(),
            stored_bytes: 0,
            group_count: 0,
            dictionary: DictionaryIds::default(),
            coded: None,
            migrations: 0,
            expected,
            trace,
        }
    }

    pub(crate) fn group_count(&self) -> usize {
        self.group_count
    }

    /// Whether the groups are in the order of their [`key_numbers`].
    pub(crate) fn is_ascending(&self) -> bool {
        self.ascending.is_some()
    }

    pub(crate) fn memory(&self) -> usize {
        self.stored_bytes
            + self.dictionary.memory()
            + self.coded.as_ref().map_or(0, CodedColumns::memory)
            + self.table.as_ref().map_or(0, KeyTable::memory)
    }

    /// Sets `ids` to the group of each row.
    pub(crate) fn assign(&mut self, keys: &Batch, ids: &mut Vec<u32>) -> Result<()> {
        ids.resize(keys.rows, 0);
        match keys.columns.as_slice() {
            [] => {
                ids.fill(0);
                self.group_count = self.group_count.max(keys.rows.min(1));
                Ok(())
            }
            [only] if matches!(only.data_type(), arrow_schema::DataType::Dictionary(..)) => {
                self.trace.note(Path::DictionaryKeys);
                let mut dictionary = std::mem::take(&mut self.dictionary);
                dictionary.assign(only, ids, |entries, ids| {
                    self.assign_plain(&canonical(entries)?, ids)
                })?;
                self.dictionary = dictionary;
                Ok(())
            }
            [_] => self.assign_one(&canonical(keys)?, ids),
            _ => {
                let coded = self.coded.get_or_insert_with(|| CodedColumns::new(keys, &self.trace));
                let keys = coded.encode(keys)?;
                self.assign_runs(&canonical(&keys)?, ids)
            }
        }
    }

    fn assign_one(&mut self, keys: &Batch, ids: &mut [u32]) -> Result<()> {
        if self.table.is_none() && self.group_count == 0 && Ascending::suits(keys) {
            self.trace.note(Path::AscendingKeys);
            self.ascending = Some(Ascending::default());
        }
        self.assign_runs(keys, ids)
    }

    fn assign_runs(&mut self, keys: &Batch, ids: &mut [u32]) -> Result<()> {
        let starts = KeyColumn::all(keys).and_then(|columns| runs::starts(&columns, keys.rows));
        let Some(starts) = starts.map(UInt32Array::from) else {
            return self.assign_plain(keys, ids);
        };
        self.trace.note(Path::KeyRuns);
        let mut groups = vec![0; starts.len()];
        self.assign_plain(&keys.take(&starts)?, &mut groups)?;
        let ends = starts.values()[1..].iter().map(|&end| end as usize).chain([keys.rows]);
        for ((&start, end), group) in starts.values().iter().zip(ends).zip(groups) {
            ids[start as usize..end].fill(group);
        }
        Ok(())
    }

    fn assign_plain(&mut self, keys: &Batch, ids: &mut [u32]) -> Result<()> {
        let mut new = NewGroups::after(self.group_count);
        if self.ascending.as_mut().is_some_and(|own| own.assign(keys, ids, &mut new)) {
            return self.store(keys, new);
        }
        self.ascending = None;
        let done = self.table.as_mut().map_or(Ok(0), |table| table.assign(keys, ids, &mut new))?;
        self.store(keys, new)?;
        if done == keys.rows {
            return Ok(());
        }
        let rest = keys.slice(done..keys.rows);
        self.rebuild(&rest)?;
        self.assign_plain(&rest, &mut ids[done..])
    }

    fn rebuild(&mut self, coming: &Batch) -> Result<()> {
        if self.table.take().is_some() {
            self.migrations += 1;
            self.trace.note(Path::KeyMigration);
        }
        let all: Vec<&Batch> = self.stored.iter().chain([coming]).collect();
        let expected =
            Expected { groups: self.expected.groups.max(self.group_count), ..self.expected };
        let mut table = KeyTable::fitting(&all, self.migrations, expected)?;
        let mut new = NewGroups::after(0);
        for keys in &self.stored {
            table.assign(keys, &mut vec![0; keys.rows], &mut new)?;
        }
        assert_eq!(new.next as usize, self.group_count, "the new table holds every key");
        self.trace.note(table.path());
        self.table = Some(table);
        Ok(())
    }

    fn store(&mut self, keys: &Batch, new: NewGroups) -> Result<()> {
        if new.first_rows.is_empty() {
            return Ok(());
        }
        // A slice of a larger batch is copied, or it would keep the rest alive.
        let is_whole = || {
            keys.columns.iter().map(Array::get_buffer_memory_size).sum::<usize>()
                <= 2 * keys.bytes()
        };
        let mut added = if new.first_rows.len() == keys.rows && is_whole() {
            keys.clone()
        } else {
            keys.take(&UInt32Array::from(new.first_rows))?
        };
        self.group_count += added.rows;
        self.stored_bytes += added.bytes();
        while let Some(last) = self.stored.pop_if(|last| {
            last.rows < SMALL_CHUNK_ROWS
                && last.rows <= 2 * added.rows
                && added.rows < SMALL_CHUNK_ROWS
        }) {
            added = Batch::concat(&[last, added])?;
        }
        self.stored.push(added);
        Ok(())
    }

    /// The key of each group, unless there are no groups or no key columns.
    pub(crate) fn keys(&self) -> Result<Option<Batch>> {
        let whole = || match &self.coded {
            Some(coded) => coded.decode(Batch::concat(&self.stored)?),
            None => Batch::concat(&self.stored),
        };
        (!self.stored.is_empty()).then(whole).transpose()
    }
}
