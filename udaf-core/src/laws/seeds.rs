//! The values that an aggregate may branch on: its constants, and the literals in its methods.

use arrow_array::ArrayRef;
use chrono::{DateTime, NaiveDate, NaiveDateTime};

use crate::author::literal::Literal;
use crate::{Value, value};

/// A larger number is a hash's multiplier or stands for "none yet".
const LARGEST_NUMBER: f64 = 1e15;
const LONGEST_TEXT: usize = 64;
const MOST_OF_A_KIND: usize = 96;
/// Where one of these is written, a threshold may be in other units than the rows.
const UNIT_FACTORS: [f64; 8] = [60.0, 100.0, 1e3, 1024.0, 3600.0, 6e4, 86_400.0, 1e6];

#[derive(Default)]
pub(super) struct Seeds {
    pub(super) numbers: Vec<f64>,
    pub(super) texts: Vec<String>,
    pub(super) moments: Vec<NaiveDateTime>,
}

pub(super) fn keep<T: PartialEq>(kept: &mut Vec<T>, new: T) {
    if kept.len() < MOST_OF_A_KIND && !kept.contains(&new) {
        kept.push(new);
    }
}

/// The seconds in the unit of a duration's constructor, in `chrono` or `std`.
fn seconds_in(constructor: &str) -> Option<f64> {
    Some(match constructor.trim_start_matches("try_").trim_start_matches("from_") {
        "weeks" => 604_800.0,
        "days" => 86_400.0,
        "hours" => 3600.0,
        "minutes" | "mins" => 60.0,
        "seconds" | "secs" | "secs_f64" => 1.0,
        "milliseconds" | "millis" => 1e-3,
        _ => return None,
    })
}

impl Seeds {
    pub(super) fn new(constants: &[ArrayRef], literals: impl Iterator<Item = Literal>) -> Self {
        let mut seeds = Self::default();
        for constant in constants.iter().filter_map(|constant| value::read(constant, 0).ok()) {
            seeds.add_value(&constant);
        }
        for literal in literals {
            seeds.add(&literal);
        }
        let written = seeds.numbers.clone();
        for factor in UNIT_FACTORS.into_iter().filter(|factor| written.contains(factor)) {
            for number in seeds.numbers.clone().into_iter().filter(|n| *n != factor && *n != 1.0) {
                seeds.add_number(number * factor);
            }
        }
        seeds
    }

    fn add_number(&mut self, number: f64) -> Option<f64> {
        if number.abs() <= LARGEST_NUMBER {
            keep(&mut self.numbers, number);
        }
        Some(number)
    }

    fn add_text(&mut self, text: &str) {
        let date = || text.parse::<NaiveDate>().map(NaiveDateTime::from);
        let zoned = || DateTime::parse_from_rfc3339(text).map(|time| time.naive_utc());
        if let Ok(moment) = text.parse().or_else(|_| date()).or_else(|_| zoned()) {
            keep(&mut self.moments, moment);
        }
        if !text.is_empty() && text.len() <= LONGEST_TEXT {
            keep(&mut self.texts, text.to_owned());
        }
    }

    fn add_value(&mut self, value: &Value) {
        match value {
            Value::Int(number) => drop(self.add_number(*number as f64)),
            Value::Float(number) => drop(self.add_number(*number)),
            Value::Decimal { units, scale } => {
                self.add_number(*units as f64 / 10f64.powi((*scale).into()));
            }
            Value::String(text) => self.add_text(text),
            Value::Binary(bytes) => self.add_text(&String::from_utf8_lossy(bytes)),
            Value::Date(date) => keep(&mut self.moments, (*date).into()),
            Value::Timestamp(time) => keep(&mut self.moments, *time),
            Value::Instant(time) => keep(&mut self.moments, time.naive_utc()),
            Value::List(values) | Value::Struct(values) => {
                values.iter().for_each(|value| self.add_value(value));
            }
            Value::Map(entries) => entries.iter().for_each(|(key, value)| {
                self.add_value(key);
                self.add_value(value);
            }),
            Value::Duration(length) => drop(self.add_number(length.as_seconds_f64())),
            Value::Null | Value::Bool(_) | Value::WideInt(_) | Value::Time(_) => {}
        }
    }

    /// Adds the literal and all its operands, and gives its value if that is a number.
    fn add(&mut self, literal: &Literal) -> Option<f64> {
        match literal {
            Literal::Number(number) => return self.add_number(*number),
            Literal::Text(text) => self.add_text(text),
            Literal::Moment(moment) => keep(&mut self.moments, *moment),
            Literal::Several(elements) => elements.iter().for_each(|each| _ = self.add(each)),
            Literal::Applied(name, operands) => {
                let operands: Vec<_> = operands.iter().map(|each| self.add(each)).collect();
                return self.apply(name, &operands.into_iter().collect::<Option<Vec<_>>>()?);
            }
        }
        None
    }

    fn apply(&mut self, name: &str, operands: &[f64]) -> Option<f64> {
        let number = match (name, operands) {
            ("-", [a]) => -a,
            ("+", [a, b]) => a + b,
            ("-", [a, b]) => a - b,
            ("*", [a, b]) => a * b,
            ("/", [a, b]) => a / b,
            ("<<", [a, b]) => a * b.exp2(),
            ("pow" | "powi" | "powf", [a, b]) => a.powf(*b),
            ("from" | "into" | "unwrap" | "num_seconds" | "as_secs", [a]) => *a,
            (_, [year, month, day, clock @ ..]) if name.contains("ymd") => {
                let date = NaiveDate::from_ymd_opt(*year as i32, *month as u32, *day as u32)?;
                let clock = |index| clock.get(index).map_or(0, |part: &f64| *part as u32);
                keep(&mut self.moments, date.and_hms_opt(clock(0), clock(1), clock(2))?);
                return None;
            }
            (_, [count]) => {
                let seconds = count * seconds_in(name)?;
                self.add_number(seconds * 1e3);
                self.add_number(seconds * 1e6);
                seconds
            }
            _ => return None,
        };
        self.add_number(number)
    }
}
