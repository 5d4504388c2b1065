//! Arrow files and streams: compressed, empty and damaged.

use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use udaf::Result;
use udaf::arrow::array::RecordBatch;
use udaf::arrow::compute::cast;
use udaf::arrow::datatypes::DataType;
use udaf::functions::{count, sum};
use udaf::prelude::*;
use udaf_runtime::__testing::Tuning;

use crate::allocation::allocations;
use crate::support::{Folder, assert_fails, batch, column, lines, results, texts};

/// As a file and as a stream, each with LZ4 and with Zstandard.
fn encodings(rows: &RecordBatch, copies: usize) -> Result<Vec<Vec<u8>>> {
    let mut all = Vec::new();
    for codec in [CompressionType::LZ4_FRAME, CompressionType::ZSTD] {
        let options = IpcWriteOptions::default().try_with_compression(Some(codec))?;
        let schema = rows.schema_ref();
        let mut file = FileWriter::try_new_with_options(Vec::new(), schema, options.clone())?;
        let mut stream = StreamWriter::try_new_with_options(Vec::new(), schema, options)?;
        (0..copies).try_for_each(|_| file.write(rows).and_then(|()| stream.write(rows)))?;
        all.extend([file.into_inner()?, stream.into_inner()?]);
    }
    Ok(all)
}

#[test]
fn data_that_packs_very_well_is_not_taken_for_damage() -> Result<()> {
    let folder = Folder::new();
    let dictionary = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
    let keys = cast(&texts(vec!["a"; 100_000]), &dictionary)?;
    for bytes in encodings(&batch([("k", keys), ("x", column(vec![3i64; 100_000]))]), 2)? {
        let rows = Frame::read(folder.file("a.arrow", bytes))?;
        assert_eq!(results(&rows.group_by(["k"]).agg([sum().of(["x"])])), ["a|600000"]);
    }
    Ok(())
}

#[test]
fn no_changed_byte_allocates_much_or_changes_the_count() -> Result<()> {
    let folder = Folder::new();
    for whole in encodings(&batch([("x", column([7i64; 100]))]), 3)? {
        let mut refusals = 0;
        for (position, mask) in (0..whole.len()).flat_map(|at| [(at, 1), (at, 0x40)]) {
            let mut bytes = whole.clone();
            bytes[position] ^= mask;
            let path = folder.file("a.arrow", bytes);
            let (_, allocated) = allocations(|| {
                let Ok(rows) = Frame::read(&path).map(|rows| rows.threads(1)) else { return };
                let counted = rows.agg([count().of([])]).collect().map(|table| lines(&table));
                let decoded = rows.collect().map(|table| vec![table.row_count().to_string()]);
                refusals += usize::from(decoded.is_err());
                for count in [counted, decoded].into_iter().flatten() {
                    assert_eq!(count, ["300"], "byte {position}");
                }
            });
            assert!(allocated < 32 << 20, "{allocated} bytes for byte {position}");
        }
        assert!(refusals > 100, "{refusals}");
    }
    Ok(())
}

#[test]
fn a_second_stream_in_one_file_is_not_dropped() -> Result<()> {
    let folder = Folder::new();
    let twice = encodings(&batch([("x", column([1]))]), 1)?[1].repeat(2);
    assert_fails(Frame::read(folder.file("a.arrows", twice))?.collect(), &["a.arrows", "follows"]);
    Ok(())
}

#[test]
fn only_a_file_with_rows_goes_into_the_record_of_a_state() -> Result<()> {
    let folder = Folder::new();
    for (rows, copies, recorded) in [(0, 0, 0), (0, 2, 0), (1, 1, 1)] {
        for bytes in encodings(&batch([("x", column(0..rows))]), copies)? {
            let query = Frame::read(folder.file("a.arrow", bytes))?.agg([count().of([])]);
            assert_eq!(query.partial()?.contributions().count(), recorded);
        }
    }
    Ok(())
}

#[test]
fn batches_of_any_size_keep_their_order_and_their_own_dictionaries() -> Result<()> {
    let dictionary = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
    let (mut batches, mut expected) = (Vec::new(), Vec::new());
    for (index, rows) in [3, 0, 25, 40, 1, 1, 8, 9, 0].into_iter().enumerate() {
        let keys = cast(&column(vec![index.to_string(); rows]), &dictionary)?;
        batches.push(batch([("k", keys), ("x", column(0..rows as i64))]));
        expected.extend((0..rows).map(|row| format!("{index}|{row}")));
    }
    let options = IpcWriteOptions::default().try_with_compression(Some(CompressionType::ZSTD))?;
    let mut stream = StreamWriter::try_new_with_options(Vec::new(), &batches[0].schema(), options)?;
    batches.iter().try_for_each(|rows| stream.write(rows))?;
    let folder = Folder::new();
    let rows = Frame::read(folder.file("a.arrows", stream.into_inner()?))?;
    let rows = rows.tuned(&Tuning { task_rows: 8, ..Tuning::default() });
    for threads in [1, 4] {
        assert_eq!(lines(&rows.threads(threads).collect()?), expected);
    }
    Ok(())
}
