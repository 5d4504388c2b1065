//! The bytes of a buffer inside a state value. They hold no names or types: the fingerprint does.

use arrow_buffer::i256;
use arrow_schema::{DataType, Field, FieldRef, TimeUnit};
use twox_hash::XxHash64;

use crate::types::duration::{
    duration_from_ticks, ticks_from_duration, ticks_from_time, time_from_ticks,
};
use crate::types::time::{date_from_days, instant_from_ticks, ticks_from_instant};
use crate::types::{INT128, SERDE, children, has_default, list_element, widened};
use crate::{Result, Value, error};

/// A type in the words that fingerprints hash. They are part of the format, so they never change.
pub(super) fn describe(data_type: &DataType) -> String {
    let parts = |fields: &mut dyn Iterator<Item = String>| fields.collect::<Vec<_>>().join(",");
    let bits = 8 * data_type.primitive_width().unwrap_or(0);
    let places = |unit| if unit == TimeUnit::Nanosecond { 9 } else { 6 };
    match widened(data_type) {
        _ if data_type.is_signed_integer() => format!("i{bits}"),
        _ if data_type.is_unsigned_integer() => format!("u{bits}"),
        _ if data_type.is_floating() => format!("f{bits}"),
        _ if *data_type == INT128 => "i128".to_owned(),
        DataType::Boolean => "bool".to_owned(),
        DataType::Utf8 => "string".to_owned(),
        DataType::Binary => "binary".to_owned(),
        DataType::Date32 => "date".to_owned(),
        DataType::Decimal128(_, scale) => format!("decimal{scale}"),
        DataType::Timestamp(unit, None) => format!("timestamp{}", places(unit)),
        DataType::Timestamp(unit, Some(_)) => format!("instant{}", places(unit)),
        DataType::Duration(unit) => format!("duration{}", places(unit)),
        DataType::Time64(unit) => format!("time{}", places(unit)),
        DataType::Struct(_) => {
            let required = by_name(children(data_type)).filter(|(_, field)| !has_default(field));
            format!("{{{}}}", parts(&mut required.map(|(_, field)| describe_named(field))))
        }
        DataType::FixedSizeList(_, size) => {
            format!("[{};{size}]", describe_field(&children(data_type)[0]))
        }
        DataType::List(_) | DataType::Map(..) => format!(
            "[{}]",
            parts(&mut children(data_type).iter().map(|field| describe_field(field)))
        ),
        _ => "null".to_owned(),
    }
}

fn describe_field(field: &Field) -> String {
    let kind = if field.metadata().contains_key(SERDE) {
        "serde".to_owned()
    } else {
        describe(field.data_type())
    };
    if field.is_nullable() { kind + "?" } else { kind }
}

fn describe_named(field: &Field) -> String {
    format!("{}:{}", field.name(), describe_field(field))
}

fn by_name(fields: &[FieldRef]) -> impl Iterator<Item = (usize, &FieldRef)> {
    let mut sorted: Vec<_> = fields.iter().enumerate().collect();
    sorted.sort_by_key(|(_, field)| field.name());
    sorted.into_iter()
}

/// A field's type, arranged for writing and reading values.
#[derive(Clone)]
pub(super) struct Encoding {
    nullable: bool,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    Leaf(DataType),
    List(Box<Encoding>),
    Map(Box<(Encoding, Encoding)>),
    Struct { required: Vec<Member>, tagged: Vec<Member> },
}

#[derive(Clone)]
struct Member {
    position: usize,
    tag: [u8; 4],
    encoding: Encoding,
}

impl Encoding {
    pub(super) fn of(field: &Field) -> Self {
        let inside = children(field.data_type());
        let members = |defaulted: bool| {
            let chosen = by_name(inside).filter(|(_, field)| has_default(field) == defaulted);
            let tag = |field| {
                (XxHash64::oneshot(0, describe_named(field).as_bytes()) as u32).to_le_bytes()
            };
            chosen
                .map(|(position, field)| Member {
                    position,
                    tag: tag(field),
                    encoding: Self::of(field),
                })
                .collect()
        };
        let kind = match field.data_type() {
            DataType::Struct(_) => Kind::Struct { required: members(false), tagged: members(true) },
            DataType::Map(..) => Kind::Map(Box::new((Self::of(&inside[0]), Self::of(&inside[1])))),
            other => list_element(other).map_or_else(
                || Kind::Leaf(widened(other)),
                |element| Kind::List(Box::new(Self::of(element))),
            ),
        };
        Self { nullable: field.is_nullable(), kind }
    }

