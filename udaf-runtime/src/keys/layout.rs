//! Packs the keys of a row into as few 64-bit words as their values need.
//!
//! A number takes the bits of its distance from a base. A string takes a word for each eight
//! bytes, and a last part with the remaining bytes and the length. A column with nulls takes one
//! more bit, and its other parts are then zero.

use std::ops::Range;

use super::column::{KeyColumn, Values};

/// Longer strings are not packed.
const LONGEST_TEXT: usize = 63;

pub(super) struct Layout {
    columns: Vec<Column>,
    /// The bits used of each word.
    used: Vec<u32>,
}

struct Column {
    coding: Coding,
    parts: Vec<Part>,
    null: Option<Part>,
}

enum Coding {
    Number { base: i64 },
    Text { longest: usize },
}

#[derive(Clone, Copy)]
struct Part {
    word: usize,
    shift: u32,
    bits: u32,
}

/// The range of a column's numbers, or of its strings' lengths.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    least: i64,
    most: i64,
    is_text: bool,
    has_nulls: bool,
}

impl Extent {
    pub(super) fn of(column: &KeyColumn) -> Self {
        fn bounds(values: impl Iterator<Item = i64>) -> (i64, i64) {
            values.fold((i64::MAX, i64::MIN), |(least, most), value| {
                (least.min(value), most.max(value))
            })
        }
        let (least, most) = match (&column.values, &column.nulls) {
            (Values::Text(offsets, _), _) => bounds(offsets.lengths().map(|length| length as i64)),
            (Values::Narrow(values), None) => bounds(values.iter().map(|&value| value.into())),
            (Values::Wide(values), None) => bounds(values.iter().copied()),
            (Values::Narrow(values), Some(nulls)) => {
                bounds(nulls.valid_indices().map(|row| values[row].into()))
            }
            (Values::Wide(values), Some(nulls)) => {
                bounds(nulls.valid_indices().map(|row| values[row]))
            }
        };
        Self {
            least,
            most,
            is_text: matches!(column.values, Values::Text(..)),
            has_nulls: column.nulls.is_some(),
        }
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            has_nulls: self.has_nulls || other.has_nulls,
            ..self
        }
    }
}

fn bits_for(largest: u64) -> u32 {
    u64::BITS - largest.leading_zeros()
}

fn low_bits(bits: u32) -> u64 {
    1u64.unbounded_shl(bits).wrapping_sub(1)
}

impl Layout {
    /// `spare_bits` is the room left for values to come. `None` if a string is too long.
    pub(super) fn new(extents: &[Extent], spare_bits: u32) -> Option<Self> {
        let mut layout = Self { columns: Vec::new(), used: Vec::new() };
        for extent in extents {
            let (coding, widths) = if extent.is_text {
                let longest = usize::try_from(extent.most.max(0))
                    .ok()
                    .filter(|longest| *longest <= LONGEST_TEXT)?;
                let longest = if spare_bits > 8 { longest | 7 } else { longest };
                let mut widths = vec![u64::BITS; longest / 8];
                widths.push(8 * (longest % 8) as u32 + bits_for(longest as u64));
                (Coding::Text { longest }, widths)
            } else {
                let span = if extent.least <= extent.most {
                    extent.most.abs_diff(extent.least)
                } else {
                    0
                };
                let bits = (bits_for(span) + spare_bits).min(u64::BITS);
                (
                    Coding::Number {
                        base: extent.least.wrapping_sub_unsigned((low_bits(bits) - span) / 2),
                    },
                    vec![bits],
                )
            };
            let parts = widths.into_iter().map(|bits| layout.place(bits)).collect();
            let null = extent.has_nulls.then(|| layout.place(1));
            layout.columns.push(Column { coding, parts, null });
        }
        Some(layout)
    }

    fn place(&mut self, bits: u32) -> Part {
        let word =
            self.used.iter().position(|used| used + bits.max(1) <= u64::BITS).unwrap_or_else(
                || {
                    self.used.push(0);
                    self.used.len() - 1
                },
            );
        self.used[word] += bits;
        Part { word, shift: self.used[word] - bits, bits }
    }

    pub(super) fn word_count(&self) -> usize {
        self.used.len()
    }

    /// How many different keys there can be, if that fits a `usize`.
    pub(super) fn key_space(&self) -> Option<usize> {
        1usize.checked_shl(self.used.iter().sum()).filter(|_| self.word_count() == 1)
    }

