//! A string that is quick to compare and to hash, since its first bytes are held as numbers.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use arrow_array::{Array, ArrayRef};
use arrow_buffer::ScalarBuffer;

use super::strings::Strings;
use crate::Result;

/// Three words hold the bytes of a short string, and then its length.
const MOST_SHORT_BYTES: usize = 23;

/// For each length, the bits of each word that lie inside the string.
static INSIDE: [[u64; 3]; MOST_SHORT_BYTES + 1] = {
    let (mut masks, mut cell) = ([[0; 3]; MOST_SHORT_BYTES + 1], 0);
    while cell < 3 * masks.len() {
        let (length, word) = (cell / 3, cell % 3);
        masks[length][word] = !u64::MAX.unbounded_shr(8 * length.saturating_sub(8 * word) as u32);
        cell += 1;
    }
    masks
};

/// Words are big-endian and are filled with zeros, so they sort as their bytes do.
#[derive(Eq)]
pub struct KeyedText {
    first: u64,
    rest: Rest,
}

#[derive(Clone, PartialEq, Eq)]
enum Rest {
    Short([u64; 2]),
    /// All its bytes.
    Long(Vec<u8>),
}

/// A column of them.
pub enum KeyedTexts {
    Strings(Strings),
    /// A small dictionary, whose entries are converted once.
    Entries(ScalarBuffer<i32>, Vec<KeyedText>),
}

impl KeyedTexts {
    pub(super) fn open(array: &ArrayRef) -> Result<Self> {
        const LEAST_ROWS_PER_ENTRY: usize = 8;
        Ok(match Strings::open(array)? {
            Strings::Dictionary(keys, entries)
                if entries.len() * LEAST_ROWS_PER_ENTRY <= keys.len() =>
            {
                let (mut texts, entries) =
                    (vec![KeyedText::EMPTY; entries.len()], Strings::Plain(entries));
                (0..).zip(&mut texts).for_each(|(row, text)| text.read(&entries, row));
                Self::Entries(keys, texts)
            }
            other => Self::Strings(other),
        })
    }

    #[inline(always)]
    pub(super) fn is_long(&self, row: usize) -> bool {
        match self {
            Self::Strings(strings) => strings.bytes_from(row).1 > MOST_SHORT_BYTES,
            Self::Entries(keys, texts) => matches!(texts[keys[row] as usize].rest, Rest::Long(_)),
        }
    }

    #[inline(always)]
    pub(super) fn read_into(&self, row: usize, target: &mut KeyedText) {
        match self {
            Self::Strings(strings) => target.read(strings, row),
            Self::Entries(keys, texts) => target.clone_from(&texts[keys[row] as usize]),
        }
    }
}

impl KeyedText {
    pub(super) const EMPTY: Self = Self { first: 0, rest: Rest::Short([0; 2]) };

    #[inline(always)]
    fn read(&mut self, strings: &Strings, row: usize) {
        let (bytes, length) = strings.bytes_from(row);
        // The bytes after the string are loaded too and masked, so that no branch depends on its length.
        let words = bytes.first_chunk().map_or_else(|| padded_words(bytes), words);
        match INSIDE.get(length) {
            Some(inside) => {
                self.first = words[0] & inside[0];
                let rest = [words[1] & inside[1], words[2] & inside[2] | length as u64];
                self.rest = Rest::Short(rest);
            }
            None => {
                self.first = words[0];
                self.set_long(&bytes[..length]);
            }
        }
    }

    #[inline]
    fn set_long(&mut self, bytes: &[u8]) {
        match &mut self.rest {
            Rest::Long(own) => bytes.clone_into(own),
            rest => *rest = Rest::Long(bytes.to_vec()),
        }
    }

    #[inline]
    pub(super) fn with_bytes<T>(&self, work: impl FnOnce(&[u8]) -> T) -> T {
        match self.rest {
            Rest::Short([second, third]) => {
                let bytes = [self.first, second, third].map(u64::to_be_bytes);
                work(&bytes.as_flattened()[..usize::from(third as u8)])
            }
            Rest::Long(ref bytes) => work(bytes),
        }
    }

    pub(super) fn heap_size(&self) -> usize {
        if let Rest::Long(bytes) = &self.rest { bytes.capacity() } else { 0 }
    }

    fn compare_rest(&self, other: &Self) -> Ordering {
        match (&self.rest, &other.rest) {
            (Rest::Short(own), Rest::Short(other)) => own.cmp(other),
            _ => self.with_bytes(|own| other.with_bytes(|other| own.cmp(other))),
        }
    }
}

#[inline(always)]
fn words(bytes: &[u8; 24]) -> [u64; 3] {
    std::array::from_fn(|word| u64::from_be_bytes(bytes.as_chunks().0[word]))
}

#[cold]
fn padded_words(bytes: &[u8]) -> [u64; 3] {
    let mut padded = [0; 24];
    padded[..bytes.len()].copy_from_slice(bytes);
    words(&padded)
}

impl Clone for KeyedText {
    #[inline]
    fn clone(&self) -> Self {
        Self { first: self.first, rest: self.rest.clone() }
    }

    #[inline(always)]
    fn clone_from(&mut self, source: &Self) {
        self.first = source.first;
        match &source.rest {
            Rest::Short(words) => self.rest = Rest::Short(*words),
            Rest::Long(bytes) => self.set_long(bytes),
        }
    }
}

impl PartialEq for KeyedText {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (&self.rest, &other.rest) {
            (Rest::Short(own), Rest::Short(rest)) => {
                (self.first ^ other.first) | (own[0] ^ rest[0]) | (own[1] ^ rest[1]) == 0
            }
            (own, rest) => own == rest,
        }
    }
}

impl Ord for KeyedText {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        self.first.cmp(&other.first).then_with(|| self.compare_rest(other))
    }
}

impl PartialOrd for KeyedText {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for KeyedText {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.rest {
            Rest::Short([second, third]) => {
                state.write_u128(u128::from(self.first) << u64::BITS | u128::from(*third));
                state.write_u64(*second);
            }
            Rest::Long(bytes) => bytes.hash(state),
        }
    }
}

impl std::fmt::Debug for KeyedText {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.with_bytes(|bytes| String::from_utf8_lossy(bytes).fmt(formatter))
    }
}
