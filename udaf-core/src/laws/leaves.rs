//! A buffer or a result as a flat list, to measure it and to compare it in any order.

use std::collections::{HashMap, HashSet};

use super::equality::are_close;
use crate::Value;

/// Tells fields apart. All the elements of a list have the same place.
type Place = u64;

pub(super) struct Leaves(Vec<(Place, Value)>);

impl Leaves {
    pub(super) fn of(value: &Value) -> Self {
        let mut leaves = Self(Vec::new());
        leaves.add(value, 0);
        leaves
    }

    fn add(&mut self, value: &Value, place: Place) {
        let inner = |index: usize| place.wrapping_mul(1021).wrapping_add(index as Place + 1);
        match value {
            Value::Null => {}
            Value::Struct(fields) => {
                fields.iter().enumerate().for_each(|(index, field)| self.add(field, inner(index)));
            }
            Value::List(elements) => elements.iter().for_each(|each| self.add(each, inner(0))),
            Value::Map(entries) => entries.iter().for_each(|(key, value)| {
                self.add(key, inner(0));
                self.add(value, inner(1));
            }),
            // A serde field is bytes, and a collection in it has the same ones in any order.
            Value::Binary(bytes) => {
                self.0.extend(bytes.iter().map(|&byte| (inner(0), Value::from(byte))));
            }
            _ => self.0.push((place, value.clone())),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn sorted(mut self) -> Self {
        self.0.sort_unstable();
        self
    }

    /// How many of these are not at the same position in `other`.
    pub(super) fn changes_from(&self, other: &Self) -> usize {
        self.len() - self.0.iter().zip(&other.0).filter(|(own, other)| own == other).count()
    }

    pub(super) fn fills_another_field_than(&self, other: &Self) -> bool {
        let filled: HashSet<Place> = other.0.iter().map(|(place, _)| *place).collect();
        self.0.iter().any(|(place, _)| !filled.contains(place))
    }

    /// How many floats are infinite or NaN.
    pub(super) fn overflows(&self) -> usize {
        self.0.iter().filter(|(_, leaf)| matches!(leaf, Value::Float(x) if !x.is_finite())).count()
    }

    /// Of sorted leaves, the most that a value exceeds the gap to its neighbour: for numbers, and
    /// for times.
    pub(super) fn crowding(&self) -> [f64; 2] {
        let position = |value: &Value| match value {
            Value::Int(units) | Value::Decimal { units, .. } => Some((0, *units as f64)),
            Value::Float(number) => Some((0, *number)),
            Value::Timestamp(time) => Some((1, time.and_utc().timestamp_micros() as f64)),
            Value::Instant(time) => Some((1, time.timestamp_micros() as f64)),
            _ => None,
        };
        let mut most = [0f64; 2];
        for [(place, low), (next_place, high)] in self.0.array_windows() {
            if let (Some((kind, low)), Some((_, high))) = (position(low), position(high))
                && place == next_place
                && low < high
            {
                most[kind] = most[kind].max(low.abs().max(high.abs()) / (high - low));
            }
        }
        most
    }

    fn all_pairs(&self, other: &Self, test: impl Fn(Place, &Value, &Value) -> bool) -> bool {
        self.len() == other.len()
            && self.0.iter().zip(&other.0).all(|(a, b)| a.0 == b.0 && test(a.0, &a.1, &b.1))
    }

    pub(super) fn are_close(&self, other: &Self, tolerance: f64) -> bool {
        self.all_pairs(other, |_, left, right| are_close(left, right, tolerance))
    }

    /// Like `are_close`, for integers too.
    pub(super) fn are_near(&self, other: &Self, tolerance: f64) -> bool {
        let float = |value: &Value| match value {
            Value::Int(units) | Value::Decimal { units, .. } => Value::Float(*units as f64),
            other => other.clone(),
        };
        self.all_pairs(other, |_, left, right| are_close(&float(left), &float(right), tolerance))
    }

    /// Whether floats differ and nothing else, each by a share of the most its field has held.
    pub(super) fn differ_by_rounding(&self, other: &Self, history: &[Self], share: f64) -> bool {
        let mut scales = HashMap::<Place, f64>::new();
        for (place, leaf) in history.iter().chain([self, other]).flat_map(|leaves| &leaves.0) {
            // The largest float stands for "none yet" in a minimum or a maximum.
            if let Value::Float(x) = leaf
                && x.abs() < f64::MAX
                && x.abs() != f64::from(f32::MAX)
            {
                let scale = scales.entry(*place).or_default();
                *scale = scale.max(x.abs());
            }
        }
        self.0 != other.0
            && self.all_pairs(other, |place, left, right| match (left, right, scales.get(&place)) {
                (Value::Float(a), Value::Float(b), Some(scale)) if left != right => {
                    (a - b).abs() <= share * scale
                }
                _ => left == right,
            })
    }
}
