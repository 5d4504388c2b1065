//! The option that would make sense of a value.

use udaf_core::__runtime::names::quote;

use super::looks::{Looks, has_zone_name, looks_like_total};
use super::nested::MOST_LEVELS;
use super::numbers::{Amount, Notation};
use crate::source::options::TextOptions;

pub(super) fn advice(text: &str, options: &TextOptions) -> String {
    let other_type = "give the column's type with the `column_type` option";
    match spelling_advice(text, options) {
        Some(advice) if looks_like_total(text) => advice,
        Some(advice) => format!("{advice}; or {other_type}"),
        None if text.starts_with(['{', '[']) => format!(
            "JSON that mixes types or nests over {MOST_LEVELS} deep stays text, unless you {other_type}"
        ),
        None if text.ends_with('%') => "save the column as plain numbers, without `%`".to_owned(),
        None => other_type.to_owned(),
    }
}

/// Advice that leaves the column's type as it is.
pub(super) fn spelling_advice(text: &str, options: &TextOptions) -> Option<String> {
    match Looks::of(text, options) {
        Looks::Moment
            if text.contains(':') && !text.contains(['/', '-', ',']) && text.len() < 13 =>
        {
            None
        }
        _ if has_zone_name(text) => Some(
            "a zone's abbreviation stands for several, so write its offset, as in -04:00"
                .to_owned(),
        ),
        Looks::Moment if options.date_format.is_some() => Some(
            "check the `date_format` option, in which `%Y` is a year of four digits and `%y` one \
             of two"
                .to_owned(),
        ),
        Looks::Moment => Some("say how dates are written with the `date_format` option".to_owned()),
        Looks::Number if options.date_format.as_deref() == Some("%s") && text.len() > 11 => {
            Some("if it counts milliseconds, set the `date_format` option to `%s%3f`".to_owned())
        }
        Looks::Number => marks_advice(Amount::of(text)?.digits, options),
        _ if text.starts_with(['{', '[']) => None,
        _ if looks_like_total(text) => Some(totals_advice(text)),
        Looks::Missing => {
            Some("if it marks a missing value, name it with the `null` option".to_owned())
        }
        // As a null it would still bring the rest of its row.
        _ => Some(format!(
            "{}; if it marks a missing value, name it with the `null` option",
            totals_advice(text)
        )),
    }
}

pub(super) fn totals_advice(label: &str) -> String {
    format!(
        "if its row is not data, leave that out with the `skip_rows_with` option and {}",
        quote(label)
    )
}

/// Offers every reading of the number, so that none is taken for the only one.
fn marks_advice(digits: &str, options: &TextOptions) -> Option<String> {
    let reads = |notation: Notation| {
        notation.digits(digits).is_some_and(|text| text.parse::<f64>().is_ok())
    };
    if reads(Notation::given(options)) {
        return None;
    }
    let decimal = "the comma is a decimal mark, set the `decimal_comma` option";
    let thousands = "the comma separates thousands, set the `thousands` option to `,`";
    let has_comma = digits.contains(',');
    Some(match (reads(Notation::amount(',')) && has_comma, reads(Notation::amount('.')) && has_comma) {
        _ if options.decimal_mark().is_some() => {
            "its marks are not those that the `decimal_comma` option or the `thousands` option names".to_owned()
        }
        (true, true) => format!("if {thousands}; if {decimal}"),
        (true, false) => format!("if {decimal}"),
        (false, true) => format!("if {thousands}"),
        (false, false) => "name the mark between thousands with the `thousands` option".to_owned(),
    })
}
