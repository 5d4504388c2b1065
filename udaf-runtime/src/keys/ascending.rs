//! One key of integers that never falls needs no table: a value is the last one again, or is new.

use arrow_buffer::ScalarBuffer;

use super::column::{KeyColumn, Values};
use super::numbering::NewGroups;
use crate::batch::Batch;

/// Fewer keys than this may rise by chance, and a table of them costs little.
const LEAST_ROWS: usize = 1024;

/// A key that is one column of numbers with no nulls, as longs. Their order is that of its bits,
/// which need not be that of its type.
pub(crate) fn key_numbers(keys: &Batch) -> Option<ScalarBuffer<i64>> {
    let [only] = &keys.columns[..] else { return None };
    match KeyColumn::of(only).filter(|own| own.nulls.is_none())?.values {
        Values::Narrow(numbers) => Some(numbers.iter().copied().map(i64::from).collect()),
        Values::Wide(numbers) => Some(numbers),
        Values::Text(..) => None,
    }
}

#[derive(Default)]
pub(super) struct Ascending {
    last: Option<i64>,
}

impl Ascending {
    pub(super) fn suits(first: &Batch) -> bool {
        first.rows >= LEAST_ROWS && key_numbers(first).is_some_and(|own| own.is_sorted())
    }

    /// Gives the rows their ids, unless a key falls.
    pub(super) fn assign(&mut self, keys: &Batch, ids: &mut [u32], new: &mut NewGroups) -> bool {
        let rises = |own: &[i64]| own.is_sorted() && (own.is_empty() || self.last <= Some(own[0]));
        let Some(numbers) = key_numbers(keys).filter(|own| rises(own)) else { return false };
        // There is no branch on whether a key is new, since that could not be predicted.
        let (mut first_rows, mut count) = (vec![0; keys.rows], 0);
        for ((id, &number), row) in ids.iter_mut().zip(&numbers[..]).zip(0..) {
            first_rows[count] = row;
            count += usize::from(self.last.replace(number) != Some(number));
            *id = new.next + count as u32 - 1;
        }
        first_rows.truncate(count);
        (new.first_rows, new.next) = (first_rows, new.next + count as u32);
        true
    }
}
