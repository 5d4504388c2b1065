//! What we record in a field's metadata.

use arrow_schema::Field;

/// Field metadata: the field may be absent, and then takes its type's `Default`.
pub const DEFAULT: &str = "udaf.default";
/// Field metadata: the bytes are a serde value.
pub(crate) const SERDE: &str = "udaf.serde";
/// Field metadata: the integer is the digits of the call's decimals, at their scale.
pub(crate) const DIGITS: &str = "udaf.digits";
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