    pub(super) fn write(&self, value: &Value, bytes: &mut Vec<u8>) -> Result<()> {
        if self.nullable {
            bytes.push(u8::from(!value.is_null()));
        }
        match (&self.kind, value) {
            (_, Value::Null) if self.nullable => {}
            (Kind::Leaf(data_type), _) => write_leaf(data_type, value, bytes)?,
            (Kind::List(element), Value::List(values)) => {
                write_count(values.len() as u128, bytes);
                values.iter().try_for_each(|value| element.write(value, bytes))?;
            }
            (Kind::Map(entry), Value::Map(entries)) => {
                write_count(entries.len() as u128, bytes);
                entries.iter().try_for_each(|(key, value)| {
                    entry.0.write(key, bytes).and_then(|()| entry.1.write(value, bytes))
                })?;
            }
            (Kind::Struct { required, tagged }, Value::Struct(values)) => {
                required.iter().try_for_each(|member| {
                    member.encoding.write(&values[member.position], bytes)
                })?;
                write_count(tagged.len() as u128, bytes);
                for member in tagged {
                    bytes.extend(member.tag);
                    member.encoding.write(&values[member.position], bytes)?;
                }
            }
            _ => return Err(unfit(value)),
        }
        Ok(())
    }

    /// `None` if the bytes do not hold such a value. Each value takes a byte, which bounds the work.
    pub(super) fn read(&self, bytes: &mut &[u8], has_unknown_field: &mut bool) -> Option<Value> {
        if self.nullable && take::<1>(bytes)? == [0] {
            return Some(Value::Null);
        }
        Some(match &self.kind {
            Kind::Leaf(data_type) => read_leaf(data_type, bytes)?,
            Kind::List(element) => Value::List(
                (0..read_count(bytes)?)
                    .map(|_| element.read(bytes, has_unknown_field))
                    .collect::<Option<_>>()?,
            ),
            Kind::Map(entry) => Value::Map(
                (0..read_count(bytes)?)
                    .map(|_| {
                        Some((
                            entry.0.read(bytes, has_unknown_field)?,
                            entry.1.read(bytes, has_unknown_field)?,
                        ))
                    })
                    .collect::<Option<_>>()?,
            ),
            Kind::Struct { required, tagged } => {
                let mut values = vec![Value::Null; required.len() + tagged.len()];
                for member in required {
                    values[member.position] = member.encoding.read(bytes, has_unknown_field)?;
                }
                for _ in 0..read_count(bytes)? {
                    let tag = take(bytes)?;
                    let member = tagged.iter().find(|member| member.tag == tag);
                    *has_unknown_field |= member.is_none();
                    values[member?.position] = member?.encoding.read(bytes, has_unknown_field)?;
                }
                Value::Struct(values)
            }
        })
    }
}

fn unfit(value: &Value) -> crate::Error {
    error!(State, "{value:?} does not fit its place in a state value")
}

fn write_leaf(data_type: &DataType, value: &Value, bytes: &mut Vec<u8>) -> Result<()> {
    match (data_type, value) {
        (wide, Value::Int(number)) if *wide == INT128 => {
            write_wide(i256::from_i128(*number), bytes)?
        }
        (_, Value::WideInt(number)) => write_wide(**number, bytes)?,
        (_, Value::Bool(flag)) => bytes.push(u8::from(*flag)),
        (_, Value::Int(number) | Value::Decimal { units: number, .. }) => {
            write_integer(*number, bytes)
        }
        (_, Value::Float(number)) => bytes.extend(number.to_le_bytes()),
        (_, Value::String(text)) => write_bytes(text.as_bytes(), bytes),
        (_, Value::Binary(contents)) => write_bytes(contents, bytes),
        (_, Value::Date(date)) => write_integer(date.to_epoch_days().into(), bytes),
        (DataType::Timestamp(unit, _), Value::Timestamp(time)) => {
            write_integer(ticks_from_instant(time.and_utc(), *unit)?.into(), bytes)
        }
        (DataType::Timestamp(unit, _), Value::Instant(time)) => {
            write_integer(ticks_from_instant(*time, *unit)?.into(), bytes)
        }
        (DataType::Duration(unit), Value::Duration(length)) => {
            write_integer(ticks_from_duration(*length, *unit)?.into(), bytes)
        }
        (DataType::Time64(unit), Value::Time(time)) => {
            write_integer(ticks_from_time(*time, *unit)?.into(), bytes)
        }
        _ => return Err(unfit(value)),
    }
    Ok(())
}

