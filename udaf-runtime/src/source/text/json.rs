//! Splits JSON Lines into cells.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use memchr::memmem;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use udaf_core::__runtime::names::{fold, quote};
use udaf_core::{Result, error};

use super::chunk::Chunk;
use super::grid::{Cell, Grid, Spelling};
use super::syntax::MOST_COLUMNS;

const NOT_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Members<'v, 'a>(&'v mut Vec<(Cow<'a, str>, &'a RawValue)>);

fn too_many_keys() -> String {
    format!("there are more keys than the limit of {MOST_COLUMNS}")
}

impl<'a> Visitor<'a> for Members<'_, 'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut object: M) -> Result<(), M::Error> {
        while let Some((Text(key), value)) = object.next_entry()? {
            self.0.push((key, value));
            if self.0.len() > MOST_COLUMNS {
                return Err(M::Error::custom(too_many_keys()));
            }
        }
        Ok(())
    }
}

/// Puts in quotes the bare `NaN` and `Infinity` that Python writes, which are not JSON.
pub(super) fn quote_not_finite(chunk: &mut Chunk) {
    if NOT_FINITE[..2].iter().all(|word| memmem::find(&chunk.bytes, word.as_bytes()).is_none()) {
        return;
    }
    let (mut rest, mut quoted) = (chunk.bytes.as_slice(), Vec::with_capacity(chunk.bytes.len()));
    let mut is_in_string = false;
    while let [next, ..] = rest {
        let word =
            NOT_FINITE.iter().find(|word| !is_in_string && rest.starts_with(word.as_bytes()));
        let length = word.map_or(1 + usize::from(*next == b'\\'), |word| word.len());
        is_in_string = (is_in_string ^ (*next == b'"')) && *next != b'\n';
        let (taken, quote): (_, &[u8]) =
            (&rest[..length.min(rest.len())], if word.is_some() { b"\"" } else { b"" });
        [quote, taken, quote].into_iter().for_each(|part| quoted.extend_from_slice(part));
        rest = &rest[taken.len()..];
    }
    chunk.bytes = quoted;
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
            let parsed = parser.deserialize_map(Members(&mut members)).and_then(|()| parser.end());
            parsed.map_err(|cause| chunk.error_at(start, fault(line, &cause, members.len())))?;
            visit(start, &members)?;
        }
        start += line.len() + 1;
    }
    Ok(())
}

fn fault(line: &str, cause: &serde_json::Error, members: usize) -> String {
    let fault = match line.trim_ascii() {
        _ if members > MOST_COLUMNS => return too_many_keys(),
        line if line.starts_with('[') => {
            "this is an array; `jq -c '.[]'` writes its objects that way".to_owned()
        }
        line if line.ends_with(['{', '[', ',']) => {
            "this one goes on; `jq -c .` joins its lines".to_owned()
        }
        _ => format!(
            "here: {}; mend the line, or remove it",
            quote(&cause.to_string().replace("line 1 column", "character"))
        ),
    };
    format!("JSON Lines has one whole object on each line, but {fault}")
}

/// The keys in order of first appearance.
pub(super) fn keys(chunk: &Chunk) -> Result<Vec<String>> {
    let (mut keys, mut seen) = (Vec::new(), HashSet::new());
    each_object(chunk, |start, members| {
        let fresh = members.iter().filter(|(key, _)| seen.insert(key.clone()));
        keys.extend(fresh.map(|(key, _)| key.clone().into_owned()));
        check_key_count(keys.len(), chunk, start)
    })?;
    Ok(keys)
}

pub(super) fn check_key_count(count: usize, chunk: &Chunk, position: usize) -> Result<()> {
    if count > MOST_COLUMNS { Err(chunk.error_at(position, too_many_keys())) } else { Ok(()) }
}

/// Keys match exactly. One that is not `known`, and is like one of `names`, calls for a new plan.
pub(super) fn split(chunk: &Chunk, names: &[&str], known: &[String]) -> Result<Grid> {
    let mut grid = Grid::new(names.len());
    let folded: HashSet<String> = names.iter().map(|name| fold(name)).collect();
    let mut columns: foldhash::HashMap<Cow<'_, str>, Option<usize>> =
        known.iter().map(|name| (name.as_str().into(), None)).collect();
    columns.extend(names.iter().enumerate().map(|(column, &name)| (name.into(), Some(column))));
    let mut found: Vec<Option<&RawValue>> = vec![None; names.len()];
    each_object(chunk, |start, members| {
        for (key, value) in members {
            match columns.get(key) {
                Some(&Some(column)) if found[column].replace(value).is_some() => {
                    let message = format!("the key {} comes twice", quote(key));
                    return Err(chunk.error_at(start, message));
                }
                None if folded.contains(&fold(key)) => {
                    return Err(error!(Plan, "the key {} is like another", quote(key)));
                }
                None => drop(columns.insert(key.clone(), None)),
                Some(_) => {}
            }
        }
        grid.row_starts.push(start as u32);
        for (column, value) in grid.columns.iter_mut().zip(&mut found) {
            let (text, spelling) = match value.take().map(RawValue::get) {
                None | Some("null") => (Cow::Borrowed(""), Spelling::Plain),
                Some(raw) if raw.starts_with('"') => {
                    let text = serde_json::from_str::<Text<'_>>(raw);
                    (text.map_err(|cause| chunk.error_at(start, cause))?.0, Spelling::String)
                }
                Some(raw) => (Cow::Borrowed(raw), Spelling::Literal),
            };
            column.push(Cell { text: &text, spelling });
        }
        Ok(())
    })?;
    Ok(grid)
}
