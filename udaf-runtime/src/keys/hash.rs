//! Sends each key to a partition, by a seeded hash of its values alone.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::RandomState;
use udaf_core::Result;

use super::column::{KeyColumn, Values, row_converter};
use crate::batch::Batch;

pub(crate) struct Partitioner {
    hasher: RandomState,
    count: usize,
}

impl Partitioner {
    pub(crate) fn new(count: usize) -> Self {
        Self { hasher: RandomState::default(), count }
    }

    /// The partition of each row. The keys must be canonical.
    pub(crate) fn partitions(&self, keys: &Batch) -> Result<Vec<u32>> {
        let mut hashes = vec![0; keys.rows];
        for array in &keys.columns {
            let Some(column) = KeyColumn::of(array) else {
                let array = std::slice::from_ref(array);
                let encoded = row_converter(array)?.convert_columns(array)?;
                self.mix(&mut hashes, None, encoded.iter(), |state, row| state.write(row.data()));
                continue;
            };
            let nulls = column.nulls.as_ref();
            match &column.values {
                Values::Narrow(values) => {
                    self.mix(&mut hashes, nulls, values.iter(), |state, &value| {
                        state.write_i32(value)
                    })
                }
                Values::Wide(values) => {
                    self.mix(&mut hashes, nulls, values.iter(), |state, &value| {
                        state.write_i64(value)
                    })
                }
                Values::Text(offsets, bytes) => {
                    let bytes = bytes.as_slice();
                    self.mix(&mut hashes, nulls, offsets.windows(2), |state, span| {
                        state.write(&bytes[span[0] as usize..span[1] as usize])
                    });
                }
            }
        }
        Ok(hashes
            .into_iter()
            .map(|hash| (((hash >> 32) * self.count as u64) >> 32) as u32)
            .collect())
    }

    #[inline(always)]
    fn mix<T>(
        &self,
        hashes: &mut [u64],
        nulls: Option<&arrow_buffer::NullBuffer>,
        values: impl Iterator<Item = T>,
        write: impl Fn(&mut <RandomState as BuildHasher>::Hasher, T),
    ) {
        for (row, (hash, value)) in hashes.iter_mut().zip(values).enumerate() {
            let mut state = self.hasher.build_hasher();
            state.write_u64(*hash);
            if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
                write(&mut state, value);
            }
            *hash = state.finish();
        }
    }
}
