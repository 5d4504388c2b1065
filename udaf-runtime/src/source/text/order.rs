//! Whether text that is to be compared holds numbers, dates or times, which it would sort wrongly.

use super::looks::{has_zone_name, looks_like_moment, looks_like_number};

/// Among more words than this for each quantity, the quantities are names, as `1917` is a film's.
const MOST_WORDS_PER_QUANTITY: usize = 10;

/// The position of a quantity, if these do not sort as text does. Repeats in a row count once.
pub(super) fn misordered<'a>(texts: impl Iterator<Item = (usize, &'a str)>) -> Option<usize> {
    let (mut words, mut quantities, mut previous) = (0, 0, "");
    let (mut first, mut odd) = (None, None);
    for (position, text) in texts {
        if text.is_empty() || std::mem::replace(&mut previous, text) == text {
            continue;
        }
        let is_like_first = first.is_some_and(|(_, first)| shape(first).eq(shape(text)));
        if !is_like_first
            && !looks_like_number(text)
            && !looks_like_moment(text)
            && !has_zone_name(text)
        {
            words += 1;
            continue;
        }
        quantities += 1;
        if first.is_some() && (!is_like_first || !sorts_among_its_like(text)) {
            odd.get_or_insert(position);
        }
        first.get_or_insert((position, text));
    }
    let is_meant = quantities > 1 && words <= quantities * MOST_WORDS_PER_QUANTITY;
    odd.or(first.map(|(position, _)| position).filter(|_| words > 0)).filter(|_| is_meant)
}

fn shape(text: &str) -> impl Iterator<Item = u8> {
    text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte })
}

/// True of codes, of a 24-hour clock, and of what starts with its year.
fn sorts_among_its_like(text: &str) -> bool {
    let mut parts = text.split(|mark: char| !mark.is_ascii_digit());
    let (first, last) = (parts.next().unwrap_or_default(), parts.next_back().unwrap_or_default());
    let is_clock = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b':');
    let is_decimal =
        text.len() == first.len() + 1 + last.len() && last.len() != 4 && text.contains('.');
    // Times of one shape may differ in their offsets.
    let has_offset = text.rsplit_once(['+', '-']).is_some_and(|(time, _)| time.contains(':'));
    let starts_with_year = first.len() >= 4 && !text.ends_with(['m', 'M', '-']) && !has_offset;
    is_clock || is_decimal || starts_with_year
}
