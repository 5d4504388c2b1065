//! Keeps the heap size of buffers current without walking them at every batch.
//!
//! A walk is made only once enough has arrived to pay for it, so its cost for each row is constant
//! and the row loops do no accounting. Between walks the size is projected from the last ones.

use arrow_array::{Array, ArrayRef};

use crate::column::Heap;

/// A walk of nested contents visits about one element for this many bytes.
const BYTES_PER_VISIT: usize = 32;
/// The visits that one row pays for.
const VISITS_PER_ROW: usize = 4;

#[derive(Default)]
pub(crate) struct Meter {
    last: Option<Walk>,
    /// Rows and merged buffers since the last walk.
    rows: usize,
    /// Their bytes of text, lists and heap, which a buffer may have kept.
    bytes: usize,
}

struct Walk {
    bytes: usize,
    groups: usize,
    growth_per_row: f64,
}

impl Meter {
    pub(crate) fn note_rows(&mut self, rows: usize, columns: &[ArrayRef]) {
        self.rows += rows;
        if self.last.is_some() {
            let varying = columns.iter().filter(|column| !column.data_type().is_primitive());
            self.bytes += varying.map(|column| crate::types::slice_bytes(column)).sum::<usize>();
        }
    }

    pub(crate) fn note_merge(&mut self, buffers: usize, bytes: impl FnOnce() -> usize) {
        self.rows += buffers;
        if self.last.is_some() {
            self.bytes += bytes();
        }
    }

    pub(crate) fn read(
        &mut self,
        heap: Heap,
        groups: usize,
        walk: impl FnOnce() -> usize,
    ) -> usize {
        if heap == Heap::None {
            return 0;
        }
        if let Some(last) = &self.last {
            let visits =
                last.groups + if heap == Heap::Deep { last.bytes / BYTES_PER_VISIT } else { 0 };
            let new_groups = groups.saturating_sub(last.groups);
            let projected = self
                .bytes
                .max((last.growth_per_row * self.rows as f64) as usize)
                .max(new_groups * (last.bytes / last.groups.max(1)));
            if self.rows * VISITS_PER_ROW < visits && projected <= (last.bytes + last.groups) / 4 {
                return last.bytes + projected;
            }
        }
        let bytes = walk();
        let growth = bytes.saturating_sub(self.last.as_ref().map_or(0, |last| last.bytes));
        let growth_per_row = growth as f64 / self.rows.max(1) as f64;
        *self = Self { last: Some(Walk { bytes, groups, growth_per_row }), rows: 0, bytes: 0 };
        bytes
    }
}
