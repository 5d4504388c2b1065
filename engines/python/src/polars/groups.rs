//! An aggregate over all the groups that Polars hands over at once, each as one list of each argument.

use std::ops::Range;
use std::sync::Arc;

use udaf::Result;
use udaf::arrow::array::{Array, ArrayRef, UInt32Array};
use udaf::arrow::buffer::OffsetBuffer;
use udaf::arrow::compute::{concat, take};
use udaf::engine::{BoundAggregate, Groups, error};

/// The buffers of this many groups are held at a time.
const MOST_GROUPS: usize = 1 << 10;
const STEP_ROWS: usize = 1 << 13;
/// Fewer rows than this do not repay a thread.
const THREAD_ROWS: usize = 1 << 17;

pub(super) struct Argument {
    pub(super) values: ArrayRef,
    /// Where each group's values are. Without it, there is one value for each group, or one for all.
    pub(super) offsets: Option<OffsetBuffer<i64>>,
}

impl Argument {
    fn group_count(&self) -> usize {
        self.offsets.as_ref().map_or(self.values.len(), |own| own.len() - 1)
    }

    /// The same for this many groups, if it is one for all.
    fn repeated(self, groups: usize) -> Result<Self> {
        if self.group_count() == groups {
            return Ok(self);
        }
        if self.group_count() != 1 {
            return Err(error!(
                Data,
                "its arguments have {groups} and {} groups",
                self.group_count()
            ));
        }
        let rows = self.offsets.as_ref().map_or(0..1, |own| own[0] as u32..own[1] as u32);
        let offsets = self.offsets.map(|_| OffsetBuffer::from_repeated_length(rows.len(), groups));
        let rows = UInt32Array::from_iter_values(std::iter::repeat_n(rows, groups).flatten());
        Ok(Self { values: take(&self.values, &rows, None)?, offsets })
    }
}

struct Rows<'a> {
    call: &'a Arc<BoundAggregate>,
    arguments: &'a [Argument],
    /// Those of any argument that has them.
    offsets: OffsetBuffer<i64>,
}

/// One result for each group.
pub(super) fn results(
    call: &Arc<BoundAggregate>,
    arguments: Vec<Argument>,
    threads: usize,
) -> Result<ArrayRef> {
    let groups = arguments.iter().map(Argument::group_count).find(|own| *own != 1).unwrap_or(1);
    let arguments =
        arguments.into_iter().map(|own| own.repeated(groups)).collect::<Result<Vec<_>>>()?;
    let mut lists = arguments.iter().filter_map(|own| own.offsets.as_ref());
    let offsets =
        lists.next().cloned().unwrap_or_else(|| OffsetBuffer::from_repeated_length(1, groups));
    let differ = |(own, other): &(usize, usize)| own != other;
    let unequal = lists.find_map(|other| offsets.lengths().zip(other.lengths()).find(differ));
    if let Some((own, other)) = unequal {
        return Err(error!(Data, "its arguments have {own} and {other} rows; filter them alike"));
    }
    if groups == 0 {
        return call.accumulator().finish(0..0);
    }
    let rows =
        Rows { call, arguments: &arguments[..call.argument_count().min(arguments.len())], offsets };
    let shares = rows.shares(threads);
    let results = std::thread::scope(|scope| {
        let start = |share: &Range<usize>| {
            let (rows, share) = (&rows, share.clone());
            std::thread::Builder::new().spawn_scoped(scope, move || rows.results(share))
        };
        let helpers = shares[1..].iter().map(start).collect::<Result<Vec<_>, _>>()?;
        let mut results = rows.results(shares[0].clone())?;
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok::<_, udaf::Error>(results)
    })?;
    Ok(concat(&results.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

impl Rows<'_> {
    /// The rows before a group.
    fn start(&self, group: usize) -> usize {
        (self.offsets[group] - self.offsets[0]) as usize
    }

    /// The first group that starts at this row or later.
    fn group_from(&self, row: usize) -> usize {
        self.offsets.partition_point(|own| ((own - self.offsets[0]) as usize) < row)
    }

    /// The groups of each thread, with about as many rows in each.
    fn shares(&self, threads: usize) -> Vec<Range<usize>> {
        let groups = self.offsets.len() - 1;
        let count = (self.start(groups) / THREAD_ROWS).min(threads).max(1);
        let mut bounds: Vec<_> =
            (0..count).map(|share| self.group_from(self.start(groups) / count * share)).collect();
        bounds.push(groups);
        bounds.dedup();
        bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    fn results(&self, mut groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        let mut results = Vec::new();
        while !groups.is_empty() {
            let by_rows = self.group_from(self.start(groups.start) + STEP_ROWS);
            let end = groups.end.min(groups.start + MOST_GROUPS).min(by_rows);
            results.push(self.fold(groups.start..end)?);
            groups.start = end;
        }
        Ok(results)
    }

    fn fold(&self, groups: Range<usize>) -> Result<ArrayRef> {
        let (mut buffers, end) = (self.call.zeros(groups.len())?, self.start(groups.end));
        for first in (self.start(groups.start)..end).step_by(2 * STEP_ROWS) {
            let (last, mut ids) =
                (end.min(first + 2 * STEP_ROWS), Vec::with_capacity(2 * STEP_ROWS));
            for (id, group) in (0..).zip(groups.clone()) {
                ids.resize(self.start(group + 1).clamp(first, last) - first, id);
            }
            let column = |own: &Argument| match &own.offsets {
                Some(offsets) => Ok(own.values.slice(offsets[0] as usize + first, ids.len())),
                None => take(
                    &own.values.slice(groups.start, groups.len()),
                    &UInt32Array::from(ids.clone()),
                    None,
                ),
            };
            let columns = self.arguments.iter().map(column).collect::<Result<Vec<_>, _>>()?;
            buffers.reduce(&columns, Groups::Each(&ids), None)?;
        }
        buffers.finish(0..groups.len())
    }
}
