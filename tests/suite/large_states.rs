//! States that are too large to hold.

use std::io::{Seek, SeekFrom, Write};

use udaf::functions::{self, sum};
use udaf::prelude::*;
use udaf::{Aggregation, Output, Result, State};
use udaf_runtime::__testing::Tuning;

use crate::allocation::peak_bytes;
use crate::support::{Folder, assert_fails, column, frame, output, results};

const KEY_BYTES: usize = 500;

/// One group for each of the numbers, which is its sum.
fn sums(groups: i64) -> Aggregation {
    let keys = column((0..groups).map(|key| format!("{key:0KEY_BYTES$}")));
    frame([("k", keys), ("x", column(0..groups))]).group_by(["k"]).agg([sum().of(["x"])])
}

fn merged(state: &State) -> Aggregation {
    Aggregation::from_states([state.clone()], &functions::registry())
}

fn total(state: &State) -> Vec<String> {
    results(&merged(state).roll_up([]))
}

#[test]
fn states_are_made_saved_loaded_and_merged_within_the_memory_limit() -> Result<()> {
    const GROUPS: i64 = 16_000;
    let (folder, tuning) =
        (Folder::new(), Tuning { step_rows: 256, task_rows: 1024, ..Tuning::default() });
    let limited = |query: Aggregation| query.threads(1).memory_limit(1 << 20).tuned(&tuning);
    let (query, path) = (limited(sums(GROUPS)), folder.path("s"));
    let within_limit = |step: &str, work: &dyn Fn() -> Result<()>| {
        let peak = peak_bytes(|| work().unwrap());
        assert!(peak < GROUPS as usize * KEY_BYTES / 2, "{step} held {peak} bytes");
    };
    within_limit("partial", &|| query.partial()?.save(&path));
    within_limit("copy", &|| State::load(&path)?.save(folder.path("copy")));
    within_limit("update", &|| query.update(&path));
    within_limit("result and state", &|| {
        let state = query.on_top_of(&path)?.partial()?;
        limited(merged(&state)).write(Output::new(folder.path("out.arrow")).saving(&state, &path))
    });

    let once = GROUPS * (GROUPS - 1) / 2;
    assert_eq!(total(&State::load(folder.path("copy"))?), [once.to_string()]);
    assert_eq!(total(&State::load(&path)?), [(3 * once).to_string()]);
    let written = Frame::read(folder.path("out.arrow"))?;
    let check = written.agg([functions::count().of([]), sum().of(["sum(x)"])]);
    assert_eq!(results(&check), [format!("{GROUPS}|{}", 3 * once)]);
    Ok(())
}

#[test]
fn a_state_on_disk_gives_its_batches_and_counts_its_groups() -> Result<()> {
    let folder = Folder::new();
    let spooled = sums(4000).memory_limit(4 << 20).partial()?;
    spooled.save(folder.path("s"))?;
    for state in [spooled, State::load(folder.path("s"))?] {
        assert_eq!(state.group_count(), 4000);
        let batches = state.try_batches().unwrap().to_vec();
        assert_eq!(total(&State::from_batches(batches.clone())?[0]), ["7998000"]);
        assert_fails(State::from_batches([batches.clone(), batches].concat()), &["twice"]);
    }
    Ok(())
}

#[test]
fn a_loaded_state_outlives_its_file() -> Result<()> {
    let folder = Folder::new();
    sums(4000).save(folder.path("s"))?;
    let state = State::load(folder.path("s"))?;
    sums(1).replacing().save(folder.path("s"))?;
    drop(folder);
    assert_eq!(total(&state), ["7998000"]);
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_file_that_is_changed_in_place_after_loading_is_refused() -> Result<()> {
    for is_cut in [false, true] {
        let (folder, words) = (Folder::new(), ["big.state", "changed since it was loaded"]);
        let path = folder.path("big.state");
        sums(4000).threads(1).save(&path)?;
        let state = State::load(&path)?;
        let mut file = std::fs::File::options().write(true).open(&path)?;
        let middle = file.seek(SeekFrom::Start(file.metadata()?.len() / 2))?;
        if is_cut {
            file.set_len(middle)?
        } else {
            file.write_all(b"x")?
        }
        assert_fails(merged(&state).collect(), &words);
        assert_fails(state.try_batches(), &words);
        assert_fails(state.save(folder.path("copy")), &words);
        assert_eq!(folder.names(), ["big.state"]);
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn more_large_states_than_file_descriptors_are_merged() -> Result<()> {
    const STATES: usize = 170;
    let folder = Folder::new();
    let rows = frame([("k", column(["k".repeat(1 << 20)]))]);
    let query = rows.group_by(["k"]).agg([functions::count().of([])]);
    let mut command = std::process::Command::new("sh");
    command
        .args(["-c", "ulimit -n 160; exec \"$0\" \"$@\""])
        .arg(crate::support::built("udaf"))
        .arg("summarize");
    for index in 0..STATES {
        query.save(folder.path(&index.to_string()))?;
        command.arg("--state").arg(folder.path(&index.to_string()));
    }
    assert!(output(&mut command).contains(&format!(" {STATES}|")));
    Ok(())
}
