//! The extension's entry point.

use std::collections::HashSet;
use std::ffi::CStr;

use libduckdb_sys as ffi;

use udaf::engine::{claim_names, error};
use udaf::{Registry, Result};

use super::cast::Casts;
use super::{Owned, aggregate, collation, guard, query, scalar};

/// The oldest stable API, which has all that is used here.
const API_VERSION: &str = "v1.2.0";

/// DuckDB reads a call of one of these as grammar, and looks for no function.
const GRAMMAR: [&str; 15] = [
    "array",
    "coalesce",
    "columns",
    "date",
    "exists",
    "extract",
    "grouping",
    "grouping_id",
    "if",
    "ifnull",
    "interval",
    "try",
    "unlist",
    "unnest",
    "unpack",
];

/// Only DuckDB can make one.
#[repr(transparent)]
pub struct LoadInfo(ffi::duckdb_extension_info);

/// Only DuckDB can make one.
#[repr(transparent)]
pub struct LoadAccess(*const ffi::duckdb_extension_access);

/// Registers the functions, or tells DuckDB why not.
pub fn load(
    LoadInfo(info): LoadInfo,
    LoadAccess(access): LoadAccess,
    registry: impl FnOnce() -> Result<Registry>,
    ordered: &[&[&str]],
) -> bool {
    // SAFETY: DuckDB passed both to the entry point, and they last until it returns.
    unsafe {
        let (Some(database), Some(set_error)) = ((*access).get_database, (*access).set_error)
        else {
            return false;
        };
        if ffi::duckdb_rs_extension_api_init(info, access, API_VERSION) != Ok(true) {
            return false;
        }
        let work = || {
            check_version(&CStr::from_ptr(ffi::duckdb_library_version()).to_string_lossy())?;
            let mut connection = Owned(std::ptr::null_mut(), ffi::duckdb_disconnect);
            match database(info)
                .as_ref()
                .map(|database| ffi::duckdb_connect(*database, &raw mut connection.0))
            {
                Some(ffi::DuckDBSuccess) => register(connection.0, &registry()?, &ordered.concat()),
                _ => Err(error!(Io, "cannot connect to the database")),
            }
        };
        guard(work, |message| set_error(info, message))
    }
}

/// Before version 2, DuckDB reads out of bounds when a C aggregate is in a window or has ORDER BY.
fn check_version(version: &str) -> Result<()> {
    match version.trim_start_matches('v').split('.').next().map(str::parse) {
        Some(Ok(2u32..)) => Ok(()),
        _ => Err(error!(Plan, "this extension needs DuckDB 2.0 or later, but this is {version}")),
    }
}

/// # Safety
/// The API is loaded, and the connection is open.
unsafe fn register(
    connection: ffi::duckdb_connection,
    registry: &Registry,
    ordered: &[&str],
) -> Result<()> {
    let requested =
        ordered.iter().map(|name| registry.aggregate(name)).collect::<Result<Vec<_>>>()?;
    let wanted = registry.aggregates().filter(|own| !own.is_ordered() || requested.contains(own));
    let wanted = wanted.cloned().try_fold(Registry::new(), Registry::with_aggregate)?;
    let wanted = registry.scalars().cloned().try_fold(wanted, Registry::with_scalar)?;

    // SAFETY: the connection is open.
    unsafe {
        let names = c"SELECT list(lower(function_name)) FROM duckdb_functions() WHERE function_type IN ('scalar', 'aggregate', 'window', 'macro')";
        let mut taken: HashSet<String> =
            query::strings(connection, names, None)?.into_iter().collect();
        taken.extend(GRAMMAR.map(String::from));
        let wanted = claim_names(&wanted, "DuckDB", |name| taken.contains(name))?;
        taken.extend(wanted.names());
        let (casts, collation) = (&mut Casts::default(), collation::of_setting(connection));
        let refused = registry
            .aggregates_with_companions()
            .filter(|own| own.is_ordered() && !taken.contains(&own.name().to_lowercase()));
        let all = wanted.aggregates_with_companions().map(|own| (own, false));
        for (function, is_refused) in all.chain(refused.map(|own| (own, true))) {
            aggregate::register(connection, &function, is_refused, casts, collation)?;
        }
        let mut scalars = wanted.scalars_with_companions();
        scalars.try_for_each(|each| scalar::register(connection, &each, casts, collation))
    }
}

#[cfg(test)]
mod tests {
    use super::check_version;

    #[test]
    fn versions_before_2_are_refused() {
        let accepted =
            ["v1.5.4", "v2.0.1", "v10.0.0-dev1", ""].map(|text| check_version(text).is_ok());
        assert_eq!(accepted, [false, true, true, false]);
    }
}
