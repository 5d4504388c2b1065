//! Instants as text in their column's zone. Arrow would write them by its own rules, which are old.

use arrow_array::{Array, StringArray};
use arrow_schema::DataType;
use chrono::{FixedOffset, SecondsFormat};
use udaf_core::engine::types::INSTANT_ZONE;
use udaf_core::engine::value;
use udaf_core::{Result, Value, Zone};

/// None unless the column has a zone other than UTC.
pub(super) fn texts(array: &dyn Array) -> Result<Option<StringArray>> {
    let zone = match array.data_type() {
        DataType::Timestamp(_, Some(zone)) if **zone != *INSTANT_ZONE => Zone::named(zone)?,
        _ => return Ok(None),
    };
    let text = |row| {
        let Value::Instant(own) = value::read(array, row)? else { return Ok(None) };
        // The format has no seconds in an offset.
        let minutes = (zone.local(own)? - own.naive_utc()).num_minutes() as i32;
        let shown = FixedOffset::east_opt(minutes * 60).map(|offset| own.with_timezone(&offset));
        Ok(shown.map(|own| own.to_rfc3339_opts(SecondsFormat::AutoSi, true)))
    };
    (0..array.len()).map(text).collect::<Result<_>>().map(Some)
}
