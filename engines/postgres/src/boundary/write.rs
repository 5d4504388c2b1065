//! Our values as the server's. Each is checked against the type that the server expects.

use std::ffi::{CStr, CString};

use pgrx::IntoDatum;
use pgrx::pg_sys::{self, Datum};
use udaf::arrow::array::ArrayRef;
use udaf::arrow::datatypes::DataType;
use udaf::chrono::{DateTime, NaiveTime, Utc};
use udaf::engine::types::{DECIMAL_DIGITS, INT128};
use udaf::engine::{error, value};
use udaf::{Result, Value};

use super::types::{EPOCH_DAYS, EPOCH_MICROSECONDS, Inside, Type, columns_of, with_header};

impl Type {
    /// The one row of an array.
    pub(super) fn result(&self, array: &ArrayRef) -> Result<Option<Datum>> {
        self.write(&value::read(array, 0)?)
    }

    fn write(&self, value: &Value) -> Result<Option<Datum>> {
        let ticks = |instant: DateTime<Utc>| {
            let ticks = instant.timestamp_micros() - EPOCH_MICROSECONDS;
            (ticks >= EARLIEST_DAY as i64 * 86_400_000_000).then(|| ticks.into())
        };
        let datum = match (value, &self.inside, self.oid) {
            (Value::Null, ..) => return Ok(None),
            (Value::List(values), Inside::Element(element), _) => {
                Some(element.write_array(values)?)
            }
            (Value::Struct(values), Inside::Members(row, members), _) => {
                write_row(values, *row, members)?
            }
            (Value::Bool(flag), _, pg_sys::BOOLOID) => flag.into_datum(),
            (Value::Int(number), _, pg_sys::INT2OID) => i16::try_from(*number).ok().into_datum(),
            (Value::Int(number), _, pg_sys::INT4OID) => i32::try_from(*number).ok().into_datum(),
            (Value::Int(number), _, pg_sys::INT8OID) => i64::try_from(*number).ok().into_datum(),
            (Value::Float(number), _, pg_sys::FLOAT4OID) => (*number as f32).into_datum(),
            (Value::Float(number), _, pg_sys::FLOAT8OID) => number.into_datum(),
            (Value::Int(_) | Value::WideInt(_), _, pg_sys::NUMERICOID) => numeric(value, &INT128)?,
            (Value::Decimal { scale, .. }, _, pg_sys::NUMERICOID) => {
                numeric(value, &DataType::Decimal128(DECIMAL_DIGITS, *scale))?
            }
            (Value::String(text), _, pg_sys::NAMEOID) => {
                Some(self.datum(&in_server_encoding(text)?))
            }
            (Value::String(text), ..) if self.is_text() => {
                Some(self.datum(&in_server_encoding(text)?))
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
    fn write_array(&self, values: &[Value]) -> Result<Datum> {
        let (mut datums, mut nulls) = with_flags(values.iter().map(|value| self.write(value)))?;
        let (mut length, mut first) = (values.len() as i32, 1);
        // SAFETY: both lists have `length` entries, and each datum has this type.
        Ok(unsafe {
            pg_sys::construct_md_array(
                datums.as_mut_ptr(),
                nulls.as_mut_ptr(),
                1,
                &raw mut length,
                &raw mut first,
                self.oid,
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
    row: (pg_sys::Oid, i32),
    members: &[Option<(String, Type)>],
) -> Result<Option<Datum>> {
    let columns = columns_of(row);
    if values.len() != members.iter().flatten().count() || columns.len() != members.len() {
        return Ok(None);
    }
    let mut values = values.iter();
    let member = |own: &Option<(String, Type)>| {
        own.as_ref().and_then(|(_, own)| Some(own.write(values.next()?))).unwrap_or(Ok(None))
    };
    let (mut datums, mut nulls) = with_flags(members.iter().map(member))?;
    // SAFETY: there is a datum of the right type for each column.
    unsafe {
        let tuple =
            pg_sys::heap_form_tuple(columns.as_ptr(), datums.as_mut_ptr(), nulls.as_mut_ptr());
        Ok(Some(pg_sys::HeapTupleHeaderGetDatum((*tuple).t_data)))
    }
}

fn in_server_encoding(text: &str) -> Result<Vec<u8>> {
    let text = CString::new(text)
        .map_err(|_| error!(Data, "its result holds a NUL, which a text cannot"))?;
    let (length, utf8) = (text.as_bytes().len() as i32, pg_sys::pg_enc::PG_UTF8 as i32);
    // SAFETY: the server gives back the same C string, or another.
    Ok(unsafe { CStr::from_ptr(pg_sys::pg_any_to_server(text.as_ptr(), length, utf8)) }
        .to_bytes()
        .to_vec())
}

/// The usual scale is ours alone, so its zeros are left off.
fn numeric(number: &Value, data_type: &DataType) -> Result<Option<Datum>> {
    let digits = value::format_cell(&value::build(data_type, &[number])?, 0);
    let digits = match *data_type == crate::call::USUAL_DECIMAL {
        true => digits.trim_end_matches('0').trim_end_matches('.'),
        false => &digits,
    };
    let digits = CString::new(digits).unwrap_or_default();
    let arguments = [digits.as_c_str().into_datum(), Some(Datum::from(0)), (-1i32).into_datum()];
    // SAFETY: `numeric_in` takes a C string, a type that it does not read, and a modifier.
    Ok(unsafe { pgrx::direct_function_call_as_datum(pg_sys::numeric_in, &arguments) })
}
