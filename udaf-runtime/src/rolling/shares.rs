//! Cuts piles into shares that fit in memory, by ranges of their leading columns.
//!
//! A sample gives the bounds, and the rows are dealt to a pile on disk for each range. One that is
//! still too large is cut again. Rows keep their order, and those that tie stay together.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, Int64Array, UInt32Array};
use arrow_row::{RowConverter, Rows};
use udaf_core::__runtime::rows_by_part;
use udaf_core::Result;

use super::pile::{Filler, Part, Pile};
use super::run::Run;
use crate::batch::Batch;
use crate::keys::row_converter;
use crate::trace::Path;

/// What sorting a row takes, beside the row.
const ROW_BYTES: usize = 32;
const SAMPLES_PER_RANGE: usize = 32;
/// A batch that is dealt gives each range at least about this much.
const LEAST_PART_BYTES: usize = 8 << 10;
const FEWEST_RANGES: usize = 4;
const MOST_RANGES: usize = 256;

/// The rows of one range, from each pile.
pub(super) struct Share {
    pub(super) sides: Vec<Vec<Batch>>,
    /// Whether the rows that get results have their positions in a last column.
    pub(super) has_positions: bool,
    /// The leading columns of the last row that the range may hold, unless it is the last range.
    pub(super) bound: Option<Batch>,
}

type Visit<'a> = &'a mut dyn FnMut(Share) -> Result<()>;

/// Visits the shares in ascending order of the first `width` columns. The last of those has integers.
pub(super) fn each_share(
    run: &Run<'_>,
    piles: Vec<Pile>,
    width: usize,
    visit: Visit<'_>,
) -> Result<()> {
    Cutter { run, width }.cut(piles, None, usize::MAX, visit)
}

struct Cutter<'a> {
    run: &'a Run<'a>,
    width: usize,
}

