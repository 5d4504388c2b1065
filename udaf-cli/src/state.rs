//! `udaf state`.

use std::path::Path;

use udaf::State;
use udaf::arrow::datatypes::Schema;
use udaf::engine::types::type_name;

use crate::Result;

pub(crate) fn describe(path: &Path) -> Result<String> {
    let state = State::load(path)?;
    let columns = |schema: Schema| {
        let fields = schema.fields().iter();
        fields.map(|own| format!("{}: {}", own.name(), type_name(own.data_type()))).collect()
    };
    let sections: [(&str, Vec<String>); 5] = [
        ("keys", columns(state.key_schema())),
        ("aggregates", state.calls().collect()),
        ("filters", state.filters().map(String::from).collect()),
        ("input columns", columns(state.input_schema())),
        ("made from", state.contributions().map(String::from).collect()),
    ];
    let mut text = format!("groups: {}\n", state.group_count());
    for (title, lines) in sections {
        text += &format!("{title}:{}\n", if lines.is_empty() { " none" } else { "" });
        text.extend(lines.iter().map(|line| format!("  {}\n", printable(line))));
    }
    Ok(text)
}

/// A name is anyone's text, so it may hold what a terminal would obey.
fn printable(text: &str) -> String {
    let shown =
        |own: char| if own.is_control() { own.escape_default().collect() } else { own.to_string() };
    text.chars().map(shown).collect()
}
