//! What a person would take a cell for. It decides when to ask, and never what a value is.

use chrono::{Month, Weekday};

use super::numbers::{Amount, Notation};
use crate::source::options::TextOptions;

const MISSING_MARKERS: [&str; 14] =
    ["na", "n/a", "#n/a", "null", "none", "nil", "\\n", "?", "-", "--", ".", "..", "...", "***"];
/// Those that are not a month or a weekday as chrono knows them.
const TIME_WORDS: [&str; 10] = ["am", "pm", "t", "z", "utc", "gmt", "st", "nd", "rd", "th"];
/// No number, date or time is written in more bytes.
const LONGEST_QUANTITY: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Looks {
    Missing,
    Number,
    /// A date or a time.
    Moment,
    Flag,
    Word,
}

impl Looks {
    pub(super) fn of(text: &str, options: &TextOptions) -> Self {
        let text = text.trim();
        let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        if text.is_empty()
            || is_among(&MISSING_MARKERS)
            || options.nulls.iter().any(|null| null == text)
        {
            Self::Missing
        } else if looks_like_number(text)
            || is_among(&["nan", "inf", "-inf", "infinity", "-infinity"])
        {
            Self::Number
        } else if looks_like_moment(text) {
            Self::Moment
        } else if is_among(&["true", "false"]) {
            Self::Flag
        } else {
            Self::Word
        }
    }
}

/// Whether it is the label of a row of totals.
pub(super) fn looks_like_total(text: &str) -> bool {
    let mut words = "total,totals,grand total,subtotal,sum,summe,gesamt,totale,totaal".split(',');
    words.any(|word| word.eq_ignore_ascii_case(text.trim().trim_end_matches(':')))
}

fn could_be_quantity(text: &str) -> bool {
    text.len() <= LONGEST_QUANTITY && text.bytes().any(|byte| byte.is_ascii_digit())
}

/// In any country's spelling, with a currency or a percent sign.
pub(super) fn looks_like_number(text: &str) -> bool {
    let text = text.trim().trim_end_matches('%');
    let reads_with = |amount: &Amount<'_>, mark| {
        Notation::amount(mark)
            .digits(amount.digits)
            .is_some_and(|digits| digits.parse::<f64>().is_ok())
    };
    could_be_quantity(text)
        && Amount::of(text)
            .is_some_and(|amount| reads_with(&amount, '.') || reads_with(&amount, ','))
}

/// Short runs of digits, with no words among them but those of calendars and clocks.
pub(super) fn looks_like_moment(text: &str) -> bool {
    let runs = |belongs: fn(&char) -> bool| {
        text.split(move |letter| !belongs(&letter)).filter(|run: &&str| !run.is_empty())
    };
    let is_month = |word: &str| word.parse::<Month>().is_ok() || word.eq_ignore_ascii_case("sept");
    let is_time_word = |word: &str| {
        word.parse::<Weekday>().is_ok()
            || TIME_WORDS.iter().any(|known| known.eq_ignore_ascii_case(word))
    };
    let (words, numbers) =
        (|| runs(|letter| letter.is_alphabetic()), || runs(char::is_ascii_digit));
    could_be_quantity(text)
        && words().all(|word| is_month(word) || is_time_word(word))
        && numbers().count()
            + words().filter(|word| is_month(word) || word.ends_with(['m', 'M'])).count()
            >= 2
        && numbers().take(3).all(|number| number.len() <= 4)
}

/// Whether it is a date and a time, followed by a word such as `EDT`.
pub(super) fn has_zone_name(text: &str) -> bool {
    text.rsplit_once(' ').is_some_and(|(time, word)| {
        let is_name =
            word.len() > 1 && word.starts_with(char::is_uppercase) && !["AM", "PM"].contains(&word);
        is_name && time.contains(':') && time.len() > 12 && looks_like_moment(time)
    })
}
