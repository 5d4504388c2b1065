//! Numbers as people write them.

use std::borrow::Cow;

/// Past this, a float does not hold every integer.
const LARGEST_EXACT_FLOAT: u128 = 1 << 53;

#[inline]
fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

/// Whether reading it as a number would lose its leading zeros.
#[inline]
pub(super) fn is_code(text: &str) -> bool {
    matches!(unsigned(text).as_bytes(), [b'0', b'0'..=b'9', ..])
}

/// The digits of `1.234.567`, if they are in groups of three.
fn ungrouped(whole: &str, separators: &[char]) -> Option<String> {
    let mut groups = unsigned(whole).split(separators);
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let leads = groups.next().is_some_and(|first| {
        (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0')
    });
    (leads && groups.all(|group| group.len() == 3 && is_digits(group)))
        .then(|| whole.replace(separators, ""))
}

/// The number with a decimal point and no other separator.
#[inline]
pub(super) fn with_point(text: &str, decimal_comma: bool) -> Option<Cow<'_, str>> {
    if !decimal_comma || !text.contains(['.', ',']) {
        return Some(text.into());
    }
    let (whole, fraction) =
        text.split_once(',').map_or((text, None), |(whole, fraction)| (whole, Some(fraction)));
    let whole = if whole.contains('.') { ungrouped(whole, &['.'])? } else { whole.to_owned() };
    Some(fraction.map_or_else(|| whole.clone(), |fraction| format!("{whole}.{fraction}")).into())
}

/// A float, unless it overflows, or is an integer that `exactly` forbids rounding.
#[inline]
pub(super) fn float(text: &str, exactly: bool) -> Option<f64> {
    let value: f64 = text.parse().ok()?;
    if value.abs() < LARGEST_EXACT_FLOAT as f64 {
        return Some(value);
    }
    let is_integer = unsigned(text).bytes().all(|byte| byte.is_ascii_digit());
    let overflows = value.is_infinite() && text.bytes().any(|byte| byte.is_ascii_digit());
    (!(overflows || exactly && is_integer)).then_some(value)
}

/// Whether this is `1.234`, which is a thousand and more where the comma is the decimal mark.
pub(super) fn could_be_thousands(text: &str) -> bool {
    text.contains('.') && ungrouped(text, &['.']).is_some()
}

/// Whether a person would read it as a number, in any country's spelling.
pub(super) fn looks_like_number(text: &str) -> bool {
    let bare =
        unsigned(text.trim().trim_matches(['$', '€', '£', '¥', '%', '(', ')', '−', ' ', '\u{a0}']))
            .trim_start_matches(['$', '€', '£']);
    let (whole, fraction) = bare.rsplit_once(['.', ',']).unwrap_or((bare, ""));
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let groups = ['.', ',', ' ', '\'', '\u{a0}', '\u{202f}'];
    let is_grouped = ungrouped(whole, &groups).is_some()
        && !(whole.contains('.') && bare[whole.len()..].starts_with('.'));
    bare.contains(|letter: char| letter.is_ascii_digit())
        && (bare.replace(',', ".").parse::<f64>().is_ok() || (is_grouped && is_digits(fraction)))
}
