//! Parquet, with row groups encoded on the threads that bring them.

use std::sync::{Arc, Mutex};

use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::Compression;
use parquet::errors::Result as ParquetResult;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use udaf_core::Result;

use super::Replacement;
use crate::batch::{Batch, Pending};
use crate::parallel::{lock, unlock};
use crate::place::parquet_error;

const ROW_GROUP_ROWS: usize = 1 << 17;
const ROW_GROUP_BYTES: usize = 8 << 20;
/// A result's keys seldom repeat, so the writer soon gives up hashing a column for its dictionary.
const DICTIONARY_BYTES: usize = 128 << 10;

pub(super) struct RowGroups {
    schema: SchemaRef,
    file: Mutex<SerializedFileWriter<Replacement>>,
    factory: ArrowRowGroupWriterFactory,
    pending: Mutex<Pending>,
}

impl RowGroups {
    pub(super) fn new(file: Replacement, schema: &SchemaRef) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_page_size_limit(DICTIONARY_BYTES)
            .build();
        let writer = ArrowWriter::try_new(file, Arc::clone(schema), Some(properties));
        let (file, factory) =
            writer.and_then(ArrowWriter::into_serialized_writer).map_err(parquet_error)?;
        Ok(Self {
            schema: Arc::clone(schema),
            file: Mutex::new(file),
            factory,
            pending: Mutex::default(),
        })
    }

    pub(super) fn write(&self, batch: Batch) -> Result<()> {
        let mut pending = lock(&self.pending);
        pending.push(batch);
        if !pending.has_reached(ROW_GROUP_ROWS, ROW_GROUP_BYTES) {
            return Ok(());
        }
        let full = std::mem::take(&mut *pending);
        drop(pending);
        self.append(full)
    }

    fn append(&self, mut pending: Pending) -> Result<()> {
        let Some(batch) = pending.take()? else { return Ok(()) };
        let append = || -> ParquetResult<()> {
            // The index matters only to encryption.
            let mut writers = self.factory.create_column_writers(0)?.into_iter();
            let mut chunks = Vec::new();
            for (field, column) in self.schema.fields().iter().zip(&batch.columns) {
                for (leaf, mut writer) in compute_leaves(field, column)?.iter().zip(&mut writers) {
                    writer.write(leaf)?;
                    chunks.push(writer.close()?);
                }
            }
            let mut file = lock(&self.file);
            let mut row_group = file.next_row_group()?;
            chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut row_group))?;
            row_group.close().map(drop)
        };
        append().map_err(parquet_error)
    }

    pub(super) fn finish(self) -> Result<Replacement> {
        let rest = std::mem::take(&mut *lock(&self.pending));
        self.append(rest)?;
        unlock(self.file).into_inner().map_err(parquet_error)
    }
}
