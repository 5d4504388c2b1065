//! Types that SQL engines have and Arrow lacks. Each is a struct with fields that no user names.
//!
//! | type | fields | an `Any` compares | a declared argument gets |
//! |---|---|---|---|
//! | enum | position, label | the position | the label |
//! | numeric | its text | the number | a decimal, an integer or a float |
//! | interval | months, days, microseconds | the length | a duration |

use std::sync::LazyLock;

use arrow_schema::{DataType, Field};

use super::children;

const POSITION: &str = "udaf.position";

/// A decimal whose every value has a scale of its own, as PostgreSQL's `numeric` has. Its one field
/// is the value in plain notation, or `NaN`, `Infinity` or `-Infinity`.
pub static NUMERIC: LazyLock<DataType> =
    LazyLock::new(|| struct_of([("udaf.numeric", DataType::Utf8)]));

/// An interval, whose fields are its months, days and microseconds.
pub static INTERVAL: LazyLock<DataType> = LazyLock::new(|| {
    let names = ["udaf.months", "udaf.days", "udaf.microseconds"];
    struct_of(names.map(|name| (name, DataType::Int64)))
});

fn struct_of<const N: usize>(fields: [(&str, DataType); N]) -> DataType {
    DataType::Struct(fields.into_iter().map(|(name, own)| Field::new(name, own, true)).collect())
}

/// An enum, whose fields are a value's position in the declared order, and its label.
pub fn enum_type(label: DataType) -> DataType {
    struct_of([(POSITION, DataType::Int64), ("udaf.label", label)])
}

/// The type of the labels, if this is an [`enum_type`].
pub fn label_type(own: &DataType) -> Option<&DataType> {
    match children(own) {
        [position, label] if position.name() == POSITION => Some(label.data_type()),
        _ => None,
    }
}
