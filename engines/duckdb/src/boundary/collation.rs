//! Finds out how a vector's strings compare.
//!
//! A string type carries its collation, but the stable interface has no way to read it. So strings
//! of that very type are compared in a database of our own, and the answer is kept.

use std::ffi::CStr;
use std::sync::{Mutex, OnceLock};

use libduckdb_sys as ffi;
use udaf::Result;
use udaf::engine::{Collation, error};

use super::types::{LogicalType, inside, of_id, owned};
use super::{Owned, lock, query};
use crate::parameter::Parameter;

const REMEDY: &str =
    "compare bytes, as with x COLLATE C, or with lower(x) COLLATE C to ignore case";
const MOST_TYPES_KEPT: usize = 64;
/// They differ in case, in accent, and in how an accent is composed. Their bytes are in order.
const SAMPLES: [&CStr; 7] = [c"A", c"B", c"a", c"a\u{301}", c"z", c"\u{c1}", c"\u{e1}"];
/// Those that differ in more than case.
const IN_LOWER_CASE: [&str; 5] = ["a", "a\u{301}", "b", "z", "\u{e1}"];
const IN_ORDER: &CStr =
    c"SELECT list(x ORDER BY x) FROM (SELECT x FROM unnest($1) t(x) GROUP BY x)";

/// The latest types that were tried. Each is held, so that no other gets its identity.
struct Known(Vec<(LogicalType, Option<Collation>)>);

// SAFETY: a type is never changed, and DuckDB shares types between threads.
unsafe impl Send for Known {}

static KNOWN: Mutex<Known> = Mutex::new(Known(Vec::new()));

/// The collation of each column. That of `default` is for plain strings.
///
/// # Safety
/// The chunk is alive, and has a vector for each parameter.
pub(super) unsafe fn of_columns(
    chunk: ffi::duckdb_data_chunk,
    parameters: &[Parameter],
    default: Option<Collation>,
) -> Vec<Option<Collation>> {
    // SAFETY: the chunk has a vector for each parameter.
    let column = |(index, parameter): (u64, &Parameter)| unsafe {
        let vector =
            parameter.may_have_strings().then(|| ffi::duckdb_data_chunk_get_vector(chunk, index));
        vector.map_or(Vec::new(), |own| {
            inside_type(owned(ffi::duckdb_vector_get_column_type(own)), default)
        })
    };
    let each: Vec<_> = (0..).zip(parameters).map(column).collect();
    let common = common(&each.concat());
    each.iter().map(|own| common.filter(|_| own.iter().any(Option::is_some))).collect()
}

/// A call has one collation, so it knows little of strings that have several.
fn common(all: &[Option<Collation>]) -> Option<Collation> {
    let is_lowercase = |own: &Option<Collation>| matches!(own, Some(Collation::Lowercase { .. }));
    let has_equality =
        |own: &Option<Collation>| matches!(own, None | Some(Collation::UnknownOrder { .. }));
    let is_known = all.iter().all(is_lowercase) || all.iter().all(has_equality);
    if is_known { all.iter().copied().flatten().next() } else { UNKNOWN }
}

/// The collation of each string type in a type.
///
/// # Safety
/// The API is loaded, and the type is alive.
pub(super) unsafe fn inside_type(
    logical: LogicalType,
    default: Option<Collation>,
) -> Vec<Option<Collation>> {
    // SAFETY: the type is alive.
    unsafe {
        match ffi::duckdb_get_type_id(logical.0) {
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_VARCHAR => vec![of_string(logical, default)],
            _ => {
                inside(&logical).into_iter().flat_map(|child| inside_type(child, default)).collect()
            }
        }
    }
}

/// # Safety
/// The API is loaded, and the type is alive.
unsafe fn of_string(logical: LogicalType, default: Option<Collation>) -> Option<Collation> {
    // SAFETY: the type is alive.
    unsafe {
        let Some(own) = identity(&logical) else { return try_out(&logical) };
        if identity(&of_id(ffi::DUCKDB_TYPE_DUCKDB_TYPE_VARCHAR)) == Some(own) {
            return default;
        }
        let known = &mut lock(&KNOWN).0;
        if let Some((_, collation)) = known.iter().find(|(other, _)| identity(other) == Some(own)) {
            return *collation;
        }
        let collation = try_out(&logical);
        known.truncate(MOST_TYPES_KEPT - 1);
        known.insert(0, (logical, collation));
        collation
    }
}

