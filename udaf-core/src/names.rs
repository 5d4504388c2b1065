//! Finding names as people type them.

use crate::{Result, error};

const MOST_NAMES_LISTED: usize = 20;

/// A name without the differences that people overlook: letter case and stray spaces.
pub fn fold(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// The position of `wanted`: its exact spelling, or else the one name that folds to the same.
pub fn position(what: &str, wanted: &str, names: &[&str]) -> Result<Option<usize>> {
    let matching = |same: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..names.len()).filter(|&index| same(names[index])).collect()
    };
    let mut found = matching(&|name| name == wanted);
    if found.is_empty() {
        let folded = fold(wanted);
        found = matching(&|name| fold(name) == folded);
    }
    if found.len() > 1 {
        let candidates = list(found.iter().map(|&index| names[index]));
        return Err(error!(
            Plan,
            "the {what} {} is ambiguous: it matches {candidates}",
            quote(wanted)
        ));
    }
    Ok(found.pop())
}

/// Like [`position`], but a missing name is an error that suggests the nearest one.
pub fn find(what: &str, wanted: &str, names: &[&str]) -> Result<usize> {
    position(what, wanted, names)?.ok_or_else(|| {
        let folded = fold(wanted);
        let nearest = names
            .iter()
            .map(|name| (strsim::normalized_damerau_levenshtein(&folded, &fold(name)), name))
            .filter(|(likeness, _)| *likeness >= 0.5)
            .max_by(|left, right| left.0.total_cmp(&right.0));
        let advice = match nearest {
            Some((_, name)) => format!("did you mean {}?", quote(name)),
            None if names.is_empty() => "there are none".to_owned(),
            None => format!("there are {}", list(names.iter().copied())),
        };
        error!(Plan, "no {what} is named {}; {advice}", quote(wanted))
    })
}

/// Text from outside, in backticks, shortened and safe to print on a terminal.
pub fn quote(text: &str) -> String {
    let head: String = text.chars().take(80).collect();
    let cut = if head.len() < text.len() { "..." } else { "" };
    format!("`{}{cut}`", escape_controls(&head))
}

/// Spells out the characters that would move the cursor or reorder a terminal's text.
pub fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || reorders {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Quoted names with commas between them.
pub fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<String> = names.by_ref().take(MOST_NAMES_LISTED).map(quote).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The names of some fields, for [`find`] and [`position`].
pub fn of_fields(fields: &arrow_schema::Fields) -> Vec<&str> {
    fields.iter().map(|field| field.name().as_str()).collect()
}
