//! What the cells seen so far say of a column's type.

use udaf_core::__runtime::names::quote;

use super::advice::advice;
use super::dates::{DateStyle, looks_like_date};
use super::grid::{Cell, Spelling};
use super::kind::{Kind, Leeway, Number, Parser};
use super::looks::Looks;
use super::nested::JsonType;
use super::numbers::{
    Amount, Notation, Styles, could_be_thousands, is_code, is_written_as_amount, styles,
};
use crate::source::options::TextOptions;
use crate::source::{Doubt, Refuses};

/// Once a column is text, this many values are enough to tell what it was meant to be.
const MOST_VALUES_JUDGED: usize = 2000;

#[derive(Clone)]
pub(in crate::source) struct Guess {
    /// The kinds that every value has fitted, the narrowest first.
    kinds: Vec<Kind>,
    /// What every value has fitted as nested JSON.
    pub(super) nested: Option<JsonType>,
    /// Those in which every number is written.
    pub(super) styles: Styles,
    /// Whether there is a `""`.
    pub(super) has_blanks: bool,
    tally: Tally,
    pub(super) first: Option<Sighting>,
    /// The value that left no type but text.
    misfit: Option<Sighting>,
    /// The first number with a point or a comma.
    marked: Option<Sighting>,
    /// Up to two, each with the first amount that has it.
    currencies: Vec<(String, Sighting)>,
    has_amounts: bool,
    has_commas: bool,
    /// Whether a value has shown that the point does not separate thousands.
    has_decimal_point: bool,
    distrusts_points: bool,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    values: usize,
    numbers: usize,
    dates: usize,
    markers: usize,
    codes: usize,
    json_strings: usize,
}

#[derive(Clone)]
pub(super) struct Sighting {
    place: String,
    pub(super) text: String,
}

impl Sighting {
    fn doubt(&self, cause: impl std::fmt::Display, refuses: Refuses) -> Doubt {
        Doubt { message: format!("{}: {} {cause}", self.place, quote(&self.text)), refuses }
    }
}

impl Guess {
    pub(in crate::source) fn new(options: &TextOptions) -> Self {
        Self {
            kinds: Kind::all(options),
            nested: Some(JsonType::Null),
            styles: Styles::MAX,
            has_blanks: false,
            tally: Tally::default(),
            first: None,
            misfit: None,
            marked: None,
            currencies: Vec::new(),
            has_amounts: false,
            has_commas: false,
            has_decimal_point: false,
            distrusts_points: false,
        }
    }

    /// The narrowest kind, amounts aside.
    pub(super) fn kind(&self) -> Option<Kind> {
        self.kinds.iter().copied().find(|kind| !kind.is_amount())
    }

    /// The narrowest kind of plain number. The values may fit the user's date format too.
    pub(super) fn number(&self) -> Option<Kind> {
        self.kinds.iter().copied().find(|kind| kind.notation().is_some() && !kind.is_amount())
    }

    /// The narrowest kind of amount, if the column is written as amounts are.
    ///
    /// Between semicolons, a lone comma is a decimal mark.
    pub(super) fn amount(&self) -> Option<Kind> {
        let is_meant = self.has_amounts || self.distrusts_points;
        self.kinds.first().copied().filter(|_| is_meant && self.kind().is_none())
    }

    /// The narrowest kind of number, if JSON has them in quotes.
    pub(super) fn quoted_number(&self) -> Option<Kind> {
        let is_plain = |kind: &Kind| kind.notation().is_some_and(|own| own.decimal_mark == '.');
        let is_meant = self.tally.json_strings > 0 && self.kind().is_none() && !self.has_commas;
        self.kinds.first().copied().filter(|kind| is_meant && is_plain(kind))
    }

    /// Empty if there is none.
    pub(super) fn currency(&self) -> &str {
        self.currencies.first().map_or("", |(currency, _)| currency)
    }

    pub(super) fn date_style(&self) -> Option<DateStyle> {
        self.kinds.iter().find_map(|kind| kind.date_style())
    }

    fn is_text(&self) -> bool {
        self.kind().is_none() && self.nested.is_none()
    }

