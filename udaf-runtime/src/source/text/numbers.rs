//! Numbers as people write them.

use std::borrow::Cow;

use crate::source::options::TextOptions;

/// Past this, a float does not hold every integer.
pub(super) const LARGEST_EXACT_FLOAT: u128 = 1 << 53;
const SPACES: [char; 4] = [' ', '\u{a0}', '\u{202f}', '\u{2009}'];
const APOSTROPHES: [char; 2] = ['\'', '’'];
const CURRENCY_CODES: [&str; 30] = [
    "AED", "AUD", "BRL", "CAD", "CHF", "CNY", "CZK", "DKK", "EUR", "GBP", "HKD", "HUF", "INR",
    "JPY", "KRW", "MXN", "NOK", "NZD", "PLN", "RUB", "SEK", "SGD", "TRY", "USD", "ZAR", "Ft", "Kč",
    "kr", "zł", "円",
];

#[inline]
fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether reading it as a number would lose its leading zeros.
#[inline]
pub(super) fn is_code(text: &str) -> bool {
    matches!(unsigned(text).as_bytes(), [b'0', b'0'..=b'9', ..])
}

/// The marks in a column's numbers.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Notation {
    pub(super) decimal_mark: char,
    thousands: Thousands,
    /// Whether a number may have a currency, or its sign as accountants write it.
    pub(super) is_amount: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Thousands {
    None,
    Given(char),
    /// A space, an apostrophe, or whichever of the point and the comma is free.
    Usual,
}

impl Notation {
    /// As programs write numbers.
    pub(super) const PLAIN: Self =
        Self { decimal_mark: '.', thousands: Thousands::None, is_amount: false };

    pub(super) fn given(options: &TextOptions) -> Self {
        let usual = if options.decimal_comma { Thousands::Usual } else { Thousands::None };
        Self {
            decimal_mark: options.decimal_mark().unwrap_or('.'),
            thousands: options.thousands.map_or(usual, Thousands::Given),
            is_amount: false,
        }
    }

    pub(super) fn amount(decimal_mark: char) -> Self {
        Self { decimal_mark, thousands: Thousands::Usual, is_amount: true }
    }

    /// The ways to read amounts that the options leave open.
    pub(super) fn amounts(options: &TextOptions) -> Vec<Self> {
        match options.decimal_mark() {
            Some(_) => vec![Self { is_amount: true, ..Self::given(options) }],
            None => vec![Self::amount('.'), Self::amount(',')],
        }
    }

    /// The number as programs write it.
    #[inline]
    pub(super) fn normalize(self, text: &str) -> Option<Cow<'_, str>> {
        if self == Self::PLAIN {
            return Some(text.into());
        }
        let Some(amount) = self.is_amount.then(|| Amount::of(text)).flatten() else {
            return self.digits(text);
        };
        let digits = self.digits(amount.digits)?;
        Some(if amount.is_negative { format!("-{digits}").into() } else { digits })
    }

    /// With a decimal point, and without the marks between thousands.
    pub(super) fn digits(self, text: &str) -> Option<Cow<'_, str>> {
        let (whole, fraction) = text.split_once(self.decimal_mark).unzip();
        let whole = whole.unwrap_or(text);
        let separates = |mark: &char| match self.thousands {
            Thousands::None => false,
            Thousands::Given(given) => [&SPACES[..], &APOSTROPHES, &[given]]
                .iter()
                .any(|like| like.contains(&given) && like.contains(mark)),
            Thousands::Usual => {
                SPACES.contains(mark) || APOSTROPHES.contains(mark) || ".,".contains(*mark)
            }
        };
        let whole: Cow<'_, str> = match whole.chars().find(separates) {
            Some(separator) => ungrouped(whole, separator)?.into(),
            None if whole.contains('.') => return None,
            None if self.decimal_mark == '.' => return Some(text.into()),
            None => whole.into(),
        };
        Some(fraction.map_or(whole.clone(), |fraction| format!("{whole}.{fraction}").into()))
    }
}

/// The digits of `1,234,567`, or of India's `12,34,567`.
fn ungrouped(whole: &str, separator: char) -> Option<String> {
    let groups: Vec<&str> = unsigned(whole).splitn(32, separator).collect();
    let [first, middle @ .., last] = groups.as_slice() else { return None };
    let has_size = |size: usize| {
        (1..=size).contains(&first.len()) && middle.iter().all(|group| group.len() == size)
    };
    let is_grouped = last.len() == 3 && (has_size(3) || separator == ',' && has_size(2));
    (is_grouped && !first.starts_with('0') && groups.iter().all(|group| is_digits(group)))
        .then(|| whole.replace(separator, ""))
}

/// A number apart from its sign and its currency, as in `-$5`, `5,00 €`, `(5.00)` or `5.00-`.
pub(super) struct Amount<'a> {
    pub(super) digits: &'a str,
    /// Empty if there is none.
    pub(super) currency: &'a str,
    is_negative: bool,
}

