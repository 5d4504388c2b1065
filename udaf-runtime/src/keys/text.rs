//! Reads short strings as words.

/// Longer strings are not packed.
pub(super) const LONGEST_TEXT: usize = 63;
pub(super) const TEXT_WORDS: usize = LONGEST_TEXT.div_ceil(8);

/// For each word and each length of string, the bits of that word that lie inside the string.
pub(super) static INSIDE: [[u64; LONGEST_TEXT + 1]; TEXT_WORDS] = {
    let mut masks = [[0; LONGEST_TEXT + 1]; TEXT_WORDS];
    let mut cell = 0;
    while cell < TEXT_WORDS * (LONGEST_TEXT + 1) {
        let (word, length) = (cell / (LONGEST_TEXT + 1), cell % (LONGEST_TEXT + 1));
        masks[word][length] = low_bits(8 * length.saturating_sub(8 * word) as u32);
        cell += 1;
    }
    masks
};

pub(super) const fn low_bits(bits: u32) -> u64 {
    1u64.unbounded_shl(bits).wrapping_sub(1)
}

/// One word of the string at `start`, with zeros past its end.
#[inline(always)]
pub(super) fn text_word(bytes: &[u8], start: usize, length: usize, index: usize) -> u64 {
    word_at(bytes, start + 8 * index) & INSIDE[index][length & LONGEST_TEXT]
}

/// One word of each of some strings of one length, unless the last is too near the end of the bytes.
#[inline(always)]
pub(super) fn even_words(
    bytes: &[u8],
    offsets: &[i32],
    index: usize,
) -> Option<impl Iterator<Item = u64>> {
    let (rows, length) = (offsets.len() - 1, (offsets[1] - offsets[0]) as usize);
    let inside = INSIDE[index][length & LONGEST_TEXT];
    let bytes = bytes.get(offsets[0] as usize + 8 * index..)?.get(..(rows - 1) * length + 8)?;
    let word = move |row: usize| bytes[row * length..].first_chunk().expect("the bytes are there");
    Some((0..rows).map(move |row| u64::from_le_bytes(*word(row)) & inside))
}

/// Eight bytes, whatever strings they belong to, with zeros past the end.
#[inline(always)]
fn word_at(bytes: &[u8], start: usize) -> u64 {
    #[cold]
    fn padded(bytes: &[u8], start: usize) -> u64 {
        bytes.iter().skip(start).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
    let word = bytes.get(start..start + 8).and_then(<[u8]>::first_chunk);
    word.map_or_else(|| padded(bytes, start), |word| u64::from_le_bytes(*word))
}
