//! A file that gives the bytes that it had when it was checked, or an error.

use std::fs::File;

use arrow_buffer::Buffer;
use twox_hash::XxHash64;
use udaf_core::{Result, error};

use crate::ipc::Medium;

const PAGE_BYTES: usize = 1 << 14;
const PASS_BYTES: usize = 16 * PAGE_BYTES;

pub(super) struct Verified {
    file: File,
    size: u64,
    /// One for each page.
    digests: Vec<u64>,
}

fn digests_of(pages: &[u8]) -> impl Iterator<Item = u64> {
    pages.chunks(PAGE_BYTES).map(|page| XxHash64::oneshot(0, page))
}

impl Verified {
    /// Shows `inspect` the whole file in parts, each with its offset. Those are the bytes that count.
    pub(super) fn new(file: File, size: u64, mut inspect: impl FnMut(u64, &[u8])) -> Result<Self> {
        let mut digests = Vec::new();
        for start in (0..size).step_by(PASS_BYTES) {
            let part = file.read_range(start, (size - start).min(PASS_BYTES as u64) as usize)?;
            digests.extend(digests_of(&part));
            inspect(start, &part);
        }
        Ok(Self { file, size, digests })
    }
}

impl Medium for Verified {
    fn size(&self) -> Result<u64> {
        Ok(self.size)
    }

    fn read_range(&self, start: u64, length: usize) -> Result<Buffer> {
        let page = PAGE_BYTES as u64;
        let first = start / page;
        let end = (start + length as u64).next_multiple_of(page).min(self.size);
        let changed =
            || error!(State, "the state file has changed since it was loaded; load it again");
        let pages = match self.file.read_range(first * page, (end - first * page) as usize) {
            Err(_) if self.file.size()? < end => return Err(changed()),
            pages => pages?,
        };
        let known = &self.digests[first as usize..end.div_ceil(page) as usize];
        if !digests_of(&pages).eq(known.iter().copied()) {
            return Err(changed());
        }
        Ok(pages.slice_with_length((start % page) as usize, length))
    }
}