impl<'a> Amount<'a> {
    pub(super) fn of(text: &'a str) -> Option<Self> {
        let first_digit = text.find(|letter: char| letter.is_ascii_digit())?;
        let start = first_digit - usize::from(text[..first_digit].ends_with(['.', ',']));
        let end = text.rfind(|letter: char| letter.is_ascii_digit())? + 1;
        let (before, after) = (&text[..start], &text[end..]);
        let signs = || before.chars().chain(after.chars()).filter(|mark| is_sign(*mark));
        let is_negative = match (signs().next(), signs().nth(1), signs().nth(2)) {
            (None, ..) => false,
            (Some('+'), None, _) if before.contains('+') => false,
            (Some('-' | '−'), None, _) => true,
            (Some('('), Some(')'), None) if before.contains('(') && after.contains(')') => true,
            _ => return None,
        };
        let bare =
            |side: &'a str| side.trim_matches(|mark| is_sign(mark) || SPACES.contains(&mark));
        let currency = match (bare(before), bare(after)) {
            ("", "") => "",
            // `USD-100` is a code, and not a debt.
            (code, "") if CURRENCY_CODES.contains(&code) && !before.contains(SPACES) => {
                return None;
            }
            (only, "") | ("", only) if is_currency(only) => only,
            _ => return None,
        };
        Some(Self { digits: &text[start..end], currency, is_negative })
    }
}

fn is_sign(mark: char) -> bool {
    matches!(mark, '+' | '-' | '−' | '(' | ')')
}

fn is_currency(text: &str) -> bool {
    let mut symbol = text.trim_start_matches(|letter: char| letter.is_ascii_uppercase()).chars();
    let is_symbol = matches!(
        (symbol.next(), symbol.next()),
        (Some('$' | '£' | '¥' | '฿' | '￥' | '\u{20a0}'..='\u{20c0}'), None)
    );
    is_symbol && text.chars().count() <= 3 || CURRENCY_CODES.contains(&text)
}

/// Whether it has more than a lone comma to set it apart from a plain number.
pub(super) fn is_written_as_amount(text: &str) -> bool {
    text.matches(['.', ',']).count() > 1
        || Amount::of(text).is_some_and(|amount| {
            amount.digits != unsigned(text)
                || amount.digits.contains(SPACES)
                || amount.digits.contains(APOSTROPHES)
        })
}

/// A float, unless it overflows, or is an integer that `exactly` forbids rounding.
#[inline]
pub(super) fn float(text: &str, exactly: bool) -> Option<f64> {
    let value: f64 = text.parse().ok()?;
    if value.abs() < LARGEST_EXACT_FLOAT as f64 {
        return Some(value);
    }
    let overflows = value.is_infinite() && text.bytes().any(|byte| byte.is_ascii_digit());
    (!(overflows || exactly && is_digits(unsigned(text)))).then_some(value)
}

/// Whether this is `1.234`, which is a thousand and more where the comma is the decimal mark.
pub(super) fn could_be_thousands(text: &str) -> bool {
    ungrouped(text, '.').is_some()
}

/// A set of ways to write numbers, in each of which a value has one spelling. Stored state records it.
///
/// Bit 0 is the shortest (`2`, `2.5`), bit 1 the shortest with a point (`2.0`, `2.5`), and bit
/// `1 + n` has `n` places.
pub(crate) type Styles = u32;

/// The styles in which a plain number is written so.
#[inline]
pub(super) fn styles(text: &str) -> Styles {
    const SHORTEST: Styles = 1;
    const WITH_POINT: Styles = 2;
    let size = text.strip_prefix('-').unwrap_or(text);
    let whole = size.bytes().take_while(u8::is_ascii_digit).count();
    let fraction = match (whole, size[whole..].strip_prefix('.')) {
        (0, _) if matches!(size, "NaN" | "inf" | "Infinity") => return Styles::MAX,
        (1.., None) if whole == size.len() => return SHORTEST,
        (1.., Some(fraction)) if !fraction.is_empty() && is_digits(fraction) => fraction,
        _ => return 0,
    };
    // Longer numbers may differ in digits that a float drops.
    let is_kept = || {
        let shortest = size.trim_end_matches('0').trim_end_matches('.');
        size.parse::<f64>().is_ok_and(|value| value.to_string() == shortest)
    };
    let fixed = WITH_POINT.unbounded_shl(fraction.len().try_into().unwrap_or(u32::MAX));
    match fraction {
        _ if whole + fraction.len() > 15 && !is_kept() => 0,
        "0" => fixed | WITH_POINT,
        _ if fraction.ends_with('0') => fixed,
        _ => fixed | WITH_POINT | SHORTEST,
    }
}
