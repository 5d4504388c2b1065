//! How many groups to expect, and the numbers of the new ones.

/// What a table is sized for.
#[derive(Clone, Copy)]
pub(crate) struct Expected {
    /// The most slots that a directly indexed table may take.
    pub(crate) direct_slots: usize,
    pub(crate) groups: usize,
}

/// Numbers the groups that one batch adds.
pub(super) struct NewGroups {
    pub(super) next: u32,
    pub(super) first_rows: Vec<u32>,
    /// Where in the batch the rows that a table sees begin.
    pub(super) offset: usize,
}

impl NewGroups {
    pub(super) fn after(groups: usize) -> Self {
        Self { next: groups as u32, first_rows: Vec::new(), offset: 0 }
    }

    #[inline]
    pub(super) fn add(&mut self, row: usize) -> u32 {
        self.first_rows.push((self.offset + row) as u32);
        self.next += 1;
        self.next - 1
    }
}