impl Cutter<'_> {
    /// `rows_before` is the size of what these piles were cut from.
    fn cut(
        &self,
        piles: Vec<Pile>,
        bound: Option<Batch>,
        rows_before: usize,
        visit: Visit<'_>,
    ) -> Result<()> {
        let parts = || piles.iter().flat_map(|pile| &pile.parts);
        let rows: usize = parts().map(|part| part.rows).sum();
        // The keys may be held twice.
        let bytes = 2 * parts().map(|part| part.bytes).sum::<usize>() + ROW_BYTES * rows;
        let needed = bytes.div_ceil(self.run.limit / 2);
        if rows == 0 {
            return Ok(());
        }
        // If a cut has parted nothing, most rows tie.
        if needed == 1 || rows == rows_before {
            let has_positions = !piles.iter().any(|pile| pile.needs_positions);
            let load =
                |pile: Pile| self.run.threads.map(pile.parts.into_iter(), |part| part.load());
            let sides = piles.into_iter().map(load).collect::<Result<_>>()?;
            return visit(Share { sides, has_positions, bound });
        }
        if rows_before < usize::MAX {
            self.run.settings.tuning.trace.note(Path::Repartition);
        }
        let most = (self.run.batch_bytes / LEAST_PART_BYTES).clamp(FEWEST_RANGES, MOST_RANGES);
        let bounds = self.bounds(parts().collect(), rows, most.min(needed + needed / 2))?;
        let dealt = piles.into_iter().map(|pile| Ok(self.deal(pile, &bounds)?.into_iter()));
        let mut dealt = dealt.collect::<Result<Vec<_>>>()?;
        let inner = (0..bounds.rows).map(|row| Some(bounds.slice(row..row + 1)));
        for bound in inner.chain([bound]) {
            self.cut(dealt.iter_mut().filter_map(Iterator::next).collect(), bound, rows, visit)?;
        }
        Ok(())
    }

    /// A row with no time may go anywhere, so those are spread.
    fn leading(&self, batch: &Batch) -> Batch {
        let mut columns = batch.columns[..self.width].to_vec();
        if let Some(last) = columns.last_mut().filter(|own| own.null_count() > 0) {
            let times = last.as_primitive::<Int64Type>().iter().zip(0..);
            *last =
                Arc::new(Int64Array::from_iter_values(times.map(|(own, row)| own.unwrap_or(row))));
        }
        Batch { columns, rows: batch.rows }
    }

    /// The last row of each range but the last.
    fn bounds(&self, parts: Vec<&Part>, rows: usize, ranges: usize) -> Result<Batch> {
        let stride = rows.div_ceil(ranges * SAMPLES_PER_RANGE);
        let wanted = parts.into_iter().scan(0, |next, part| {
            let own = UInt32Array::from_iter_values(
                (*next..part.rows).step_by(stride).map(|row| row as u32),
            );
            *next = *next + own.len() * stride - part.rows;
            Some((part, own))
        });
        let sample =
            self.run.threads.map(wanted.filter(|(_, rows)| !rows.is_empty()), |(part, rows)| {
                self.run.settings.cancel.check()?;
                self.leading(&part.load()?).take(&rows)
            })?;
        let sample = Batch::concat(&sample)?;
        let ranks = row_converter(&sample.columns)?.convert_columns(&sample.columns)?;
        let mut order = Vec::from_iter(0..sample.rows);
        order.sort_unstable_by_key(|&row| ranks.row(row));
        let mut chosen =
            Vec::from_iter((1..ranges).map(|range| order[range * sample.rows / ranges]));
        chosen.dedup_by_key(|row| ranks.row(*row));
        sample.take(&UInt32Array::from_iter_values(chosen.into_iter().map(|row| row as u32)))
    }

    /// A pile for each range.
    fn deal(&self, pile: Pile, bounds: &Batch) -> Result<Vec<Pile>> {
        let (Self { run, .. }, files) = (self, self.run.spill_files());
        let converter = row_converter(&bounds.columns)?;
        let bounds = converter.convert_columns(&bounds.columns)?;
        let fillers: Vec<_> =
            (0..=bounds.num_rows()).map(|_| Filler::new(run, Arc::clone(&files), 0)).collect();
        let (mut parts, mut position) = (pile.parts.into_iter().peekable(), 0);
        // Small parts are dealt together, each time with the position of their first row.
        let loads = std::iter::from_fn(|| {
            let (mut load, first) = (vec![parts.next()?], position);
            let mut bytes = load[0].bytes;
            while let Some(part) = parts.next_if(|part| 2 * (bytes + part.bytes) <= run.batch_bytes)
            {
                bytes += load.push_mut(part).bytes;
            }
            position += load.iter().map(|part| part.rows as i64).sum::<i64>();
            Some(Ok((load, first)))
        });
        let deal = |_: &mut (), rank, (load, first): (Vec<Part>, i64)| {
            run.settings.cancel.check()?;
            let mut batch =
                Batch::concat(&load.iter().map(Part::load).collect::<Result<Vec<_>>>()?)?;
            if pile.needs_positions {
                batch
                    .columns
                    .push(Arc::new(Int64Array::from_iter_values(first..first + batch.rows as i64)));
            }
            let (rows, ends) = self.by_range(&batch, &converter, &bounds)?;
            let (rows, mut start) = (UInt32Array::from(rows), 0);
            for (filler, end) in fillers.iter().zip(ends) {
                filler.push(rank, batch.take(&rows.slice(start, end as usize - start))?)?;
                start = end as usize;
            }
            Ok(())
        };
        run.threads.fold(loads, || (), deal)?;
        Ok(fillers.into_iter().map(Filler::into_pile).collect())
    }

    /// The rows in the order of their ranges, and where those of each end.
    fn by_range(
        &self,
        batch: &Batch,
        converter: &RowConverter,
        bounds: &Rows,
    ) -> Result<(Vec<u32>, Vec<u32>)> {
        let bounds = Vec::from_iter(bounds);
        let mut ranges = Vec::with_capacity(batch.rows);
        for some in self.leading(batch).slices(self.run.settings.tuning.step_rows) {
            let ranks = converter.convert_columns(&some.columns)?;
            ranges.extend(
                ranks.iter().map(|row| bounds.partition_point(|bound| *bound < row) as u16),
            );
        }
        Ok(rows_by_part(ranges.iter().map(|&range| range.into()), bounds.len() + 1))
    }
}
