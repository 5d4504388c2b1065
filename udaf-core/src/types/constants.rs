//! The Arrow types that several of our column types share.

use arrow_schema::{DataType, TimeUnit};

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
