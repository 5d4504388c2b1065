//! Parquet files.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_schema::{DataType, Schema, SchemaRef};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Encoding;
use udaf_core::__private::catch_panic;
use udaf_core::Result;

use super::binary::BinaryScan;
use super::{Task, Tasks};
use crate::batch::Batch;
use crate::place::{InFile, parquet_error};

const PARQUET_BATCH_ROWS: usize = 1 << 14;

pub(super) fn inspect(path: &Path) -> Result<(SchemaRef, bool)> {
    let footer = footer(path)?;
    Ok((Arc::clone(footer.schema()), footer.metadata().file_metadata().num_rows() == 0))
}

fn footer(path: &Path) -> Result<ArrowReaderMetadata> {
    ArrowReaderMetadata::load(&File::open(path)?, ArrowReaderOptions::new()).map_err(parquet_error)
}

impl<'a> BinaryScan<'a> {
    /// One task for each row group.
    pub(super) fn parquet_tasks(self) -> Result<Tasks<'a>> {
        let footer = catch_panic(|| footer(self.path))?;
        self.check_unchanged(footer.schema())?;
        let footer = self.sole_key.and_then(|key| with_dictionary(&footer, key)).unwrap_or(footer);
        let mask = ProjectionMask::roots(footer.parquet_schema(), self.columns);
        let Self { path, size, .. } = self;
        let row_groups = footer.metadata().num_row_groups();
        Ok(Box::new((0..row_groups).map(move |row_group| {
            let (footer, mask) = (footer.clone(), mask.clone());
            Ok(Task::new(size.div_ceil(row_groups as u64), move |sink| {
                let open = || {
                    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
                        File::open(path)?,
                        footer,
                    );
                    builder
                        .with_projection(mask)
                        .with_row_groups(vec![row_group])
                        .with_batch_size(PARQUET_BATCH_ROWS)
                        .build()
                        .map_err(parquet_error)
                };
                let mut reader = catch_panic(open).in_file(path)?;
                while let Some(batch) =
                    catch_panic(|| Ok(reader.next().transpose()?)).in_file(path)?
                {
                    sink(Batch::from(&batch))?;
                }
                Ok(())
            }))
        })))
    }
}

/// Reads a string column as the dictionary that it is stored as, if entries repeat enough to pay.
fn with_dictionary(footer: &ArrowReaderMetadata, column: usize) -> Option<ArrowReaderMetadata> {
    let mut fields = footer.schema().fields().to_vec();
    let stored = footer.parquet_schema();
    let leaf =
        (0..stored.num_columns()).find(|&leaf| stored.get_column_root_idx(leaf) == column)?;
    let pays = footer.metadata().row_groups().iter().map(|row_group| row_group.column(leaf)).all(
        |chunk| {
            let has_plain_pages =
                chunk.page_encoding_stats_mask().is_some_and(|pages| pages.is_set(Encoding::PLAIN));
            let entry_bytes = chunk
                .dictionary_page_offset()
                .map(|start| chunk.data_page_offset().saturating_sub(start));
            !has_plain_pages && entry_bytes.is_some_and(|bytes| bytes < chunk.compressed_size() / 2)
        },
    );
    if !pays || !fields[column].data_type().is_string() {
        return None;
    }
    fields[column] =
        Arc::new(fields[column].as_ref().clone().with_data_type(DataType::Dictionary(
            Box::new(DataType::Int32),
            Box::new(DataType::Utf8),
        )));
    ArrowReaderMetadata::try_new(
        Arc::clone(footer.metadata()),
        ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields))),
    )
    .ok()
}
