//! The columns of all the files of one input, matched by name, and what is known of their types.

use std::collections::HashMap;

use arrow_schema::{DataType, Field};
use udaf_core::__private::names::{self, quote};
use udaf_core::__private::types::type_name;
use udaf_core::{Result, error};

use super::SourceColumn;
use super::options::TextOptions;
use super::text::{Guess, Reading};
use crate::types::{common_type, plain_type};

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) name: String,
    /// From the user, or else from stored state or a row type.
    given: Option<DataType>,
    /// From the files that carry types, or why they disagree.
    stored: Option<Result<DataType>>,
    pub(super) guess: Guess,
}

impl Entry {
    pub(super) fn reading(&self, options: &TextOptions) -> Reading {
        self.guess.reading(
            self.given.as_ref().or(self.stored.as_ref().and_then(|stored| stored.as_ref().ok())),
            options,
        )
    }

    pub(super) fn check(&self) -> Result<()> {
        self.stored.clone().transpose().map(drop)
    }

    pub(super) fn column(&self, options: &TextOptions) -> SourceColumn {
        let reading = self.reading(options);
        SourceColumn {
            field: Field::new(&self.name, reading.data_type, true),
            doubt: reading.doubt,
        }
    }

    pub(super) fn add_stored_type(&mut self, data_type: &DataType, file: &str) {
        let own = plain_type(data_type);
        self.stored = Some(self.stored.take().map_or(Ok(own.clone()), |earlier| {
            let earlier = earlier?;
            common_type(&earlier, &own).ok_or_else(|| {
                error!(
                    Data,
                    "{file}: the column {} is {} here, but {} in earlier files",
                    quote(&self.name),
                    type_name(&own),
                    type_name(&earlier)
                )
            })
        }));
    }
}

#[derive(Clone, Default)]
pub(super) struct Catalog {
    pub(super) entries: Vec<Entry>,
    by_folded_name: HashMap<String, Vec<usize>>,
}

impl Catalog {
    /// The entry of each of one file's columns, added if it is new. An exact spelling matches first.
    pub(super) fn place(&mut self, file_columns: &[&str], options: &TextOptions) -> Vec<usize> {
        let mut taken = vec![false; self.entries.len()];
        let mut places = vec![None; file_columns.len()];
        for exactly in [true, false] {
            for (place, name) in
                places.iter_mut().zip(file_columns).filter(|(place, _)| place.is_none())
            {
                let mut alike =
                    self.by_folded_name.get(&names::fold(name)).into_iter().flatten().copied();
                *place = alike.find(|&entry| {
                    !taken[entry] && (!exactly || self.entries[entry].name == *name)
                });
                place.inspect(|&entry| taken[entry] = true);
            }
        }
        places
            .into_iter()
            .zip(file_columns)
            .map(|(place, name)| place.unwrap_or_else(|| self.add(name, options)))
            .collect()
    }

    fn add(&mut self, name: &str, options: &TextOptions) -> usize {
        self.by_folded_name.entry(names::fold(name)).or_default().push(self.entries.len());
        self.entries.push(Entry {
            name: name.to_owned(),
            given: None,
            stored: None,
            guess: Guess::new(options),
        });
        self.entries.len() - 1
    }

    fn names(&self) -> Vec<&str> {
        self.entries.iter().map(|entry| entry.name.as_str()).collect()
    }

    pub(super) fn given_types(&self) -> impl Iterator<Item = Field> {
        self.entries
            .iter()
            .filter_map(|entry| Some(Field::new(&entry.name, entry.given.clone()?, true)))
    }

    /// A type from the user, whose column must exist.
    pub(super) fn give_type(&mut self, field: &Field) -> Result<()> {
        let entry = names::find("column", field.name(), &self.names())?;
        self.entries[entry].given = Some(field.data_type().clone());
        Ok(())
    }

    /// A type for a column that has none but the guess.
    pub(super) fn suggest_type(&mut self, field: &Field) {
        if let Ok(Some(entry)) = names::position("column", field.name(), &self.names())
            && let entry @ Entry { given: None, stored: None, .. } = &mut self.entries[entry]
            && !field.data_type().is_null()
        {
            entry.given = Some(plain_type(field.data_type()));
        }
    }
}
