//! What went into a state, so that nothing goes in twice.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use udaf_core::__runtime::names::quote;
use udaf_core::{Error, Result, error};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Contribution {
    pub(crate) name: String,
    /// What identifies it, unless it is a label, whose name does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) digest: Option<String>,
    /// What else is known of a file. A stored record may lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) contents: Option<Contents>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Contents {
    /// Of the file alone: if it is text, unpacked and with plain line breaks.
    pub(crate) digest: String,
    /// Every `name=value` folder above it.
    pub(crate) partition: Vec<String>,
}

/// 128 bits that no other call gives.
pub(crate) fn random_id() -> String {
    let mut bits = [0; 16];
    getrandom::fill(&mut bits).expect("the system has random numbers");
    format!("{:032x}", u128::from_le_bytes(bits))
}

impl Contribution {
    pub(crate) fn labelled(label: &str) -> Self {
        Self { name: label.to_owned(), digest: None, contents: None }
    }

    /// Rows from memory, which cannot be known again. The state that they went into still can.
    pub(crate) fn unlabelled() -> Self {
        Self { name: "unlabelled rows".to_owned(), digest: Some(random_id()), contents: None }
    }

    /// Each of these is shared by any other record of the same rows.
    fn marks(&self) -> impl Iterator<Item = Mark> {
        let first =
            self.digest.clone().map_or_else(|| Mark::Label(self.name.clone()), Mark::Digest);
        let contents = self.contents.iter().map(|contents| Mark::Contents(contents.digest.clone()));
        [first].into_iter().chain(contents)
    }

    /// Whether the two lie in different partitions, so that like rows are not the same rows.
    pub(crate) fn is_apart_from(&self, other: &Self) -> bool {
        self.contents.as_ref().zip(other.contents.as_ref()).is_some_and(|(own, other)| {
            !own.partition.ends_with(&other.partition) && !other.partition.ends_with(&own.partition)
        })
    }

    pub(crate) fn repeats(&self, earlier: &Self) -> Error {
        let name = quote(&self.name);
        match earlier.name == self.name {
            true => error!(State, "{name} is already in the state, and would count twice"),
            false => error!(
                State,
                "{name} has the same contents as {}, which is already in the state, and would \
                 count twice; if both should count, name this run with the `label` option",
                quote(&earlier.name)
            ),
        }
    }

    pub(crate) fn extends(&self, earlier: &Self) -> Error {
        error!(
            State,
            "{} begins with all the rows that {} had when it went into the state, and they would \
             count twice; add the new rows from a file of their own, or make the state afresh. \
             Only if they are other rows that look the same, name this run with the `label` option",
            quote(&self.name),
            quote(&earlier.name)
        )
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Mark {
    Label(String),
    Digest(String),
    Contents(String),
}

/// Contributions in the order in which they came.
#[derive(Clone, Default)]
pub(crate) struct Ledger {
    entries: Vec<Contribution>,
    positions: HashMap<Mark, Vec<usize>>,
}

impl Ledger {
    pub(crate) fn entries(&self) -> &[Contribution] {
        &self.entries
    }

    pub(crate) fn find(&self, contribution: &Contribution) -> Option<&Contribution> {
        let alike = contribution.marks().filter_map(|mark| self.positions.get(&mark)).flatten();
        alike
            .map(|&position| &self.entries[position])
            .find(|earlier| !earlier.is_apart_from(contribution))
    }

    pub(crate) fn check_new(&self, contribution: &Contribution) -> Result<()> {
        self.find(contribution).map_or(Ok(()), |earlier| Err(contribution.repeats(earlier)))
    }

    /// Adds what one run or one state brings. Like files within one run are the caller's choice.
    pub(crate) fn add(&mut self, contributions: &[Contribution]) -> Result<()> {
        contributions.iter().try_for_each(|contribution| self.check_new(contribution))?;
        for contribution in contributions {
            for mark in contribution.marks() {
                self.positions.entry(mark).or_default().push(self.entries.len());
            }
            self.entries.push(contribution.clone());
        }
        Ok(())
    }
}
