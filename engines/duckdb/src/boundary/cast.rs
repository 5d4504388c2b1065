//! The types of parameters, and the casts that lead to those that are our own aliases.

use std::collections::HashSet;

use libduckdb_sys as ffi;
use udaf::Result;
use udaf::arrow::datatypes::DataType;
use udaf::engine::error;
use udaf::engine::types::{INT128, list_element, type_name};

use super::types::{LogicalType, inside, logical, of_id, owned, written_as};
use super::write::write;
use super::{Owned, c_text, collation, guard, read};
use crate::parameter::{Declared, Parameter, convert};

/// The cost of a cast that DuckDB must not choose.
const NEVER: i64 = -1;
/// Just under DuckDB's cost of reading a string literal as any type.
const PREFERRED_FOR_TEXT: i64 = 19;
/// DuckDB's cost of reading one as a string.
const AS_TEXT: i64 = 1;

/// The aliases whose casts are registered.
#[derive(Default)]
pub(super) struct Casts(HashSet<(DataType, Declared)>);

impl Casts {
    /// # Safety
    /// The API is loaded, and the connection is open.
    pub(super) unsafe fn type_of(
        &mut self,
        connection: ffi::duckdb_connection,
        parameter: &Parameter,
    ) -> Result<LogicalType> {
        let Parameter { data_type, declared, .. } = parameter;
        // SAFETY: the connection is open, and DuckDB copies the types that it is given.
        unsafe {
            let is_list = list_element(data_type).is_some() && *declared != Declared::Unconverted;
            let whole = |own: LogicalType| {
                if is_list { owned(ffi::duckdb_create_list_type(own.0)) } else { own }
            };
            let target = whole(declare(parameter.leaf(), *declared)?);
            if self.0.insert((data_type.clone(), *declared)) {
                for (source, declared, cost) in parameter.sources() {
                    let source = match source {
                        DataType::Decimal128(digits, scale) => {
                            owned(ffi::duckdb_create_decimal_type(digits, scale as u8))
                        }
                        other => declare(&other, declared)?,
                    };
                    // DuckDB takes one from the cost of casting the elements of a list.
                    register(
                        connection,
                        &whole(source),
                        &target,
                        (cost - i64::from(is_list)).max(0),
                    )?;
                }
                // A string literal suits every type equally, so these would tie with others.
                let text_cost = match (declared, data_type) {
                    (Declared::IntegerLiteral, _) => Some(NEVER),
                    (Declared::SameScale, DataType::Decimal128(_, 18))
                    | (Declared::Exact, DataType::Timestamp(..)) => Some(PREFERRED_FOR_TEXT),
                    (Declared::Exact, DataType::Utf8) => Some(AS_TEXT),
                    _ => None,
                };
                if let Some(cost) = text_cost {
                    let literal = of_id(ffi::DUCKDB_TYPE_DUCKDB_TYPE_STRING_LITERAL);
                    register(connection, &literal, &target, cost)?;
                }
            }
            Ok(target)
        }
    }
}

/// # Safety
/// The API is loaded.
unsafe fn declare(data_type: &DataType, declared: Declared) -> Result<LogicalType> {
    // SAFETY: the API is loaded, and DuckDB copies the alias.
    unsafe {
        let alias = |base: &DataType, name: &str| {
            let name = c_text(&format!("{name} {}", type_name(data_type)));
            logical(base).inspect(|own| ffi::duckdb_logical_type_set_alias(own.0, name.as_ptr()))
        };
        match declared {
            Declared::Plain => logical(data_type),
            Declared::UHugeInt => Ok(of_id(ffi::DUCKDB_TYPE_DUCKDB_TYPE_UHUGEINT)),
            Declared::BigNum => Ok(of_id(ffi::DUCKDB_TYPE_DUCKDB_TYPE_BIGNUM)),
            Declared::Unconverted => Ok(of_id(ffi::DUCKDB_TYPE_DUCKDB_TYPE_ANY)),

            Declared::Exact => alias(data_type, "exact"),
            Declared::SameScale => alias(data_type, "scale of"),
            Declared::IntegerLiteral => alias(&INT128, "literal for"),
        }
    }
}

/// # Safety
/// The API is loaded, and the connection is open.
unsafe fn register(
    connection: ffi::duckdb_connection,
    source: &LogicalType,
    target: &LogicalType,
    cost: i64,
) -> Result<()> {
    // SAFETY: the connection is open, and DuckDB copies the cast.
    unsafe {
        let cast = Owned(ffi::duckdb_create_cast_function(), ffi::duckdb_destroy_cast_function);
        ffi::duckdb_cast_function_set_source_type(cast.0, source.0);
        ffi::duckdb_cast_function_set_target_type(cast.0, target.0);
        ffi::duckdb_cast_function_set_implicit_cast_cost(cast.0, cost);
        ffi::duckdb_cast_function_set_function(cast.0, Some(run));
        match ffi::duckdb_register_cast_function(connection, cast.0) {
            ffi::DuckDBSuccess => Ok(()),
            _ => Err(error!(Plan, "DuckDB refuses to register a cast")),
        }
    }
}

/// # Safety
/// DuckDB is calling a cast from `register`. Both vectors are flat, and have this many rows.
unsafe extern "C" fn run(
    info: ffi::duckdb_function_info,
    rows: u64,
    input: ffi::duckdb_vector,
    output: ffi::duckdb_vector,
) -> bool {
    // SAFETY: both vectors are flat, and have this many rows. Nothing keeps the lent column.
    unsafe {
        let work = || {
            // The alias would hide it from the function.
            let collations =
                collation::inside_type(owned(ffi::duckdb_vector_get_column_type(input)), None);
            if let Some(own) = collations.into_iter().flatten().next() {
                return Err(own.refusal());
            }
            let target = owned(ffi::duckdb_vector_get_column_type(output));
            let list = || Some(DataType::new_list(written_as(inside(&target).first()?)?, true));
            let target = written_as(&target).or_else(list);
            let target = target.ok_or_else(|| error!(Plan, "a cast has a nested target"))?;
            let borrowed = read::BorrowedColumns::of(1);
            let is_lent = target.is_primitive();
            let column = read::column(input, rows as usize, is_lent.then_some(&borrowed))?;
            write(output, 0, &convert(&column, &target)?, None)
        };
        guard(work, |message| ffi::duckdb_cast_function_set_error(info, message))
    }
}
