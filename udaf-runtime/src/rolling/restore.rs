//! Puts results back in the order of their rows, and beside those rows' columns.

use std::sync::atomic::{AtomicU64, Ordering};

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_select::interleave::interleave;
use udaf_core::Result;

use super::pile::{Part, Pile};
use super::run::Run;
use super::shares::Share;
use crate::batch::Batch;

const MOST_ROWS: usize = 1 << 16;

pub(super) struct Restorer<'a> {
    run: &'a Run<'a>,
    /// The columns of the rows that are yet to get their results: the rest of a batch, and later ones.
    rest: Batch,
    parts: std::vec::IntoIter<Part>,
    position: usize,
}

impl<'a> Restorer<'a> {
    pub(super) fn new(run: &'a Run<'a>, kept: Pile) -> Self {
        let rest = Batch { columns: Vec::new(), rows: 0 };
        Self { run, rest, parts: kept.parts.into_iter(), position: 0 }
    }

    /// The share has the results of the next rows, in any order, each after its position.
    pub(super) fn add(
        &mut self,
        share: Share,
        sink: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let (Run { threads, settings, batch_bytes, .. }, results) = (self.run, &share.sides[0]);
        let rows: usize = results.iter().map(|batch| batch.rows).sum();
        // For each row, the batch of its results and its place in that.
        let places: Vec<AtomicU64> = vec![0; rows].into_iter().map(AtomicU64::new).collect();
        threads.for_each(results.iter().zip(0u64..), |(batch, at)| {
            let positions = batch.columns[0].as_primitive::<Int64Type>().values();
            for (&position, place) in positions.iter().zip(at << 32..) {
                places[position as usize - self.position].store(place, Ordering::Relaxed);
            }
            Ok(())
        })?;
        self.position += rows;

        let join = |(mut batch, places): (Batch, &[AtomicU64])| {
            settings.cancel.check()?;
            let places = places.iter().map(|own| own.load(Ordering::Relaxed));
            let places: Vec<_> =
                places.map(|own| ((own >> 32) as usize, own as u32 as usize)).collect();
            for column in 1..results[0].columns.len() {
                let sources: Vec<&dyn Array> =
                    results.iter().map(|own| &*own.columns[column]).collect();
                batch.columns.push(interleave(&sources, &places)?);
            }
            Ok(batch)
        };
        let bytes: usize = results.iter().map(Batch::bytes).sum();
        let most_rows = (rows / bytes.div_ceil(*batch_bytes).max(1)).clamp(1, MOST_ROWS);
        let mut places = &places[..];
        while !places.is_empty() {
            let (mut wave, mut wave_rows, mut wave_bytes) = (Vec::new(), 0, 0);
            while !places.is_empty()
                && wave_rows < 2 * threads.count() * most_rows
                && wave_bytes < threads.count() * batch_bytes
            {
                let batch = self.next_rows(most_rows.min(places.len()))?;
                (wave_rows, wave_bytes) = (wave_rows + batch.rows, wave_bytes + batch.bytes());
                let own = places.split_off(..batch.rows).unwrap_or_default();
                wave.push((batch, own));
            }
            threads.map(wave.into_iter(), join)?.into_iter().try_for_each(&mut *sink)?;
        }
        Ok(())
    }

    fn next_rows(&mut self, most: usize) -> Result<Batch> {
        if self.rest.rows == 0 {
            self.rest = self.parts.next().expect("each result has a row").load()?;
        }
        let (count, rows) = (most.min(self.rest.rows), self.rest.rows);
        let first = self.rest.slice(0..count);
        self.rest = self.rest.slice(count..rows);
        Ok(first)
    }
}
