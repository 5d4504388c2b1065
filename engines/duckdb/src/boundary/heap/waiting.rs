//! An arena's rows that wait to be reduced in the order of their groups.
//!
//! An arena may serve several queries, and a row that fails must fail only its own. So rows join
//! those that are waiting only if their chunk has one of the same groups, which makes it one query.

use udaf::arrow::array::ArrayRef;
use udaf::engine::{Accumulator, Backlog, Groups};
use udaf::{Error, Result};

#[derive(Default)]
pub(super) struct Waiting {
    backlog: Backlog,
    /// Whether each group has rows that are waiting, or were lost. It is empty if none has.
    groups: Vec<bool>,
    /// Why they were lost.
    fault: Option<Error>,
}

impl Waiting {
    pub(super) fn has_any(&self, groups: &[u32]) -> bool {
        !self.groups.is_empty()
            && groups.iter().any(|&own| self.groups.get(own as usize) == Some(&true))
    }

    pub(super) fn reduce(
        &mut self,
        buffers: &mut Accumulator,
        columns: &[ArrayRef],
        groups: &[u32],
    ) -> Result<()> {
        if !self.groups.is_empty() && !self.has_any(groups) {
            return buffers.reduce(columns, Groups::Each(groups), None);
        }
        self.change(|backlog| backlog.reduce(buffers, columns, groups, None))?;
        if !self.backlog.is_empty() {
            self.groups.resize(buffers.group_count(), false);
            groups.iter().for_each(|&own| self.groups[own as usize] = true);
        }
        Ok(())
    }

    pub(super) fn flush(&mut self, buffers: &mut Accumulator) -> Result<()> {
        self.change(|backlog| backlog.flush(buffers))
    }

    fn change(&mut self, work: impl FnOnce(&mut Backlog) -> Result<()>) -> Result<()> {
        self.fault.clone().map_or(Ok(()), Err)?;
        let outcome = work(&mut self.backlog);
        match &outcome {
            Err(error) if !self.groups.is_empty() => self.fault = Some(error.clone()),
            _ if self.backlog.is_empty() => self.groups.clear(),
            _ => {}
        }
        outcome
    }
}
