//! How a column's text is read: from what is known of it, and what a query does with it.

use std::sync::Arc;
use std::sync::atomic::AtomicU8;

use arrow_schema::DataType;
use udaf_core::__runtime::counts_from_1970;
use udaf_core::__runtime::names::quote;
use udaf_core::engine::types::type_name;
use udaf_core::{Error, error};

use super::advice::{advice, spelling_advice};
use super::dates::DateStyle;
use super::guess::Guess;
use super::kind::{Kind, Leeway};
use super::nested::JsonType;
use super::numbers::{Notation, Styles};
use crate::source::options::TextOptions;
use crate::source::{Authority, Doubt, Refuses, Role};

#[derive(Clone)]
pub(in crate::source) struct Reading {
    pub(in crate::source) data_type: DataType,
    pub(in crate::source) doubt: Option<Doubt>,
    /// None if the type is a guess.
    pub(in crate::source) authority: Option<Authority>,
    pub(super) kind: Option<Kind>,
    pub(super) leeway: Leeway,
    pub(super) check: Check,
}

/// What a sample has suggested beyond the type, which every cell must bear out.
#[derive(Clone)]
pub(super) enum Check {
    None,
    /// There is no value but `""`.
    Blank,
    Nested(JsonType),
    /// No amount has a currency but this.
    Currency(String),
    /// Each number is written in all these styles, so that two spellings are never one key.
    Styles(Styles),
    /// The text sorts as a person would sort it, beside the column's first value.
    Order(String),
    /// No JSON `1` stands beside a `"1"`. It records which of the two a scan has met.
    Twins(Arc<AtomicU8>),
}

/// A type that does not come from the text.
#[derive(Clone)]
pub(in crate::source) struct Given {
    pub(in crate::source) data_type: DataType,
    pub(in crate::source) authority: Authority,
    /// Those of the keys that are stored.
    pub(in crate::source) styles: Styles,
}

impl Reading {
    pub(in crate::source) fn new(
        guess: &Guess,
        given: Option<&Given>,
        role: Role,
        options: &TextOptions,
    ) -> Self {
        let plain = given.map_or_else(
            || Self::guessed(guess, role, options),
            |given| Self::given(guess, given, options),
        );
        let is_open = plain.authority != Some(Authority::User)
            && matches!(plain.check, Check::None | Check::Currency(_));
        let is_text = plain.data_type.is_string();
        let check = match (role, plain.kind) {
            _ if !is_open => return plain,
            (Role::Key, Some(Kind::Number(..))) => {
                let styles = guess.styles & given.map_or(Styles::MAX, |given| given.styles);
                return match given {
                    None if styles == 0 => {
                        Self { check: Check::Twins(Arc::default()), ..Self::text(None) }
                    }
                    _ => Self { leeway: Leeway::None, check: Check::Styles(styles), ..plain },
                };
            }
            (Role::Key, _) if is_text => Check::Twins(Arc::default()),
            (Role::Compared, _) if is_text => Check::Order(
                guess.first.as_ref().map(|first| first.text.clone()).unwrap_or_default(),
            ),
            _ => return plain,
        };
        Self { check, ..plain }
    }

    fn text(doubt: Option<Doubt>) -> Self {
        Self {
            data_type: DataType::Utf8,
            doubt,
            authority: None,
            kind: None,
            leeway: Leeway::None,
            check: Check::None,
        }
    }

    fn of_kind(kind: Kind) -> Self {
        Self { data_type: kind.data_type(), kind: Some(kind), ..Self::text(None) }
    }

    fn guessed(guess: &Guess, role: Role, options: &TextOptions) -> Self {
        let wants_number = matches!(role, Role::Converted | Role::Compared);
        let counts_ticks = options.date_format.as_deref().is_some_and(counts_from_1970);
        match (&guess.nested, guess.kind(), guess.amount()) {
            (Some(JsonType::Null), ..) if guess.has_blanks && role == Role::Converted => {
                Self { data_type: DataType::Null, check: Check::Blank, ..Self::text(None) }
            }
            (Some(JsonType::Null), ..) if guess.has_blanks => {
                Self { check: Check::Blank, ..Self::text(None) }
            }
            (Some(shape), ..) => Self {
                data_type: shape.data_type(),
                check: Check::Nested(shape.clone()),
                ..Self::text(None)
            },
            // Any number is a count of seconds, so only its use makes it a time.
            (_, Some(_), _)
                if let Some(number) = guess.number().filter(|_| guess.date_style().is_some())
                    && (role == Role::Converted || role != Role::Time && counts_ticks) =>
            {
                Self::of_kind(number)
            }
            (_, Some(kind), _) => {
                guess.doubt_of_kind().map_or(Self::of_kind(kind), |doubt| Self::text(Some(doubt)))
            }
            (.., Some(amount)) if wants_number => match guess.doubt_of_amount() {
                None => Self {
                    check: Check::Currency(guess.currency().to_owned()),
                    ..Self::of_kind(amount)
                },
                doubt => Self::text(doubt),
            },
            _ if let Some(number) = guess.quoted_number().filter(|_| role == Role::Converted) => {
                Self { check: Check::Currency(String::new()), ..Self::of_kind(number) }
            }
            _ => Self::text(guess.doubt_of_text(options)),
        }
    }

