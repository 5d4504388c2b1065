//! What the cells seen so far say of a column's type.

use arrow_schema::DataType;
use udaf_core::__private::names::quote;
use udaf_core::__private::types::{DECIMAL_DIGITS, children};

use super::convert::{Reading, advice};
use super::dates::{DateStyle, looks_like_date};
use super::grid::{Cell, Spelling};
use super::json::{MOST_MEMBERS, nested_type};
use super::kind::{Kind, Parser};
use super::numbers::{could_be_thousands, is_code, looks_like_number};
use crate::source::options::TextOptions;
use crate::source::{Doubt, Refuses};
use crate::types::common_type;

const MISSING_MARKERS: [&str; 14] =
    ["na", "n/a", "#n/a", "null", "none", "nil", "\\n", "?", "-", "--", ".", "..", "...", "***"];
/// Once a column is text, this many values are enough to tell what it was meant to be.
const MOST_VALUES_JUDGED: usize = 2000;

#[derive(Clone)]
pub(in crate::source) struct Guess {
    /// The kinds that every value has fitted, the narrowest first.
    kinds: Vec<Kind>,
    /// The type that every value has fitted as nested JSON.
    nested: Option<DataType>,
    tally: Tally,
    first: Option<Sighting>,
    /// The value that left no type but text.
    misfit: Option<Sighting>,
    /// A value such as `1.234`, while no other has shown that the point is a decimal mark.
    thousands: Option<Sighting>,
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
struct Sighting {
    place: String,
    text: String,
}

impl Guess {
    pub(in crate::source) fn new(options: &TextOptions) -> Self {
        let mut kinds = vec![
            Kind::Boolean,
            Kind::Long,
            Kind::Decimal { digits: DECIMAL_DIGITS, scale: 0 },
            Kind::Double,
        ];
        for style in DateStyle::all(options.date_format.is_some()) {
            let timestamps = [(false, false), (false, true), (true, false), (true, true)].map(
                |(has_zone, in_nanoseconds)| Kind::Timestamp { style, has_zone, in_nanoseconds },
            );
            let at = if style == DateStyle::Given { 0 } else { kinds.len() };
            kinds.splice(at..at, [Kind::Date(style)].into_iter().chain(timestamps));
        }
        Self {
            kinds,
            nested: Some(DataType::Null),
            tally: Tally::default(),
            first: None,
            misfit: None,
            thousands: None,
            has_decimal_point: false,
            distrusts_points: false,
        }
    }

    fn is_text(&self) -> bool {
        self.kinds.is_empty() && self.nested.is_none()
    }

    pub(in crate::source) fn observe(
        &mut self,
        cell: Cell<'_>,
        options: &TextOptions,
        place: impl Fn() -> String,
    ) {
        if cell.is_null(&options.nulls)
            || (self.is_text() && self.tally.values >= MOST_VALUES_JUDGED)
        {
            return;
        }
        let text = cell.text.trim_ascii();
        let sight = || Sighting { place: place(), text: text.chars().take(100).collect() };
        self.first.get_or_insert_with(sight);
        self.kinds.retain(|&kind| Parser { options, strict: true }.accepts(kind, cell));
        self.nested = self
            .nested
            .take()
            .filter(|_| cell.is_nested())
            .and_then(|known| widest(&known, &nested_type(text)?));
        if self.is_text() {
            self.misfit.get_or_insert_with(sight);
        } else if self.kinds.contains(&Kind::Double) && text.contains('.') {
            self.has_decimal_point |= !could_be_thousands(text);
            self.thousands.get_or_insert_with(sight);
        }
        self.tally.count(cell, text, self.kinds.last());
    }

    pub(in crate::source) fn merge(&mut self, other: &Self) {
        let earlier = self.first.clone();
        self.kinds.retain(|kind| other.kinds.contains(kind));
        self.nested = self
            .nested
            .as_ref()
            .zip(other.nested.as_ref())
            .and_then(|(left, right)| widest(left, right));
        self.tally.add(other.tally);
        self.first = earlier.or_else(|| other.first.clone());
        if self.is_text() && self.misfit.is_none() {
            self.misfit = other.misfit.clone().or_else(|| other.first.clone());
        }
        self.thousands = self.thousands.take().or_else(|| other.thousands.clone());
        self.has_decimal_point |= other.has_decimal_point;
        self.distrusts_points |= other.distrusts_points;
    }

