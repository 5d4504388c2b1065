//! An instant that knows its column's zone.

use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, Utc};

use super::Column;
use super::argument::Argument;
use crate::Result;
use crate::convert::zone_of;
use crate::types::{INSTANT_ZONE, Zone};

/// UTC under another name, by which a signature shows that the zone is read.
pub(crate) const READ_ZONE: &str = "+00:00";

/// An argument that takes what `DateTime<Utc>` takes, with the zone of its column.
///
/// In Spark that is the session's zone. In DuckDB, PostgreSQL and SQLite it is UTC.
#[derive(Clone, Debug)]
pub struct Zoned {
    /// The instant.
    pub instant: DateTime<Utc>,
    /// The zone.
    pub zone: Zone,
}

impl Argument for Zoned {
    type This = Self;
    type Cursor = (<DateTime<Utc> as Column>::Reader, Zone);
    type Scratch<'a> = ();
    type Passed<'a> = Self;

    fn argument_type() -> DataType {
        DataType::Timestamp(TimeUnit::Microsecond, Some(READ_ZONE.into()))
    }

    fn open(array: &ArrayRef) -> Result<Self::Cursor> {
        let zone = zone_of(array.data_type()).map_or(INSTANT_ZONE, |own| own);
        Ok((DateTime::<Utc>::reader(array)?, Zone::named(zone)?))
    }

    fn pass<'s, 'a: 's>(
        (instants, zone): &'a Self::Cursor,
        row: usize,
        (): &'s mut (),
    ) -> Result<Self> {
        Ok(Self { instant: DateTime::<Utc>::read(instants, row)?, zone: zone.clone() })
    }
}
