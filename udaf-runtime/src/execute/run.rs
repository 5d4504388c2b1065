//! What the threads of one run share, and how its memory is divided.

use udaf_core::Result;

use crate::groups::{GroupTable, Shape};
use crate::keys::Expected;
use crate::parallel::Threads;
use crate::settings::{LEAST_TABLES, REPRODUCIBLE_TABLES, Settings, Tuning};
use crate::spill::SpillFiles;

const MEGABYTE: usize = 1 << 20;

pub(super) struct Run<'a> {
    pub(super) shape: &'a Shape,
    pub(super) settings: &'a Settings,
    pub(super) threads: &'a Threads,
    /// Whether pieces are folded in task order.
    pub(super) sequenced: bool,
    /// The rows that a table takes at once.
    pub(super) step_rows: usize,
    /// The rows that pass through to the partitions at once. With more threads, locks cost more.
    pub(super) pending_rows: usize,
    /// For each thread's table.
    pub(super) table_bytes: usize,
    /// For all pieces that wait in memory.
    pub(super) exchange_bytes: usize,
    /// For each thread's partition while it is merged.
    pub(super) merge_bytes: usize,
    /// For one batch that is emitted, passed through or spilled.
    pub(super) batch_bytes: usize,
    pub(super) spill: SpillFiles,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        shape: &'a Shape,
        settings: &'a Settings,
        threads: &'a Threads,
    ) -> Result<Self> {
        settings.check_reproducible(shape.calls.iter().map(|call| &*call.bound))?;
        let limit = settings.memory_limit.unwrap_or(usize::MAX);
        let table_bytes = if settings.memory_limit.is_some() {
            // A reproducible run's tables must not depend on its threads.
            let tables = if settings.reproducible { REPRODUCIBLE_TABLES } else { threads.count() };
            (limit / 4 / tables.max(LEAST_TABLES)).clamp(1, 16 * MEGABYTE)
        } else {
            64 * MEGABYTE
        };
        // Short steps keep group ids in the cache and memory under review. A plain fold has neither.
        let is_plain_fold = shape.key_types.is_empty() && settings.memory_limit.is_none();
        let Tuning { task_rows, step_rows, .. } = settings.tuning;
        Ok(Self {
            shape,
            settings,
            threads,
            sequenced: settings.reproducible
                || shape.calls.iter().any(|call| call.bound.signature().ordered),
            step_rows: if is_plain_fold { task_rows } else { step_rows },
            pending_rows: task_rows / 2
                * if settings.reproducible { 1 } else { (threads.count() / 4).clamp(1, 8) },
            table_bytes,
            exchange_bytes: limit / 2,
            merge_bytes: limit / 4 / threads.count(),
            batch_bytes: table_bytes.min(16 * MEGABYTE),
            spill: SpillFiles::new(settings.spill_folder.clone()),
        })
    }

    /// A table for about this many rows, with room for this many groups.
    pub(super) fn table(&self, rows: usize, groups: usize) -> GroupTable {
        let direct_slots = rows.saturating_mul(4).clamp(1 << 10, 1 << 21).min(self.table_bytes / 8);
        GroupTable::new(
            self.shape.clone(),
            Expected { direct_slots, groups },
            self.settings.tuning.trace.clone(),
        )
    }
}
