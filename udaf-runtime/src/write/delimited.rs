//! Batches as CSV and TSV, written so that they read back equal.
//!
//! Arrow's writer cannot do that, since it spells a null and an empty text alike.

use std::borrow::Cow;

use arrow_array::{Array, RecordBatch};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_json::writer::{EncoderOptions, make_encoder};
use arrow_schema::{DataType, FieldRef, Schema};
use udaf_core::Result;

use super::json::encoder_options;
use crate::source::USUAL_DELIMITERS;

#[derive(Clone, Copy)]
pub(super) struct Delimited {
    pub(super) delimiter: u8,
    pub(super) exact_text: bool,
}

/// Appends the text of one row of a column.
type Speller<'a> = Box<dyn FnMut(usize, &mut String) -> Result<()> + 'a>;

/// Whether `""` is one of its values. In any other column it is a null.
fn has_empty_value(data_type: &DataType) -> bool {
    data_type.is_string() || data_type.is_binary()
}

fn speller<'a>(
    field: &'a FieldRef,
    array: &'a dyn Array,
    json: &'a EncoderOptions,
) -> Result<Speller<'a>> {
    if let Some(texts) = super::zoned::texts(array)? {
        return Ok(Box::new(move |row, text| {
            text.push_str(texts.value(row));
            Ok(())
        }));
    }
    if !field.data_type().is_nested() {
        const OPTIONS: &FormatOptions<'_> = &FormatOptions::new();
        let formatter = ArrayFormatter::try_new(array, OPTIONS)?;
        return Ok(Box::new(move |row, text| Ok(formatter.value(row).write(text)?)));
    }
    let (mut encoder, mut bytes) = (make_encoder(field, array, json)?, Vec::new());
    Ok(Box::new(move |row, text| {
        bytes.clear();
        encoder.encode(row, &mut bytes);
        text.push_str(&String::from_utf8_lossy(&bytes));
        Ok(())
    }))
}

impl Delimited {
    /// An apostrophe makes a spreadsheet take as text what it would otherwise run.
    fn guard(self, text: &str) -> Cow<'_, str> {
        let runs =
            text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
        let is_number = || text.parse::<f64>().is_ok_and(f64::is_finite);
        if runs && !self.exact_text && !is_number() {
            format!("'{text}").into()
        } else {
            text.into()
        }
    }

    /// Ends the field with a delimiter. With one column, any that a reader might detect needs quotes.
    fn put(self, text: &str, in_quotes: bool, width: usize, out: &mut Vec<u8>) {
        let is_special = |byte: u8| {
            matches!(byte, b'"' | b'\n' | b'\r')
                || byte == self.delimiter
                || width == 1 && USUAL_DELIMITERS.contains(&byte.into())
        };
        if in_quotes || text.trim_ascii().is_empty() || text.bytes().any(is_special) {
            out.extend(format!("\"{}\"", text.replace('"', "\"\"")).bytes());
        } else {
            out.extend(text.bytes());
        }
        out.push(self.delimiter);
    }

    /// In a table of text, a row of nulls can only be an empty row. Quoted names say that it counts.
    pub(super) fn header(self, schema: &Schema) -> Vec<u8> {
        let (fields, mut out) = (schema.fields(), Vec::new());
        let is_all_text = fields.iter().all(|field| has_empty_value(field.data_type()));
        for field in fields {
            self.put(&self.guard(field.name()), is_all_text, fields.len(), &mut out);
        }
        end_line(&mut out);
        out
    }

    pub(super) fn rows(self, batch: &RecordBatch) -> Result<Vec<u8>> {
        let (fields, json) = (batch.schema_ref().fields(), encoder_options());
        let columns = fields.iter().zip(batch.columns());
        let spellers = columns.map(|(field, array)| speller(field, array, &json));
        let mut spellers: Vec<_> = spellers.collect::<Result<_>>()?;
        let nulls: Vec<_> = batch.columns().iter().map(Array::logical_nulls).collect();
        let (mut texts, mut out) = (vec![String::new(); fields.len()], Vec::new());
        for row in 0..batch.num_rows() {
            let is_null =
                |column: usize| nulls[column].as_ref().is_some_and(|nulls| nulls.is_null(row));
            let mut has_lines = false;
            for (column, text) in texts.iter_mut().enumerate() {
                text.clear();
                if !is_null(column) {
                    spellers[column](row, text)?;
                    has_lines |= text.bytes().any(|byte| matches!(byte, b'\n' | b'\r'));
                }
            }
            // Quotes set a row of nulls apart from an empty one, and a text of lines from stray quotes.
            let in_quotes = has_lines || (0..fields.len()).all(is_null);
            for (column, (text, field)) in texts.iter().zip(fields).enumerate() {
                match is_null(column) {
                    true if !in_quotes || has_empty_value(field.data_type()) => {
                        out.push(self.delimiter)
                    }
                    _ if field.data_type().is_string() => {
                        self.put(&self.guard(text), in_quotes, fields.len(), &mut out)
                    }
                    _ => self.put(text, in_quotes, fields.len(), &mut out),
                }
            }
            end_line(&mut out);
        }
        Ok(out)
    }
}

/// Takes the place of the last delimiter.
fn end_line(out: &mut [u8]) {
    if let Some(last) = out.last_mut() {
        *last = b'\n';
    }
}
