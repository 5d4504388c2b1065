//! The rows of a table. A sort waits until they are read, so that `head` need not sort them all.

use std::sync::{Arc, Mutex, OnceLock};

use arrow_array::{ArrayRef, RecordBatch};
use udaf_core::Result;

use super::sort::{self, Key};
use super::top;
use crate::batch::{Batch, plain_type};
use crate::parallel::lock;

/// Sorting fewer bytes than this cannot overflow Arrow's offsets. Nothing else fails on plain types.
const MOST_DEFERRED_BYTES: usize = 1 << 30;
/// Keeping the best rows pays if they are no more than this share of all.
const TOP_SHARE: usize = 16;

/// There is at least one batch, and each has a row unless it is the only one.
#[derive(Debug)]
pub(super) struct Rows {
    pub(super) count: usize,
    /// Taken once the rows are sorted.
    unsorted: Mutex<Option<Unsorted>>,
    in_order: OnceLock<Vec<RecordBatch>>,
}

#[derive(Clone, Debug)]
struct Unsorted {
    batches: Vec<RecordBatch>,
    order: Vec<Key>,
    threads: usize,
}

impl Unsorted {
    fn sort(&self) -> Result<Vec<RecordBatch>> {
        sort::sort(&self.batches, &self.order, self.threads)
    }
}

impl Rows {
    pub(super) fn new(batches: Vec<RecordBatch>) -> Arc<Self> {
        let count = batches.iter().map(RecordBatch::num_rows).sum();
        Arc::new(Self { count, unsorted: Mutex::default(), in_order: batches.into() })
    }

    pub(super) fn batches(&self) -> &[RecordBatch] {
        self.in_order.get_or_init(|| {
            let unsorted = lock(&self.unsorted).take().expect("rows are sorted once");
            unsorted.sort().expect("the keys and the size have been checked")
        })
    }

    /// There must be a row and a key. Ties keep their order.
    pub(super) fn sorted(&self, order: &[Key], threads: usize) -> Result<Arc<Self>> {
        let waiting = lock(&self.unsorted).clone();
        let (batches, earlier) = waiting
            .map_or_else(|| (self.batches().to_vec(), Vec::new()), |own| (own.batches, own.order));
        let unsorted = Unsorted { batches, order: [order, &earlier].concat(), threads };
        sort::KeyEncoder::new(&unsorted.batches[0], &unsorted.order)?;
        let bytes = unsorted.batches.iter().map(|batch| Batch::from(batch).bytes());
        let is_plain = |own: &ArrayRef| plain_type(own.data_type()) == *own.data_type();
        if bytes.sum::<usize>() > MOST_DEFERRED_BYTES
            || !unsorted.batches[0].columns().iter().all(is_plain)
        {
            return unsorted.sort().map(Self::new);
        }
        Ok(Arc::new(Self {
            count: self.count,
            unsorted: Some(unsorted).into(),
            in_order: OnceLock::new(),
        }))
    }

    pub(super) fn head(&self, mut rows: usize) -> Arc<Self> {
        let waiting = lock(&self.unsorted).clone().filter(|_| rows <= self.count / TOP_SHARE);
        let top =
            waiting.and_then(|own| top::first(&own.batches, &own.order, rows, own.threads).ok());
        if let Some(top) = top {
            return Self::new(vec![top]);
        }
        let mut batches = self.batches().to_vec();
        for batch in &mut batches {
            *batch = batch.slice(0, rows.min(batch.num_rows()));
            rows -= batch.num_rows();
        }
        batches.truncate(batches.partition_point(|batch| batch.num_rows() > 0).max(1));
        Self::new(batches)
    }
}
