//! The columns of all the files of one input, matched by name, and what is known of their types.

use std::collections::HashMap;

use arrow_schema::{DataType, Field};
use udaf_core::__runtime::names::{self, quote};
use udaf_core::engine::types::{INSTANT_ZONE, OrderedColumn, type_name};
use udaf_core::{Result, error};

use super::options::TextOptions;
use super::text::{Given, Guess, Reading, Styles};
use super::{Authority, Refuses, Role, SourceColumn};
use crate::batch::plain_type;
use crate::types::{common_type, in_microseconds};

/// Field metadata: the [`Styles`] in which a key of floats is written.
const STYLES: &str = "udaf.styles";

pub(crate) fn styles_of(field: &Field) -> Option<Styles> {
    field.metadata().get(STYLES)?.parse().ok()
}

pub(crate) fn with_styles(field: Field, styles: Option<Styles>) -> Field {
    field.with_metadata(styles.iter().map(|own| (STYLES.to_owned(), own.to_string())).collect())
}

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) name: String,
    /// From the user, or else from stored state or a row type.
    given: Option<Given>,
    /// From the files that carry types, or why they disagree.
    stored: Option<Result<DataType>>,
    /// None unless text files or folders' names have the column.
    guess: Option<Guess>,
    /// Whether it is Parquet's INT96, which does not say whether it has a zone.
    pub(super) is_int96: bool,
    /// The first file's field, if it holds ordered categories, which a plain type does not show.
    ordered: Option<Field>,
}

impl Entry {
    pub(super) fn reading(&self, role: Role, options: &TextOptions) -> Reading {
        let stored = self.stored.clone().and_then(Result::ok).map(|data_type| Given {
            data_type: match data_type {
                DataType::Timestamp(unit, None) if self.is_int96 && role == Role::Converted => {
                    DataType::Timestamp(unit, Some(INSTANT_ZONE.into()))
                }
                other => other,
            },
            authority: Authority::Files,
            styles: Styles::MAX,
        });
        let given = self.given.as_ref().or(stored.as_ref());
        match &self.guess {
            Some(guess) => Reading::new(guess, given, role, options),
            None => Reading::new(&Guess::new(options), given, Role::Plain, options),
        }
    }

    /// The reading, unless the column cannot be read at all.
    pub(super) fn checked_reading(&self, role: Role, options: &TextOptions) -> Result<Reading> {
        self.stored.clone().filter(|_| self.given.is_none()).transpose()?;
        match self.reading(role, options) {
            Reading { doubt: Some(doubt), .. } if doubt.refuses == Refuses::Everything => {
                Err(error!(Plan, "{}", doubt.message))
            }
            reading => Ok(reading),
        }
    }

    pub(super) fn column(&self, options: &TextOptions) -> SourceColumn {
        let plain = self.reading(Role::Plain, options);
        let column = |reading: Reading| SourceColumn {
            field: with_styles(
                Field::new(&self.name, reading.data_type.clone(), true),
                reading.styles(),
            ),
            doubt: reading.doubt,
            others: Vec::new(),
        };
        let others = Role::ALL.map(|role| (role, self.reading(role, options))).into_iter();
        let others = others.filter(|(_, own)| !own.is_same(&plain) || own.doubt != plain.doubt);
        let others = others.map(|(role, reading)| (role, column(reading))).collect();
        let ordered =
            self.ordered.clone().filter(|own| plain_type(own.data_type()) == plain.data_type);
        let column = column(plain);
        let field =
            ordered.map_or(column.field, |own| own.with_name(&self.name).with_nullable(true));
        SourceColumn { field, others, doubt: column.doubt }
    }

    pub(super) fn reads_as(&self, other: &Self, options: &TextOptions) -> bool {
        Role::ALL
            .iter()
            .all(|&role| self.reading(role, options).is_same(&other.reading(role, options)))
    }

    pub(super) fn is_undecided(&self) -> bool {
        self.guess.as_ref().is_some_and(Guess::is_undecided)
    }

