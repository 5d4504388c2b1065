//! Arrow batches: in memory, or from a stream that can be read once.

use std::sync::{Arc, Mutex};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{Field, SchemaRef};
use udaf_core::__runtime::names::quote;
use udaf_core::engine::types::type_name;
use udaf_core::{Result, error};

use super::{Request, Scan, Source, SourceColumn, Task, Tasks};
use crate::batch::Batch;
use crate::contribution::{Contribution, Ledger};
use crate::parallel::lock;

pub(crate) struct MemorySource {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl MemorySource {
    pub(crate) fn new(schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<Self> {
        let mut fields: Vec<Field> =
            schema.fields().iter().map(|field| field.as_ref().clone()).collect();
        for (index, batch) in batches.iter().enumerate() {
            check_schema(&schema, index, batch)?;
            fields.iter_mut().zip(batch.schema_ref().fields()).for_each(|(field, own)| {
                field.set_nullable(field.is_nullable() || own.is_nullable())
            });
        }
        Ok(Self { schema: Arc::new(arrow_schema::Schema::new(fields)), batches })
    }
}

fn check_schema(schema: &SchemaRef, index: usize, batch: &RecordBatch) -> Result<()> {
    let (wanted, found) = (schema.fields(), batch.schema_ref().fields());
    if wanted.len() != found.len() {
        return Err(error!(
            Data,
            "batch {index} has {} columns, but the first has {}",
            found.len(),
            wanted.len()
        ));
    }
    let describe = |field: &Field| {
        format!(
            "{} ({}, as {})",
            quote(field.name()),
            type_name(field.data_type()),
            field.data_type()
        )
    };
    match wanted.iter().zip(found).find(|(wanted, found)| {
        wanted.name() != found.name() || wanted.data_type() != found.data_type()
    }) {
        Some((wanted, found)) => Err(error!(
            Data,
            "batch {index} has the column {} where the first has {}",
            describe(found),
            describe(wanted)
        )),
        None => Ok(()),
    }
}

fn columns_of(schema: &SchemaRef) -> Vec<SourceColumn> {
    schema.fields().iter().map(|field| field.as_ref().clone().into()).collect()
}

/// Cuts large batches and gathers small ones, so that each task has about the rows asked for.
fn tasks_of<'a>(
    batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'a,
    columns: Vec<usize>,
    task_rows: usize,
) -> Tasks<'a> {
    let mut slices = batches.flat_map(move |batch| -> Vec<Result<Batch>> {
        match batch {
            Ok(batch) => Batch {
                columns: columns.iter().map(|&index| Arc::clone(batch.column(index))).collect(),
                rows: batch.num_rows(),
            }
            .slices(task_rows)
            .map(Ok)
            .collect(),
            Err(error) => vec![Err(error)],
        }
    });
    Box::new(std::iter::from_fn(move || {
        let (mut gathered, mut rows) = (Vec::new(), 0);
        while rows * 2 < task_rows {
            match slices.next() {
                Some(Ok(slice)) => {
                    rows += slice.rows;
                    gathered.push(slice);
                }
                Some(Err(error)) => return Some(Err(error)),
                None => break,
            }
        }
        (rows > 0).then(|| {
            Ok(Task::new(rows as u64, move |sink| gathered.into_iter().try_for_each(sink)))
        })
    }))
}

impl Source for MemorySource {
    fn columns(&self) -> Vec<SourceColumn> {
        columns_of(&self.schema)
    }

    fn scan(&self, request: Request) -> Result<Scan<'_>> {
        let rows = self.batches.iter().map(|batch| batch.num_rows() as u64).sum();
        let tasks =
            tasks_of(self.batches.iter().cloned().map(Ok), request.columns, request.task_rows);
        let tasks: Vec<_> = tasks.collect();
        Ok(Scan {
            task_count: Some(tasks.len()),
            tasks: Box::new(tasks.into_iter()),
            weight: Some(rows),
        })
    }

    fn contributions(&self, _: &Ledger, _: usize) -> Result<Vec<Contribution>> {
        Ok(self
            .batches
            .iter()
            .any(|batch| batch.num_rows() > 0)
            .then(Contribution::unlabelled)
            .into_iter()
            .collect())
    }
}

pub(crate) struct StreamSource {
    schema: SchemaRef,
    reader: Mutex<Option<Box<dyn RecordBatchReader + Send>>>,
}

impl StreamSource {
    pub(crate) fn new(reader: impl RecordBatchReader + Send + 'static) -> Self {
        Self { schema: reader.schema(), reader: Mutex::new(Some(Box::new(reader))) }
    }
}

impl Source for StreamSource {
    fn is_stream(&self) -> bool {
        true
    }

    fn columns(&self) -> Vec<SourceColumn> {
        columns_of(&self.schema)
    }

    fn scan(&self, request: Request) -> Result<Scan<'_>> {
        let reader = lock(&self.reader).take().ok_or_else(|| {
            error!(Plan, "this frame's stream has been read; collect it to use it twice")
        })?;
        let batches = reader.enumerate().map(|(index, batch)| {
            let batch = batch?;
            check_schema(&self.schema, index, &batch).map(|()| batch)
        });
        Ok(Scan {
            tasks: tasks_of(batches, request.columns, request.task_rows),
            weight: None,
            task_count: None,
        })
    }

    fn contributions(&self, _: &Ledger, _: usize) -> Result<Vec<Contribution>> {
        Ok(vec![Contribution::unlabelled()])
    }
}
