//! Parquet files that differ from each other, are old, or are damaged.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::data_type::{Int96, Int96Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use udaf::arrow::array::{ArrayRef, Decimal128Array};
use udaf::arrow::compute::cast;
use udaf::arrow::datatypes::{DataType, TimeUnit};
use udaf::chrono::{DateTime, NaiveDateTime, Timelike, Utc};
use udaf::prelude::*;
use udaf::{Files, Result};

use super::ask;
use crate::support::{Folder, assert_fails, column, frame, texts};

fn parts<const N: usize>(frames: [Frame; N]) -> Folder {
    let folder = Folder::new();
    for (index, rows) in frames.iter().enumerate() {
        rows.write(folder.path(&format!("{index}.parquet"))).unwrap();
    }
    folder
}

fn of_columns<const N: usize>(columns: [ArrayRef; N]) -> Folder {
    parts(columns.map(|values| frame([("v", values)])))
}

#[test]
fn a_column_or_a_field_that_was_added_is_null_in_older_rows() -> Result<()> {
    let folder =
        parts([frame([("k", column([1]))]), frame([("tip", column([5])), ("k", column([2]))])]);
    assert_eq!(ask(folder.path(""), "sum tip by k")?, ["1|NULL", "2|5"]);
    let structs = of_columns([column([(1,)]), column([(2, 5)])]);
    assert_eq!(ask(structs.path(""), "sum v._2 by v._1")?, ["1|NULL", "2|5"]);
    let lists = of_columns([column([vec![(1,)]]), column([vec![(2, 5)]])]);
    assert_eq!(ask(lists.path(""), "collect_list v")?, ["[[{1, NULL}], [{2, 5}]]"]);
    Ok(())
}

#[test]
fn types_that_differ_by_file_are_exact_or_refused() -> Result<()> {
    const ODD: i64 = (1 << 53) + 1;
    assert_eq!(ask(of_columns([column([2i64]), column([0.5])]).path(""), "sum v")?, ["2.5"]);
    let mixed = of_columns([column([ODD]), column([0.5])]);
    assert_fails(
        ask(mixed.path(""), "max v"),
        &["0.parquet", "`v`", "9007199254740993", "`column_type`"],
    );
    let rounding = Files::new([mixed.path("")]).column_type("v", DataType::Float64);
    assert_eq!(ask(rounding, "max v")?, ["9007199254740992.0"]);
    let nested = of_columns([column([(ODD,)]), column([(0.5,)])]);
    assert_fails(ask(nested.path(""), "max v._1"), &["9007199254740993"]);
    let signs = of_columns([column([-1i64]), column([u64::MAX])]);
    assert_eq!(ask(signs.path(""), "sum v")?, ["18446744073709551614"]);
    assert_eq!(ask(of_columns([texts([]), column([7])]).path(""), "sum v")?, ["7"]);

    let times = |nanos: i64| {
        let ticks =
            |ticks: i64, unit| cast(&column([ticks]), &DataType::Timestamp(unit, None)).unwrap();
        of_columns([
            ticks(253_402_214_400_000_000, TimeUnit::Microsecond),
            ticks(nanos, TimeUnit::Nanosecond),
        ])
    };
    let both = "[9999-12-31 00:00:00, 1970-01-01 00:00:00.000001]";
    assert_eq!(ask(times(1000).path(""), "collect_list v")?, [both]);
    assert_fails(ask(times(1).path(""), "max v"), &["1.parquet", "`v`", "too fine"]);
    Ok(())
}

/// A day since 4713 BC, and the nanoseconds within it.
fn write_int96(path: &Path, writer: &str, times: &[&str]) {
    let value = |text: &&str| {
        let time: NaiveDateTime = text.parse().unwrap();
        let nanos = u64::from(time.num_seconds_from_midnight()) * 1_000_000_000
            + u64::from(time.nanosecond());
        let day = time.date().to_epoch_days() + 2_440_588;
        Int96::from(vec![nanos as u32, (nanos >> 32) as u32, day as u32])
    };
    let schema = parse_message_type("message m { required int96 t; }").unwrap();
    let marks = vec![KeyValue::new(format!("{writer}.version"), "1".to_owned())];
    let properties = WriterProperties::builder().set_key_value_metadata(Some(marks)).build();
    let mut file = SerializedFileWriter::new(
        File::create(path).unwrap(),
        Arc::new(schema),
        Arc::new(properties),
    )
    .unwrap();
    let mut rows = file.next_row_group().unwrap();
    let mut column = rows.next_column().unwrap().unwrap();
    column
        .typed::<Int96Type>()
        .write_batch(&times.iter().map(value).collect::<Vec<_>>(), None, None)
        .unwrap();
    column.close().and_then(|()| rows.close()).and_then(|_| file.close()).unwrap();
}

#[test]
fn int96_timestamps_read_as_they_were_written() -> Result<()> {
    #[derive(Row)]
    struct Instant {
        t: DateTime<Utc>,
    }
    let folder = Folder::new();
    let (path, fine, far) =
        (folder.path("a.parquet"), "2024-05-01T00:00:00.000000001", "9999-12-31T00:00:00");
    for writer in ["org.apache.spark", "other"] {
        write_int96(&path, writer, &["2024-05-01T00:00:00", far, "1500-01-01T01:02:03"]);
        let expected = "[2024-05-01 00:00:00, 9999-12-31 00:00:00, 1500-01-01 01:02:03]";
        assert_eq!(ask(&path, "collect_list t")?, [expected]);
        let instants = Frame::read(&path)?.typed::<Instant>()?.rows()?;
        assert_eq!(instants[1].t.to_rfc3339(), "9999-12-31T00:00:00+00:00");
    }
    write_int96(&path, "other", &[fine]);
    assert_eq!(ask(&path, "max t")?, [fine.replace('T', " ")]);
    write_int96(&path, "other", &[fine, far]);
    assert_fails(ask(&path, "max t"), &["a.parquet", "INT96", "microseconds"]);
    Ok(())
}

/// pyarrow wrote the sample, with `write_page_checksum`: 1,000,001 and 1,000,002, not compressed.
#[test]
fn a_page_that_fails_its_checksum_is_an_error() -> Result<()> {
    let (folder, mut bytes) = (Folder::new(), include_bytes!("checksummed.parquet").to_vec());
    assert_eq!(ask(folder.file("a.parquet", &bytes), "sum v")?, ["2000003"]);
    let value = bytes.windows(8).position(|word| word == 1_000_001i64.to_le_bytes()).unwrap();
    bytes[value] ^= 4;
    assert_fails(ask(folder.file("a.parquet", &bytes), "sum v"), &["a.parquet", "checksum"]);
    Ok(())
}

#[test]
fn decimals_of_every_width_keep_their_sign_and_digits() -> Result<()> {
    for digits in 1..=38 {
        let most = 10i128.pow(digits.into()) - 1;
        let units = [Some(-most), None, Some(-1), Some(0), Some(most / 7), Some(most)];
        let values = Decimal128Array::from(units.to_vec()).with_precision_and_scale(digits, 0)?;
        let folder = parts([frame([("k", column(0..6)), ("v", Arc::new(values))])]);
        let text = |units: Option<i128>| units.map_or("NULL".into(), |units| units.to_string());
        let expected = (0..).zip(units).map(|(key, units)| format!("{key}|{}", text(units)));
        assert_eq!(ask(folder.path(""), "max v by k")?, expected.collect::<Vec<_>>());
    }
    Ok(())
}
