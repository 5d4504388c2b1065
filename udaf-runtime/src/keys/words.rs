//! Tables for keys that are packed into words.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::RandomState;

use super::numbering::NewGroups;

/// Group ids are stored plus one, so that fresh zeroed memory is an empty table.
const EMPTY: u32 = 0;
/// What an empty slot gives. No ids of a direct table have all its bits between them.
const NO_ID: u32 = EMPTY.wrapping_sub(1);
/// With this many slots for each key, collisions are rare.
const SPARSE: usize = 16;

/// An array with a slot for every possible key.
pub(super) struct DirectTable(Vec<u32>);

impl DirectTable {
    pub(super) fn new(key_space: usize) -> Self {
        Self(vec![EMPTY; key_space])
    }

    pub(super) fn memory(&self) -> usize {
        size_of_val(self.0.as_slice())
    }

    /// Gives each key its id, with no branch. False if a key is new. Bits beyond the table are ignored.
    #[inline(always)]
    pub(super) fn find(&self, words: impl Iterator<Item = u64>, ids: &mut [u32]) -> bool {
        let slots = self.0.as_slice();
        let mask = slots.len().checked_sub(1).expect("a table has slots");
        let all = ids.iter_mut().zip(words).fold(0, |all, (id, word)| {
            *id = slots[word as usize & mask].wrapping_sub(1);
            all | *id
        });
        all != NO_ID
    }

    #[inline(never)]
    pub(super) fn assign(&mut self, words: &[u64], ids: &mut [u32], new: &mut NewGroups) {
        if self.find(words.iter().copied(), ids) {
            return;
        }
        for (row, id) in ids.iter_mut().enumerate().filter(|(_, id)| **id == NO_ID) {
            let slot = &mut self.0[words[row] as usize];
            if *slot == EMPTY {
                *slot = new.add(row) + 1;
            }
            *id = *slot - 1;
        }
    }
}

/// Linear probing, with the key in the slot: a hit costs one cache line.
pub(super) struct WordTable<const WORDS: usize> {
    slots: Vec<Bucket<WORDS>>,
    len: usize,
    hasher: RandomState,
    /// The rows of a batch that are not found yet, each with the slot to try next.
    missed: Vec<(u32, u32)>,
}

#[derive(Clone, Copy)]
struct Bucket<const WORDS: usize> {
    key: [u64; WORDS],
    id: u32,
}

impl<const WORDS: usize> Bucket<WORDS> {
    #[inline(always)]
    fn misses(&self, key: [u64; WORDS]) -> bool {
        let pairs = self.key.iter().zip(key);
        (pairs.fold(0, |differs, (stored, word)| differs | (stored ^ word)) != 0)
            | (self.id == EMPTY)
    }
}

/// A table that fits the cache is kept sparse, since there a collision costs more than room does.
pub(super) fn slots_for(keys: usize) -> usize {
    (keys * 32).clamp(64, 1 << 13).max((keys * 4).min(1 << 16)).max(keys * 2).next_power_of_two()
}

impl<const WORDS: usize> WordTable<WORDS> {
    const VACANT: Bucket<WORDS> = Bucket { key: [0; WORDS], id: EMPTY };

    pub(super) fn new(expected_keys: usize) -> Self {
        Self {
            slots: vec![Self::VACANT; slots_for(expected_keys)],
            len: 0,
            hasher: RandomState::default(),
            missed: Vec::new(),
        }
    }

    pub(super) fn memory(&self) -> usize {
        size_of_val(self.slots.as_slice())
    }

    #[inline(always)]
    fn hash(hasher: &RandomState, key: [u64; WORDS]) -> usize {
        let mut state = hasher.build_hasher();
        key.into_iter().for_each(|word| state.write_u64(word));
        state.finish() as usize
    }

