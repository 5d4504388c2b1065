//! Files as people really save them give the clean file's result, or a message with the cause.

mod folders;
mod layout;
mod nested;
mod parquet_files;
mod values;

use std::io::Write;
use std::sync::{Arc, Mutex};

use flate2::{Compression, write::GzEncoder};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression as Codec;
use parquet::file::properties::WriterProperties;
use udaf::arrow::datatypes::{DataType, Field, Schema};
use udaf::functions::{count, max, sum};
use udaf::prelude::*;
use udaf::{Aggregation, Files, Result};

use crate::support::{Folder, assert_fails, batch, column, lines, results, texts};

const CLEAN: &str = "shop,amount,note\nnörth,1.5,a\nsouth,2,b\nnörth,3,c\n";
const TOTALS: [&str; 2] = ["nörth|4.5", "south|2.0"];

fn totals(files: impl Into<Files>) -> Result<Vec<String>> {
    let query = Frame::read(files)?.group_by(["shop"]).agg([sum().of(["amount"])]);
    Ok(lines(&query.collect()?.sorted()?))
}

fn totals_of(
    name: &str,
    bytes: impl AsRef<[u8]>,
    options: fn(Files) -> Files,
) -> Result<Vec<String>> {
    totals(options(Folder::new().file(name, bytes).into()))
}

fn rows_of(name: &str, text: &str) -> Result<Vec<String>> {
    Ok(lines(&Frame::read(Folder::new().file(name, text))?.collect()?))
}

/// Runs a query such as `sum v by k`. A word that starts with `=` is a constant.
fn ask(files: impl Into<Files>, query: &str) -> Result<Vec<String>> {
    Ok(lines(&aggregation(files, query)?.collect()?.sorted()?))
}

fn aggregation(files: impl Into<Files>, query: &str) -> Result<Aggregation> {
    let (call, keys) = query.split_once(" by ").unwrap_or((query, ""));
    let mut words = call.split(' ');
    let function = udaf::functions::registry().aggregate(words.next().unwrap())?;
    let (constants, columns): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with('='));
    let call = constants.iter().fold(function.of(columns), |call, word| call.constant(&word[1..]));
    Ok(Frame::read(files)?.group_by(keys.split_whitespace()).agg([call]))
}

/// A file in a folder of its own.
struct Text(Folder, Files);

impl Text {
    /// ` / ` stands for a line break. JSON Lines is known by its first bytes.
    fn new(text: &str) -> Self {
        let folder = Folder::new();
        let files = folder.file("a.txt", text.replace(" / ", "\n") + "\n").into();
        Self(folder, files)
    }

    fn with(self, option: impl FnOnce(Files) -> Files) -> Self {
        Self(self.0, option(self.1))
    }

    #[track_caller]
    fn gives(self, query: &str, rows: &[&str]) -> Self {
        assert_eq!(ask(self.1.clone(), query).unwrap(), rows);
        self
    }

    #[track_caller]
    fn refuses(self, query: &str, words: &[&str]) -> Self {
        assert_fails(ask(self.1.clone(), query), words);
        self
    }
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn ordinary_forms_need_no_option() -> Result<()> {
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ", "),
        CLEAN.replace('\n', "\n\n,,\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace(",b", ",\"two\nlines, \"\"quoted\"\"\""),
        CLEAN.replace("shop,amount", " Shop ,AMOUNT"),
        CLEAN.trim_end().to_owned(),
        format!("Sales in May\n\n{CLEAN}"),
        format!("Sales in May,,\n,,\n{CLEAN}"),
    ];
    for bytes in forms.map(String::into_bytes).into_iter().chain([utf16, gzip(CLEAN)]) {
        let found = totals_of("sales.csv", &bytes, |files| files)?;
        assert_eq!(found, TOTALS, "{}", String::from_utf8_lossy(&bytes));
    }
    Ok(())
}

#[test]
fn what_is_ambiguous_names_its_place_and_the_option_that_settles_it() -> Result<()> {
    let latin: Vec<u8> = CLEAN.chars().map(|letter| letter as u8).collect();
    type Settle = fn(Files) -> Files;
    let forms: [(Vec<u8>, &[&str], Settle); 3] = [
        (
            format!("{CLEAN}south,NA,d\n").into(),
            &["line 5", "`amount`", "`NA`", "`null`"],
            |files| files.null("NA"),
        ),
        (
            CLEAN.replace(',', ";").replace(".5", ",500").into(),
            &["line 2", "`1,500`", "`thousands`"],
            |files| files.thousands('.'),
        ),
        (latin, &["line 2", "`encoding`"], |files| files.encoding("windows-1252")),
    ];
    for (bytes, words, settle) in forms {
        assert_fails(
            totals_of("sales.csv", &bytes, |files| files),
            &[&["sales.csv"], words].concat(),
        );
        assert_eq!(totals_of("sales.csv", &bytes, settle)?, TOTALS);
    }
    let titled = format!("from,2026,May\n{CLEAN}");
    assert_eq!(totals_of("sales.csv", titled, |files| files.skip_rows(1))?, TOTALS);
    Ok(())
}

