//! A dictionary key is looked up once for each entry that is used, not once for each row.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt32Array, downcast_dictionary_array};
use arrow_buffer::ArrowNativeType;
use arrow_data::ArrayData;
use arrow_select::take::take;
use udaf_core::Result;

use crate::batch::Batch;

const UNSEEN: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct DictionaryIds {
    /// The dictionary of the last batch, which the next one often shares.
    entries: Option<ArrayData>,
    /// The group of each entry, then that of null.
    groups: Vec<u32>,
}

impl DictionaryIds {
    pub(super) fn memory(&self) -> usize {
        size_of_val(self.groups.as_slice())
    }

    /// `look_up` gives the groups of the entries that are met for the first time.
    pub(super) fn assign(
        &mut self,
        column: &ArrayRef,
        ids: &mut [u32],
        look_up: impl FnOnce(&Batch, &mut [u32]) -> Result<()>,
    ) -> Result<()> {
        let values = column.as_any_dictionary().values();
        let entries = values.to_data();
        if !self.entries.as_ref().is_some_and(|last| last.ptr_eq(&entries)) {
            *self = Self { entries: Some(entries), groups: vec![UNSEEN; values.len() + 1] };
        }
        let null = values.len() as u32;
        downcast_dictionary_array!(
            column => ids.iter_mut().zip(column.keys().values()).for_each(|(id, key)| *id = key.as_usize() as u32),
            _ => unreachable!("the column is a dictionary")
        );
        if let Some(nulls) = column.nulls() {
            (!nulls.inner()).set_indices().for_each(|row| ids[row] = null);
        }

        let groups = self.groups.as_mut_slice();
        let known = ids
            .iter_mut()
            .map_while(|id| {
                Some(groups[*id as usize]).filter(|group| *group != UNSEEN).map(|group| *id = group)
            })
            .count();
        let rest = &mut ids[known..];
        if rest.is_empty() {
            return Ok(());
        }
        let mut fresh = Vec::new();
        for &entry in rest.iter() {
            if groups[entry as usize] == UNSEEN {
                groups[entry as usize] = 0;
                fresh.push(entry);
            }
        }
        let positions: UInt32Array =
            fresh.iter().map(|&entry| (entry != null).then_some(entry)).collect();
        let mut found = vec![0; fresh.len()];
        look_up(
            &Batch { columns: vec![take(values, &positions, None)?], rows: fresh.len() },
            &mut found,
        )?;
        fresh.into_iter().zip(found).for_each(|(entry, group)| groups[entry as usize] = group);
        rest.iter_mut().for_each(|id| *id = groups[*id as usize]);
        Ok(())
    }
}