    /// `place` says where the cell at a position is.
    pub(in crate::source) fn observe<'a>(
        &mut self,
        cells: impl Iterator<Item = Cell<'a>>,
        options: &TextOptions,
        place: impl Fn(usize) -> String,
    ) {
        // Short plain numbers of one form all say the same, so one of each form is parsed.
        let mut forms_seen = [false; 1 << 10];
        for (position, cell) in cells.enumerate() {
            let is_judged = self.kinds.is_empty() && self.tally.values >= MOST_VALUES_JUDGED;
            if cell.is_null(&options.nulls) || is_judged && self.nested.is_none() {
                continue;
            }
            let form = plain_form(cell).filter(|_| options.date_format.is_none());
            if cell.spelling == Spelling::QuotedBlank {
                self.has_blanks = true;
            } else if form.is_some_and(|form| std::mem::replace(&mut forms_seen[form], true)) {
                self.tally.add(Tally { values: 1, numbers: 1, ..Tally::default() });
            } else {
                self.observe_one(cell, options, || place(position));
            }
        }
        self.kinds.shrink_to_fit();
    }

    fn observe_one(&mut self, cell: Cell<'_>, options: &TextOptions, place: impl Fn() -> String) {
        let (text, parser) = (cell.text.trim_ascii(), Parser { options, leeway: Leeway::None });
        let sight = || Sighting { place: place(), text: text.chars().take(100).collect() };
        self.first.get_or_insert_with(sight);
        self.kinds.retain(|&kind| parser.accepts(kind, cell));
        let known = self.nested.take().filter(|_| cell.is_nested());
        self.nested = known.and_then(|known| known.joined(JsonType::of(text)?));
        if self.is_text() {
            self.misfit.get_or_insert_with(sight);
        }
        if let Some(notation) = self.kinds.iter().find_map(|kind| kind.notation()) {
            self.styles &= parser.number(cell, notation).map_or(0, |number| styles(&number));
            self.has_amounts |= is_written_as_amount(text);
            self.has_commas |= text.contains(',');
            if text.contains(['.', ',']) {
                self.has_decimal_point |= !could_be_thousands(text);
                self.marked.get_or_insert_with(sight);
            }
            self.note_currency(Amount::of(text).map_or("", |amount| amount.currency), sight);
        }
        self.tally.add(Tally::of(cell, self.kind(), options));
    }

    fn note_currency(&mut self, currency: &str, sight: impl FnOnce() -> Sighting) {
        if !currency.is_empty() && self.currencies.len() < 2 && self.currency() != currency {
            self.currencies.push((currency.to_owned(), sight()));
        }
    }

    pub(in crate::source) fn merge(&mut self, other: &Self) {
        self.kinds.retain(|kind| other.kinds.contains(kind));
        let both = self.nested.take().zip(other.nested.clone());
        self.nested = both.and_then(|(own, other)| own.joined(other));
        self.tally.add(other.tally);
        self.first = self.first.take().or_else(|| other.first.clone());
        if self.is_text() && self.misfit.is_none() {
            self.misfit = other.misfit.clone().or_else(|| other.first.clone());
        }
        self.marked = self.marked.take().or_else(|| other.marked.clone());
        for (currency, sighting) in &other.currencies {
            self.note_currency(currency, || sighting.clone());
        }
        self.styles &= other.styles;
        self.has_blanks |= other.has_blanks;
        self.has_amounts |= other.has_amounts;
        self.has_commas |= other.has_commas;
        self.has_decimal_point |= other.has_decimal_point;
        self.distrusts_points |= other.distrusts_points;
    }

    /// Files with semicolons come from where a point may separate thousands.
    pub(super) fn distrust_points(&mut self) {
        self.distrusts_points = true;
    }

    /// Whether more values could settle a doubt.
    pub(in crate::source) fn is_undecided(&self) -> bool {
        self.doubt_of_kind().is_some() || self.amount().is_some() && self.has_two_readings()
    }

    /// Why the values could be read as [`kind`](Self::kind) in two ways.
    pub(super) fn doubt_of_kind(&self) -> Option<Doubt> {
        let style = self.date_style();
        if matches!(style, Some(DateStyle::Other(_)))
            && self.kinds.iter().any(|kind| kind.date_style() != style)
        {
            let cause = "may have its day or its month first; say which with the `date_format` \
                         option, such as %d/%m/%Y";
            return Some(self.first.as_ref()?.doubt(cause, Refuses::Keys));
        }
        let is_double = self.kind() == Some(Kind::Number(Number::Double, Notation::PLAIN));
        let marked = self.marked.as_ref().filter(|_| is_double && self.distrusts_points);
        marked.filter(|_| !self.has_decimal_point).map(|marked| {
            let cause = "may have a decimal point or a thousands separator; set the `thousands` \
                         option to `.` for thousands, or else the `column_type` option";
            marked.doubt(cause, Refuses::Keys)
        })
    }

    fn has_two_readings(&self) -> bool {
        let notation = self.kinds.first().and_then(|kind| kind.notation());
        self.marked.is_some() && self.kinds.iter().any(|kind| kind.notation() != notation)
    }

    /// Why the values cannot be read as [`amount`](Self::amount).
    pub(super) fn doubt_of_amount(&self) -> Option<Doubt> {
        if let [(first, _), (_, second)] = self.currencies.as_slice() {
            let cause = format!(
                "is not in {}, as earlier amounts are; give the currency a column of its own",
                quote(first)
            );
            return Some(second.doubt(cause, Refuses::Arguments));
        }
        let marked = self.marked.as_ref().filter(|_| self.has_two_readings())?;
        let cause = "has two readings; set the `thousands` option to the mark between thousands, \
                     `,` or `.`, and the other is the decimal mark";
        Some(marked.doubt(cause, Refuses::Arguments))
    }

    /// Why the column is text.
    pub(super) fn doubt_of_text(&self, options: &TextOptions) -> Option<Doubt> {
        let Tally { values, numbers, dates, markers, codes, json_strings } = self.tally;
        let (meant, refuses) = if dates > 0 && dates * 2 >= values - markers {
            ("a date like the column's other values", Refuses::Keys)
        } else if numbers * 2 >= values - markers && codes == 0 && json_strings < values {
            ("a plain number like the column's other values", Refuses::Arguments)
        } else {
            ("a plain number or a date, so the column is text", Refuses::Nothing)
        };
        let misfit = self.misfit.as_ref()?;
        if self.quoted_number().is_some() {
            let cause = "is in quotes, so it is text; to take it for a number, give the column's type with the `column_type` option";
            return Some(misfit.doubt(cause, refuses));
        }
        Some(
            misfit
                .doubt(format_args!("is not {meant}; {}", advice(&misfit.text, options)), refuses),
        )
    }
}

