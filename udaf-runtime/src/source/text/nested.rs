//! The types of JSON arrays and objects, and their decoding.

use std::fmt;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, Schema};
use serde::Deserializer;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use udaf_core::engine::types::{DECIMAL_DIGITS, children, parse_decimal};

use super::numbers::{LARGEST_EXACT_FLOAT, float};

/// Arrow's own limits on nesting lie a little beyond this.
pub(super) const MOST_LEVELS: usize = 48;
/// An object with more keys than this is a map in all but name, and stays text.
const MOST_MEMBERS: usize = 256;

/// The narrowest type of some JSON values.
#[derive(Clone, PartialEq)]
pub(super) enum JsonType {
    Null,
    Flag,
    Integer(Fits),
    Float,
    /// `"NaN"` or an infinity, which is a float among floats and a text among texts.
    NotFinite,
    Text,
    List(Box<JsonType>),
    /// In order of first appearance, and by name within one object.
    Struct(Vec<(String, JsonType)>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fits {
    Float,
    Long,
    Decimal,
}

impl JsonType {
    /// `None` if it mixes types, is nested past the limit, or holds a number that no type keeps.
    pub(super) fn of(json: &str) -> Option<Self> {
        Self::within(json.trim_ascii(), MOST_LEVELS)
    }

    /// Numbers are judged by their text, and no array is held, however long it is.
    fn within(json: &str, levels: usize) -> Option<Self> {
        Some(match json {
            "null" => Self::Null,
            "true" | "false" => Self::Flag,
            "\"NaN\"" | "\"Infinity\"" | "\"-Infinity\"" => Self::NotFinite,
            _ if json.starts_with('"') => Self::Text,
            _ if json.starts_with(['[', '{']) => serde_json::Deserializer::from_str(json)
                .deserialize_any(Inside { levels: levels.checked_sub(1)? })
                .ok()?,
            _ if json.contains(['.', 'e', 'E']) => float(json, true).map(|_| Self::Float)?,
            _ => Self::Integer(match json.parse::<i64>() {
                Ok(long) if u128::from(long.unsigned_abs()) <= LARGEST_EXACT_FLOAT => Fits::Float,
                Ok(_) => Fits::Long,
                Err(_) => parse_decimal(json, DECIMAL_DIGITS, 0).map(|_| Fits::Decimal)?,
            }),
        })
    }

    /// The narrowest shape that keeps every value of both.
    pub(super) fn joined(self, other: Self) -> Option<Self> {
        use JsonType::*;
        Some(match (self, other) {
            (Null, only) | (only, Null) => only,
            (Integer(own), Integer(other)) => Integer(own.max(other)),
            (List(own), List(other)) => List(Box::new(own.joined(*other)?)),
            (Struct(mut members), Struct(others)) => {
                for (name, other) in others {
                    match members.iter().position(|(known, _)| *known == name) {
                        Some(at) => {
                            members[at].1 =
                                std::mem::replace(&mut members[at].1, Null).joined(other)?
                        }
                        None if members.len() < MOST_MEMBERS => members.push((name, other)),
                        None => return None,
                    }
                }
                Struct(members)
            }
            (own, other) if own == other => own,
            (Text, NotFinite) | (NotFinite, Text) => Text,
            (
                Integer(Fits::Float) | Float | NotFinite,
                Integer(Fits::Float) | Float | NotFinite,
            ) => Float,
            _ => return None,
        })
    }

    pub(super) fn data_type(&self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Flag => DataType::Boolean,
            Self::Integer(Fits::Decimal) => DataType::Decimal128(DECIMAL_DIGITS, 0),
            Self::Integer(_) => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::NotFinite | Self::Text => DataType::Utf8,
            Self::List(element) => DataType::new_list(element.data_type(), true),
            Self::Struct(members) => DataType::Struct(
                members
                    .iter()
                    .map(|(name, shape)| Field::new(name, shape.data_type(), true))
                    .collect(),
            ),
        }
    }

    /// Whether Arrow would cut a fraction to fit this type, or round an integer unless that is allowed.
    pub(super) fn loses_digits(&self, data_type: &DataType, may_round: bool) -> bool {
        let inside = children(data_type);
        let loses = |shape: &Self, field: &Field| shape.loses_digits(field.data_type(), may_round);
        match self {
            Self::Float => data_type.is_integer(),
            Self::Integer(size) => *size > Fits::Float && data_type.is_floating() && !may_round,
            Self::List(element) => inside.iter().any(|field| loses(element, field)),
            Self::Struct(members) => members.iter().any(|(name, shape)| match data_type {
                DataType::Map(..) => loses(shape, &inside[1]),
                _ => inside.iter().any(|field| field.name() == name && loses(shape, field)),
            }),
            _ => false,
        }
    }
}

struct Inside {
    levels: usize,
}

impl Inside {
    fn shape<E: Error>(&self, value: &RawValue) -> Result<JsonType, E> {
        JsonType::within(value.get(), self.levels).ok_or_else(no_type)
    }
}

fn no_type<E: Error>() -> E {
    E::custom("no type fits")
}

impl<'a> Visitor<'a> for Inside {
    type Value = JsonType;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an array or an object")
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut elements: S) -> Result<JsonType, S::Error> {
        let mut all = JsonType::Null;
        while let Some(element) = elements.next_element()? {
            all = all.joined(self.shape(element)?).ok_or_else(no_type)?;
        }
        Ok(JsonType::List(Box::new(all)))
    }

    fn visit_map<M: MapAccess<'a>>(self, mut object: M) -> Result<JsonType, M::Error> {
        let mut members: Vec<(String, JsonType)> = Vec::new();
        while let Some((name, value)) = object.next_entry()? {
            members.push((name, self.shape(value)?));
            if members.len() > MOST_MEMBERS {
                return Err(no_type());
            }
        }
        members.sort_by(|left, right| left.0.cmp(&right.0));
        let has_twins = members.windows(2).any(|pair| pair[0].0 == pair[1].0);
        if has_twins { Err(no_type()) } else { Ok(JsonType::Struct(members)) }
    }
}

/// Whether a string's text could also stand without its quotes.
pub(super) fn is_literal(text: &str) -> bool {
    !text.starts_with('"') && text != "null" && serde_json::from_str::<&RawValue>(text).is_ok()
}

/// The error is the first row that does not fit.
pub(super) fn decode(values: &[Option<&str>], data_type: &DataType) -> Result<ArrayRef, usize> {
    let decode = |values: &[Option<&str>]| {
        let schema = Schema::new(vec![Field::new("value", data_type.clone(), true)]);
        let builder = arrow_json::ReaderBuilder::new(Arc::new(schema));
        let mut decoder = builder.with_batch_size(values.len() + 1).build_decoder().ok()?;
        for value in values {
            let json = match value {
                Some(text) if data_type.is_binary() => &serde_json::to_string(text).ok()?,
                // A cell of delimited text could otherwise close the object, and add rows.
                Some(text) => serde_json::from_str::<&RawValue>(text).ok()?.get(),
                None => "null",
            };
            decoder.decode(format!("{{\"value\":{json}}}").as_bytes()).ok()?;
        }
        let empty = || arrow_array::new_empty_array(data_type);
        Some(decoder.flush().ok()?.map_or_else(empty, |batch| Arc::clone(batch.column(0))))
    };
    decode(values)
        .ok_or_else(|| values.chunks(1).position(|one| decode(one).is_none()).unwrap_or(0))
}