    /// Files with semicolons come from where a point may separate thousands.
    pub(super) fn distrust_points(&mut self) {
        self.distrusts_points = true;
    }

    /// Whether more values could settle a doubt.
    pub(in crate::source) fn is_undecided(&self) -> bool {
        self.ambiguity().is_some()
    }

    fn styles(&self) -> impl Iterator<Item = DateStyle> {
        self.kinds.iter().filter_map(|kind| match kind {
            Kind::Date(style) | Kind::Timestamp { style, .. } => Some(*style),
            _ => None,
        })
    }

    fn ambiguity(&self) -> Option<Doubt> {
        let doubt = |sighting: &Sighting, cause: &str| Doubt {
            message: format!("{}: {} {cause}", sighting.place, quote(&sighting.text)),
            refuses: Refuses::Keys,
        };
        let style = self.styles().next();
        if matches!(style, Some(DateStyle::Other(_)))
            && self.styles().any(|other| Some(other) != style)
        {
            return Some(doubt(
                self.first.as_ref()?,
                "may have its day or its month first; say which with the `date_format` option, \
                 such as %d/%m/%Y",
            ));
        }
        let thousands = self.thousands.as_ref().filter(|_| {
            self.distrusts_points
                && !self.has_decimal_point
                && self.kinds.first() == Some(&Kind::Double)
        })?;
        Some(doubt(
            thousands,
            "may have a decimal point or a thousands separator; set the `decimal_comma` option \
             for thousands, or else the `column_type` option",
        ))
    }

    pub(in crate::source) fn reading(
        &self,
        given: Option<&DataType>,
        options: &TextOptions,
    ) -> Reading {
        let text =
            |doubt| Reading { data_type: DataType::Utf8, kind: None, doubt, is_guessed: true };
        if let Some(given) = given {
            let fallback =
                if options.date_format.is_some() { DateStyle::Given } else { DateStyle::Iso };
            let kind = Kind::leading_to(given, self.styles().next().unwrap_or(fallback));
            return match self.ambiguity().filter(|_| given.is_temporal()) {
                Some(doubt) => text(Some(doubt)),
                None => Reading { data_type: given.clone(), kind, doubt: None, is_guessed: false },
            };
        }
        match (self.ambiguity(), &self.nested, self.kinds.first()) {
            (Some(doubt), ..) => text(Some(doubt)),
            (_, Some(nested), _) => Reading { data_type: nested.clone(), ..text(None) },
            (_, _, Some(&kind)) => {
                Reading { data_type: kind.data_type(), kind: Some(kind), ..text(None) }
            }
            _ => text(self.misfit.as_ref().map(|misfit| self.doubt_of_text(misfit, options))),
        }
    }

    fn doubt_of_text(&self, Sighting { place, text }: &Sighting, options: &TextOptions) -> Doubt {
        let Tally { values, numbers, dates, markers, codes, json_strings } = self.tally;
        let (meant, refuses) = if dates > 0 && dates * 2 >= values - markers {
            ("a date like the column's other values", Refuses::Keys)
        } else if numbers * 2 >= values - markers && codes == 0 && json_strings < values {
            ("a plain number like the column's other values", Refuses::Arguments)
        } else {
            ("a plain number or a date, so the column is text", Refuses::Nothing)
        };
        Doubt {
            message: format!("{place}: {} is not {meant}; {}", quote(text), advice(text, options)),
            refuses,
        }
    }
}

fn widest(left: &DataType, right: &DataType) -> Option<DataType> {
    fn is_narrow(data_type: &DataType) -> bool {
        children(data_type).len() <= MOST_MEMBERS
            && children(data_type).iter().all(|child| is_narrow(child.data_type()))
    }
    common_type(left, right).filter(is_narrow)
}

impl Tally {
    fn count(&mut self, cell: Cell<'_>, text: &str, fitted: Option<&Kind>) {
        self.values += 1;
        self.json_strings += usize::from(cell.spelling == Spelling::String);
        match fitted {
            Some(Kind::Boolean) => {}
            Some(Kind::Date(_) | Kind::Timestamp { .. }) => self.dates += 1,
            Some(_) => self.numbers += 1,
            None if text.len() > 64 => {}
            None if MISSING_MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(text)) => {
                self.markers += 1
            }
            None if looks_like_date(text) => self.dates += 1,
            None if is_code(text) => self.codes += 1,
            None => self.numbers += usize::from(looks_like_number(text)),
        }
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
