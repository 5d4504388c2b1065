//! What Parquet and Arrow files share: they carry their own types.

use std::path::Path;

use arrow_schema::SchemaRef;
use udaf_core::{Result, error};

use crate::batch::Need;

pub(super) struct FileSummary {
    pub(super) schema: SchemaRef,
    /// Whether the file is known to have no rows.
    pub(super) is_empty: bool,
    /// The positions of the columns that are Parquet's INT96, or hold it.
    pub(super) int96_columns: Vec<usize>,
    /// The positions of the columns that the file says have no nulls.
    pub(super) full_columns: Vec<usize>,
    /// The rows of each row group.
    pub(super) row_groups: Option<Vec<usize>>,
}

pub(super) struct BinaryScan<'a> {
    pub(super) path: &'a Path,
    pub(super) size: u64,
    pub(super) schema: &'a SchemaRef,
    /// Positions in the file, ascending.
    pub(super) columns: Vec<usize>,
    /// One for each of the columns.
    pub(super) needs: Vec<Need>,
}

impl BinaryScan<'_> {
    pub(super) fn check_unchanged(&self, schema: &SchemaRef) -> Result<()> {
        if schema.fields() == self.schema.fields() {
            Ok(())
        } else {
            Err(error!(Data, "its columns have changed since it was opened"))
        }
    }
}
