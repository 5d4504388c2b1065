//! No file's rows go into a state twice, and files that are merely alike all go in.

use std::io::Write;

use serde_json::json;
use udaf::functions::sum;
use udaf::prelude::*;
use udaf::{Aggregation, Result, State};

use crate::support::{Folder, assert_fails, edit_manifest, results};

fn total(folder: &Folder, input: &str) -> Result<Aggregation> {
    Ok(Frame::read(folder.path(input))?.agg([sum().of(["v"])]))
}

/// The state of an input: with today's record, and with only what the first release wrote.
fn states(folder: &Folder, input: &str) -> Result<[State; 2]> {
    let state = total(folder, input)?.partial()?;
    let released = edit_manifest(&state, |manifest| {
        for file in manifest["contributions"].as_array_mut().unwrap() {
            *file = json!({"name": file["name"], "digest": file["digest"]});
        }
    })?;
    Ok([state, released])
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_copy_or_a_file_that_has_grown_is_refused() -> Result<()> {
    let long = format!("k,v\n{}", "abc,1\n".repeat(100_000));
    for first in ["k,v\na,1\nb,2\n", "k,v\na,1\nb,2", "k,v\na,1", &long] {
        let folder = Folder::new();
        folder.file("a.csv", first);
        let states = states(&folder, "a.csv")?;
        let whole = format!("{}\n", first.trim_end());
        let grown = format!("{whole}c,10\n");
        for (text, cause) in [(&whole, "already in the state"), (&grown, "begins with")] {
            let copies = [
                ("a.csv", text.clone().into_bytes()),
                ("renamed.csv", text.trim_end().into()),
                ("a.csv.gz", gzip(text)),
                ("windows.csv", format!("\u{feff}{}", text.replace('\n', "\r\n")).into()),
            ];
            for (name, bytes) in copies {
                folder.file(name, bytes);
                for state in states.clone() {
                    let again = total(&folder, name)?.with_states([state]);
                    assert_fails(again.collect(), &[name, "a.csv", cause, "twice"]);
                }
            }
        }
    }
    Ok(())
}

#[test]
fn growth_is_seen_in_gzip_in_json_and_from_the_middle_of_a_line() -> Result<()> {
    let cases = [
        ("a.csv.gz", gzip("k,v\na,1\n"), gzip("b,2\n")),
        ("a.jsonl", b"{\"v\":1}".into(), b"\n{\"v\":2}\n".into()),
        ("a.csv", b"k,v\na,1\nb,2".into(), b"5\n".into()),
    ];
    for (name, first, more) in cases {
        let folder = Folder::new();
        folder.file(name, &first);
        let states = states(&folder, name)?;
        folder.file(name, [first, more].concat());
        for state in states {
            assert_fails(total(&folder, name)?.with_states([state]).collect(), &["begins with"]);
        }
    }
    Ok(())
}

#[test]
fn a_folder_and_a_part_of_it_are_not_both_taken() -> Result<()> {
    let folder = Folder::new();
    folder.file("p/day=1/hour=a%20b/a.csv", "k,v\na,1\n");
    let ways = ["p", "p/day=1", "p/day=1/hour=a%20b", "p/day=1/hour=a%20b/a.csv"];
    for (first, second) in ways.iter().flat_map(|first| ways.map(|second| (first, second))) {
        let [state, released] = states(&folder, first)?;
        let second = total(&folder, second)?;
        let merged = [state.clone(), second.partial()?];
        let merged = Aggregation::from_states(merged, &udaf::functions::registry());
        for query in [second.with_states([state]), second.with_states([released]), merged] {
            assert_fails(query.collect(), &["a.csv", "twice"]);
        }
    }
    Ok(())
}

#[test]
fn files_that_are_merely_alike_go_in() -> Result<()> {
    let cases = [
        (("p/day=1/a.csv", "p", "v\n1\n"), ("q/day=2/a.csv", "q", "v\n1\n"), "2"),
        (("p/day=1/a.csv", "p", "v\n1\n"), ("p/day=2/a.csv", "p/day=2", "v\n1\n2\n"), "4"),
        (("a.csv", "a.csv", "k,v\n"), ("a.csv", "a.csv", "k,v\na,1\n"), "1"),
        (("a.csv", "a.csv", "v\n1\n"), ("a.csv", "a.csv", "v\n12\n3\n"), "16"),
        (("a.csv", "a.csv", "v\n1"), ("b.csv", "b.csv", "v\n12"), "13"),
        (("a.csv", "a.csv", "v\n1\n2\n"), ("a.csv", "a.csv", "v\n1\n23\n"), "27"),
        (("a.csv", "a.csv", "v\n1\n2\n"), ("b.csv", "b.csv", "v\n1\n3\n4\n"), "11"),
    ];
    for ((name, input, text), (next_name, next_input, next_text), expected) in cases {
        let folder = Folder::new();
        folder.file(name, text);
        let states = states(&folder, input)?;
        folder.file(next_name, next_text);
        for state in states {
            assert_eq!(results(&total(&folder, next_input)?.with_states([state])), [expected]);
        }
    }
    Ok(())
}

#[test]
fn like_partitions_go_in_one_by_one() -> Result<()> {
    let folder = Folder::new();
    for day in ["p/day=1", "p/day=2"] {
        folder.file(&format!("{day}/a.csv"), "v\n1\n");
        total(&folder, day)?.update(folder.path("s"))?;
    }
    assert_fails(total(&folder, "p/day=1")?.update(folder.path("s")), &["twice"]);
    assert_eq!(State::load(folder.path("s"))?.contributions().count(), 2);
    Ok(())
}

#[test]
fn the_digest_is_still_that_of_the_first_release() -> Result<()> {
    let folder = Folder::new();
    folder.file("p/day=1/sub/k=a%2Fb/h=__HIVE_DEFAULT_PARTITION__/a.csv", "v\r\n1\r\n");
    let hash = twox_hash::XxHash64::oneshot(0, b"k=a/b/h=/v\r\n1\r\n");
    edit_manifest(&total(&folder, "p/day=1")?.partial()?, |manifest| {
        assert_eq!(manifest["contributions"][0]["digest"], format!("{hash:016x}-6"));
    })?;
    Ok(())
}
