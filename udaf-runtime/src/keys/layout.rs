//! Packs the keys of a row into as few 64-bit words as their values need.
//!
//! A number takes the bits of its distance from a base. A string takes a part for each eight bytes
//! and one for its length, each with only the bits that vary, so a shared prefix takes none. A
//! column with nulls takes one more bit, and its other parts are then zero.

use std::ops::Range;

use super::column::{KeyColumn, Values};
use super::extent::{Bits, Extent, Spread};
use super::sink::{Finder, Packer, Part, Sink};
use super::text::{INSIDE, LONGEST_TEXT, even_words, low_bits, text_word};
use super::words::DirectTable;

/// Past this, strings get room for any bytes.
const MOST_SPARE_BITS: u32 = 8;

pub(super) struct KeyPacking {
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
    Number {
        base: i64,
    },
    /// A window for each word, then one for the length.
    Text {
        longest: usize,
        windows: Vec<Window>,
    },
}

/// The bits of a word that are kept: `bits` of them, from `low` up.
#[derive(Clone, Copy)]
struct Window {
    shared: u64,
    low: u32,
    bits: u32,
}

fn bits_for(largest: u64) -> u32 {
    u64::BITS - largest.leading_zeros()
}

impl Window {
    /// Covers the bits that vary, and some around them, among those that can be set.
    fn new(seen: Bits, possible: u64, spare_bits: u32) -> Self {
        let varying = if spare_bits > MOST_SPARE_BITS { possible } else { seen.varying() };
        let margin = 2 * spare_bits.saturating_sub(1);
        let low = varying.trailing_zeros().saturating_sub(margin);
        let high = bits_for(varying).saturating_add(margin).min(bits_for(possible));
        let bits = if varying == 0 { 0 } else { high - low };
        Self { shared: seen.shared(), low, bits }
    }
}

impl KeyPacking {
    /// `spare_bits` is the room left for values to come. `None` if a string is too long.
    pub(super) fn new(extents: &[Extent], spare_bits: u32) -> Option<Self> {
        let mut layout = Self { columns: Vec::new(), used: Vec::new() };
        for extent in extents {
            let (coding, widths) = match extent.values {
                Spread::Number { least, most } => {
                    let span = if least <= most { most.abs_diff(least) } else { 0 };
                    let bits = (bits_for(span) + spare_bits).min(u64::BITS);
                    let base = least.wrapping_sub_unsigned((low_bits(bits) - span) / 2);
                    (Coding::Number { base }, vec![bits])
                }
                Spread::Text { longest, .. } if longest > LONGEST_TEXT => return None,
                Spread::Text { longest, length, words } => {
                    let longest = if spare_bits > MOST_SPARE_BITS { longest | 7 } else { longest };
                    let lengths = (length, low_bits(bits_for(longest as u64)));
                    let words = words.into_iter().zip(&INSIDE).take(longest.div_ceil(8));
                    let windows: Vec<Window> = words
                        .map(|(seen, inside)| (seen, inside[longest]))
                        .chain([lengths])
                        .map(|(seen, possible)| Window::new(seen, possible, spare_bits))
                        .collect();
                    let widths = windows.iter().map(|window| window.bits).collect();
                    (Coding::Text { longest, windows }, widths)
                }
            };
            let parts = widths.into_iter().map(|bits| layout.place(bits)).collect();
            let null = extent.has_nulls.then(|| layout.place(1));
            layout.columns.push(Column { coding, parts, null });
        }
        Some(layout)
    }

    fn place(&mut self, bits: u32) -> Part {
        let fitting = self.used.iter().position(|used| used + bits <= u64::BITS);
        let word = fitting.unwrap_or_else(|| {
            self.used.push(0);
            self.used.len() - 1
        });
        self.used[word] += bits;
        Part { word, shift: (self.used[word] - bits) % u64::BITS, bits }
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

    /// Finds each row's group in a direct table as it packs, which saves two passes.
    ///
    /// False if a key is null or new, or if the keys take more than one part.
    pub(super) fn look_up(
        &self,
        keys: &[KeyColumn],
        rows: Range<usize>,
        table: &DirectTable,
        ids: &mut [u32],
    ) -> bool {
        let parts = self.columns.iter().flat_map(|column| &column.parts);
        let mut finder = Finder { table, ids, has_found: false };
        parts.filter(|part| part.bits > 0).count() == 1
            && keys.iter().all(|key| key.nulls.is_none())
            && (self.columns.iter().zip(keys))
                .all(|(column, key)| column.pack(&key.values, rows.clone(), &mut finder))
            && finder.has_found
    }
}

impl Column {
    fn pack(&self, values: &Values, rows: Range<usize>, packer: &mut impl Sink) -> bool {
        match (&self.coding, values) {
            (&Coding::Number { base }, Values::Narrow(values)) => packer.put(
                self.parts[0],
                0,
                values[rows].iter().map(move |&value| i64::from(value).wrapping_sub(base) as u64),
            ),
            (&Coding::Number { base }, Values::Wide(values)) => packer.put(
                self.parts[0],
                0,
                values[rows].iter().map(move |&value| value.wrapping_sub(base) as u64),
            ),
            (Coding::Text { longest, windows }, Values::Text(offsets, bytes)) => {
                self.pack_text(*longest, windows, &offsets[rows.start..=rows.end], bytes, packer)
            }
            _ => unreachable!("a key column keeps its type"),
        }
    }

    fn pack_text(
        &self,
        longest: usize,
        windows: &[Window],
        offsets: &[i32],
        bytes: &[u8],
        packer: &mut impl Sink,
    ) -> bool {
        let lengths = || offsets.iter().zip(&offsets[1..]).map(|(start, end)| end - start);
        let first = offsets[1] - offsets[0];
        let (differing, too_long) = lengths().fold((0, 0), |(differing, too_long), length| {
            (differing | (length ^ first), too_long | (longest as i32 - length))
        });
        let mut parts = self.parts.iter().zip(windows).enumerate();
        too_long >= 0
            && parts.all(|(index, (&part, &Window { shared, low, .. }))| {
                let code = move |start: i32, length: i32| {
                    text_word(bytes, start as usize, length as usize, index) ^ shared
                };
                let starts = offsets.iter().copied();
                match (index + 1 == windows.len(), differing == 0) {
                    (true, true) if first as u64 == shared => true,
                    (true, _) => packer.put(part, low, lengths().map(|own| own as u64 ^ shared)),
                    (false, true) if let Some(words) = even_words(bytes, offsets, index) => {
                        packer.put(part, low, words.map(move |word| word ^ shared))
                    }
                    (false, true) => {
                        packer.put(part, low, starts.map(move |start| code(start, first)))
                    }
                    (false, false) => packer.put(
                        part,
                        low,
                        starts.zip(lengths()).map(move |(start, own)| code(start, own)),
                    ),
                }
            })
    }
}
