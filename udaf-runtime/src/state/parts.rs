//! The batches of a state: in memory, or in an open file from which they are read one at a time.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use udaf_core::Result;

use crate::batch::Batch;
use crate::ipc::{Encoded, Reader};

/// A state of this size is not worth a file descriptor.
pub(super) const SMALL_BYTES: usize = 1 << 20;
/// Half of the lowest limit that is usual for a process.
const MOST_OPEN_FILES: usize = 128;

static OPEN_FILES: AtomicUsize = AtomicUsize::new(0);

/// The right to keep one file open.
pub(super) struct Permit(());

impl Permit {
    pub(super) fn take() -> Option<Self> {
        let one_more = |open| (open < MOST_OPEN_FILES).then_some(open + 1);
        OPEN_FILES.fetch_update(Relaxed, Relaxed, one_more).ok().map(|_| Self(()))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        OPEN_FILES.fetch_sub(1, Relaxed);
    }
}

/// There is at least one batch, so that the schema always travels.
pub(super) struct Parts {
    pub(super) schema: SchemaRef,
    pub(super) rows: usize,
    in_memory: OnceLock<Vec<RecordBatch>>,
    on_disk: Option<(Vec<Encoded>, Permit)>,
}

impl Parts {
    pub(super) fn in_memory(schema: SchemaRef, mut batches: Vec<RecordBatch>) -> Self {
        if batches.is_empty() {
            batches.push(RecordBatch::new_empty(Arc::clone(&schema)));
        }
        let rows = batches.iter().map(RecordBatch::num_rows).sum();
        Self { schema, rows, in_memory: batches.into(), on_disk: None }
    }

    /// The reader's batches under this schema. Without a permit they are read now.
    pub(super) fn of_file(
        schema: SchemaRef,
        mut reader: Reader,
        permit: Option<Permit>,
    ) -> Result<Self> {
        let found = std::iter::from_fn(|| reader.next_encoded().transpose());
        let found: Vec<Encoded> = found.collect::<Result<_>>()?;
        let Some(permit) = permit.filter(|_| !found.is_empty()) else {
            let batches = found.iter().map(|batch| decode(batch, &schema));
            return Ok(Self::in_memory(Arc::clone(&schema), batches.collect::<Result<_>>()?));
        };
        let rows = found.iter().map(Encoded::row_count).sum();
        Ok(Self { schema, rows, in_memory: OnceLock::new(), on_disk: Some((found, permit)) })
    }

    fn encoded(&self) -> &[Encoded] {
        self.on_disk.as_ref().map_or(&[], |(encoded, _)| encoded)
    }

    pub(super) fn count(&self) -> usize {
        self.in_memory.get().map_or(self.encoded().len(), Vec::len)
    }

    pub(super) fn read(&self, index: usize) -> Result<RecordBatch> {
        match self.in_memory.get() {
            Some(batches) => Ok(batches[index].clone()),
            None => decode(&self.encoded()[index], &self.schema),
        }
    }

    /// Reads them all, and keeps them.
    pub(super) fn hold(&self) -> Result<&[RecordBatch]> {
        if let Some(batches) = self.in_memory.get() {
            return Ok(batches);
        }
        let batches = (0..self.count()).map(|index| self.read(index)).collect::<Result<_>>()?;
        Ok(self.in_memory.get_or_init(|| batches))
    }
}

fn decode(batch: &Encoded, schema: &SchemaRef) -> Result<RecordBatch> {
    Batch::from(&batch.decode(None)?).with_schema(schema)
}