#[test]
fn day_and_month_are_told_apart_by_the_data_or_by_an_option() -> Result<()> {
    let folder = Folder::new();
    let latest = |file: Csv| Ok(lines(&Frame::read(file)?.agg([max().of(["day"])]).collect()?));
    let unclear = Csv::new(folder.file("a.csv", "day,x\n01/02/2026,1\n02/01/2026,2\n"));
    assert_fails(latest(unclear.clone()), &["line 2", "`01/02/2026`", "`date_format`"]);
    assert_eq!(latest(unclear.date_format("%m/%d/%Y"))?, ["2026-02-01"]);
    let late = format!("day,x\n{}13/01/2026,1\n", "01/03/2026,1\n".repeat(10_000));
    assert_eq!(latest(Csv::new(folder.file("b.csv", late)))?, ["2026-03-01"]);
    Ok(())
}

#[test]
fn a_column_widens_however_late_it_changes() -> Result<()> {
    let text = format!("shop,amount\n{}7,0.5\nx7,1\n", "7,1\n".repeat(400_000));
    assert_eq!(totals_of("late.csv", text, |files| files)?, ["7|400000.5", "x7|1.0"]);
    Ok(())
}

#[test]
fn codes_long_integers_and_money_keep_their_value() -> Result<()> {
    let text = "code,id,price\n007,12345678901234567890123,0.10\n12,9007199254740993,0.20\n";
    assert_eq!(
        rows_of("a.csv", text)?,
        ["007|12345678901234567890123|0.1", "12|9007199254740993|0.2"]
    );
    let folder = Folder::new();
    let money = |scale| {
        Frame::read(
            Csv::new(folder.file("a.csv", text))
                .column_type("price", DataType::Decimal128(9, scale)),
        )
    };
    assert_eq!(results(&money(2)?.agg([sum().of(["price"])])), ["0.30"]);
    assert_fails(money(0)?.collect(), &["line 2", "`price`", "`0.10`"]);
    Ok(())
}

#[test]
fn a_schema_names_the_columns_of_a_file_without_a_header() -> Result<()> {
    let folder = Folder::new();
    let file = Csv::new(folder.file("a.txt", "nörth,4.5\nsouth,2\n"));
    let fields = vec![
        Field::new("shop", DataType::Utf8, true),
        Field::new("amount", DataType::Float32, true),
    ];
    assert_eq!(totals(file.clone().no_header().schema(Schema::new(fields)))?, TOTALS);
    assert_fails(Frame::read(file), &["line 1", "`no_header`"]);
    Ok(())
}

