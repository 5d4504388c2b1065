//! What takes the codes of one part of some keys.

use super::text::low_bits;
use super::words::DirectTable;

/// Where a code goes among the words of its row.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub(super) word: usize,
    pub(super) shift: u32,
    pub(super) bits: u32,
}

impl Part {
    /// `seen` has each bit that any code has.
    fn holds(self, seen: u64, low: u32) -> bool {
        seen.rotate_right(low) & !low_bits(self.bits) == 0
    }
}

pub(super) trait Sink {
    /// Keeps the bits of each code from `low` up. False if one has a bit that its part has no room for.
    fn put(&mut self, part: Part, low: u32, codes: impl Iterator<Item = u64>) -> bool;
}

/// Adds the codes to the words.
pub(super) struct Packer<'a> {
    pub(super) words: &'a mut [u64],
    pub(super) rows: usize,
    /// Zero for a null row and all ones for any other, or empty if there are no nulls.
    pub(super) masks: &'a [u64],
}

impl Sink for Packer<'_> {
    #[inline(never)]
    fn put(&mut self, part: Part, low: u32, codes: impl Iterator<Item = u64>) -> bool {
        let words = self.words[part.word * self.rows..][..self.rows].iter_mut();
        let put = move |seen: u64, (word, code): (&mut u64, u64)| {
            *word |= code.rotate_left(part.shift.wrapping_sub(low));
            seen | code
        };
        let seen = if self.masks.is_empty() {
            words.zip(codes).fold(0, put)
        } else {
            words.zip(codes.zip(self.masks).map(|(code, mask)| code & mask)).fold(0, put)
        };
        part.holds(seen, low)
    }
}

/// Takes the codes of the one part that has bits as whole keys, and looks them up.
pub(super) struct Finder<'a> {
    pub(super) table: &'a DirectTable,
    pub(super) ids: &'a mut [u32],
    /// Whether every row has its id.
    pub(super) has_found: bool,
}

impl Sink for Finder<'_> {
    #[inline(never)]
    fn put(&mut self, part: Part, low: u32, codes: impl Iterator<Item = u64>) -> bool {
        if part.bits == 0 {
            return codes.fold(0, |seen, code| seen | code) == 0;
        }
        let (mut seen, turn) = (0, part.shift.wrapping_sub(low));
        let words = codes.map(|code| {
            seen |= code;
            code.rotate_left(turn)
        });
        self.has_found = self.table.find(words, self.ids);
        part.holds(seen, low)
    }
}
