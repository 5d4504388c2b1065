//! Writing a result or a state loses nothing that it was made from.

use std::process::Stdio;

use udaf::functions::{self, count, sum};
use udaf::prelude::*;
use udaf::{Aggregation, Files, Output, Result, ScalarFunction, State};

use crate::support::{Folder, assert_fails, results, udaf_summarize};

const ROWS: &str = "k,v\na,1\nb,2\n";

fn totals(input: impl Into<Files>) -> Result<Aggregation> {
    Ok(Frame::read(input)?.group_by(["k"]).agg([sum().of(["v"]), count().of([])]))
}

fn stored(folder: &Folder, name: &str) -> Result<Aggregation> {
    Ok(Aggregation::from_states([State::load(folder.path(name))?], &functions::registry()))
}

/// The names by which the file `name` can be reached.
fn spellings(folder: &Folder, name: &str) -> Result<Vec<String>> {
    std::fs::create_dir(folder.path("sub"))?;
    std::fs::hard_link(folder.path(name), folder.path("hard.csv"))?;
    let mut names = vec![name.to_owned(), format!("sub/../{name}"), "hard.csv".to_owned()];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(name, folder.path("soft.csv"))?;
        names.push("soft.csv".to_owned());
    }
    Ok(names)
}

#[test]
fn no_result_or_state_replaces_an_input() -> Result<()> {
    let folder = Folder::new();
    let input = folder.file("a.csv", ROWS);
    let (rows, query) = (Frame::read(&input)?, totals(&input)?);
    let is_one = ScalarFunction::new("is_one", |v: i64| v == 1).of(["v"]);
    let finished = Aggregation::from_states([query.partial()?], &functions::registry());
    for name in spellings(&folder, "a.csv")? {
        let target = &folder.path(&name);
        let outcomes = [
            query.write(target),
            query.save(target),
            query.partial()?.save(target),
            query.running()?.save(target),
            query.running()?.results()?.write(target),
            query.collect()?.sorted()?.write(target),
            finished.write(target),
            rows.select(["k"]).write(target),
            rows.with_column("v", is_one.clone()).write(target),
            rows.filter(is_one.clone()).collect()?.write(target),
        ];
        outcomes.into_iter().for_each(|outcome| assert_fails(outcome, &[&name, "is an input"]));
        assert_eq!(std::fs::read_to_string(target)?, ROWS);
    }
    Ok(())
}

#[test]
fn a_file_can_be_rewritten_in_place_if_nothing_is_lost() -> Result<()> {
    let folder = Folder::new();
    let input = folder.file("p/a.csv", "k,v\nb,2\na,1\n");
    Frame::read(folder.path("p"))?.collect()?.sorted()?.write(&input)?;
    Frame::read(&input)?.with_column("w", "v").select(["w", "k"]).write(&input)?;
    assert_eq!(std::fs::read_to_string(&input)?, "w,k\n1,a\n2,b\n");
    Ok(())
}

#[test]
fn nothing_lands_where_it_would_be_read_as_data() -> Result<()> {
    let folder = Folder::new();
    folder.file("p/day=1/a.csv", ROWS);
    let (query, rows) = (totals(folder.path("p"))?, Frame::read(folder.path("p"))?);
    let mut inside = vec!["p/out.csv", "p/day=1/out.csv"];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("p", folder.path("link"))?;
        inside.push("link/out.csv");
    }
    for target in inside.into_iter().map(|name| folder.path(name)) {
        for outcome in [query.write(&target), query.update(&target), rows.write(&target)] {
            assert_fails(outcome, &["input folder `p`", "`_`"]);
        }
    }
    query.write(folder.path("p/_out.csv"))?;
    query.save(folder.path("p/.state"))?;
    assert_eq!(results(&totals(folder.path("p"))?), ["a|1|1", "b|2|1"]);
    Ok(())
}

#[test]
fn a_state_is_not_replaced_by_its_result_or_by_less_of_itself() -> Result<()> {
    let folder = Folder::new();
    totals(folder.file("a.csv", ROWS))?.save(folder.path("s.arrow"))?;
    let whole = stored(&folder, "s.arrow")?;
    let more = Frame::read(folder.file("b.csv", "k,v\na,4\n"))?;
    let counts = more.group_by(["k"]).agg([count().of([])]);
    let counts = counts.with_states([State::load(folder.path("s.arrow"))?]);
    for name in spellings(&folder, "s.arrow")? {
        let target = &folder.path(&name);
        assert_fails(whole.collect()?.write(target), &["is a state"]);
        assert_fails(whole.roll_up([]).save(target), &["the key `k`", "lose"]);
        assert_fails(counts.partial()?.save(target), &["sum(v)", "lose"]);
    }
    whole.roll_up([]).save(folder.path("other"))?;
    whole.save(folder.path("s.arrow"))?;
    assert_eq!(results(&stored(&folder, "s.arrow")?), ["a|1|1", "b|2|1"]);
    Ok(())
}

