//! The table for keys of any length.
//!
//! ```text
//! slot    hash (high 24 bits) | position in the arena (40 bits)      zero if empty
//! arena   … group id (4) | length (4) | key …
//! ```
//!
//! A hit costs two cache lines, and a miss seldom more than the first.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::RandomState;

use super::numbering::NewGroups;
use super::words::slots_for;

const POSITION: u64 = (1 << 40) - 1;
const HEADER_BYTES: usize = 8;

pub(super) struct ByteTable {
    slots: Vec<u64>,
    arena: Vec<u8>,
    len: usize,
    hasher: RandomState,
    hashes: Vec<u64>,
}

impl ByteTable {
    pub(super) fn new(expected_keys: usize) -> Self {
        // Position zero is no entry's, so that no slot in use is zero.
        Self {
            slots: vec![0; slots_for(expected_keys)],
            arena: vec![0; HEADER_BYTES],
            len: 0,
            hasher: RandomState::default(),
            hashes: Vec::new(),
        }
    }

    pub(super) fn memory(&self) -> usize {
        size_of_val(self.slots.as_slice()) + self.arena.capacity()
    }

    #[inline(always)]
    fn hash(&self, key: &[u8]) -> u64 {
        let mut state = self.hasher.build_hasher();
        state.write(key);
        state.finish()
    }

    #[inline(always)]
    fn entry(&self, position: usize) -> (u32, &[u8]) {
        let (header, rest) = self.arena[position..]
            .split_first_chunk::<HEADER_BYTES>()
            .expect("an entry has a header");
        let header = u64::from_le_bytes(*header);
        (header as u32, &rest[..(header >> 32) as usize])
    }

    pub(super) fn assign<'a>(
        &mut self,
        key_of: impl Fn(usize) -> &'a [u8],
        ids: &mut [u32],
        new: &mut NewGroups,
    ) {
        let mut hashes = std::mem::take(&mut self.hashes);
        hashes.clear();
        hashes.extend((0..ids.len()).map(|row| self.hash(key_of(row))));
        self.warm(&hashes);
        for (row, (id, &hash)) in ids.iter_mut().zip(&hashes).enumerate() {
            *id = self.find_or_add(hash, key_of(row), || new.add(row));
        }
        self.hashes = hashes;
    }

    /// Loads what the probes will need, with no branch between the loads, so that their misses overlap.
    fn warm(&self, hashes: &[u64]) {
        if self.memory() < 1 << 19 {
            return;
        }
        let (mask, last) = (self.slots.len() - 1, self.arena.len() - 1);
        let touched = hashes.iter().fold(0, |touched, &hash| {
            let slot = self.slots[hash as usize & mask];
            let position = if (slot ^ hash) <= POSITION { (slot & POSITION) as usize } else { 0 };
            touched | self.arena[position.min(last)] | self.arena[(position + 47).min(last)]
        });
        std::hint::black_box(touched);
    }

    #[inline(always)]
    fn find_or_add(&mut self, hash: u64, key: &[u8], add: impl FnOnce() -> u32) -> u32 {
        let mask = self.slots.len() - 1;
        let mut index = hash as usize & mask;
        while self.slots[index] != 0 {
            if (self.slots[index] ^ hash) <= POSITION {
                let (id, stored) = self.entry((self.slots[index] & POSITION) as usize);
                if stored == key {
                    return id;
                }
            }
            index = (index + 1) & mask;
        }
        let id = add();
        self.slots[index] = hash & !POSITION | self.arena.len() as u64;
        self.arena.extend_from_slice(&(u64::from(id) | (key.len() as u64) << 32).to_le_bytes());
        self.arena.extend_from_slice(key);
        self.len += 1;
        if slots_for(self.len) > self.slots.len() {
            self.grow();
        }
        id
    }

    #[cold]
    fn grow(&mut self) {
        let mut slots = vec![0; slots_for(self.len)];
        let mask = slots.len() - 1;
        let mut position = HEADER_BYTES;
        while position < self.arena.len() {
            let key = self.entry(position).1;
            let hash = self.hash(key);
            let mut index = hash as usize & mask;
            while slots[index] != 0 {
                index = (index + 1) & mask;
            }
            slots[index] = hash & !POSITION | position as u64;
            position += HEADER_BYTES + key.len();
        }
        self.slots = slots;
    }
}
