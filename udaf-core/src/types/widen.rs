//! Which types an argument accepts, and which overload it prefers.

use arrow_schema::DataType::{self, *};
use arrow_schema::{Field, Fields, IntervalUnit, TimeUnit};

use super::variables::{ANY_DECIMAL, Variables};
use super::{
    DECIMAL_DIGITS, DURATION, INSTANT_ZONE, INT128, INTERVAL, NUMERIC, TIME, TypeVariable,
    USUAL_DECIMAL, children, has_default, holds, is_unread, label_type, list_element, map_children,
    replaced,
};
use crate::names;

// The cost of each step. No number of steps of one rank adds up to a step of the next.
const LAYOUT: u64 = 1;
const WIDER: u64 = 1 << 8;
const TO_DECIMAL: u64 = 1 << 24;
const TO_VARIABLE: u64 = 1 << 36;
const TO_FLOAT: u64 = 1 << 44;
const NARROWER: u64 = 1 << 52;

/// The plainest type that holds every value of this one.
pub fn widened(data_type: &DataType) -> DataType {
    match data_type {
        Int8 | Int16 | Int32 | UInt8 | UInt16 | UInt32 => Int64,
        Float16 | Float32 => Float64,
        LargeUtf8 | Utf8View => Utf8,
        LargeBinary | BinaryView | FixedSizeBinary(_) => Binary,
        Date64 => Date32,
        Timestamp(unit, zone) => Timestamp(
            (*unit).max(TimeUnit::Microsecond),
            zone.as_ref().map(|_| INSTANT_ZONE.into()),
        ),
        Duration(unit) => Duration((*unit).max(TimeUnit::Microsecond)),
        Interval(IntervalUnit::DayTime | IntervalUnit::MonthDayNano) => DURATION,
        Time32(_) => TIME,
        Dictionary(_, values) => widened(values),
        RunEndEncoded(_, values) => widened(values.data_type()),
        other => match decimal_shape(other) {
            Some((digits, scale)) if digits <= DECIMAL_DIGITS => Decimal128(DECIMAL_DIGITS, scale),
            _ => map_children(other, |child| {
                Field::new(child.name(), widened(child.data_type()), true)
            }),
        },
    }
}

/// Whether an argument of type `to` accepts a column of type `from`.
pub fn widens_to(from: &DataType, to: &DataType) -> bool {
    Variables::default().cost(from, to).is_some()
}

/// For each wanted field, the position of its source; none for an absent field with a default.
///
/// Fields match by name. If no name matches, as for a tuple, they match by position.
pub fn match_fields(from: &Fields, to: &Fields) -> Option<Vec<Option<usize>>> {
    let available = names::of_fields(from);
    let found = to.iter().map(|field| names::position("field", field.name(), &available).ok());
    let found: Vec<_> = found.collect::<Option<_>>()?;
    if from.len() == to.len() && found.iter().all(Option::is_none) {
        return Some((0..to.len()).map(Some).collect());
    }
    found
        .iter()
        .zip(to)
        .all(|(source, field)| source.is_some() || has_default(field))
        .then_some(found)
}

impl Variables {
    /// What it costs to pass `from` as `to`, assigning the variables in `to`.
    pub(crate) fn cost(&mut self, from: &DataType, to: &DataType) -> Option<u64> {
        match (from, to) {
            (Dictionary(_, values), _) => self.cost(values, to),
            (RunEndEncoded(_, values), _) => self.cost(values.data_type(), to),
            _ if let Some(variable) = TypeVariable::open(to) => {
                let mut actual = if from.is_null() { Utf8 } else { widened(from) };
                if self.is_portable || is_unread(to) {
                    self.lacks_scale |= !is_unread(to) && holds(&actual, &NUMERIC);
                    actual = replaced(
                        &replaced(&actual, &NUMERIC, &USUAL_DECIMAL),
                        &INTERVAL,
                        &DURATION,
                    );
                }
                let fits = (is_value_type(&actual) && variable.admits(&actual))
                    & self.assign(to, actual, from);
                (fits || is_unread(to)).then_some(TO_VARIABLE)
            }
            _ if *from == *NUMERIC => match to {
                _ if from == to => Some(0),
                _ if *to == ANY_DECIMAL => {
                    self.lacks_scale = true;
                    self.assign(to, USUAL_DECIMAL, from).then_some(TO_DECIMAL)
                }
                Decimal128(_, scale) => Some(TO_DECIMAL + WIDER * (39 - *scale as i64) as u64),
                _ if to.is_floating() => Some(TO_FLOAT + u64::from(*to != Float64)),
                _ => (to.is_integer() || *to == INT128).then_some(NARROWER),
            },
            _ if *from == *INTERVAL => self.cost(&DURATION, to),
            // An `Any` keeps the declared order, which an overload for its labels' numbers would not.
            _ if let Some(label) = label_type(from) => {
                Some(self.cost(label, to)? + if *to == Utf8 { LAYOUT } else { 2 * TO_VARIABLE })
            }
            _ if *to == ANY_DECIMAL => {
                let scale = decimal_shape(from)
                    .map(|(_, scale)| scale)
                    .or((from.is_integer() || from.is_null()).then_some(0))?;
                self.assign(to, Decimal128(DECIMAL_DIGITS, scale), from).then_some(TO_DECIMAL)
            }
            (Null, _) => {
                children(to)
                    .iter()
                    .try_for_each(|child| self.cost(&Null, child.data_type()).map(drop))?;
                Some(LAYOUT)
            }
            (Struct(from), Struct(to)) => {
                let pairs = match_fields(from, to)?.into_iter().zip(to);
                pairs
                    .map(|(source, field)| {
                        source.map_or(Some(LAYOUT), |source| {
                            self.cost(from[source].data_type(), field.data_type())
                        })
                    })
                    .sum()
            }
            (Map(..), Map(..)) => self.children_cost(from, to),
            _ if list_element(from).is_some() && list_element(to).is_some() => {
                self.children_cost(from, to)
            }
            _ => leaf_cost(from, to).or_else(|| {
                let width = to.primitive_width()? as u64;
                (self.may_narrow && narrows_to(from, to)).then(|| NARROWER - width)
            }),
        }
    }

