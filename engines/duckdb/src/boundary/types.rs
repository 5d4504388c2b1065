//! Arrow's types as DuckDB's, and back.

use libduckdb_sys as ffi;
use udaf::Result;
use udaf::arrow::datatypes::{DataType, TimeUnit};
use udaf::engine::error;
use udaf::engine::types::{
    DECIMAL_DIGITS, DURATION, INSTANT_ZONE, INT128, INTERVAL, TIME, children, has_variables,
    label_type, list_element, type_name, widened,
};

use super::{Owned, c_text};
use crate::uuids::UUID;

pub(super) type LogicalType = Owned<ffi::duckdb_logical_type>;

pub(super) fn owned(logical: ffi::duckdb_logical_type) -> LogicalType {
    Owned(logical, ffi::duckdb_destroy_logical_type)
}

/// # Safety
/// The API is loaded.
pub(super) unsafe fn of_id(id: ffi::duckdb_type) -> LogicalType {
    // SAFETY: the API is loaded.
    owned(unsafe { ffi::duckdb_create_logical_type(id) })
}

/// The types that a nested one holds.
///
/// # Safety
/// The API is loaded, and the type is alive.
pub(super) unsafe fn inside(logical: &LogicalType) -> Vec<LogicalType> {
    let own = logical.0;
    // SAFETY: the type is alive, and is asked only what its kind has.
    unsafe {
        match ffi::duckdb_get_type_id(own) {
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_STRUCT => (0..ffi::duckdb_struct_type_child_count(own))
                .map(|index| owned(ffi::duckdb_struct_type_child_type(own, index)))
                .collect(),
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_LIST | ffi::DUCKDB_TYPE_DUCKDB_TYPE_MAP => {
                vec![owned(ffi::duckdb_list_type_child_type(own))]
            }
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_ARRAY => {
                vec![owned(ffi::duckdb_array_type_child_type(own))]
            }
            _ => Vec::new(),
        }
    }
}

macro_rules! leaves {
    ($($id:ident => $type:expr,)*) => {
        /// The Arrow type of one without parameters.
        pub(super) fn leaf_type(id: ffi::duckdb_type) -> Option<DataType> {
            match id {
                $(ffi::$id => Some($type),)*
                _ => None,
            }
        }

        fn leaf_id(data_type: &DataType) -> Option<ffi::duckdb_type> {
            [$(ffi::$id),*].into_iter().find(|&id| leaf_type(id).as_ref() == Some(data_type))
        }
    };
}

leaves! {
    DUCKDB_TYPE_DUCKDB_TYPE_DOUBLE => DataType::Float64,
    DUCKDB_TYPE_DUCKDB_TYPE_FLOAT => DataType::Float32,
    DUCKDB_TYPE_DUCKDB_TYPE_BOOLEAN => DataType::Boolean,
    DUCKDB_TYPE_DUCKDB_TYPE_TINYINT => DataType::Int8,
    DUCKDB_TYPE_DUCKDB_TYPE_SMALLINT => DataType::Int16,
    DUCKDB_TYPE_DUCKDB_TYPE_INTEGER => DataType::Int32,
    DUCKDB_TYPE_DUCKDB_TYPE_BIGINT => DataType::Int64,
    DUCKDB_TYPE_DUCKDB_TYPE_HUGEINT => INT128,
    DUCKDB_TYPE_DUCKDB_TYPE_UTINYINT => DataType::UInt8,
    DUCKDB_TYPE_DUCKDB_TYPE_USMALLINT => DataType::UInt16,
    DUCKDB_TYPE_DUCKDB_TYPE_UINTEGER => DataType::UInt32,
    DUCKDB_TYPE_DUCKDB_TYPE_UBIGINT => DataType::UInt64,
    DUCKDB_TYPE_DUCKDB_TYPE_VARCHAR => DataType::Utf8,
    DUCKDB_TYPE_DUCKDB_TYPE_BLOB => DataType::Binary,
    DUCKDB_TYPE_DUCKDB_TYPE_DATE => DataType::Date32,
    DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_S => DataType::Timestamp(TimeUnit::Second, None),
    DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_MS => DataType::Timestamp(TimeUnit::Millisecond, None),
    DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP => DataType::Timestamp(TimeUnit::Microsecond, None),
    DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_NS => DataType::Timestamp(TimeUnit::Nanosecond, None),
    DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_TZ => DataType::Timestamp(TimeUnit::Microsecond, Some(INSTANT_ZONE.into())),
    DUCKDB_TYPE_DUCKDB_TYPE_TIME => TIME,
    DUCKDB_TYPE_DUCKDB_TYPE_INTERVAL => DURATION,
    DUCKDB_TYPE_DUCKDB_TYPE_SQLNULL => DataType::Null,
}

/// The Arrow type in which the values of a type that is not nested are written, if they ever are.
///
/// # Safety
/// The API is loaded, and the type is alive.
pub(super) unsafe fn written_as(logical: &LogicalType) -> Option<DataType> {
    // SAFETY: the type is alive, and is asked only what its kind has.
    unsafe {
        match ffi::duckdb_get_type_id(logical.0) {
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_DECIMAL => Some(DataType::Decimal128(
                ffi::duckdb_decimal_width(logical.0),
                ffi::duckdb_decimal_scale(logical.0) as i8,
            )),
            other => leaf_type(other),
        }
    }
}

/// The type in which a value that is not nested is handed to DuckDB. A decimal takes 16 bytes.
pub(super) fn storable(leaf: &DataType) -> DataType {
    if leaf_id(leaf).is_some() { leaf.clone() } else { widened(leaf) }
}

/// # Safety
/// The API is loaded.
pub(super) unsafe fn logical(data_type: &DataType) -> Result<LogicalType> {
    // SAFETY: the API is loaded, and DuckDB copies the types and names that it is given.
    unsafe {
        let inside = children(data_type).iter().map(|child| logical(child.data_type()));
        let inside: Vec<LogicalType> = inside.collect::<Result<_>>()?;
        Ok(owned(match data_type {
            own if let Some(label) = label_type(own) => return logical(label),
            own if *own == *INTERVAL => return logical(&DURATION),
            own if *own == *UUID => return Ok(of_id(ffi::DUCKDB_TYPE_DUCKDB_TYPE_UUID)),
            DataType::Struct(fields) if !fields.is_empty() => {
                let names: Vec<_> = fields.iter().map(|field| c_text(field.name())).collect();
                let mut names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
                let mut types: Vec<_> = inside.iter().map(|child| child.0).collect();
                ffi::duckdb_create_struct_type(
                    types.as_mut_ptr(),
                    names.as_mut_ptr(),
                    types.len() as u64,
                )
            }
            DataType::Map(..) => ffi::duckdb_create_map_type(inside[0].0, inside[1].0),
            // An array is a list too, since DuckDB never casts a list to one by itself.
            list if list_element(list).is_some() => ffi::duckdb_create_list_type(inside[0].0),
            open if has_variables(open) => {
                ffi::duckdb_create_logical_type(ffi::DUCKDB_TYPE_DUCKDB_TYPE_ANY)
            }
            leaf => {
                match storable(leaf) {
                    DataType::Decimal128(_, scale @ 0..) => {
                        ffi::duckdb_create_decimal_type(DECIMAL_DIGITS, scale as u8)
                    }
                    other => ffi::duckdb_create_logical_type(leaf_id(&other).ok_or_else(|| {
                        error!(Plan, "DuckDB has no type for {}", type_name(leaf))
                    })?),
                }
            }
        }))
    }
}