    /// Fills `words` with each row's first word, then each row's second, and so on. False if a key does not fit.
    pub(super) fn pack(
        &self,
        keys: &[KeyColumn],
        rows: Range<usize>,
        words: &mut Vec<u64>,
    ) -> bool {
        words.clear();
        words.resize(self.word_count() * rows.len(), 0);
        self.columns.iter().zip(keys).all(|(column, key)| {
            let mut masks = Vec::new();
            if let Some(nulls) = &key.nulls {
                let Some(null) = column.null else { return false };
                masks.resize(rows.len(), u64::MAX);
                for row in (!&nulls.inner().slice(rows.start, rows.len())).set_indices() {
                    masks[row] = 0;
                    words[null.word * rows.len() + row] |= 1 << null.shift;
                }
            }
            column.pack(
                &key.values,
                rows.clone(),
                &mut Packer { words, rows: rows.len(), masks: &masks },
            )
        })
    }
}

impl Column {
    fn pack(&self, values: &Values, rows: Range<usize>, packer: &mut Packer<'_>) -> bool {
        match (&self.coding, values) {
            (&Coding::Number { base }, Values::Narrow(values)) => packer.put(
                self.parts[0],
                values[rows].iter().map(|&value| i64::from(value).wrapping_sub(base) as u64),
            ),
            (&Coding::Number { base }, Values::Wide(values)) => packer.put(
                self.parts[0],
                values[rows].iter().map(|&value| value.wrapping_sub(base) as u64),
            ),
            (&Coding::Text { longest }, Values::Text(offsets, bytes)) => {
                self.pack_text(longest, &offsets[rows.start..=rows.end], bytes, packer)
            }
            _ => unreachable!("a key column keeps its type"),
        }
    }

    fn pack_text(
        &self,
        longest: usize,
        offsets: &[i32],
        bytes: &[u8],
        packer: &mut Packer<'_>,
    ) -> bool {
        let spans = || {
            offsets.iter().zip(&offsets[1..]).map(|(&start, &end)| (start as usize, end - start))
        };
        let first_length = offsets[1] - offsets[0];
        let (differing, too_long) = spans().fold((0, 0), |(differing, too_long), (_, length)| {
            (differing | (length ^ first_length), too_long | (longest as i32 - length))
        });
        if too_long < 0 {
            return false;
        }
        let mut tail = [0; LONGEST_TEXT + 1];
        let mut keep = [0; LONGEST_TEXT + 1];
        for (index, &part) in self.parts.iter().enumerate() {
            let skipped = 8 * index;
            for length in 0..=longest {
                keep[length] = low_bits(8 * length.saturating_sub(skipped) as u32);
                tail[length] = if index + 1 == self.parts.len() {
                    (length as u64) << (8 * (longest % 8))
                } else {
                    0
                };
            }
            let code = |start: usize, length: i32| {
                let length = length as usize & LONGEST_TEXT;
                word_at(bytes, start + skipped) & keep[length] | tail[length]
            };
            if differing == 0 {
                packer.put(part, offsets.iter().map(|&start| code(start as usize, first_length)));
            } else {
                packer.put(part, spans().map(|(start, length)| code(start, length)));
            }
        }
        true
    }
}

/// Eight bytes, whatever strings they belong to, with zeros past the end.
#[inline(always)]
fn word_at(bytes: &[u8], start: usize) -> u64 {
    #[cold]
    fn padded(rest: &[u8]) -> u64 {
        rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    let rest = bytes.get(start..).unwrap_or_default();
    rest.first_chunk().map_or_else(|| padded(rest), |word| u64::from_le_bytes(*word))
}

struct Packer<'a> {
    words: &'a mut [u64],
    rows: usize,
    /// Zero for a null row and all ones for any other, or empty if there are no nulls.
    masks: &'a [u64],
}

impl Packer<'_> {
    /// False if a code needs more bits than its part has.
    #[inline(always)]
    fn put(&mut self, part: Part, codes: impl Iterator<Item = u64>) -> bool {
        let words = self.words[part.word * self.rows..][..self.rows].iter_mut();
        let put = |seen: u64, (word, code): (&mut u64, u64)| {
            *word |= code << part.shift;
            seen | code
        };
        let seen = if self.masks.is_empty() {
            words.zip(codes).fold(0, put)
        } else {
            words.zip(codes.zip(self.masks).map(|(code, mask)| code & mask)).fold(0, put)
        };
        seen & !low_bits(part.bits) == 0
    }
}
