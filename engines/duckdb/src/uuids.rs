//! A `UUID` as a value of its own type, so that it is told from a `BLOB` and comes back as it went in.

use std::sync::{Arc, LazyLock};

use udaf::Result;
use udaf::arrow::array::{Array, ArrayRef, BinaryArray, StructArray};
use udaf::arrow::datatypes::{DataType, Field};
use udaf::engine::types::children;

/// Its one field is the 16 bytes in the order of the text.
pub(crate) static UUID: LazyLock<DataType> = LazyLock::new(|| {
    DataType::Struct(vec![Field::new("udaf.uuid", DataType::Binary, true)].into())
});

/// DuckDB keeps a UUID as an integer whose sign bit is flipped.
const SIGN: u128 = 1 << 127;

pub(crate) fn column(stored: impl Iterator<Item = Option<u128>>) -> Result<ArrayRef> {
    let bytes: BinaryArray = stored.map(|own| Some((own? ^ SIGN).to_be_bytes())).collect();
    let nulls = bytes.nulls().cloned();
    Ok(Arc::new(StructArray::try_new(children(&UUID).into(), vec![Arc::new(bytes)], nulls)?))
}

/// The integer that DuckDB keeps. A null has no bytes, and gives any.
pub(crate) fn stored(bytes: &[u8]) -> u128 {
    bytes.try_into().map_or(0, u128::from_be_bytes) ^ SIGN
}
