//! What went into a state, so that nothing goes in twice.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Serialize};
use udaf_core::__private::names::quote;
use udaf_core::{Result, error};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Contribution {
    pub(crate) name: String,
    /// What identifies it, unless it is a label, whose name does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) digest: Option<String>,
}

/// 128 bits that no other call gives.
pub(crate) fn random_id() -> String {
    let half = || RandomState::new().hash_one((std::process::id(), std::time::SystemTime::now()));
    format!("{:016x}{:016x}", half(), half())
}

impl Contribution {
    pub(crate) fn labelled(label: &str) -> Self {
        Self { name: label.to_owned(), digest: None }
    }

    /// Rows from memory, which cannot be known again. The state that they went into still can.
    pub(crate) fn unlabelled() -> Self {
        Self { name: "unlabelled rows".to_owned(), digest: Some(random_id()) }
    }

    fn identity(&self) -> (bool, String) {
        (self.digest.is_some(), self.digest.as_ref().unwrap_or(&self.name).clone())
    }
}

/// Contributions in the order in which they came.
#[derive(Clone, Default)]
pub(crate) struct Ledger {
    entries: Vec<Contribution>,
    positions: BTreeMap<(bool, String), usize>,
}

impl Ledger {
    pub(crate) fn entries(&self) -> &[Contribution] {
        &self.entries
    }

    pub(crate) fn find(&self, contribution: &Contribution) -> Option<&Contribution> {
        self.positions.get(&contribution.identity()).map(|&position| &self.entries[position])
    }

    pub(crate) fn check_new(&self, contribution: &Contribution) -> Result<()> {
        let Some(earlier) = self.find(contribution) else { return Ok(()) };
        let name = quote(&contribution.name);
        Err(match earlier.name == contribution.name {
            true => error!(State, "{name} is already in the state, and would count twice"),
            false => error!(
                State,
                "{name} has the same contents as {}, which is already in the state, and would \
                 count twice; if both should count, give the run a label",
                quote(&earlier.name)
            ),
        })
    }

    /// Adds what one run or one state brings. Like files within one run are the caller's choice.
    pub(crate) fn add(&mut self, contributions: &[Contribution]) -> Result<()> {
        contributions.iter().try_for_each(|contribution| self.check_new(contribution))?;
        for contribution in contributions {
            self.positions.insert(contribution.identity(), self.entries.len());
            self.entries.push(contribution.clone());
        }
        Ok(())
    }
}