/// What `default_collation` makes of plain strings in this database now.
///
/// # Safety
/// The API is loaded, and the connection is open.
pub(super) unsafe fn of_setting(connection: ffi::duckdb_connection) -> Option<Collation> {
    // SAFETY: the connection is open.
    unsafe {
        compare_samples(connection, &of_id(ffi::DUCKDB_TYPE_DUCKDB_TYPE_VARCHAR)).unwrap_or(UNKNOWN)
    }
}

const UNKNOWN: Option<Collation> = Some(Collation::UnknownEquality { remedy: REMEDY });

/// The same for a type and its copies, and different for any other that is alive.
///
/// In DuckDB 2.0 a type is one pointer to a shared description. Where that is not so, there is none.
///
/// # Safety
/// The API is loaded, and the type is alive.
unsafe fn identity(logical: &LogicalType) -> Option<usize> {
    static IS_POINTER: OnceLock<bool> = OnceLock::new();
    // SAFETY: a handle points to a C++ object that holds at least a pointer, and it is only read.
    unsafe {
        let word = |own: &LogicalType| own.0.cast::<usize>().read();
        let is_pointer = IS_POINTER.get_or_init(|| {
            let [plain, twin, named] =
                [(); 3].map(|()| of_id(ffi::DUCKDB_TYPE_DUCKDB_TYPE_VARCHAR));
            ffi::duckdb_logical_type_set_alias(named.0, c"other".as_ptr());
            let copy = inside(&owned(ffi::duckdb_create_list_type(named.0))).remove(0);
            word(&plain) == word(&twin)
                && word(&named) == word(&copy)
                && word(&plain) != word(&named)
        });
        is_pointer.then(|| word(logical))
    }
}

/// A collation that cannot be tried is taken for the worst.
///
/// # Safety
/// The API is loaded, and the type is alive.
unsafe fn try_out(logical: &LogicalType) -> Option<Collation> {
    // SAFETY: each handle is made before it is used, and is freed after those that need it.
    unsafe {
        let mut config = Owned(std::ptr::null_mut(), ffi::duckdb_destroy_config);
        ffi::duckdb_create_config(&raw mut config.0);
        for (name, value) in [(c"threads", c"1"), (c"autoinstall_known_extensions", c"false")] {
            ffi::duckdb_set_config(config.0, name.as_ptr(), value.as_ptr());
        }
        let mut database = Owned(std::ptr::null_mut(), ffi::duckdb_close);
        let mut connection = Owned(std::ptr::null_mut(), ffi::duckdb_disconnect);
        let is_open = ffi::duckdb_open_ext(
            std::ptr::null(),
            &raw mut database.0,
            config.0,
            std::ptr::null_mut(),
        ) == ffi::DuckDBSuccess
            && ffi::duckdb_connect(database.0, &raw mut connection.0) == ffi::DuckDBSuccess;
        if is_open { compare_samples(connection.0, logical).unwrap_or(UNKNOWN) } else { UNKNOWN }
    }
}

/// # Safety
/// The connection is open, and the type is alive.
unsafe fn compare_samples(
    connection: ffi::duckdb_connection,
    logical: &LogicalType,
) -> Result<Option<Collation>> {
    // SAFETY: the connection is open, and DuckDB copies the values.
    let sorted = unsafe {
        let samples = SAMPLES
            .map(|own| Owned(ffi::duckdb_create_varchar(own.as_ptr()), ffi::duckdb_destroy_value));
        let mut handles = samples.each_ref().map(|own| own.0);
        let list = Owned(
            ffi::duckdb_create_list_value(logical.0, handles.as_mut_ptr(), handles.len() as u64),
            ffi::duckdb_destroy_value,
        );
        if list.0.is_null() {
            return Err(error!(Plan, "DuckDB makes no list of these strings"));
        }
        query::strings(connection, IN_ORDER, Some(list.0))?
    };
    let is_bytewise = sorted.iter().map(String::as_bytes).eq(SAMPLES.map(CStr::to_bytes));
    Ok(match sorted.len() == SAMPLES.len() {
        true => (!is_bytewise).then_some(Collation::UnknownOrder { remedy: REMEDY }),
        false if sorted.iter().map(|own| own.to_lowercase()).eq(IN_LOWER_CASE) => {
            Some(Collation::Lowercase { remedy: REMEDY })
        }
        false => UNKNOWN,
    })
}
