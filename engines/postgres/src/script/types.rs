//! Arrow's types by PostgreSQL's names.

use std::fmt::Write;

use udaf::Result;
use udaf::arrow::datatypes::{DataType, Fields};
use udaf::engine::error;
use udaf::engine::types::{list_element, type_name};

use super::identifier;

/// The name of a type that is not nested. PostgreSQL has no unsigned integers.
pub(super) fn leaf(own: &DataType) -> Result<&'static str> {
    use DataType::*;
    Ok(match own {
        Boolean => "boolean",
        Int8 | Int16 | UInt8 => "smallint",
        Int32 | UInt16 => "integer",
        Int64 | UInt32 => "bigint",
        UInt64 | Decimal128(..) | Decimal256(..) => "numeric",
        Float32 => "real",
        Float64 => "double precision",
        Utf8 => "text",
        Binary => "bytea",
        Date32 => "date",
        Timestamp(_, None) => "timestamp",
        Timestamp(_, Some(_)) => "timestamptz",
        Time64(_) => "time",
        Duration(_) => "interval",
        _ => {
            return Err(error!(
                Plan,
                "it needs {}, which PostgreSQL has no type for",
                type_name(own)
            ));
        }
    })
}

/// The composite types of the results.
#[derive(Default)]
pub(super) struct Composites {
    known: Vec<(Fields, String)>,
    pub(super) statements: String,
}

impl Composites {
    /// `stem` names a composite type, if a new one is needed.
    pub(super) fn name(&mut self, own: &DataType, stem: &str) -> Result<String> {
        match (own, list_element(own)) {
            (DataType::Struct(fields), _) => self.composite(fields, stem),
            (_, Some(element)) if list_element(element.data_type()).is_none() => {
                Ok(self.name(element.data_type(), stem)? + "[]")
            }
            _ => leaf(own).map(str::to_owned),
        }
    }

    fn composite(&mut self, fields: &Fields, stem: &str) -> Result<String> {
        if let Some((_, name)) = self.known.iter().find(|(known, _)| known == fields) {
            return Ok(name.clone());
        }
        let members = fields.iter().map(|field| {
            let own = self.name(field.data_type(), &format!("{stem}_{}", field.name()))?;
            Ok(format!("{} {own}", identifier(field.name())))
        });
        let members = members.collect::<Result<Vec<_>>>()?.join(", ");
        // There is room for the number within PostgreSQL's 63 bytes.
        let stem = &stem[..stem.floor_char_boundary(58)];
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        let mut names = [stem.to_owned()].into_iter().chain(numbered).map(|own| identifier(&own));
        let name = names.find(|name| self.known.iter().all(|(_, known)| known != name));
        let name = name.expect("the numbers have no end");
        let _ = writeln!(self.statements, "CREATE TYPE {name} AS ({members});");
        self.known.push((fields.clone(), name.clone()));
        Ok(name)
    }
}
