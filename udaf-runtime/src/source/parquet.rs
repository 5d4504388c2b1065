//! Parquet files.

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Once};

use arrow_schema::{DataType, Fields, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::{Encoding, Type};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use udaf_core::Result;
use udaf_core::engine::catch_panic;

use super::binary::{BinaryScan, FileSummary};
use super::{Task, Tasks, decimal_bytes, int96};
use crate::batch::{Batch, Need};
use crate::place::{InFile, parquet_error};

pub(super) const BATCH_ROWS: usize = 1 << 13;

fn row_count(row_group: &RowGroupMetaData) -> usize {
    row_group.num_rows().try_into().unwrap_or(0)
}

/// How row groups are cut into tasks, so that a few large ones still keep every thread busy.
#[derive(Clone, Copy)]
pub(super) struct Cuts {
    pub(super) most_parts: usize,
    pub(super) least_rows: usize,
}

impl Cuts {
    pub(super) fn parts(self, rows: usize) -> usize {
        (rows / self.least_rows).clamp(1, self.most_parts)
    }
}

pub(super) fn inspect(path: &Path) -> Result<FileSummary> {
    let (footer, fine) = footers(path)?;
    let schema = Arc::clone(fine.as_ref().unwrap_or(&footer).schema());
    let stored = footer.parquet_schema();
    let int96_leaves = (0..stored.num_columns())
        .filter(|&leaf| stored.column(leaf).physical_type() == Type::INT96);
    let row_groups = footer.metadata().row_groups();
    let is_full = |leaf: &usize| {
        let has_no_nulls = |rows: &RowGroupMetaData| {
            rows.column(*leaf).statistics().and_then(|known| known.null_count_opt()) == Some(0)
        };
        stored.get_column_root(*leaf).is_primitive() && row_groups.iter().all(has_no_nulls)
    };
    let full_leaves = (0..stored.num_columns()).filter(is_full);
    Ok(FileSummary {
        full_columns: full_leaves.map(|leaf| stored.get_column_root_idx(leaf)).collect(),
        row_groups: Some(row_groups.iter().map(row_count).collect()),
        schema,
        is_empty: footer.metadata().file_metadata().num_rows() == 0,
        int96_columns: int96_leaves.map(|leaf| stored.get_column_root_idx(leaf)).collect(),
    })
}

/// The footer to read by, and a second if INT96 columns have to be read in nanoseconds too.
fn footers(path: &Path) -> Result<(ArrowReaderMetadata, Option<ArrowReaderMetadata>)> {
    let footer = ArrowReaderMetadata::load(&File::open(path)?, ArrowReaderOptions::new());
    let footer = footer.map_err(parquet_error)?;
    Ok(match int96::in_microseconds(&footer) {
        Some(fields) => {
            (retyped(&footer, fields)?, Some(footer).filter(|own| !int96::is_from_spark(own)))
        }
        None => (footer, None),
    })
}

fn retyped(footer: &ArrowReaderMetadata, fields: Fields) -> Result<ArrowReaderMetadata> {
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(Arc::clone(footer.metadata()), options).map_err(parquet_error)
}

/// glibc gives a row group's pages back to the system, and faults them in again for the next, until
/// the process has once freed a larger block. That took a fifth of a scan. The block is never touched.
/// See M_MMAP_THRESHOLD in <https://man7.org/linux/man-pages/man3/mallopt.3.html>.
fn keep_freed_pages() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20))));
}