    pub(super) fn assign(&mut self, words: &[u64], ids: &mut [u32], new: &mut NewGroups) {
        let rows = ids.len();
        let columns: [&[u64]; WORDS] = std::array::from_fn(|word| &words[word * rows..][..rows]);
        let key_of = |row: usize| columns.map(|column| column[row]);
        let mut missed = std::mem::take(&mut self.missed);
        if self.slots.len() >= SPARSE * self.len {
            self.probe_sparse(key_of, ids, &mut missed);
        } else {
            self.probe_in_stages(key_of, ids, &mut missed);
        }
        for &(row, _) in &missed {
            ids[row as usize] = self.find_or_add(key_of(row as usize), || new.add(row as usize));
        }
        self.missed = missed;
    }

    /// Nearly every key is in its first slot, so the branch is predicted.
    #[inline(never)]
    fn probe_sparse(
        &self,
        key_of: impl Fn(usize) -> [u64; WORDS],
        ids: &mut [u32],
        missed: &mut Vec<(u32, u32)>,
    ) {
        let (slots, hasher) = (self.slots.as_slice(), self.hasher.clone());
        let mask = slots.len().checked_sub(1).expect("a table has slots");
        missed.clear();
        for (row, id) in ids.iter_mut().enumerate() {
            let slot = &slots[Self::hash(&hasher, key_of(row)) & mask];
            *id = slot.id.wrapping_sub(1);
            if slot.misses(key_of(row)) {
                std::hint::cold_path();
                missed.push((row as u32, 0));
            }
        }
    }

    /// No branch depends on a slot, so the processor has many cache misses under way at once.
    #[inline(never)]
    fn probe_in_stages(
        &self,
        key_of: impl Fn(usize) -> [u64; WORDS],
        ids: &mut [u32],
        missed: &mut Vec<(u32, u32)>,
    ) {
        let (slots, hasher) = (self.slots.as_slice(), self.hasher.clone());
        let mask = slots.len().checked_sub(1).expect("a table has slots");
        missed.clear();
        missed.extend(
            (0..ids.len()).map(|row| (row as u32, Self::hash(&hasher, key_of(row)) as u32)),
        );
        // A short loop keeps more loads in flight than the one that compares.
        std::hint::black_box(
            missed.iter().fold(0, |ids, &(_, at)| ids | slots[at as usize & mask].id),
        );
        loop {
            let (pending, mut kept) = (missed.as_mut_slice(), 0);
            for next in 0..pending.len() {
                let (row, at) = pending[next];
                let slot = &slots[at as usize & mask];
                ids[row as usize] = slot.id.wrapping_sub(1);
                pending[kept] = (row, at.wrapping_add(1));
                kept += usize::from(slot.misses(key_of(row as usize)));
            }
            // What is left after a round that found little is mostly new.
            let pays = kept > 8 && kept * 3 < pending.len() * 2;
            missed.truncate(kept);
            if !pays {
                break;
            }
        }
    }

    #[inline(always)]
    fn slot_of(&mut self, key: [u64; WORDS]) -> &mut Bucket<WORDS> {
        let mask = self.slots.len() - 1;
        let mut index = Self::hash(&self.hasher, key) & mask;
        while self.slots[index].id != EMPTY && self.slots[index].key != key {
            index = (index + 1) & mask;
        }
        &mut self.slots[index]
    }

    #[inline(always)]
    fn find_or_add(&mut self, key: [u64; WORDS], add: impl FnOnce() -> u32) -> u32 {
        let slot = self.slot_of(key);
        if slot.id != EMPTY {
            return slot.id - 1;
        }
        let id = add();
        *slot = Bucket { key, id: id + 1 };
        self.len += 1;
        if slots_for(self.len) > self.slots.len() {
            self.grow();
        }
        id
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(&mut self.slots, vec![Self::VACANT; slots_for(self.len)]);
        for slot in old.into_iter().filter(|slot| slot.id != EMPTY) {
            *self.slot_of(slot.key) = slot;
        }
    }
}
