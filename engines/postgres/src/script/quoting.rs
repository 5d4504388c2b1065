//! Names and texts as SQL, so that they stay what they are.

pub(super) fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// PostgreSQL replaces some words anywhere in a script, and `$` or `{` could end or fill what is
/// around the text. So these are spelled with escapes.
pub(super) fn literal(text: &str) -> String {
    let text = text
        .replace('\\', "\\\\")
        .replace('\'', "''")
        .replace(['\0', '\r'], " ")
        .replace('\n', "\\n");
    let text = text.replace('$', "\\x24").replace('{', "\\x7b");
    format!("E'{}'", text.replace('@', "\\x40").replace("MODULE_PATHNAME", "\\x4dODULE_PATHNAME"))
}
