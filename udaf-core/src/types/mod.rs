//! Arrow types: how they are named, widened, converted and compared.

mod cell;
mod conform;
mod decimal;
mod describe;
pub(crate) mod duration;
mod evolve;
mod flags;
mod floats;
mod lossless;
mod moment;
mod narrow;
pub(crate) mod nested;
mod ordered;
mod restore;
mod size;
pub(crate) mod sql;
pub(crate) mod time;
mod variables;
mod widen;
mod zone;

use arrow_schema::{DataType, TimeUnit};

pub use self::cell::format_cell;
pub use self::conform::{cast_exactly, conform};
pub(crate) use self::decimal::checked_units;
pub use self::decimal::{parse_decimal, without_trailing_zeros};
pub use self::describe::{schema_tree, type_name};
pub use self::duration::interval_microseconds;
pub use self::evolve::check_readable;
pub use self::flags::{DEFAULT, flagged, has_default};
pub(crate) use self::flags::{DIGITS, SERDE, SOURCE_COLUMN};
pub use self::floats::{exact_floats, may_round};
pub use self::lossless::convert_losslessly;
pub use self::moment::{Moment, checked_date_format, counts_from_1970};
pub use self::nested::tuple_field_name;
pub(crate) use self::nested::with_nulls_inside;
pub use self::nested::{children, holds, list_element, map_children, map_type, replaced};
pub use self::ordered::OrderedColumn;
pub(crate) use self::restore::{restore, zone_of};
pub use self::size::slice_bytes;
pub use self::sql::{INTERVAL, NUMERIC, enum_type, label_type};
pub(crate) use self::variables::{
    ANY_DECIMAL, UNREAD, Variables, any_type, family_type, is_confined,
};
pub use self::variables::{Family, has_variables, is_unread, variables_in};
pub use self::widen::{match_fields, widened, widens_to};
pub use self::zone::Zone;

/// The most digits of a decimal.
pub const DECIMAL_DIGITS: u8 = 38;
/// What holds a decimal whose scale is not known. Every one of up to 18 digits fits it.
pub const USUAL_DECIMAL: DataType = DataType::Decimal128(DECIMAL_DIGITS, 18);
/// The type of `i128`, whose range takes 39 digits.
pub const INT128: DataType = DataType::Decimal256(39, 0);
/// The type of a timestamp without a zone.
pub const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
/// The type of a duration.
pub const DURATION: DataType = DataType::Duration(TimeUnit::Microsecond);
/// The type of a time of day.
pub const TIME: DataType = DataType::Time64(TimeUnit::Microsecond);
/// The zone of an instant's type.
pub const INSTANT_ZONE: &str = "UTC";