#[test]
fn no_row_is_dropped_silently() {
    let many = CLEAN.to_owned() + &"south,1,x\n".repeat(20_000);
    let cut = gzip(&many);
    let broken: [(&str, Vec<u8>, &[&str]); 7] = [
        (
            "a.csv",
            format!("{CLEAN}south,1,\"open\nsouth,1,x\n").into(),
            &["line 5", "never closed"],
        ),
        ("a.csv", format!("{many}south,1\n").into(), &["line 20005", "expected 3 fields"]),
        ("a.csv", format!("{many}south,1,x,y\n").into(), &["line 20005", "found 4"]),
        ("a.csv.gz", cut[..cut.len() - 9].to_vec(), &["cut off"]),
        ("a.csv", Vec::new(), &["empty"]),
        ("a.jsonl", "{\"shop\":\"a\",\"amount\":1}\n{\"shop\":".into(), &["line 2"]),
        ("a.parquet", "PAR1".into(), &[]),
    ];
    for (name, bytes, words) in broken {
        assert_fails(totals_of(name, bytes, |files| files), &[&[name], words].concat());
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    assert_fails(rows_of("a.csv", &"a,".repeat(20_000)), &["limit of 16384"]);
    let deep = format!("{{\"x\":{}1{}}}", "[".repeat(100_000), "]".repeat(100_000));
    let folder = Folder::new();
    let nested = Frame::read(folder.file("a.jsonl", deep))
        .and_then(|rows| rows.agg([sum().of(["x"])]).collect());
    assert_fails(nested, &["a.jsonl", "line 1"]);
}

#[test]
fn a_long_record_takes_memory_in_proportion_to_its_bytes() {
    const BYTES: usize = 2 << 20;
    let keys: String = (0..BYTES / 10).map(|key| format!("\"{key}\":1,")).collect();
    let inputs = [
        (",".repeat(BYTES), None),
        (format!("a,b\n1,2\n{}", ",".repeat(BYTES)), None),
        (format!("{{{keys}\"a\":1}}"), None),
        (format!("{{\"a\":1,\"unused\":[{}1]}}", "1,".repeat(BYTES / 2)), Some("1")),
    ];
    for (text, sum) in inputs {
        let (folder, mut outcome) = (Folder::new(), Ok(Vec::new()));
        let file = folder.file("a.txt", text);
        let (_, bytes) = crate::allocation::allocations(|| outcome = ask(file, "sum a"));
        assert!(bytes < 30 * BYTES, "{bytes} bytes");
        match sum {
            Some(sum) => assert_eq!(outcome.unwrap(), [sum]),
            None => assert_fails(outcome, &["line", "limit of 16384"]),
        }
    }
}

#[test]
fn columns_that_widen_at_different_depths_cost_a_few_passes() -> Result<()> {
    const COLUMNS: usize = 6;
    let names: Vec<String> = (0..COLUMNS).map(|column| format!("c{column}")).collect();
    let mut text = format!("{},filler\n", names.join(","));
    for widening in 0..COLUMNS {
        text += &format!("{}{}\n", "1,".repeat(COLUMNS), "x".repeat(1000)).repeat(1100);
        text.extend((0..COLUMNS).map(|column| if column == widening { "0.5," } else { "0," }));
        text += "x\n";
    }
    let (folder, reports) = (Folder::new(), Arc::new(Mutex::new(Vec::new())));
    let log = Arc::clone(&reports);
    let query = Frame::read(folder.file("a.csv", text))?
        .agg(names.iter().map(|name| sum().of([name.as_str()])))
        .threads(1)
        .on_progress(move |done| log.lock().unwrap().push(done.rows));
    assert_eq!(results(&query), [["6600.5"; COLUMNS].join("|")]);
    let restarts = reports.lock().unwrap().windows(2).filter(|pair| pair[1] <= pair[0]).count();
    assert_eq!(restarts, 2);
    Ok(())
}

#[test]
fn json_lines_may_be_nested_sparse_and_in_any_order() -> Result<()> {
    let text = "{\"a\":1,\"tags\":[\"x\"],\"at\":{\"x\":1}}\r\n\r\n{\"at\":{\"y\":2.5},\"a\":2.5,\"s\":\"\"}\n";
    assert_eq!(rows_of("a.jsonl", text)?, ["1.0|[x]|{1, NULL}|NULL", "2.5|NULL|{NULL, 2.5}|"]);
    let late = "{\"shop\":\"south\"}\n".repeat(10_000) + "{\"shop\":\"south\",\"amount\":2}";
    assert_eq!(totals_of("a.jsonl", late, |files| files)?, ["south|2"]);
    Ok(())
}

#[test]
fn a_folder_as_spark_writes_it() -> Result<()> {
    let folder = Folder::new();
    folder.file("shop=n%C3%B6rth/part-0.csv", "amount,note\n1.5,a\n");
    folder.file("shop=n%C3%B6rth/part-1.csv", "Note,amount\nc,3\n");
    folder.file("shop=south/part-0.jsonl", "{\"amount\":2}\n");
    for ignored in ["_SUCCESS", "_temporary/0.csv", "shop=south/.part-0.crc"] {
        folder.file(ignored, [0, 1, 2]);
    }
    assert_eq!(totals(folder.path(""))?, TOTALS);
    assert_fails(totals(Files::new([folder.path(""), folder.path("shop=south")])), &["twice"]);
    folder.file("shop=south/part-1.csv", "note,other\nx,1\n");
    assert_fails(totals(folder.path("")), &["part-1.csv", "`amount`", "missing"]);
    Ok(())
}

#[test]
fn parquet_in_every_usual_codec() -> Result<()> {
    let folder = Folder::new();
    let rows =
        batch([("amount", column([1.5, 2.0, 3.0])), ("shop", texts(["nörth", "south", "nörth"]))]);
    let levelled = [
        Codec::GZIP(Default::default()),
        Codec::ZSTD(Default::default()),
        Codec::BROTLI(Default::default()),
    ];
    for codec in
        levelled.into_iter().chain([Codec::UNCOMPRESSED, Codec::SNAPPY, Codec::LZ4, Codec::LZ4_RAW])
    {
        let properties =
            WriterProperties::builder().set_compression(codec).set_max_row_group_row_count(Some(2));
        let mut writer =
            ArrowWriter::try_new(Vec::new(), rows.schema(), Some(properties.build())).unwrap();
        writer.write(&rows).unwrap();
        assert_eq!(totals(folder.file("part-0", writer.into_inner().unwrap()))?, TOTALS);
    }
    Ok(())
}

#[test]
fn columns_that_the_query_does_not_use_are_not_decoded() -> Result<()> {
    let folder = Folder::new();
    let rows =
        Frame::read(Csv::new(folder.file("a.csv", CLEAN)).column_type("note", DataType::Int64))?;
    assert_eq!(results(&rows.agg([count().of(["amount"])])), ["3"]);
    assert_fails(rows.collect(), &["`note`"]);
    Ok(())
}