fn read_leaf(data_type: &DataType, bytes: &mut &[u8]) -> Option<Value> {
    Some(match data_type {
        wide if *wide == INT128 => Value::integer(read_wide(bytes)?),
        DataType::Boolean => Value::Bool(take::<1>(bytes)? != [0]),
        DataType::Int64 | DataType::UInt64 => Value::Int(read_integer(bytes)?),
        DataType::Float64 => Value::Float(f64::from_le_bytes(take(bytes)?)),
        DataType::Decimal128(_, scale) => {
            Value::Decimal { units: read_integer(bytes)?, scale: *scale }
        }
        DataType::Utf8 => Value::String(String::from_utf8(read_bytes(bytes)?).ok()?),
        DataType::Binary => Value::Binary(read_bytes(bytes)?),
        DataType::Date32 => {
            Value::Date(date_from_days(read_integer(bytes)?.try_into().ok()?).ok()?)
        }
        DataType::Timestamp(unit, zone) => {
            let instant = instant_from_ticks(read_integer(bytes)?.try_into().ok()?, *unit).ok()?;
            if zone.is_some() {
                Value::Instant(instant)
            } else {
                Value::Timestamp(instant.naive_utc())
            }
        }
        DataType::Duration(unit) => {
            Value::Duration(duration_from_ticks(read_integer(bytes)?.try_into().ok()?, *unit))
        }
        DataType::Time64(unit) => {
            Value::Time(time_from_ticks(read_integer(bytes)?.try_into().ok()?, *unit).ok()?)
        }
        _ => return None,
    })
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

/// LEB128: seven bits to a byte, the lowest first.
fn write_count(mut count: u128, bytes: &mut Vec<u8>) {
    while count >= 0x80 {
        bytes.push(count as u8 | 0x80);
        count >>= 7;
    }
    bytes.push(count as u8);
}

fn read_count(bytes: &mut &[u8]) -> Option<u128> {
    let mut count = 0;
    for shift in (0..u128::BITS).step_by(7) {
        let [byte] = take(bytes)?;
        count |= u128::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(count);
        }
    }
    None
}

/// A byte for the sign, then the size as LEB128.
fn write_wide(number: i256, bytes: &mut Vec<u8>) -> Result<()> {
    bytes.push(u8::from(number.is_negative()));
    let mut size = number.checked_abs().ok_or_else(|| unfit(&Value::integer(number)))?;
    while size >= i256::from_i128(0x80) {
        bytes.push(size.as_i128() as u8 | 0x80);
        size = size >> 7;
    }
    bytes.push(size.as_i128() as u8);
    Ok(())
}

fn read_wide(bytes: &mut &[u8]) -> Option<i256> {
    let is_negative = take::<1>(bytes)? != [0];
    let length = bytes.iter().position(|byte| *byte < 0x80)? + 1;
    let size = bytes.split_off(..length)?.iter().rev().try_fold(i256::ZERO, |size, byte| {
        size.checked_mul(i256::from_i128(0x80))?.checked_add(i256::from_i128((byte & 0x7f).into()))
    })?;
    Some(if is_negative { size.wrapping_neg() } else { size })
}

/// Zigzag, so that small negative numbers are short too.
fn write_integer(number: i128, bytes: &mut Vec<u8>) {
    write_count(((number << 1) ^ (number >> 127)) as u128, bytes);
}

fn read_integer(bytes: &mut &[u8]) -> Option<i128> {
    read_count(bytes).map(|count| (count >> 1) as i128 ^ -((count & 1) as i128))
}

fn write_bytes(contents: &[u8], bytes: &mut Vec<u8>) {
    write_count(contents.len() as u128, bytes);
    bytes.extend_from_slice(contents);
}

fn read_bytes(bytes: &mut &[u8]) -> Option<Vec<u8>> {
    let length = usize::try_from(read_count(bytes)?).ok()?;
    Some(bytes.split_off(..length)?.to_vec())
}