    fn given(guess: &Guess, given: &Given, options: &TextOptions) -> Self {
        let Given { data_type, authority, .. } = given.clone();
        let amount = guess.amount().filter(|_| data_type.is_numeric());
        let doubt = match amount {
            Some(_) => guess.doubt_of_amount(),
            None => guess.doubt_of_kind().filter(|_| data_type.is_temporal()),
        };
        if let Some(doubt) = doubt {
            let doubt = Doubt { refuses: Refuses::Everything, ..doubt };
            return Self { authority: Some(authority), ..Self::text(Some(doubt)) };
        }
        let usual = if options.date_format.is_some() { DateStyle::Given } else { DateStyle::Iso };
        let notation = amount.and_then(Kind::notation).unwrap_or(Notation::given(options));
        Self {
            kind: Kind::leading_to(&data_type, guess.date_style().unwrap_or(usual), notation),
            data_type,
            doubt: None,
            authority: Some(authority),
            leeway: if authority == Authority::User { Leeway::Asked } else { Leeway::Spelling },
            check: amount.map_or(Check::None, |_| Check::Currency(guess.currency().to_owned())),
        }
    }

    /// The styles of a key of numbers, which a state must record.
    pub(in crate::source) fn styles(&self) -> Option<Styles> {
        match (self.kind, &self.check) {
            (Some(Kind::Number(..)), Check::Styles(styles)) => Some(*styles),
            _ => None,
        }
    }

    pub(in crate::source) fn is_same(&self, other: &Self) -> bool {
        let same_check = match (&self.check, &other.check) {
            (Check::Nested(own), Check::Nested(other)) => own == other,
            (Check::Currency(own), Check::Currency(other)) => own == other,
            (Check::Styles(own), Check::Styles(other)) => own == other,
            (own, other) => std::mem::discriminant(own) == std::mem::discriminant(other),
        };
        let refuses = |reading: &Self| reading.doubt.as_ref().map(|doubt| doubt.refuses);
        same_check
            && (&self.data_type, self.kind, refuses(self))
                == (&other.data_type, other.kind, refuses(other))
    }

    /// Why a cell that does not fit cannot be read.
    pub(super) fn refusal(&self, text: &str, fails_check: bool, options: &TextOptions) -> Error {
        let (value, wanted) = (quote(text), type_name(&self.data_type));
        let type_option = "give the column's type with the `column_type` option";
        let anew = "make a new state from all the files together";
        match (&self.check, self.authority) {
            (Check::Order(_), _) if fails_check => error!(
                Data,
                "{value} is text here, which does not sort as numbers, dates and times do; {}, \
                 which may be string",
                advice(text, options)
            ),
            (Check::Twins(_), _) if fails_check => error!(
                Data,
                "{value} may be the same key in quotes and without; if so, {type_option}"
            ),
            (Check::Styles(_), _) if fails_check => error!(
                Data,
                "{value} is not written as the other keys are; to group by its value, \
                 {type_option}; to keep each spelling apart, {anew}"
            ),
            (_, Some(Authority::State)) => {
                let needs_places = self.data_type.is_integer()
                    && options.thousands.is_none()
                    && text.contains(',');
                let spelling = spelling_advice(text, options).filter(|_| !needs_places);
                error!(
                    Data,
                    "{value} is not of the type {wanted}, which the stored state has fixed for \
                     this column; {}{anew}",
                    spelling.map(|advice| advice + "; or ").unwrap_or_default()
                )
            }
            _ => error!(Data, "{value} is not of the type {wanted}; {}", advice(text, options)),
        }
    }
}
