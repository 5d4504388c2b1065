//! What is done with a result: sorting it, cutting it, spreading a struct, and querying it again.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef, SortOptions};
use arrow_select::nullif::nullif;
use udaf_core::__runtime::names::{self, quote};
use udaf_core::engine::types::type_name;
use udaf_core::{Result, error};

use super::{Table, sort};
use crate::batch::Batch;
use crate::frame::Frame;

impl Table {
    /// The rows in ascending order of their keys, nulls first. All of a frame's columns count as keys.
    ///
    /// Rows with equal keys keep their order. It runs on as many threads as the query did.
    pub fn sorted(&self) -> Result<Self> {
        self.in_order(
            &(0..self.key_count).map(|key| (key, SortOptions::default())).collect::<Vec<_>>(),
        )
    }

    /// The rows in ascending order of these columns, nulls first. Ties keep their order.
    pub fn sort_by<'a>(&self, columns: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        self.by_name(columns, SortOptions::default())
    }

    /// Like [`sort_by`](Self::sort_by), descending with nulls last.
    pub fn sort_by_desc<'a>(&self, columns: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        self.by_name(columns, !SortOptions::default())
    }

    fn by_name<'a>(
        &self,
        columns: impl IntoIterator<Item = &'a str>,
        options: SortOptions,
    ) -> Result<Self> {
        let order = columns.into_iter().map(|name| Ok((self.position(name)?, options)));
        self.in_order(&order.collect::<Result<Vec<_>>>()?)
    }

    fn in_order(&self, order: &[sort::Key]) -> Result<Self> {
        if order.is_empty() || self.row_count() == 0 {
            return Ok(self.clone());
        }
        Ok(Self { rows: self.rows.sorted(order, self.threads)?, ..self.clone() })
    }

    /// The first rows. After a sort, a few are found without sorting the rest.
    #[must_use]
    pub fn head(&self, rows: usize) -> Self {
        let mut top = Self { rows: self.rows.head(rows), ..self.clone() };
        top.provenance.is_lossless &= rows >= self.row_count();
        top
    }

    /// Puts the fields of a struct column in its place, each as a column of its own name.
    pub fn spread(&self, column: &str) -> Result<Self> {
        let position = self.position(column)?;
        let mut fields: Vec<Field> =
            self.schema.fields().iter().map(|own| (**own).clone()).collect();
        let whole = fields.remove(position);
        let DataType::Struct(parts) = whole.data_type() else {
            let (name, found) = (quote(whole.name()), type_name(whole.data_type()));
            return Err(error!(Plan, "{name} cannot be spread: it is {found}, and not a struct"));
        };
        if let Some(part) =
            parts.iter().find(|part| fields.iter().any(|own| own.name() == part.name()))
        {
            let (name, whole) = (quote(part.name()), quote(whole.name()));
            return Err(error!(Plan, "{whole} cannot be spread: there is a column {name} already"));
        }
        let nullable = |part: &Arc<Field>| {
            (**part).clone().with_nullable(part.is_nullable() || whole.is_nullable())
        };
        fields.splice(position..position, parts.iter().map(nullable));
        let spread = |batch: &RecordBatch| {
            let (mut columns, rows) = (batch.columns().to_vec(), batch.num_rows());
            let whole = batch.column(position).as_struct();
            let mask = |part: &ArrayRef| match whole.nulls() {
                Some(nulls) => nullif(part, &BooleanArray::new(!nulls.inner(), None)),
                None => Ok(Arc::clone(part)),
            };
            let parts = whole.columns().iter().map(mask).collect::<Result<Vec<_>, _>>()?;
            columns.splice(position..=position, parts);
            Ok(Batch { columns, rows })
        };
        let batches = self.batches().iter().map(spread).collect::<Result<_>>()?;
        let mut table = self.with_rows(&Arc::new(Schema::new(fields)), batches)?;
        if position < self.key_count {
            table.key_count = self.key_count + parts.len() - 1;
        }
        Ok(table)
    }

    /// The rows as a frame, to filter them, as HAVING does, or to aggregate them again.
    pub fn to_frame(&self) -> Result<Frame> {
        let mut frame = Frame::from_batches(self.batches().iter().cloned())?;
        frame.provenance = self.provenance.as_input();
        Ok(frame.threads(self.threads))
    }

    fn position(&self, column: &str) -> Result<usize> {
        names::find("column", column, &names::of_fields(self.schema.fields()))
    }

    fn with_rows(&self, schema: &SchemaRef, parts: Vec<Batch>) -> Result<Self> {
        let table = Self::new(Arc::clone(schema), parts, self.key_count)?;
        Ok(Self { provenance: self.provenance.clone(), threads: self.threads, ..table })
    }
}