    fn children_cost(&mut self, from: &DataType, to: &DataType) -> Option<u64> {
        children(from)
            .iter()
            .zip(children(to))
            .map(|(from, to)| self.cost(from.data_type(), to.data_type()))
            .sum()
    }
}

fn leaf_cost(from: &DataType, to: &DataType) -> Option<u64> {
    let width = |data_type: &DataType| data_type.primitive_width().unwrap_or(0) as u64;
    let exact_number = from.is_integer() || decimal_shape(from).is_some();
    match (from, to) {
        _ if from == to => Some(0),
        (_, Utf8 | Binary | Date32) => (widened(from) == *to).then_some(LAYOUT),
        (Timestamp(_, from_zone), Timestamp(_, to_zone)) => {
            (from_zone.is_some() == to_zone.is_some()).then_some(LAYOUT)
        }
        (_, Duration(unit)) => match widened(from) {
            Duration(own) => Some(LAYOUT + u64::from(own != *unit)),
            _ => None,
        },
        (Time32(_) | Time64(_), Time64(_)) => Some(LAYOUT),
        (Date32 | Date64, Timestamp(_, None)) => Some(WIDER),
        _ if from.is_integer() && to.is_integer() => {
            let keeps_sign = from.is_unsigned_integer() || to.is_signed_integer();
            (keeps_sign && width(from) < width(to)).then(|| WIDER * width(to))
        }
        _ if from.is_floating() && to.is_floating() => {
            (width(from) < width(to)).then(|| WIDER * width(to))
        }
        _ if from.is_integer() && *to == INT128 => Some(WIDER * width(to)),
        _ if exact_number && to.is_floating() => Some(TO_FLOAT + u64::from(*to != Float64)),
        _ if exact_number => {
            let (from_scale, step) =
                decimal_shape(from).map_or((0, TO_DECIMAL), |(_, scale)| (scale, LAYOUT));
            let added_places =
                u64::try_from(i64::from(decimal_shape(to)?.1) - i64::from(from_scale)).ok()?;
            Some(step + WIDER * added_places)
        }
        _ => None,
    }
}

pub(crate) fn decimal_shape(data_type: &DataType) -> Option<(u8, i8)> {
    match data_type {
        Decimal32(digits, scale)
        | Decimal64(digits, scale)
        | Decimal128(digits, scale)
        | Decimal256(digits, scale) => Some((*digits, *scale)),
        _ => None,
    }
}

/// Whether a `Value` can hold every value of this widened type.
fn is_value_type(data_type: &DataType) -> bool {
    match data_type {
        Null | Boolean | Int64 | UInt64 | Float64 | Utf8 | Binary | Date32 | Timestamp(..)
        | Duration(_) | Time64(_) | Decimal128(..) => true,
        Struct(_) | List(_) | FixedSizeList(..) | Map(..) => {
            children(data_type).iter().all(|child| is_value_type(child.data_type()))
        }
        other => *other == INT128,
    }
}

/// Whether the values may be passed once their range is checked.
pub(crate) fn narrows_to(from: &DataType, to: &DataType) -> bool {
    (from.is_integer() && to.is_integer()) || (from, to) == (&DataType::Float64, &DataType::Float32)
}
