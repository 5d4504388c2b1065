//! Arrow IPC: one batch as a stream in memory, and a reader for bytes that may be damaged.

mod lengths;
mod medium;
mod reader;

use std::sync::Arc;

use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{Field, Schema};
use udaf_core::{Result, error};

pub(crate) use self::medium::Medium;
pub(crate) use self::reader::{Encoded, Reader};
use crate::batch::Batch;

pub(crate) fn to_bytes(batch: Batch) -> Result<Vec<u8>> {
    let fields =
        batch.columns.iter().map(|column| Field::new("", column.data_type().clone(), true));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let mut writer =
        StreamWriter::try_new(Vec::with_capacity(batch.bytes() * 9 / 8 + 4096), &schema)?;
    writer.write(&batch.with_schema(&schema)?)?;
    Ok(writer.into_inner()?)
}

/// For bytes that this process wrote. It copies nothing, and checks less than a [`Reader`].
pub(crate) fn from_bytes(bytes: Vec<u8>) -> Result<Batch> {
    let batch = StreamDecoder::new().decode(&mut Buffer::from_vec(bytes))?;
    batch
        .as_ref()
        .map(Batch::from)
        .ok_or_else(|| error!(Data, "an Arrow stream ends before its batch"))
}
