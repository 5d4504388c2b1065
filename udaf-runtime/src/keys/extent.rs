//! What varies among the values of a key column, which is all that a layout has to make room for.

use super::column::{KeyColumn, Values};
use super::text::{LONGEST_TEXT, TEXT_WORDS, text_word};

#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) values: Spread,
    pub(super) has_nulls: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Spread {
    Number { least: i64, most: i64 },
    Text { longest: usize, length: Bits, words: [Bits; TEXT_WORDS] },
}

/// The bits that are set in all of some words, and in any.
#[derive(Clone, Copy)]
pub(super) struct Bits {
    all: u64,
    any: u64,
}

impl Bits {
    const OF_NOTHING: Self = Self { all: u64::MAX, any: 0 };

    fn and(self, other: Self) -> Self {
        Self { all: self.all & other.all, any: self.any | other.any }
    }

    pub(super) fn varying(self) -> u64 {
        self.any & !self.all
    }

    pub(super) fn shared(self) -> u64 {
        self.any & self.all
    }
}

impl Extent {
    pub(super) fn of(column: &KeyColumn) -> Self {
        let values = match &column.values {
            Values::Narrow(values) => numbers(column, values),
            Values::Wide(values) => numbers(column, values),
            Values::Text(offsets, bytes) => text(column, offsets, bytes),
        };
        Self { values, has_nulls: column.nulls.is_some() }
    }

    pub(super) fn and(self, other: Self) -> Self {
        use Spread::{Number, Text};
        let values = match (self.values, other.values) {
            (Number { least, most }, Number { least: low, most: high }) => {
                Number { least: least.min(low), most: most.max(high) }
            }
            (
                Text { longest, length, words },
                Text { longest: most, length: bits, words: more },
            ) => {
                let words = std::array::from_fn(|index| words[index].and(more[index]));
                Text { longest: longest.max(most), length: length.and(bits), words }
            }
            _ => unreachable!("a key column keeps its type"),
        };
        Self { values, has_nulls: self.has_nulls || other.has_nulls }
    }
}

#[inline(always)]
fn fold_valid<T>(column: &KeyColumn, rows: usize, start: T, step: impl Fn(T, usize) -> T) -> T {
    match &column.nulls {
        Some(nulls) => nulls.valid_indices().fold(start, step),
        None => (0..rows).fold(start, step),
    }
}

fn numbers<T: Copy + Into<i64>>(column: &KeyColumn, values: &[T]) -> Spread {
    let (least, most) = fold_valid(column, values.len(), (i64::MAX, i64::MIN), |bounds, row| {
        (bounds.0.min(values[row].into()), bounds.1.max(values[row].into()))
    });
    Spread::Number { least, most }
}

fn text(column: &KeyColumn, offsets: &[i32], bytes: &[u8]) -> Spread {
    let rows = offsets.len() - 1;
    let length_of = |row: usize| (offsets[row + 1] - offsets[row]) as usize;
    let with = |bits: Bits, word: u64| bits.and(Bits { all: word, any: word });
    let longest = (0..rows).map(length_of).max().unwrap_or(0);
    let length =
        fold_valid(column, rows, Bits::OF_NOTHING, |bits, row| with(bits, length_of(row) as u64));
    let has_values = column.nulls.as_ref().map_or(0, |nulls| nulls.null_count()) < rows;
    let word = |index: usize| match 8 * index < longest && longest <= LONGEST_TEXT {
        true => fold_valid(column, rows, Bits::OF_NOTHING, |bits, row| {
            with(bits, text_word(bytes, offsets[row] as usize, length_of(row), index))
        }),
        false if has_values => with(Bits::OF_NOTHING, 0),
        false => Bits::OF_NOTHING,
    };
    Spread::Text { longest, length, words: std::array::from_fn(word) }
}
