//! The server's values as ours.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Datum};
use udaf::arrow::datatypes::{DataType, FieldRef};
use udaf::chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta};
use udaf::engine::types::{children, type_name};
use udaf::engine::{Cell, error, value};
use udaf::{Result, Value};

use super::numeric::{ShortNumeric, TextRoom};
use super::text::{from_c, from_server as text};
use super::types::{EPOCH_DAYS, EPOCH_MICROSECONDS, Inside, Member, Type, row_type};

/// Dates this near to the server's epoch are finite, and within every range that we have.
const USUAL_DAYS: u32 = 1 << 20;
const USUAL_MICROSECONDS: u64 = USUAL_DAYS as u64 * 86_400_000_000;

impl Type {
    /// Lends a value, without an allocation if it is a usual one.
    ///
    /// # Safety
    /// The datum has this type, and `to` is its Arrow type, or for a `numeric` a double or a decimal.
    #[inline(always)]
    pub(super) unsafe fn lend<T>(
        &self,
        datum: Option<Datum>,
        to: &DataType,
        take: impl FnOnce(Cell<'_>) -> Result<T>,
    ) -> Result<T> {
        let Some(datum) = datum else { return take(Cell::Null) };
        let (bits, value) = (datum.value() as u64, std::cell::OnceCell::new());
        let mut room = TextRoom::default();
        // SAFETY: by the contract above.
        take(unsafe {
            match self.oid {
                pg_sys::FLOAT8OID => Cell::Double(f64::from_bits(bits)),
                pg_sys::INT8OID => Cell::Long(bits as i64),
                pg_sys::INT4OID => Cell::Long((bits as i32).into()),
                pg_sys::BOOLOID => Cell::Long((bits as u8 != 0).into()),
                pg_sys::DATEOID if (bits as i32).unsigned_abs() < USUAL_DAYS => {
                    Cell::Long((bits as i32 + EPOCH_DAYS).into())
                }
                pg_sys::TIMESTAMPOID | pg_sys::TIMESTAMPTZOID
                    if (bits as i64).unsigned_abs() < USUAL_MICROSECONDS =>
                {
                    Cell::Long(bits as i64 + EPOCH_MICROSECONDS)
                }
                pg_sys::NUMERICOID
                    if let Some(short) = ShortNumeric::of(self.bytes(&datum))
                        && let Some(cell) = short.cell(to, &mut room) =>
                {
                    cell
                }
                pg_sys::TEXTOID | pg_sys::VARCHAROID => Cell::Text(text(self.bytes(&datum))?),
                pg_sys::BYTEAOID => Cell::Bytes(self.bytes(&datum)),
                _ => {
                    let own = self.read(Some(datum), to)?;
                    Cell::Value(value.get_or_init(|| own))
                }
            }
        })
    }

    /// # Safety
    /// As for `lend`.
    pub(super) unsafe fn read(&self, datum: Option<Datum>, to: &DataType) -> Result<Value> {
        let Some(datum) = datum else { return Ok(Value::Null) };
        let bits = datum.value() as i64;
        let endless =
            || error!(Data, "a {} is infinite or out of range; `isfinite` finds such", self.name());
        let instant = || {
            let ticks = bits.checked_add(EPOCH_MICROSECONDS);
            ticks.and_then(DateTime::from_timestamp_micros).ok_or_else(endless)
        };
        // SAFETY: by the contract above, each datum is read as its own type.
        unsafe {
            Ok(match (&self.inside, self.oid) {
                (Inside::Element(element), _) => {
                    element.read_array(datum, children(to)[0].data_type())?
                }
                (Inside::Members(row, members), _) => read_row(datum, *row, members, to)?,
                (Inside::Labels(labels), _) => {
                    let found = labels
                        .get(&(bits as u32))
                        .ok_or_else(|| error!(Data, "{} has gained a label", self.name()));
                    found.map(|(position, label)| {
                        Value::Struct(vec![(*position).into(), label.as_str().into()])
                    })?
                }
                _ if self.is_json() => {
                    let (mut output, mut varies) = (pg_sys::Oid::INVALID, false);
                    pg_sys::getTypeOutputInfo(self.oid, &raw mut output, &raw mut varies);
                    parsed(&from_c(pg_sys::OidOutputFunctionCall(output, datum))?, to)?
                }
                (_, pg_sys::BOOLOID) => (bits as u8 != 0).into(),
                (_, pg_sys::INT2OID) => (bits as i16).into(),
                (_, pg_sys::INT4OID) => (bits as i32).into(),
                (_, pg_sys::INT8OID) => bits.into(),
                (_, pg_sys::FLOAT4OID) => f32::from_bits(bits as u32).into(),
                (_, pg_sys::FLOAT8OID) => f64::from_bits(bits as u64).into(),
                (_, pg_sys::NUMERICOID) => {
                    let digits =
                        pgrx::direct_function_call_as_datum(pg_sys::numeric_out, &[Some(datum)]);
                    let digits = digits
                        .map(|own| from_c(own.cast_mut_ptr()))
                        .transpose()?
                        .unwrap_or_default();
                    if to.is_numeric() {
                        value::from_numeric(&digits, to)?
                    } else {
                        Value::Struct(vec![Value::String(digits)])
                    }
                }
                (_, pg_sys::UNKNOWNOID | pg_sys::NAMEOID) => {
                    text(CStr::from_ptr(datum.cast_mut_ptr()).to_bytes())?.into()
                }
                (_, pg_sys::BPCHAROID) => text(self.bytes(&datum))?.trim_end_matches(' ').into(),
                _ if self.is_text() => text(self.bytes(&datum))?.into(),
                (_, pg_sys::BYTEAOID | pg_sys::UUIDOID) => {
                    Value::Binary(self.bytes(&datum).to_vec())
                }
                (_, pg_sys::DATEOID) => {
                    let days = (bits as i32).checked_add(EPOCH_DAYS);
                    days.and_then(NaiveDate::from_epoch_days).ok_or_else(endless)?.into()
                }
                (_, pg_sys::TIMESTAMPOID) => instant()?.naive_utc().into(),
                (_, pg_sys::TIMESTAMPTZOID) => instant()?.into(),
                (_, pg_sys::TIMEOID) => match NaiveTime::MIN
                    .overflowing_add_signed(TimeDelta::microseconds(bits))
                {
                    (time, 0) => time.into(),
                    _ => return Err(error!(Data, "a time of day is 24:00, and must be before it")),
                },
                (_, pg_sys::INTERVALOID) => {
                    let own = datum.cast_mut_ptr::<pg_sys::Interval>().read_unaligned();
                    Value::Struct(vec![own.month.into(), own.day.into(), own.time.into()])
                }
                _ => return Err(self.unreadable()),
            })
        }
    }

    /// This is the type of the elements.
    ///
    /// # Safety
    /// The datum is an array with elements of this type.
    unsafe fn read_array(&self, array: Datum, to: &DataType) -> Result<Value> {
        let (mut values, mut nulls, mut count) = (std::ptr::null_mut(), std::ptr::null_mut(), 0);
        // SAFETY: the server takes the array apart, into two lists of `count` entries.
        unsafe {
            let array = pg_sys::pg_detoast_datum(array.cast_mut_ptr()).cast::<pg_sys::ArrayType>();
            if (*array).ndim > 1 {
                return Err(error!(
                    Data,
                    "an array has {} dimensions, and may have one",
                    (*array).ndim
                ));
            }
            let Self { oid, length, by_value, alignment, .. } = *self;
            pg_sys::deconstruct_array(
                array,
                oid,
                length.into(),
                by_value,
                alignment,
                &raw mut values,
                &raw mut nulls,
                &raw mut count,
            );
            let element = |at| self.read((!*nulls.add(at)).then(|| *values.add(at)), to);
            (0..count as usize).map(element).collect::<Result<_>>().map(Value::List)
        }
    }
}

/// # Safety
/// The datum is a row, and its memory context is alive.
unsafe fn read_row(
    row: Datum,
    expected: (pg_sys::Oid, i32),
    members: &[Option<Member>],
    to: &DataType,
) -> Result<Value> {
    // SAFETY: the row is read only if it has the type that the members describe.
    unsafe {
        let row: pg_sys::HeapTupleHeader = pg_sys::pg_detoast_datum(row.cast_mut_ptr()).cast();
        if row_type(row) != expected {
            return Err(error!(Data, "its rows are of different types; cast them to a named one"));
        }
        let present =
            members.iter().zip(1..).filter_map(|(own, number)| Some((&own.as_ref()?.of, number)));
        let field = |((own, number), to): ((&Type, i16), &FieldRef)| {
            let mut is_null = false;
            let datum = pg_sys::GetAttributeByNum(row, number, &raw mut is_null);
            own.read((!is_null).then_some(datum), to.data_type())
        };
        present.zip(children(to)).map(field).collect::<Result<_>>().map(Value::Struct)
    }
}

fn parsed(text: &str, to: &DataType) -> Result<Value> {
    let shown = || &text[..text.floor_char_boundary(60)];
    value::from_text(text, to)
        .ok_or_else(|| error!(Data, "{} does not fit {}", shown(), type_name(to)))
}
