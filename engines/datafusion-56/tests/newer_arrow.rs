//! A program whose DataFusion and Arrow are newer than ours.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::{ArrowArrayStreamReader, FFI_ArrowArrayStream};
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, Float64Array, RecordBatch, RecordBatchIterator, StringArray};
use datafusion::datasource::MemTable;
use datafusion::prelude::*;
use udaf::Frame;
use udaf::arrow::array as ours;
use udaf::engine::c;

fn stream_of(batches: Vec<RecordBatch>) -> FFI_ArrowArrayStream {
    let schema = batches[0].schema();
    FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches.into_iter().map(Ok), schema)))
}

fn read(export: impl FnOnce(*mut std::ffi::c_void)) -> Vec<RecordBatch> {
    let mut stream = FFI_ArrowArrayStream::empty();
    export((&raw mut stream).cast());
    ArrowArrayStreamReader::try_new(stream).unwrap().map(Result::unwrap).collect()
}

fn newer(batches: Vec<ours::RecordBatch>) -> Vec<RecordBatch> {
    let schema = batches[0].schema();
    let reader = ours::RecordBatchIterator::new(batches.into_iter().map(Ok), schema);
    // SAFETY: the stream is empty.
    read(|stream| unsafe { c::export_stream(reader, stream) })
}

fn older(batches: Vec<RecordBatch>) -> Vec<ours::RecordBatch> {
    if batches.is_empty() {
        return Vec::new();
    }
    let mut stream = stream_of(batches);
    // SAFETY: the stream was just made.
    unsafe { c::import_stream((&raw mut stream).cast()) }.unwrap().map(Result::unwrap).collect()
}

#[tokio::test]
async fn conformance() {
    for (partitions, rows) in [(1, 8192), (8, 1)] {
        for case in udaf_conformance::cases() {
            let config = SessionConfig::new().with_target_partitions(partitions).with_batch_size(rows);
            let (context, parts) = (SessionContext::new_with_config(config), newer(case.batches()));
            let table = MemTable::try_new(parts[0].schema(), parts.into_iter().map(|own| vec![own]).collect());
            context.register_table("t", Arc::new(table.unwrap())).unwrap();
            udaf_datafusion::register(&context, &udaf_conformance::registry()).unwrap();
            let outcome = async { context.sql(&case.sql("t")).await?.collect().await }.await;
            case.check("DataFusion 56", outcome.map(older).map_err(|error| error.to_string()));
        }
    }
}

#[test]
fn a_frame_takes_batches_and_a_table_gives_them_without_a_copy() {
    let keys: ArrayRef = Arc::new(StringArray::from(vec!["a", "b", "a"]));
    let numbers = Float64Array::from(vec![1.0, 5.0, 2.0]);
    let batch = RecordBatch::try_from_iter([("k", keys), ("x", Arc::new(numbers.clone()))]).unwrap();
    let through = |query: fn(Frame) -> udaf::Result<udaf::Table>| {
        let mut stream = stream_of(vec![batch.clone()]);
        // SAFETY: the stream was just made.
        let table = query(unsafe { Frame::from_c_stream((&raw mut stream).cast()) }.unwrap()).unwrap();
        // SAFETY: the stream is empty.
        let batches = read(|stream| unsafe { table.to_c_stream(stream) });
        batches[0].column(1).as_primitive::<Float64Type>().values().clone()
    };
    let means = through(|frame| frame.group_by(["k"]).agg([udaf::functions::avg().of(["x"])]).collect()?.sorted());
    assert_eq!(means, [1.5, 5.0]);
    assert_eq!(through(|frame| frame.collect()).as_ptr(), numbers.values().as_ptr());
}