impl<'a> BinaryScan<'a> {
    pub(super) fn parquet_tasks(self, cuts: Cuts) -> Result<Tasks<'a>> {
        keep_freed_pages();
        let (footer, fine) = catch_panic(|| footers(self.path))?;
        self.check_unchanged(fine.as_ref().unwrap_or(&footer).schema())?;
        let differs = |fine: &ArrowReaderMetadata| {
            self.columns
                .iter()
                .any(|&column| fine.schema().field(column) != footer.schema().field(column))
        };
        let fine = fine.filter(differs);
        let footer = self.with_cheapest_strings(footer);
        let own_type = |&column: &usize| footer.schema().field(column).data_type().clone();
        let own_types: Arc<[DataType]> = self.columns.iter().map(own_type).collect();
        let footer = decimal_bytes::as_bytes(&footer, &self.columns).unwrap_or(footer);
        let mask = ProjectionMask::roots(footer.parquet_schema(), self.columns);
        let Self { path, size, .. } = self;
        let parts = |(row_group, rows): (usize, usize)| {
            let parts = cuts.parts(rows);
            let each = rows / parts;
            (0..parts).map(move |part| (row_group, part * each, (part + 1 < parts).then_some(each)))
        };
        let row_groups = footer.metadata().row_groups().iter().map(row_count);
        let parts: Vec<_> = row_groups.enumerate().flat_map(parts).collect();
        let weight = size.div_ceil(parts.len().max(1) as u64);
        Ok(Box::new(parts.into_iter().map(move |(row_group, start, limit)| {
            let (footer, fine, mask) = (footer.clone(), fine.clone(), mask.clone());
            let own_types = Arc::clone(&own_types);
            Ok(Task::new(weight, move |sink| {
                let open = |footer| {
                    let mut reader = ParquetRecordBatchReaderBuilder::new_with_metadata(
                        File::open(path)?,
                        footer,
                    )
                    .with_projection(mask.clone())
                    .with_row_groups(vec![row_group])
                    .with_batch_size(BATCH_ROWS);
                    if start > 0 {
                        reader = reader.with_offset(start);
                    }
                    if let Some(rows) = limit {
                        reader = reader.with_limit(rows);
                    }
                    reader.build().map_err(parquet_error)
                };
                let readers = catch_panic(|| Ok((open(footer)?, fine.map(open).transpose()?)));
                let (mut reader, mut fine) = readers.in_file(path)?;
                let mut next = || {
                    let Some(batch) = reader.next().transpose()? else { return Ok(None) };
                    let mut batch = Batch::from(&batch);
                    for (column, own) in batch.columns.iter_mut().zip(own_types.iter()) {
                        *column = decimal_bytes::restored(column, own);
                    }
                    if let Some(fine) = fine.as_mut().and_then(Iterator::next).transpose()? {
                        for (column, fine) in batch.columns.iter_mut().zip(fine.columns()) {
                            *column = int96::exact(column, fine)?;
                        }
                    }
                    Ok(Some(batch))
                };
                while let Some(batch) = catch_panic(&mut next).in_file(path)? {
                    sink(batch)?;
                }
                Ok(())
            }))
        })))
    }

    /// Leaves strings as the dictionaries or in the pages that hold them, where the query allows it.
    fn with_cheapest_strings(&self, footer: ArrowReaderMetadata) -> ArrowReaderMetadata {
        let mut fields = footer.schema().fields().to_vec();
        for (&column, &need) in self.columns.iter().zip(&self.needs) {
            let layout = match need {
                _ if need == Need::Plain || !fields[column].data_type().is_string() => continue,
                _ if dictionary_pays(&footer, column) => {
                    DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8))
                }
                Need::Values | Need::Validity => DataType::Utf8View,
                _ => continue,
            };
            fields[column] = Arc::new(fields[column].as_ref().clone().with_data_type(layout));
        }
        retyped(&footer, fields.into()).unwrap_or(footer)
    }
}

/// Whether a column is all dictionary pages, whose entries repeat enough.
fn dictionary_pays(footer: &ArrowReaderMetadata, column: usize) -> bool {
    let stored = footer.parquet_schema();
    let pays = |chunk: &ColumnChunkMetaData| {
        let has_plain_pages =
            chunk.page_encoding_stats_mask().is_some_and(|pages| pages.is_set(Encoding::PLAIN));
        let entry_bytes = chunk
            .dictionary_page_offset()
            .map(|start| chunk.data_page_offset().saturating_sub(start));
        !has_plain_pages && entry_bytes.is_some_and(|bytes| bytes < chunk.compressed_size() / 2)
    };
    (0..stored.num_columns()).find(|&leaf| stored.get_column_root_idx(leaf) == column).is_some_and(
        |leaf| footer.metadata().row_groups().iter().all(|rows| pays(rows.column(leaf))),
    )
}
