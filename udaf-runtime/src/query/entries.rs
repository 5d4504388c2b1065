//! A function of a dictionary is computed once for each entry that is used, and not for each row.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, DictionaryArray, Int32Array};
use arrow_schema::DataType;
use arrow_select::take::take;
use udaf_core::Result;

const UNUSED: i32 = -1;

pub(super) struct UsedEntries {
    /// A null is one of them.
    pub(super) entries: ArrayRef,
    /// The entry of each row.
    keys: Int32Array,
}

impl UsedEntries {
    /// None unless the column is a dictionary whose entries repeat.
    pub(super) fn of(column: &ArrayRef) -> Result<Option<Self>> {
        let dictionary = column.as_any_dictionary_opt();
        let repeats = |entries: usize| (1..column.len() / 2).contains(&entries);
        let Some(dictionary) = dictionary.filter(|own| repeats(own.values().len())) else {
            return Ok(None);
        };
        if let Some(own) = column.as_dictionary_opt::<Int32Type>().filter(|own| uses_all(own)) {
            return Ok(Some(Self { entries: Arc::clone(own.values()), keys: own.keys().clone() }));
        }
        let (null, mut keys) = (dictionary.values().len(), dictionary.normalized_keys());
        if let Some(nulls) = column.nulls() {
            (!nulls.inner()).set_indices().for_each(|row| keys[row] = null);
        }
        let (mut places, mut used) = (vec![UNUSED; null + 1], Vec::new());
        let place = |key: usize| {
            if places[key] == UNUSED {
                places[key] = used.len() as i32;
                used.push((key != null).then_some(key as i32));
            }
            places[key]
        };
        let keys = Int32Array::from_iter_values(keys.into_iter().map(place));
        Ok(Some(Self { entries: take(dictionary.values(), &Int32Array::from(used), None)?, keys }))
    }

    /// The result of each row, from that of each entry. Strings stay a dictionary.
    pub(super) fn spread(self, results: ArrayRef) -> Result<ArrayRef> {
        Ok(match results.data_type() {
            DataType::Utf8 if results.null_count() == 0 => {
                Arc::new(DictionaryArray::<Int32Type>::try_new(self.keys, results)?)
            }
            _ => take(&results, &self.keys, None)?,
        })
    }
}

/// Whether there is no null and each entry is used, which the first rows often show.
fn uses_all(column: &DictionaryArray<Int32Type>) -> bool {
    let (mut is_used, mut unused) = (vec![false; column.values().len()], column.values().len());
    column.null_count() == 0
        && column.keys().values().iter().any(|&key| {
            unused -= usize::from(!std::mem::replace(&mut is_used[key as usize], true));
            unused == 0
        })
}
