//! Splits JSON Lines into cells, and decodes the nested ones.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;
use udaf_core::__private::names::{fold, quote};
use udaf_core::Result;

use super::chunks::Chunk;
use super::grid::{Grid, Spelling};
use super::header::MOST_COLUMNS;
use crate::types::common_type;

/// Arrow's own limits on nesting lie a little beyond this.
const MOST_LEVELS: usize = 48;

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Members<'v, 'a>(&'v mut Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Visitor<'a> for Members<'_, 'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut object: M) -> Result<(), M::Error> {
        while let Some((Text(key), value)) = object.next_entry()? {
            self.0.push((key, value));
        }
        Ok(())
    }
}

fn each_object<'a>(
    chunk: &'a Chunk,
    mut visit: impl FnMut(usize, &[(Cow<'a, str>, &'a RawValue)]) -> Result<()>,
) -> Result<()> {
    let mut members = Vec::new();
    let mut start = 0;
    for line in chunk.text()?.split(['\n', '\r']) {
        if !line.trim_ascii().is_empty() {
            members.clear();
            let mut parser = serde_json::Deserializer::from_str(line);
            parser.deserialize_map(Members(&mut members)).and_then(|()| parser.end()).map_err(
                |cause| {
                    let cause = quote(&cause.to_string().replace("line 1 column", "character"));
                    chunk.error_at(
                        start,
                        format_args!(
                            "JSON Lines has one whole object on each line, but here: {cause}"
                        ),
                    )
                },
            )?;
            visit(start, &members)?;
        }
        start += line.len() + 1;
    }
    Ok(())
}

/// The keys in order of first appearance.
pub(super) fn keys(chunk: &Chunk, known_before: usize) -> Result<Vec<String>> {
    let (mut keys, mut seen, mut folded) = (Vec::new(), HashSet::new(), HashSet::new());
    each_object(chunk, |start, members| {
        let mut in_this_object = HashSet::new();
        for (key, _) in members {
            // Another spelling is the same column, unless one object has both.
            let beside_its_like = !in_this_object.insert(fold(key));
            if !seen.contains(key) && (folded.insert(fold(key)) || beside_its_like) {
                seen.insert(key.clone());
                keys.push(key.clone().into_owned());
            }
        }
        match keys.len().max(known_before) {
            ..=MOST_COLUMNS => Ok(()),
            _ => Err(chunk.error_at(
                start,
                format_args!("there are more keys than the limit of {MOST_COLUMNS}"),
            )),
        }
    })?;
    Ok(keys)
}

pub(super) fn split(chunk: &Chunk, names: &[&str]) -> Result<Grid> {
    let mut grid = Grid::new(names.len());
    let folded: HashMap<String, usize> =
        names.iter().enumerate().rev().map(|(column, name)| (fold(name), column)).collect();
    let mut columns: foldhash::HashMap<Cow<'_, str>, Option<usize>> =
        names.iter().enumerate().map(|(column, &name)| (name.into(), Some(column))).collect();
    let mut found: Vec<Option<(&RawValue, bool)>> = vec![None; names.len()];
    each_object(chunk, |start, members| {
        for (key, value) in members {
            let Some(column) =
                *columns.entry(key.clone()).or_insert_with(|| folded.get(&fold(key)).copied())
            else {
                continue;
            };
            let is_exact = key == names[column];
            match found[column] {
                Some((_, true)) if is_exact => {
                    return Err(
                        chunk.error_at(start, format_args!("the key {} comes twice", quote(key)))
                    );
                }
                Some((_, true)) => {}
                _ => found[column] = Some((value, is_exact)),
            }
        }
        grid.row_starts.push(start as u32);
        for (column, value) in grid.columns.iter_mut().zip(&mut found) {
            let (text, spelling) = match value.take().map(|(value, _)| value.get()) {
                None | Some("null") => (Cow::Borrowed(""), Spelling::Plain),
                Some(raw) if raw.starts_with('"') => (
                    serde_json::from_str::<Text<'_>>(raw)
                        .map_err(|cause| chunk.error_at(start, cause))?
                        .0,
                    Spelling::String,
                ),
                Some(raw) => (Cow::Borrowed(raw), Spelling::Literal),
            };
            column.push(&text);
            column.spellings.push(spelling);
        }
        Ok(())
    })?;
    Ok(grid)
}

/// `None` if it mixes types, is nested past the limit, or holds an integer that no type keeps.
pub(super) fn nested_type(text: &str) -> Option<DataType> {
    fn type_of(value: &Value, levels_left: usize) -> Option<DataType> {
        Some(match value {
            Value::Null => DataType::Null,
            Value::Bool(_) => DataType::Boolean,
            Value::Number(number) if number.is_i64() => DataType::Int64,
            Value::Number(number) => number.is_f64().then_some(DataType::Float64)?,
            Value::String(_) => DataType::Utf8,
            Value::Array(elements) => {
                let levels_left = levels_left.checked_sub(1)?;
                DataType::new_list(
                    elements.iter().try_fold(DataType::Null, |all, element| {
                        common_type(&all, &type_of(element, levels_left)?)
                    })?,
                    true,
                )
            }
            Value::Object(members) if members.len() <= MOST_MEMBERS => {
                let field = |(name, member)| {
                    Some(Field::new(name, type_of(member, levels_left.checked_sub(1)?)?, true))
                };
                DataType::Struct(members.iter().map(field).collect::<Option<Vec<_>>>()?.into())
            }
            Value::Object(_) => return None,
        })
    }
    type_of(&serde_json::from_str(text).ok()?, MOST_LEVELS)
}

/// An object with more keys than this is a map in all but name, and stays text.
pub(super) const MOST_MEMBERS: usize = 256;

pub(super) fn decode_nested<'a>(
    values: impl ExactSizeIterator<Item = Option<&'a str>>,
    data_type: &DataType,
) -> Option<ArrayRef> {
    let field = Field::new("value", data_type.clone(), true);
    let mut decoder =
        arrow_json::ReaderBuilder::new(Arc::new(arrow_schema::Schema::new(vec![field])))
            .with_batch_size(values.len() + 1)
            .build_decoder()
            .ok()?;
    for value in values {
        decoder.decode(format!("{{\"value\":{}}}", value.unwrap_or("null")).as_bytes()).ok()?;
    }
    Some(decoder.flush().ok()?.map_or_else(
        || arrow_array::new_empty_array(data_type),
        |batch| Arc::clone(batch.column(0)),
    ))
}
