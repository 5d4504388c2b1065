//! Our values as the server's. Each is checked against the type that the server expects.

use pgrx::IntoDatum;
use pgrx::pg_sys::{self, Datum};
use udaf::arrow::array::{Array, ArrayRef};
use udaf::arrow::datatypes::DataType;
use udaf::chrono::{DateTime, NaiveTime, Utc};
use udaf::engine::types::{USUAL_DECIMAL, children, without_trailing_zeros};
use udaf::engine::{error, value};
use udaf::{Result, Value};

use super::text::to_server;
use super::types::{EPOCH_DAYS, EPOCH_MICROSECONDS, Inside, Member, Type, columns_of, with_header};

impl Type {
    /// The one row of an array.
    pub(super) fn result(&self, array: &ArrayRef) -> Result<Option<Datum>> {
        self.write(&value::read(array, 0)?, array.data_type())
    }

    /// A value from its text, as the server would read it.
    fn parse(&self, text: &str) -> Result<Datum> {
        let (text, mut input, mut parameter) =
            (to_server(text)?, pg_sys::Oid::INVALID, pg_sys::Oid::INVALID);
        // SAFETY: a type's input function takes a C string, and does not change it.
        unsafe {
            pg_sys::getTypeInputInfo(self.oid, &raw mut input, &raw mut parameter);
            Ok(pg_sys::OidInputFunctionCall(input, text.as_ptr().cast_mut(), parameter, -1))
        }
    }

    fn write(&self, value: &Value, of: &DataType) -> Result<Option<Datum>> {
        let ticks = |instant: DateTime<Utc>| {
            let ticks = instant.timestamp_micros() - EPOCH_MICROSECONDS;
            (ticks >= EARLIEST_DAY as i64 * 86_400_000_000).then(|| ticks.into())
        };
        let datum = match (value, &self.inside, self.oid) {
            (Value::Null, ..) => return Ok(None),
            (Value::String(text), ..) if self.is_json() => Some(self.parse(text)?),
            _ if self.is_json() => Some(self.parse(&value::to_json(value.clone(), of)?)?),
            (Value::List(values), Inside::Element(element), _) => {
                Some(element.write_array(values, children(of)[0].data_type())?)
            }
            (Value::Struct(values), Inside::Members(row, members), _) => {
                write_row(values, of, *row, members)?
            }
            (Value::String(label), Inside::Labels(_), _) => Some(self.parse(label)?),
            (Value::Struct(parts), _, pg_sys::INTERVALOID) => match parts[..] {
                [Value::Int(months), Value::Int(days), Value::Int(time)] => {
                    let (time, days, months) = (time as i64, days as i32, months as i32);
                    Some(
                        self.datum(
                            &[&time.to_ne_bytes()[..], &days.to_ne_bytes(), &months.to_ne_bytes()]
                                .concat(),
                        ),
                    )
                }
                _ => None,
            },
            (Value::Bool(flag), _, pg_sys::BOOLOID) => flag.into_datum(),
            (Value::Int(number), _, pg_sys::INT2OID) => i16::try_from(*number).ok().into_datum(),
            (Value::Int(number), _, pg_sys::INT4OID) => i32::try_from(*number).ok().into_datum(),
            (Value::Int(number), _, pg_sys::INT8OID) => i64::try_from(*number).ok().into_datum(),
            (Value::Float(number), _, pg_sys::FLOAT4OID) => (*number as f32).into_datum(),
            (Value::Float(number), _, pg_sys::FLOAT8OID) => number.into_datum(),
            (
                Value::Int(_) | Value::WideInt(_) | Value::Decimal { .. } | Value::Struct(_),
                _,
                pg_sys::NUMERICOID,
            ) => {
                let digits = value::to_text(value.clone(), of)?;
                // This scale stands in for an unknown one, so its zeros are left off.
                let is_padded = *of == USUAL_DECIMAL;
                Some(self.parse(if is_padded {
                    without_trailing_zeros(&digits)
                } else {
                    &digits
                })?)
            }
            (Value::String(text), ..) if self.is_text() || self.oid == pg_sys::NAMEOID => {
                Some(self.datum(to_server(text)?.as_bytes()))
            }
            (Value::Binary(bytes), _, pg_sys::BYTEAOID) => Some(with_header(bytes)),
            (Value::Binary(bytes), _, pg_sys::UUIDOID) => {
                (bytes.len() == 16).then(|| self.datum(bytes))
            }
            (Value::Date(date), _, pg_sys::DATEOID) => Some(date.to_epoch_days() - EPOCH_DAYS)
                .filter(|days| *days >= EARLIEST_DAY)
                .into_datum(),
            (Value::Timestamp(time), _, pg_sys::TIMESTAMPOID) => ticks(time.and_utc()),
            (Value::Instant(time), _, pg_sys::TIMESTAMPTZOID) => ticks(*time),
            (Value::Time(time), _, pg_sys::TIMEOID) => {
                (*time - NaiveTime::MIN).num_microseconds().into_datum()
            }
            (Value::Duration(length), _, pg_sys::INTERVALOID) => {
                length.num_microseconds().map(|time| {
                    // The days and the months follow, and are zero.
                    self.datum(&time.to_ne_bytes())
                })
            }
            _ => None,
        };
        datum
            .map(Some)
            .ok_or_else(|| error!(Data, "its result does not fit the type {}", self.name()))
    }

    /// This is the type of the elements.
    fn write_array(&self, values: &[Value], of: &DataType) -> Result<Datum> {
        let (mut datums, mut nulls) = with_flags(values.iter().map(|value| self.write(value, of)))?;
        let (mut length, mut first) = (values.len() as i32, 1);
        // SAFETY: both lists have `length` entries, and each datum has this type.
        Ok(unsafe {
            pg_sys::construct_md_array(
                datums.as_mut_ptr(),
                nulls.as_mut_ptr(),
                1,
                &raw mut length,
                &raw mut first,
                self.declared,
                self.length.into(),
                self.by_value,
                self.alignment,
            )
        }
        .into())
    }
}

/// 4714 BC, in days from the server's epoch.
const EARLIEST_DAY: i32 = -2_451_545;

fn with_flags(
    datums: impl Iterator<Item = Result<Option<Datum>>>,
) -> Result<(Vec<Datum>, Vec<bool>)> {
    datums.map(|own| own.map(|own| (own.unwrap_or(Datum::from(0)), own.is_none()))).collect()
}

fn write_row(
    values: &[Value],
    of: &DataType,
    row: (pg_sys::Oid, i32),
    members: &[Option<Member>],
) -> Result<Option<Datum>> {
    let columns = columns_of(row);
    if values.len() != members.iter().flatten().count() || columns.len() != members.len() {
        return Ok(None);
    }
    let mut values = values.iter().zip(children(of));
    let member = |own: &Option<Member>| {
        let next = own.as_ref().and_then(|own| Some((own, values.next()?)));
        next.map_or(Ok(None), |(own, (value, field))| own.of.write(value, field.data_type()))
    };
    let (mut datums, mut nulls) = with_flags(members.iter().map(member))?;
    // SAFETY: there is a datum of the right type for each column.
    unsafe {
        let tuple =
            pg_sys::heap_form_tuple(columns.as_ptr(), datums.as_mut_ptr(), nulls.as_mut_ptr());
        Ok(Some(pg_sys::HeapTupleHeaderGetDatum((*tuple).t_data)))
    }
}
