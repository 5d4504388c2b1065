//! Dotted names, which reach into structs.

use arrow_schema::DataType;
use udaf_core::__runtime::names::{self, fold, quote};
use udaf_core::engine::types::type_name;
use udaf_core::{Result, error};

use super::scope::{Rule, Scope};
use crate::batch::plain_type;

/// Each way to cut a name at a dot, the longest start first, since names may hold dots themselves.
fn cuts(name: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let at_dots = name.rmatch_indices('.').map(|(dot, _)| (&name[..dot], Some(&name[dot + 1..])));
    [(name, None)].into_iter().chain(at_dots)
}

impl Scope {
    /// The field that a name such as `user.id` leads to. None if it starts with no column.
    pub(super) fn member(&mut self, name: &str) -> Result<Option<(String, usize)>> {
        for (start, rest) in cuts(name) {
            if let (Some(column), Some(rest)) = (self.column(start)?, rest) {
                return self.inside(column, rest).map(Some);
            }
        }
        Ok(None)
    }

    fn inside(&mut self, (parent, slot): (String, usize), path: &str) -> Result<(String, usize)> {
        // A plain type would not show which of its fields are ordered categories.
        let data_type = match self.slots[slot].field.data_type() {
            own @ DataType::Struct(_) => own.clone(),
            other => plain_type(other),
        };
        let DataType::Struct(fields) = &data_type else {
            let (parent, path, found) = (quote(&parent), quote(path), type_name(&data_type));
            let error =
                error!(Plan, "{parent} has no field {path}: it is {found}, and not a struct");
            return Err(self.explain(error, &[slot]));
        };
        let known = names::of_fields(fields);
        let mut found = cuts(path).filter_map(|(start, rest)| {
            Some((names::position("field", start, &known).transpose()?, rest))
        });
        let (index, rest) =
            found.next().unwrap_or_else(|| (names::find("field", path, &known), None));
        let index =
            index.map_err(|error| error.within(format_args!("column {}", quote(&parent))))?;

        let (own, folded) = (known[index], fold(known[index]));
        let has_twin = known.iter().filter(|other| fold(other) == folded).count() > 1;
        let expression =
            format!("{}.{}", self.slots[slot].expression, if has_twin { own } else { &folded });
        let name = format!("{parent}.{own}");
        let field = fields[index].as_ref().clone().with_name(&name).with_nullable(true);
        let member = (name, self.add(field, expression, Rule::Member(slot, index)));
        match rest {
            Some(rest) => self.inside(member, rest),
            None => Ok(member),
        }
    }
}
