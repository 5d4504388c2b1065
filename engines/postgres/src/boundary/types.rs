//! The server's types, as far as they are needed to read and write values.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::{PgTupleDesc, varlena_to_byte_slice};
use udaf::Result;
use udaf::arrow::datatypes::{DataType, Field, TimeUnit};
use udaf::engine::types::{
    INSTANT_ZONE, INTERVAL, NUMERIC, TIME, TIMESTAMP, children, enum_type, has_variables,
};
use udaf::engine::{error, find_column};

use super::labels::{self, Labels};
use super::text;

/// From the Unix epoch to the server's, which is the start of the year 2000.
pub(super) const EPOCH_DAYS: i32 = 10_957;
pub(super) const EPOCH_MICROSECONDS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;

pub(super) struct Type {
    /// For a domain, that of its base.
    pub(super) oid: Oid,
    /// For a domain, its own. The header of an array names it.
    pub(super) declared: Oid,
    pub(super) length: i16,
    pub(super) by_value: bool,
    pub(super) alignment: std::ffi::c_char,
    pub(super) inside: Inside,
}

pub(super) enum Inside {
    Nothing,
    Element(Box<Type>),
    /// A column that has been dropped has no member, but keeps its place.
    Members((Oid, i32), Vec<Option<Member>>),
    Labels(Labels),
}

pub(super) struct Member {
    pub(super) name: String,
    pub(super) of: Type,
    pub(super) collation: Oid,
}

impl Type {
    /// An anonymous record says what it holds only in its value.
    ///
    /// # Safety
    /// The sample has this type.
    pub(super) unsafe fn new(oid: Oid, sample: Option<Datum>) -> Result<Self> {
        // SAFETY: by the contract above.
        let record = sample
            .filter(|_| oid == pg_sys::RECORDOID)
            .map(|row| unsafe { row_type(pg_sys::pg_detoast_datum(row.cast_mut_ptr()).cast()).1 });
        Self::with_record(oid, record)
    }

    /// `record` is the modifier of an anonymous record that it is, or is an array of.
    pub(super) fn with_record(declared: Oid, record: Option<i32>) -> Result<Self> {
        let (mut length, mut by_value, mut alignment) = (0, false, 0);
        // SAFETY: the catalog is asked only what this kind of type has.
        unsafe {
            let oid = pg_sys::getBaseType(declared);
            pg_sys::get_typlenbyvalalign(
                oid,
                &raw mut length,
                &raw mut by_value,
                &raw mut alignment,
            );
            let element = pg_sys::get_element_type(oid);
            let inside = match (oid, record) {
                _ if element != Oid::INVALID => {
                    Inside::Element(Box::new(Self::with_record(element, record)?))
                }
                (pg_sys::RECORDOID, None) => Inside::Nothing,
                (pg_sys::RECORDOID, Some(modifier)) => members((oid, modifier))?,
                _ if pg_sys::type_is_enum(oid) => Inside::Labels(labels::of(oid)?),
                _ if pg_sys::type_is_rowtype(oid) => members((oid, -1))?,
                _ => Inside::Nothing,
            };
            Ok(Self { oid, declared, length, by_value, alignment, inside })
        }
    }

    pub(super) fn name(&self) -> String {
        // SAFETY: the server names any type.
        unsafe { text::from_c(pg_sys::format_type_be(self.oid)) }.unwrap_or_default()
    }

    /// The modifier, if it is an anonymous record.
    pub(super) fn record(&self) -> Option<i32> {
        match self.inside {
            Inside::Members((pg_sys::RECORDOID, modifier), _) => Some(modifier),
            _ => None,
        }
    }

    pub(super) fn is_json(&self) -> bool {
        [pg_sys::JSONOID, pg_sys::JSONBOID].contains(&self.oid)
    }

    /// Whether it is, or holds, an enum or JSON.
    pub(super) fn is_spelled(&self) -> bool {
        match &self.inside {
            Inside::Nothing => self.is_json(),
            Inside::Element(element) => element.is_spelled(),
            Inside::Members(_, members) => members.iter().flatten().any(|own| own.of.is_spelled()),
            Inside::Labels(_) => true,
        }
    }

    pub(super) fn is_text(&self) -> bool {
        [pg_sys::TEXTOID, pg_sys::VARCHAROID, pg_sys::BPCHAROID].contains(&self.oid)
    }