    pub(super) fn add_guess(&mut self, guess: &Guess) {
        match &mut self.guess {
            Some(known) => known.merge(guess),
            None => self.guess = Some(guess.clone()),
        }
    }

    pub(super) fn add_stored_type(&mut self, field: &Field, file: &str) {
        let own = plain_type(field.data_type());
        self.ordered =
            self.ordered.take().or_else(|| OrderedColumn::of(field).map(|_| field.clone()));
        self.stored = Some(self.stored.take().map_or(Ok(own.clone()), |earlier| {
            let earlier = earlier?;
            common_type(&earlier, &own).ok_or_else(|| {
                error!(
                    Data,
                    "{file}: the column {} is {} here, but {} in earlier files; if one type holds \
                     both, give it with the `column_type` option",
                    quote(&self.name),
                    type_name(&own),
                    type_name(&earlier)
                )
            })
        }));
    }

    /// Gives up nanoseconds, which reach only from 1677 to 2262.
    pub(super) fn coarsen(&mut self) {
        self.stored = self.stored.take().map(|stored| stored.map(|own| in_microseconds(&own)));
    }
}

#[derive(Clone, Default)]
pub(super) struct Catalog {
    pub(super) entries: Vec<Entry>,
    by_folded_name: HashMap<String, Vec<usize>>,
}

impl Catalog {
    /// The entry of each of one file's columns, added if it is new. An exact spelling matches first.
    pub(super) fn place(&mut self, file_columns: &[&str]) -> Vec<usize> {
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
        let places = places.into_iter().zip(file_columns);
        places.map(|(place, name)| place.unwrap_or_else(|| self.add(name))).collect()
    }

    fn add(&mut self, name: &str) -> usize {
        self.by_folded_name.entry(names::fold(name)).or_default().push(self.entries.len());
        let name = name.to_owned();
        self.entries.push(Entry {
            name,
            given: None,
            stored: None,
            guess: None,
            is_int96: false,
            ordered: None,
        });
        self.entries.len() - 1
    }

    fn find(&self, name: &str) -> Option<usize> {
        let alike = self.by_folded_name.get(&names::fold(name))?;
        let names: Vec<&str> =
            alike.iter().map(|&entry| self.entries[entry].name.as_str()).collect();
        Some(alike[names::position("column", name, &names).ok()??])
    }

    /// Keeps the types that were given to an earlier catalog of the same files.
    pub(super) fn inherit(&mut self, earlier: &Self) {
        for Entry { name, given, stored, .. } in &earlier.entries {
            if let Some(entry) = self.find(name).map(|entry| &mut self.entries[entry]) {
                entry.given = entry.given.take().or_else(|| given.clone());
                entry.stored = stored.clone().or(entry.stored.take());
            }
        }
    }

    /// A type from the user, whose column must exist.
    pub(super) fn give_type(&mut self, field: &Field) -> Result<()> {
        let all = || self.entries.iter().map(|entry| entry.name.as_str()).collect::<Vec<_>>();
        let entry = self
            .find(field.name())
            .map_or_else(|| names::find("column", field.name(), &all()), Ok)?;
        let (data_type, authority) = (field.data_type().clone(), Authority::User);
        self.entries[entry].given = Some(Given { data_type, authority, styles: Styles::MAX });
        Ok(())
    }

    /// A type for a column whose files leave it open.
    pub(super) fn suggest_type(&mut self, field: &Field, authority: Authority) {
        let Some(entry) = self.find(field.name()).filter(|_| !field.data_type().is_null()) else {
            return;
        };
        let entry = &mut self.entries[entry];
        if entry.stored.is_none() || entry.is_int96 && authority == Authority::State {
            let data_type = plain_type(field.data_type());
            let given =
                entry.given.get_or_insert(Given { data_type, authority, styles: Styles::MAX });
            given.styles &= styles_of(field).unwrap_or(Styles::MAX);
        }
    }
}