#[test]
fn a_writer_that_is_overtaken_leaves_no_output() -> Result<()> {
    let folder = Folder::new();
    let path = folder.path("s");
    let slow = totals(folder.file("a.csv", ROWS))?.on_top_of(&path)?;
    let (state, table) = (slow.partial()?, slow.collect()?);
    totals(folder.file("b.csv", "k,v\na,4\n"))?.update(&path)?;
    let output = Output::new(folder.path("out.csv")).saving(&state, &path);
    assert_fails(table.write(output), &["another run has added `b.csv`"]);
    assert_eq!(folder.names(), ["a.csv", "b.csv", "s"]);
    Ok(())
}

fn summarize(folder: &Folder, line: &str) -> std::process::Command {
    let mut command = udaf_summarize();
    let line = line.replace("QUERY", "--by k --agg sum v --agg count");
    command.current_dir(folder.path("")).args(line.split(' '));
    command
}

/// Whether the command succeeded, and its messages.
fn outcome(folder: &Folder, line: &str) -> Result<(bool, String)> {
    let output = summarize(folder, line).output()?;
    Ok((output.status.success(), String::from_utf8_lossy(&output.stderr).into_owned()))
}

#[test]
fn summarize_refuses_to_lose_data() -> Result<()> {
    let folder = Folder::new();
    folder.file("a.csv", ROWS);
    folder.file("copy.csv", ROWS);
    folder.file("b.csv", "k,v\na,4\n");
    assert_eq!(outcome(&folder, "a.csv QUERY --update s")?, (true, String::new()));
    let refusals = [
        ("b.csv --state s --save-state ./s", "the key `k`"),
        ("b.csv --by k --update s", "sum(v)"),
        ("copy.csv QUERY --update s", "--label"),
        ("b.csv QUERY --output ./b.csv", "is an input"),
        ("b.csv QUERY --update s --memory 1M --output b.csv", "is an input"),
        ("b.csv QUERY --save-state b.csv --output out.csv", "is an input"),
        ("b.csv QUERY --save-state out.csv --output ./out.csv", "a file each"),
        ("b.csv QUERY --update s --output out.xlsx", ".parquet"),
    ];
    for (line, cause) in refusals {
        let (succeeded, message) = outcome(&folder, line)?;
        assert!(!succeeded && message.contains(cause), "{line}: {message}");
        assert_eq!(folder.names(), ["a.csv", "b.csv", "copy.csv", "s"]);
    }
    for line in ["b.csv QUERY --state ./s --save-state s", "copy.csv QUERY --update s --label c"] {
        assert_eq!(outcome(&folder, line)?, (true, String::new()));
    }
    assert_eq!(results(&stored(&folder, "s")?), ["a|6|3", "b|4|2"]);

    let (succeeded, message) = outcome(&folder, "b.csv QUERY --save-state s")?;
    assert!(!succeeded && message.contains("--update"), "{message}");
    assert_eq!(results(&stored(&folder, "s")?), ["a|6|3", "b|4|2"]);
    assert_eq!(outcome(&folder, "b.csv QUERY --save-state s --replace")?, (true, String::new()));
    assert_eq!(results(&stored(&folder, "s")?), ["a|4|1"]);
    Ok(())
}

#[test]
fn of_commands_that_update_at_once_each_reports_what_it_saved() -> Result<()> {
    let folder = Folder::new();
    let start = |run: u32| {
        folder.file(&format!("{run}.csv"), format!("k,v\na,{}\n", 1 << run));
        let line = format!("{run}.csv QUERY --update s --output {run}.out.csv");
        summarize(&folder, &line).stdout(Stdio::null()).spawn()
    };
    let mut counts = Vec::new();
    for (run, child) in (0..6).map(start).collect::<Vec<_>>().into_iter().enumerate() {
        assert!(child?.wait()?.success());
        let written = std::fs::read_to_string(folder.path(&format!("{run}.out.csv")))?;
        counts.extend(written.trim_end().rsplit(',').next().map(str::to_owned));
    }
    counts.sort();
    assert_eq!(counts, ["1", "2", "3", "4", "5", "6"]);
    assert_eq!(results(&stored(&folder, "s")?), ["a|63|6"]);
    Ok(())
}