    /// Integers and floats are read at their widest, as state values record them in every engine.
    /// JSON is text, unless the function has declared a nested type in its place.
    pub(super) fn to_arrow(&self, declared: Option<&DataType>) -> Result<DataType> {
        let inside = declared.map_or(&[][..], children);
        Ok(match (&self.inside, self.oid) {
            (Inside::Element(element), _) => DataType::new_list(
                element.to_arrow(inside.first().map(|own| own.data_type()))?,
                true,
            ),
            (Inside::Members(_, members), _) => {
                let names: Vec<&str> = inside.iter().map(|own| own.name().as_str()).collect();
                let field = |(at, own): (usize, &Member)| {
                    let declared =
                        inside.get(find_column(&own.name, &names).ok().flatten().unwrap_or(at));
                    Ok(Field::new(
                        &own.name,
                        own.of.to_arrow(declared.map(|own| own.data_type()))?,
                        true,
                    ))
                };
                DataType::Struct(
                    members.iter().flatten().enumerate().map(field).collect::<Result<_>>()?,
                )
            }
            (Inside::Labels(_), _) => enum_type(DataType::Utf8),
            _ if self.is_json() => declared
                .filter(|own| own.is_nested() && !has_variables(own))
                .cloned()
                .unwrap_or(DataType::Utf8),
            (_, pg_sys::BOOLOID) => DataType::Boolean,
            (_, pg_sys::INT2OID | pg_sys::INT4OID | pg_sys::INT8OID) => DataType::Int64,
            (_, pg_sys::FLOAT4OID | pg_sys::FLOAT8OID) => DataType::Float64,
            (_, pg_sys::NUMERICOID) => NUMERIC.clone(),
            (_, pg_sys::UNKNOWNOID | pg_sys::NAMEOID) => DataType::Utf8,
            _ if self.is_text() => DataType::Utf8,
            (_, pg_sys::BYTEAOID | pg_sys::UUIDOID) => DataType::Binary,
            (_, pg_sys::DATEOID) => DataType::Date32,
            (_, pg_sys::TIMESTAMPOID) => TIMESTAMP,
            (_, pg_sys::TIMESTAMPTZOID) => {
                DataType::Timestamp(TimeUnit::Microsecond, Some(INSTANT_ZONE.into()))
            }
            (_, pg_sys::TIMEOID) => TIME,
            (_, pg_sys::INTERVALOID) => INTERVAL.clone(),
            (_, pg_sys::RECORDOID) => DataType::Null,
            _ => return Err(self.unreadable()),
        })
    }

    pub(super) fn unreadable(&self) -> udaf::Error {
        error!(
            Plan,
            "an argument holds {}, which cannot be read; cast it to another type",
            self.name()
        )
    }

    /// The bytes of a value, without any header. They last as long as the datum and the current row.
    ///
    /// # Safety
    /// The datum has this type.
    #[inline]
    pub(super) unsafe fn bytes<'a>(&self, datum: &'a Datum) -> &'a [u8] {
        // SAFETY: the type's length says how its values are laid out.
        unsafe {
            match self.length {
                _ if self.by_value => {
                    std::slice::from_raw_parts(std::ptr::from_ref(datum).cast(), size_of::<Datum>())
                }
                -1 => {
                    let stored: *mut pg_sys::varlena = datum.cast_mut_ptr();
                    let is_plain = !pgrx::varatt_is_1b_e(stored) && !pgrx::varatt_is_4b_c(stored);
                    varlena_to_byte_slice(if is_plain {
                        stored
                    } else {
                        pg_sys::pg_detoast_datum_packed(stored)
                    })
                }
                -2 => CStr::from_ptr(datum.cast_mut_ptr()).to_bytes(),
                length => std::slice::from_raw_parts(datum.cast_mut_ptr(), length as usize),
            }
        }
    }

    /// The reverse of `bytes`, in the current row's memory.
    pub(super) fn datum(&self, bytes: &[u8]) -> Datum {
        if self.by_value {
            return Datum::from(usize::from_ne_bytes(bytes.try_into().unwrap_or_default()));
        }
        if self.length == -1 {
            return with_header(bytes);
        }
        // SAFETY: the memory has room for the bytes, and for the zero that ends a C string.
        unsafe {
            let copy = pg_sys::palloc0(bytes.len().max(self.length.max(0) as usize) + 1);
            copy.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            copy.into()
        }
    }
}

/// Bytes as a value of any type whose length varies. The server refuses more than a gigabyte.
pub(super) fn with_header(bytes: &[u8]) -> Datum {
    // SAFETY: the memory has room for the header and the bytes.
    unsafe {
        let size = pg_sys::VARHDRSZ + bytes.len();
        let value = pg_sys::palloc(size).cast::<u8>();
        pgrx::set_varsize_4b(value.cast(), size as i32);
        value.add(pg_sys::VARHDRSZ).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        value.into()
    }
}

/// # Safety
/// The row is a composite value that is not toasted.
pub(super) unsafe fn row_type(row: pg_sys::HeapTupleHeader) -> (Oid, i32) {
    // SAFETY: such a value's header has these fields.
    let header = unsafe { (*row).t_choice.t_datum };
    // The modifier tells anonymous records apart. In a named type's value it may be anything.
    let is_anonymous = header.datum_typeid == pg_sys::RECORDOID;
    (header.datum_typeid, if is_anonymous { header.datum_typmod } else { -1 })
}

/// The columns of a composite type, by its number and modifier.
pub(super) fn columns_of((oid, modifier): (Oid, i32)) -> PgTupleDesc<'static> {
    // SAFETY: the server counts a reference to the description, which the wrapper gives back.
    unsafe { PgTupleDesc::from_pg(pg_sys::lookup_rowtype_tupdesc(oid, modifier)) }
}

fn members(description: (Oid, i32)) -> Result<Inside> {
    let member = |own: &pg_sys::FormData_pg_attribute| {
        // SAFETY: a name ends in a zero.
        let name = unsafe { text::from_c(own.attname.data.as_ptr()) }?;
        Ok(Member { name, of: Type::with_record(own.atttypid, None)?, collation: own.attcollation })
    };
    let columns = columns_of(description);
    let members = columns.iter().map(|own| (!own.is_dropped()).then(|| member(own)).transpose());
    Ok(Inside::Members(description, members.collect::<Result<_>>()?))
}
