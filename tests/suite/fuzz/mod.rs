//! Seeded fuzzing of our own parsers. `UDAF_FUZZ_SCALE=100` runs a hundred times the rounds.

mod state;
mod text;

use std::ops::Range;

use rand::prelude::*;

/// The seeds of one test's rounds.
pub fn rounds(usual: usize) -> Range<u64> {
    let scale = std::env::var("UDAF_FUZZ_SCALE")
        .map_or(1, |scale| scale.parse().expect("UDAF_FUZZ_SCALE is a whole number"));
    0..usual as u64 * scale
}

/// Makes a few changes. Most keep the length, so that a parser gets past its first check.
pub fn mutate(bytes: &mut Vec<u8>, random: &mut StdRng) {
    for _ in 0..*[1, 1, 1, 2, 3, 8].choose(random).unwrap() {
        if bytes.is_empty() {
            bytes.push(random.random());
            continue;
        }
        // Headers hold most of the lengths.
        let reach = if random.random_ratio(1, 4) { bytes.len().min(48) } else { bytes.len() };
        let at = random.random_range(0..reach);
        let span = random.random_range(1..=16.min(bytes.len() - at));
        let elsewhere = random.random_range(0..=bytes.len() - span);
        match random.random_range(0..16) {
            0..=3 => bytes[at] ^= 1 << random.random_range(0..8),
            4..=5 => bytes[at] = random.random(),
            6 => bytes[at] = *[0, 1, 0x7f, 0x80, 0xff].choose(random).unwrap(),
            7 => bytes[at] = bytes[at].wrapping_add_signed(*[-1, 1].choose(random).unwrap()),
            8..=10 => {
                let width = *[2, 4, 8].choose(random).unwrap();
                let power = 1u64 << random.random_range(0..8 * width);
                let number = [power, power - 1, power.wrapping_neg()][random.random_range(0..3)];
                let word = bytes[at - at % width..].iter_mut().take(width);
                word.zip(number.to_le_bytes()).for_each(|(byte, new)| *byte = new);
            }
            11 => bytes.copy_within(elsewhere..elsewhere + span, at),
            12 => bytes[at..at + span].fill(*[0, 0xff].choose(random).unwrap()),
            13 => drop(bytes.drain(at..at + span)),
            14 => {
                let copies = bytes[elsewhere..elsewhere + span].repeat(random.random_range(1..40));
                bytes.splice(at..at, copies);
            }
            _ => bytes.truncate(at),
        }
    }
}
