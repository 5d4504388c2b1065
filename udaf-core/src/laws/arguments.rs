//! What the author says of the arguments: their ranges, and by which the rows are sorted.

use std::ops::{Bound, RangeBounds};

use arrow_schema::{DataType, FieldRef, Fields};

use super::axis::Axis;
use super::trial::{Case, Row};
use crate::names::{self, quote};
use crate::types::{list_element, type_name};
use crate::{IntoConstant, Result, Signature, Value, error, value};

/// A column's position, then that of each child on the way down.
pub(super) type Path = Vec<usize>;

/// As they were given, by name.
#[derive(Default)]
pub(super) struct Hints {
    ranges: Vec<(String, Result<[Bound<Value>; 2]>)>,
    order: Vec<String>,
    /// Whether all the arguments then break ties, in turn.
    breaks_ties: bool,
}

/// The hints, for rows of known types.
#[derive(Clone, Default)]
pub(super) struct Arguments {
    ranges: Vec<(Path, Axis)>,
    order: Vec<Path>,
}

impl Hints {
    pub(super) fn sort_by(&mut self, name: &str) {
        self.order.push(name.to_owned());
    }

    /// As a sorted aggregate does for itself.
    pub(super) fn sort_with_ties(&mut self, name: &str) {
        self.sort_by(name);
        self.breaks_ties = true;
    }

    pub(super) fn limit<T: IntoConstant + Clone>(
        &mut self,
        name: &str,
        range: &impl RangeBounds<T>,
    ) {
        let read = |end: &T| value::read(&end.clone().into_array()?, 0);
        let bound = |bound: Bound<&T>| -> Result<_> {
            Ok(match bound {
                Bound::Included(end) => Bound::Included(read(end)?),
                Bound::Excluded(end) => Bound::Excluded(read(end)?),
                Bound::Unbounded => Bound::Unbounded,
            })
        };
        let bounds =
            bound(range.start_bound()).and_then(|low| Ok([low, bound(range.end_bound())?]));
        self.ranges.push((name.to_owned(), bounds));
    }

    /// Each of the types that the hints fit. It is an error if they fit none.
    pub(super) fn for_generated(&self, types: Vec<Fields>) -> Result<Vec<(Fields, Arguments)>> {
        let resolve = |fields: Fields| self.resolve(&fields).map(|arguments| (fields, arguments));
        let (fitting, refused): (Vec<_>, Vec<_>) =
            types.into_iter().map(resolve).partition(Result::is_ok);
        if fitting.is_empty() { refused } else { fitting }.into_iter().collect()
    }

    /// The author's own rows have the arguments' places, but perhaps not their names.
    pub(super) fn for_given(&self, signature: &Signature, given: &Fields) -> Result<Arguments> {
        if !self.ranges.is_empty() {
            return Err(error!(
                Plan,
                "`range` shapes generated rows, so it cannot go with `rows` or `strategy`"
            ));
        }
        let mut arguments = self.resolve(&signature.input)?;
        if let [only] = &given[..]
            && let DataType::Struct(fields) = only.data_type()
            && signature.takes_row
        {
            for path in &mut arguments.order {
                let by_name = fields.find(signature.input[path[0]].name());
                path[0] = by_name.map_or(path[0], |(index, _)| index);
                path.insert(0, 0);
            }
        }
        Ok(arguments)
    }

    fn resolve(&self, fields: &Fields) -> Result<Arguments> {
        let range = |(name, bounds): &(String, Result<[Bound<Value>; 2]>)| {
            let (mut path, field) = find(fields, name)?;
            let mut data_type = field.data_type();
            while let Some(element) = list_element(data_type) {
                path.push(0);
                data_type = element.data_type();
            }
            let (name, type_name) = (quote(name), type_name(data_type));
            let axis = Axis::of(data_type).ok_or_else(|| {
                error!(Plan, "{name} is {type_name}, which has no range; give `rows` instead")
            })?;
            let axis = axis.between(&bounds.clone()?);
            Ok((
                path,
                axis.map_err(|flaw| error!(Plan, "the range of {name} ({type_name}) {flaw}"))?,
            ))
        };
        Ok(Arguments {
            ranges: self.ranges.iter().map(range).collect::<Result<_>>()?,
            order: self
                .order
                .iter()
                .map(|name| Ok(find(fields, name)?.0))
                .chain((0..fields.len()).filter(|_| self.breaks_ties).map(|at| Ok(vec![at])))
                .collect::<Result<_>>()?,
        })
    }
}

/// A struct's field goes by its dotted name, or by its own if no argument has that.
fn find(fields: &Fields, wanted: &str) -> Result<(Path, FieldRef)> {
    fn list(fields: &Fields, prefix: &str, path: &[usize]) -> Vec<(String, Path, FieldRef)> {
        let with_inner = |(index, field): (usize, &FieldRef)| {
            let (name, path) = (format!("{prefix}{}", field.name()), [path, &[index]].concat());
            let inner = match field.data_type() {
                DataType::Struct(inner) => list(inner, &format!("{name}."), &path),
                _ => Vec::new(),
            };
            [(name, path, field.clone())].into_iter().chain(inner)
        };
        fields.iter().enumerate().flat_map(with_inner).collect()
    }
    let mut all = list(fields, "", &[]);
    let dotted: Vec<&str> = all.iter().map(|(name, ..)| name.as_str()).collect();
    let own: Vec<&str> = all.iter().map(|(.., field)| field.name().as_str()).collect();
    let index = names::find("argument", wanted, &dotted)
        .or_else(|error| names::position("argument", wanted, &own)?.ok_or(error))?;
    let (_, path, field) = all.swap_remove(index);
    Ok((path, field))
}

/// The value at a path through structs; null if there is none.
pub(super) fn value_at<'a>(row: &'a [Value], path: &[usize]) -> &'a Value {
    match (row.get(path[0]), &path[1..]) {
        (Some(value), []) => value,
        (Some(Value::Struct(fields)), rest) => value_at(fields, rest),
        _ => &Value::Null,
    }
}

impl Arguments {
    pub(super) fn range(&self, path: &[usize]) -> Option<&Axis> {
        self.ranges.iter().rev().find(|(known, _)| known == path).map(|(_, axis)| axis)
    }

    pub(super) fn has_order(&self) -> bool {
        !self.order.is_empty()
    }

    pub(super) fn sorted(&self, mut case: Case) -> Case {
        if self.has_order() {
            let key = |row: &Row| -> Row {
                self.order.iter().map(|path| value_at(row, path).clone()).collect()
            };
            case.rows.sort_by_cached_key(key);
        }
        case
    }
}
