//! Batches as JSON Lines.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, Float64Array, RecordBatch, StringArray};
use arrow_json::writer::{Encoder, EncoderFactory, EncoderOptions, LineDelimited, NullableEncoder};
use arrow_schema::{ArrowError, DataType, FieldRef};
use udaf_core::Result;
use udaf_core::engine::value::format_cell;

pub(super) fn encoder_options() -> EncoderOptions {
    EncoderOptions::default().with_explicit_nulls(true).with_encoder_factory(Arc::new(Spellings))
}

pub(super) fn json_lines(batch: &RecordBatch) -> Result<Vec<u8>> {
    let builder = arrow_json::WriterBuilder::new()
        .with_explicit_nulls(true)
        .with_encoder_factory(Arc::new(Spellings));
    let mut writer = builder.build::<_, LineDelimited>(Vec::new());
    writer.write(batch)?;
    Ok(writer.into_inner())
}

/// What JSON has no spelling for. Arrow would write a NaN as null, and refuse a map of numbers.
#[derive(Debug)]
struct Spellings;

impl EncoderFactory for Spellings {
    fn make_default_encoder<'a>(
        &self,
        _: &'a FieldRef,
        array: &'a dyn Array,
        options: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let encoder: Box<dyn Encoder + 'a> = match (array.data_type(), array.as_map_opt()) {
            (DataType::Float32 | DataType::Float64, _) => {
                let floats = arrow_cast::cast(array, &DataType::Float64)?
                    .as_primitive::<Float64Type>()
                    .clone();
                if floats.values().iter().all(|value| value.is_finite()) {
                    return Ok(None);
                }
                Box::new(Floats(floats))
            }
            (DataType::Timestamp(..), _) => match super::zoned::texts(array) {
                Ok(Some(texts)) => Box::new(Quoted(texts)),
                Ok(None) => return Ok(None),
                Err(error) => return Err(ArrowError::ExternalError(error.into())),
            },
            (_, Some(map)) if !map.key_type().is_string() => {
                let DataType::Struct(fields) = map.entries().data_type() else { return Ok(None) };
                Box::new(Entries {
                    map,
                    keys: arrow_json::writer::make_encoder(&fields[0], map.keys(), options)?,
                    values: arrow_json::writer::make_encoder(&fields[1], map.values(), options)?,
                })
            }
            _ => return Ok(None),
        };
        Ok(Some(NullableEncoder::new(encoder, array.nulls().cloned())))
    }
}

/// Texts that need no escapes.
struct Quoted(StringArray);

impl Encoder for Quoted {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        out.extend(format!("\"{}\"", self.0.value(row)).bytes());
    }
}

struct Floats(Float64Array);

impl Encoder for Floats {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        let text = format_cell(&self.0, row);
        out.extend(
            if self.0.value(row).is_finite() { text } else { format!("\"{text}\"") }.bytes(),
        );
    }
}

struct Entries<'a> {
    map: &'a arrow_array::MapArray,
    keys: NullableEncoder<'a>,
    values: NullableEncoder<'a>,
}

impl Encoder for Entries<'_> {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        let offsets = self.map.value_offsets();
        out.push(b'{');
        for (index, entry) in (offsets[row] as usize..offsets[row + 1] as usize).enumerate() {
            let mut key = Vec::new();
            self.keys.encode(entry, &mut key);
            let key = String::from_utf8_lossy(&key);
            let key = if key.starts_with('"') {
                key
            } else {
                serde_json::Value::from(key).to_string().into()
            };
            out.extend(format!("{}{key}:", if index > 0 { "," } else { "" }).bytes());
            if self.values.is_null(entry) {
                out.extend(b"null")
            } else {
                self.values.encode(entry, out)
            }
        }
        out.push(b'}');
    }
}
