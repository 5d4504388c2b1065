//! Delimited text and JSON Lines that are changed at random, under random options.
//!
//! Any result or error will do, but for a panic, even one that is caught, or a huge allocation.

use rand::prelude::*;
use udaf::arrow::datatypes::DataType;
use udaf::functions::{count, max, sum};
use udaf::prelude::*;
use udaf::{ErrorKind, Files, Result};

use super::{mutate, rounds};
use crate::allocation::allocations;
use crate::support::Folder;

const MOST_BYTES: usize = 64 << 20;

const SAMPLES: [&str; 6] = [
    "k,v,day\na,1.50,2024-01-31\n\"b,\"\"c\"\"\n\",-2,2024-02-01 10:00:00\n,,\n\"\",1e3,\n",
    "\u{feff}Title\r\n\r\nk;v;2023;2024\r\né;1 234,50 €;1;2\r\nb;(45,00);9:05;28.02.23\r\n",
    "k\tv\n\"say \\\"hi\\\"\"\t$1,200.00\n007\t45.00-\nJan 2024\t−1\n",
    "\"k\"\n\n\"\"\n\"[1, 2]\"\n",
    "{\"k\":\"a\",\"v\":NaN,\"s\":{\"x\":[1,2.5,null],\"y\":{}}}\n{\"k\":1,\"K\":\"\\u00e9\\\"\",\"v\":\"2\"}\n",
    "{\"k\":[{\"a\":9007199254740993}],\"v\":-Infinity,\"s\":{\"x\":[1e400]}}\r\n{\"v\":18446744073709551616}",
];
const PIECES: [&str; 20] = [
    "\"",
    "\"\"",
    "\n",
    "\r",
    ",",
    ";",
    "\t",
    "\\",
    " ",
    "é",
    "€",
    "\u{feff}",
    "0",
    ".",
    "-",
    "(",
    "{",
    "[",
    "NaN",
    "99999999999999999999999999999999999999999",
];

fn with_options(files: Files, random: &mut StdRng) -> Files {
    let types = [
        DataType::Int8,
        DataType::Float64,
        DataType::Decimal256(50, 2),
        DataType::Date32,
        DataType::Binary,
        DataType::new_list(DataType::Int64, true),
    ];
    (0..random.random_range(0..3)).fold(files, |files, _| match random.random_range(0..10) {
        0 => files.no_header(),
        1 => files.no_quote(),
        2 => files.pad_rows(),
        3 => files.decimal_comma(),
        4 => files.escape('\\'),
        5 => files.thousands(*[',', '.', ' ', '€'].choose(random).unwrap()),
        6 => files.skip_rows(random.random_range(0..4)),
        7 => files.delimiter(*[',', ' ', '\\', '1'].choose(random).unwrap()),
        8 => files.date_format("%d.%m.%y"),
        _ => files.column_type("v", types.choose(random).unwrap().clone()),
    })
}

fn read(files: Files) -> Vec<Result<Table>> {
    let rows = match Frame::read(files) {
        Ok(rows) => rows.threads(1),
        Err(error) => return vec![Err(error)],
    };
    let queries = [
        rows.group_by(["k"]).agg([sum().of(["v"])]),
        rows.group_by(["v"]).agg([max().of(["k"])]),
        rows.agg([count().of(["s.x"])]),
    ];
    queries.iter().map(|query| query.collect()).chain([rows.collect()]).collect()
}

#[test]
fn text_gives_a_result_or_an_error() {
    let (folder, mut results) = (Folder::new(), 0);
    for seed in rounds(1000) {
        let random = &mut StdRng::seed_from_u64(seed);
        let mut text = SAMPLES.choose(random).unwrap().to_string();
        for _ in 0..random.random_range(0..4) {
            let at = text.floor_char_boundary(random.random_range(0..=text.len()));
            text.insert_str(at, PIECES.choose(random).unwrap());
        }
        let mut bytes = text.into_bytes();
        if random.random() {
            mutate(&mut bytes, random);
        }
        let (files, mut outcomes) =
            (with_options(folder.file("a.txt", &bytes).into(), random), Vec::new());
        let (_, allocated) = allocations(|| outcomes = read(files));
        assert!(allocated < MOST_BYTES, "seed {seed}: {allocated} bytes");
        for outcome in outcomes {
            results += usize::from(outcome.is_ok());
            let panic = outcome.err().filter(|error| error.kind() == ErrorKind::Panic);
            assert!(
                panic.is_none(),
                "seed {seed}: {:?}: {panic:?}",
                String::from_utf8_lossy(&bytes)
            );
        }
    }
    assert!(results > 200, "only {results} queries got past the parser");
}
