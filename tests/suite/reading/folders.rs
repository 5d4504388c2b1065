//! Which files of a folder are read, and how they make one table.

use udaf::{Files, Result};

use super::ask;
use crate::support::{Folder, assert_fails};

fn folder_of(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    files.iter().for_each(|(name, text)| drop(folder.file(name, text)));
    folder
}

fn ask_folder(files: &[(&str, &str)], query: &str) -> Result<Vec<String>> {
    ask(folder_of(files).path(""), query)
}

const ROWS: &str = "k,v\na,1\n";

#[test]
fn notes_and_leftovers_are_passed_over() -> Result<()> {
    let names =
        ["a.csv", "a.csv~", "README.txt", "b.csv._COPYING_", "a.csv.bak", "#a.csv#", "notes.md"];
    assert_eq!(ask_folder(&names.map(|name| (name, ROWS)), "sum v")?, ["1"]);
    assert_eq!(
        ask_folder(&[("a.txt", ROWS), ("b.txt", ROWS), ("000000_0", ROWS)], "sum v")?,
        ["3"]
    );
    Ok(())
}

#[test]
fn a_file_that_may_not_be_data_is_named() {
    for stray in ["a.csv.1", "notes.txt", "a.csv.gz", "Makefile"] {
        assert_fails(
            ask_folder(&[("a.csv", ROWS), (stray, ROWS)], "sum v"),
            &[stray, "list the files"],
        );
    }
}

#[test]
fn a_table_with_a_log_is_left_to_its_engines() -> Result<()> {
    let logs = [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/x", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ];
    for (log, format) in logs {
        let folder = folder_of(&[(&format!("t/{log}"), "{}"), ("t/data/a.csv", ROWS)]);
        for path in ["", "t", "t/data"] {
            assert_fails(ask(folder.path(path), "sum v"), &[format, "Spark"]);
        }
        assert_eq!(ask(folder.path("t/data/a.csv"), "sum v")?, ["1"]);
    }
    Ok(())
}

#[test]
fn partitions_that_are_named_differently_stay_apart() -> Result<()> {
    let by = |folders: [&str; 2]| {
        let names = folders.map(|folder| format!("p={folder}/a.csv"));
        ask_folder(&[(&names[0], ROWS), (&names[1], ROWS)], "sum v by p")
    };
    assert_eq!(by(["", "__HIVE_DEFAULT_PARTITION__"])?, ["NULL|1", "|1"]);
    assert_eq!(by(["1.1", "1.10"])?, ["1.1|1", "1.10|1"]);
    assert_eq!(by(["10", "9"])?, ["9|1", "10|1"]);
    Ok(())
}

#[test]
fn part_files_without_a_header_lose_no_row() -> Result<()> {
    let different = [("a.csv", "a,x\nb,y\n"), ("b.csv", "c,z\nd,w\n")];
    let alike = [("part-0.csv", "a,x\nb,y\n"), ("part-1.csv", "a,x\nb,y\n")];
    for files in [different, alike] {
        let folder = folder_of(&files);
        assert_fails(ask(folder.path(""), "count"), &[".csv", "`no_header`"]);
        assert_eq!(ask(Files::new([folder.path("")]).no_header(), "count")?, ["4"]);
    }
    let named = [("part-0.csv", "from,to\na,x\n"), ("part-1.csv", "from,to\nb,y\n")];
    assert_eq!(ask_folder(&named, "count")?, ["2"]);
    Ok(())
}

#[test]
fn a_column_that_was_added_to_text_is_null_in_older_rows() -> Result<()> {
    let files = [("1.csv", ROWS), ("2.csv", "k,v,tip\nb,2,5\n")];
    assert_eq!(ask_folder(&files, "sum tip by k")?, ["a|NULL", "b|5"]);
    Ok(())
}