/// All that tells apart short numbers such as `12` and `-0.50`, as a number below 1,024.
#[inline]
fn plain_form(cell: Cell<'_>) -> Option<usize> {
    let size = cell.text.strip_prefix('-').unwrap_or(cell.text).as_bytes();
    let whole = size.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let places = match &size[whole..] {
        [] => 0,
        [b'.', places @ ..] if !places.is_empty() && places.iter().all(u8::is_ascii_digit) => {
            places.len()
        }
        _ => return None,
    };
    let is_plain =
        whole > 0 && size.len() < 16 && !is_code(cell.text) && cell.spelling != Spelling::String;
    is_plain.then(|| {
        let zeros = usize::from(size[0] == b'0') * 2 + usize::from(size.ends_with(b"0"));
        (whole * 16 + places) * 4 + zeros
    })
}

impl Tally {
    fn of(cell: Cell<'_>, fitted: Option<Kind>, options: &TextOptions) -> Self {
        let text = cell.text.trim_ascii();
        let json_strings = usize::from(cell.spelling == Spelling::String);
        let mut tally = Self { values: 1, json_strings, ..Self::default() };
        match fitted {
            Some(Kind::Boolean) => {}
            Some(Kind::Number(..)) => tally.numbers = 1,
            Some(_) => tally.dates = 1,
            None => match Looks::of(text, options) {
                Looks::Missing => tally.markers = usize::from(!text.is_empty()),
                Looks::Moment if looks_like_date(text) => tally.dates = 1,
                _ if is_code(text) => tally.codes = 1,
                looks => tally.numbers = usize::from(looks == Looks::Number),
            },
        }
        tally
    }

    fn add(&mut self, other: Self) {
        self.values += other.values;
        self.numbers += other.numbers;
        self.dates += other.dates;
        self.markers += other.markers;
        self.codes += other.codes;
        self.json_strings += other.json_strings;
    }
}
