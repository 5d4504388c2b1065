//! State values: one buffer as compact bytes. `docs/stored-state.md` specifies the format.
//!
//! ```text
//! format (1) | fingerprint (8) | label length (1) | label | buffer | checksum (4)
//! ```

mod body;

use arrow_array::{Array, ArrayRef, BinaryArray};
use arrow_schema::{DataType, Field};
use twox_hash::XxHash64;

use self::body::{Encoding, describe};
use crate::names::quote;
use crate::types::nested::Offsets;
use crate::types::{format_cell, has_default, map_children};
use crate::{Result, Signature, Value, error, value};

const FORMAT: u8 = 1;
const CHECKSUM_BYTES: usize = 4;
const MOST_LABEL_BYTES: usize = 48;

#[derive(Clone)]
pub(crate) struct Packer {
    fingerprint: u64,
    /// The name and constants, so that a value that is refused can say whose it is.
    label: String,
    encoding: Encoding,
    /// The buffer's type, with a null standing for a default field that a value lacks.
    lenient_type: DataType,
}

impl Packer {
    pub(crate) fn new(signature: &Signature, constants: &[ArrayRef]) -> Result<Self> {
        let arguments: Vec<String> =
            signature.input.iter().map(|field| describe(field.data_type())).collect();
        let buffer = signature.buffer_type();
        let identity = format!(
            "{}/{}({}){}",
            signature.name,
            signature.version,
            arguments.join(","),
            describe(&buffer)
        );
        let mut identity = identity.into_bytes();
        for (constant, field) in constants.iter().zip(&signature.constants) {
            identity.extend(describe(field.data_type()).bytes());
            Encoding::of(field).write(&value::read(constant, 0)?, &mut identity)?;
        }
        let texts: Vec<String> =
            constants.iter().map(|constant| format_cell(constant, 0)).collect();
        let mut label = if texts.is_empty() {
            signature.name.clone()
        } else {
            format!("{}({})", signature.name, texts.join(", "))
        };
        label.truncate(label.floor_char_boundary(MOST_LABEL_BYTES));
        Ok(Self {
            fingerprint: XxHash64::oneshot(0, &identity),
            label,
            lenient_type: lenient(&buffer),
            encoding: Encoding::of(&Field::new("", buffer, false)),
        })
    }

    pub(crate) fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    pub(crate) fn has_made(&self, state: &[u8]) -> bool {
        state.get(1..).is_some_and(|rest| rest.starts_with(&self.fingerprint.to_le_bytes()))
    }

    /// One state value for each encoded buffer.
    pub(crate) fn pack(&self, buffers: &ArrayRef) -> Result<BinaryArray> {
        let mut offsets = Offsets::default();
        let mut bytes = Vec::new();
        for row in 0..buffers.len() {
            let start = bytes.len();
            bytes.push(FORMAT);
            bytes.extend(self.fingerprint.to_le_bytes());
            bytes.push(self.label.len() as u8);
            bytes.extend(self.label.bytes());
            self.encoding.write(&value::read(buffers, row)?, &mut bytes)?;
            bytes.extend(checksum(&bytes[start..]));
            offsets.push(bytes.len() - start)?;
        }
        Ok(BinaryArray::try_new(offsets.finish(), bytes.into(), None)?)
    }

    /// The reverse of `pack`.
    pub(crate) fn unpack<'a>(&self, states: impl Iterator<Item = &'a [u8]>) -> Result<ArrayRef> {
        let buffers: Vec<Value> =
            states.map(|state| self.unpack_one(state)).collect::<Result<_>>()?;
        value::build(&self.lenient_type, &buffers.iter().collect::<Vec<_>>())
    }

    fn unpack_one(&self, state: &[u8]) -> Result<Value> {
        let damaged = || error!(State, "the state value is damaged, or is not a state value");
        let (contents, stored) = state.split_last_chunk::<CHECKSUM_BYTES>().ok_or_else(damaged)?;
        let (&[format, ref fingerprint @ .., label_length], rest) =
            contents.split_first_chunk::<10>().ok_or_else(damaged)?;
        if *stored != checksum(contents) {
            return Err(damaged());
        }
        if format != FORMAT {
            return Err(error!(
                State,
                "the state value has format {format}, which needs a newer release"
            ));
        }
        let (label, mut body) = rest.split_at_checked(label_length.into()).ok_or_else(damaged)?;
        if *fingerprint != self.fingerprint.to_le_bytes() {
            let (theirs, ours) = (quote(&String::from_utf8_lossy(label)), quote(&self.label));
            return Err(match theirs == ours {
                true => error!(
                    State,
                    "the state value was made by {theirs} with other argument types, constants or \
                     another version of its buffer"
                ),
                false => error!(State, "the state value was made by {theirs}, not by {ours}"),
            });
        }
        self.encoding.read(&mut body).filter(|_| body.is_empty()).ok_or_else(damaged)
    }
}

fn checksum(bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
    (XxHash64::oneshot(0, bytes) as u32).to_le_bytes()
}

fn lenient(data_type: &DataType) -> DataType {
    map_children(data_type, |field| {
        field
            .clone()
            .with_data_type(lenient(field.data_type()))
            .with_nullable(field.is_nullable() || has_default(field))
    })
}
