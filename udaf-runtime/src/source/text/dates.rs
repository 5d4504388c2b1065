//! The ways in which a column's dates may be written.

use udaf_core::__runtime::Moment;

/// One way to write a date.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum DateStyle {
    /// The one that the user gave, or else ISO's.
    Given,
    Iso,
    Other(&'static str),
}

const OTHER_FORMATS: [&str; 11] = [
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d.%m.%Y",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d-%B-%Y",
    "%d %B %Y",
    "%B %d, %Y",
    "%B %d %Y",
];

impl DateStyle {
    pub(super) fn all(is_given: bool) -> Vec<Self> {
        if is_given {
            vec![Self::Given]
        } else {
            [Self::Iso].into_iter().chain(OTHER_FORMATS.map(Self::Other)).collect()
        }
    }

    pub(super) fn parse(self, text: &str, given: Option<&str>) -> Option<Moment> {
        match self {
            Self::Given => given
                .and_then(|format| Moment::from_format(text, format))
                .or_else(|| Moment::from_iso(text)),
            Self::Iso => Moment::from_iso(text),
            Self::Other(format) => Moment::from_format(text, format),
        }
    }
}

/// Whether a person would read it as a date, even with a year of two digits.
pub(super) fn looks_like_date(text: &str) -> bool {
    let mut formats = OTHER_FORMATS.iter().chain(&["%d/%m/%y", "%m/%d/%y", "%d-%b-%y"]);
    text.bytes().filter(u8::is_ascii_digit).count() >= 3
        && (Moment::from_iso(text).is_some()
            || formats.any(|format| Moment::from_format(text, format).is_some()))
}
