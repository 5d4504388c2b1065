//! Arrow types: how they are named, widened, converted and compared.

mod cell;
mod conform;
mod describe;
mod evolve;
mod floats;
pub(crate) mod nested;
pub(crate) mod time;
mod variables;
mod widen;

use std::sync::Arc;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, DecimalType};
use arrow_schema::{DataType, Field, FieldRef, Fields, TimeUnit};

pub use self::cell::format_cell;
pub use self::conform::{cast_exactly, conform};
pub use self::describe::{schema_tree, type_name};
pub use self::evolve::check_readable;
pub use self::floats::{exact_floats, may_round};
pub(crate) use self::variables::{
    ANY_DECIMAL, UNREAD, Variables, any_type, family_type, is_confined,
};
pub use self::variables::{Family, has_variables};
pub use self::widen::{match_fields, widened, widens_to};
use crate::{Result, error};

/// The most digits of a decimal.
pub const DECIMAL_DIGITS: u8 = 38;
/// The type of `i128`, whose range takes 39 digits.
pub const INT128: DataType = DataType::Decimal256(39, 0);
/// The type of a timestamp without a zone.
pub const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
/// The zone of an instant's type.
pub const INSTANT_ZONE: &str = "UTC";

/// Field metadata: the field may be absent, and then takes its type's `Default`.
pub const DEFAULT: &str = "udaf.default";
/// Field metadata: the bytes are a serde value.
pub(crate) const SERDE: &str = "udaf.serde";
/// Field metadata: the column that a row's field was taken from, for messages.
pub(crate) const SOURCE_COLUMN: &str = "udaf.column";

/// Sets a flag in a field's metadata.
pub fn flagged(mut field: Field, flag: &str) -> Field {
    field.metadata_mut().insert(flag.to_owned(), "true".to_owned());
    field
}

/// Whether the field is `#[udaf(default)]`.
pub fn has_default(field: &Field) -> bool {
    field.metadata().contains_key(DEFAULT)
}

pub(crate) fn tuple_field_name(index: usize) -> String {
    format!("_{}", index + 1)
}

/// The type of a map.
pub fn map_type(key: Field, value: Field) -> DataType {
    DataType::Map(
        Arc::new(Field::new("entries", DataType::Struct(vec![key, value].into()), false)),
        false,
    )
}

/// The element of a list type, in any layout.
pub fn list_element(data_type: &DataType) -> Option<&FieldRef> {
    use DataType::{FixedSizeList, LargeList, LargeListView, List, ListView};
    match data_type {
        List(element)
        | LargeList(element)
        | ListView(element)
        | LargeListView(element)
        | FixedSizeList(element, _) => Some(element),
        _ => None,
    }
}

/// The fields directly inside a type: a struct's, a list's element, or a map's key and value.
pub fn children(data_type: &DataType) -> &[FieldRef] {
    match data_type {
        DataType::Struct(fields) => fields,
        DataType::Map(entry, _) => children(entry.data_type()),
        other => list_element(other).map_or(&[], std::slice::from_ref),
    }
}

/// The same kind of type around other [`children`]. Lists of any length become plain lists.
pub fn map_children(data_type: &DataType, change: impl FnMut(&Field) -> Field) -> DataType {
    let mut fields = children(data_type).iter().map(AsRef::as_ref).map(change);
    match data_type {
        DataType::Struct(_) => DataType::Struct(fields.collect::<Fields>()),
        _ => match (data_type, fields.next(), fields.next()) {
            (_, Some(key), Some(value)) => {
                map_type(key.with_name("key").with_nullable(false), value.with_name("value"))
            }
            (DataType::FixedSizeList(_, size), Some(element), _) => {
                DataType::FixedSizeList(Arc::new(element.with_name("item")), *size)
            }
            (_, Some(element), _) => DataType::List(Arc::new(element.with_name("item"))),
            _ => data_type.clone(),
        },
    }
}

pub(crate) fn checked_units(units: i128, precision: u8) -> Result<i128> {
    let fits = Decimal128Type::is_valid_decimal_precision(units, precision);
    if fits { Ok(units) } else { Err(error!(Data, "a decimal overflows its {precision} digits")) }
}

/// The units of a decimal in plain notation, if it fits without rounding.
pub fn parse_decimal(text: &str, precision: u8, scale: i8) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let unsigned = whole.strip_prefix(['+', '-']).unwrap_or(whole);
    let significant = fraction.trim_end_matches('0');
    let padding = usize::try_from(scale).ok()?.checked_sub(significant.len())?;
    if unsigned.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut digits =
        unsigned.chars().chain(significant.chars()).chain(std::iter::repeat_n('0', padding));
    let units = digits.try_fold(0i128, |units, digit| {
        units.checked_mul(10)?.checked_add(digit.to_digit(10)?.into())
    })?;
    checked_units(if whole.starts_with('-') { -units } else { units }, precision).ok()
}

/// The bytes of an array's own rows, which for a slice are fewer than those it keeps alive.
pub fn slice_bytes(array: &dyn Array) -> usize {
    let spanned = |offsets: &[i32], values: &dyn Array| {
        let (start, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        size_of_val(offsets) + slice_bytes(&values.slice(start, end - start))
    };
    match array.data_type() {
        DataType::List(_) => {
            spanned(array.as_list::<i32>().offsets(), array.as_list::<i32>().values())
        }
        DataType::Map(..) => spanned(array.as_map().offsets(), array.as_map().entries()),
        DataType::Struct(_) => {
            array.as_struct().columns().iter().map(|column| slice_bytes(column)).sum()
        }
        DataType::Utf8View => {
            array.len() * size_of::<u128>() + array.as_string_view().total_buffer_bytes_used()
        }
        DataType::Dictionary(..) => {
            let values = array.as_any_dictionary().values();
            array.len() * (size_of::<u32>() + slice_bytes(values) / values.len().max(1))
        }
        other => match other.primitive_width() {
            Some(width) => array.len() * width,
            None => array
                .to_data()
                .get_slice_memory_size()
                .unwrap_or_else(|_| array.get_buffer_memory_size()),
        },
    }
}
