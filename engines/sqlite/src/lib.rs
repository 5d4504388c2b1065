//! Runs `udaf` aggregates, window functions and scalar functions in SQLite.
//!
//! ```
//! use udaf_sqlite::rusqlite::Connection;
//!
//! let connection = Connection::open_in_memory()?;
//! udaf_sqlite::register(&connection, &udaf::functions::registry().prefixed("my_")?)?;
//! let sql = "SELECT my_median(column1) FROM (VALUES (1), (9), (2))";
//! assert_eq!(connection.query_one(sql, [], |row| row.get::<_, f64>(0))?, 2.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! With the feature `extension`, [`extension!`] makes a library that any SQLite can load.

mod aggregate;
mod arguments;
#[cfg(feature = "extension")]
mod entry;
mod group;
#[cfg(feature = "extension")]
mod older;
mod parameters;
mod results;
mod scalar;

use std::collections::HashSet;

pub use rusqlite;
use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, ffi};
use udaf::Registry;

/// Registers every function, with the companions of each aggregate.
///
/// A name that the connection already has is an error, and then nothing is registered.
pub fn register(connection: &Connection, registry: &Registry) -> rusqlite::Result<()> {
    // Unlike a SELECT, this does not read the schema, so it works while the database is locked.
    let mut listing = connection.prepare("PRAGMA function_list")?;
    let taken = listing.query_map([], |row| Ok(row.get::<_, String>(0)?.to_lowercase()))?;
    let taken: HashSet<String> = taken.collect::<Result<_, _>>()?;
    let registry = udaf::engine::claim_names(registry, "SQLite", |name| taken.contains(name))
        .map_err(convert)?;
    for function in registry.aggregates_with_companions() {
        aggregate::register(connection, &function)?;
    }
    registry.scalars_with_companions().try_for_each(|function| match function.finishes() {
        Some(merge) => aggregate::register_finisher(connection, merge),
        None => scalar::register(connection, &function),
    })
}

fn flags(is_volatile: bool) -> FunctionFlags {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_RESULT_SUBTYPE;
    if is_volatile { flags } else { flags | FunctionFlags::SQLITE_DETERMINISTIC }
}

/// rusqlite would report any other kind of error as a failed constraint.
#[cold]
fn convert(error: udaf::Error) -> rusqlite::Error {
    let message = error.to_string().replace('\0', "\\0");
    rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_ERROR), Some(message))
}

/// Defines the entry point of a loadable extension, from the crate's name and a
/// `udaf::Result<Registry>`: `udaf_sqlite::extension!(my_aggregates, registry())`.
///
/// It needs the feature `extension`, and a crate of the type `cdylib`.
#[macro_export]
macro_rules! extension {
    ($name:ident, $registry:expr $(,)?) => {
        $crate::__entry_point!($registry);
    };
}

#[cfg(not(feature = "extension"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __entry_point {
    ($registry:expr) => {
        ::core::compile_error!("a loadable extension needs the feature `extension` of udaf-sqlite");
    };
}

/// What the macro uses. It may change in any release.
#[cfg(feature = "extension")]
#[doc(hidden)]
pub mod __support {
    pub use crate::entry::{Api, Database, Message, install, load};
}

#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../docs/sqlite.md")]
    mod sqlite {}
    #[doc = include_str!("../../../docs/adding-an-engine.md")]
    mod adding_an_engine {}
}
