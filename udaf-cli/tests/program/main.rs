//! The program, as a user runs it. The tests in Python load what `build` makes.

mod rolling;
mod states;
mod times;
mod values;

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use tempfile::TempDir;

const JANUARY: &str = "day,shop,x\n2026-01-01,a,1\n2026-01-02,b,5\n2026-01-02,a,2\n";
const FEBRUARY: &str = "day,shop,x\n2026-02-01,=a,7\n";

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("1.csv"), JANUARY).unwrap();
        fs::write(folder.path().join("2.csv"), FEBRUARY).unwrap();
        Self(folder)
    }

    /// ` / ` stands for a line break.
    fn with(self, name: &str, text: &str) -> Self {
        fs::create_dir_all(self.0.path().join(name).with_file_name("")).unwrap();
        fs::write(self.0.path().join(name), text.replace(" / ", "\n") + "\n").unwrap();
        self
    }

    /// The rows below the header, with ` / ` between them.
    #[track_caller]
    fn rows(&self, flags: &str) -> String {
        self.csv(flags).lines().skip(1).collect::<Vec<_>>().join(" / ")
    }

    #[track_caller]
    fn refuses(&self, flags: &str, words: &str) {
        let message = self.run(&format!("summarize {flags}")).unwrap_err();
        assert!(message.contains(words), "{message}");
    }

    /// `~` stands for a space within an argument.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_udaf"));
        command.args(line.split(' ').map(|own| own.replace('~', " "))).current_dir(&self.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// What it prints, or its message.
    fn run(&self, line: &str) -> Result<String, String> {
        let output = self.command(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    #[track_caller]
    fn csv(&self, flags: &str) -> String {
        self.run(&format!("summarize {flags} --format csv")).unwrap()
    }
}

/// A folder with the file `a.csv`.
fn file(text: &str) -> Folder {
    Folder::new().with("a.csv", text)
}

#[test]
fn it_sorts_and_keeps_the_first_rows() {
    let top = Folder::new().csv("1.csv --by shop --agg sum x --sort-desc sum --limit 1");
    assert_eq!(top, "shop,sum(x)\nb,5\n");
}

#[test]
fn it_says_when_the_memory_has_room_for_fewer_threads() {
    let folder = Folder::new();
    let notes = |memory: &str| {
        let line = format!("summarize 1.csv --threads 16 --memory {memory}");
        String::from_utf8(folder.command(&line).output().unwrap().stderr).unwrap()
    };
    assert!(notes("8M").contains("room for only 8 of 16 threads") && notes("16M").is_empty());
}

#[test]
fn a_formula_stays_text_unless_exact_text_is_asked_for() {
    let folder = Folder::new();
    assert_eq!(folder.csv("2.csv --by shop"), "shop,count()\n'=a,1\n");
    assert_eq!(folder.csv("2.csv --by shop --exact-text"), "shop,count()\n=a,1\n");
}

#[test]
fn a_state_is_updated_described_and_rolled_up() {
    let folder = Folder::new();
    let update = |file: &str, label: &str| {
        folder.run(&format!(
            "summarize {file} --by day --by shop --agg sum x --update s --label {label}"
        ))
    };
    update("1.csv", "january").unwrap();
    update("2.csv", "february").unwrap();
    assert!(update("2.csv", "january").unwrap_err().contains("january"));

    let described = folder.run("state s").unwrap();
    for part in ["groups: 4\n", "  day: date\n", "  sum(x", "january", "february"] {
        assert!(described.contains(part), "{described}");
    }
    let months = folder.csv("--state s --bucket day=month --by day");
    assert_eq!(months, "day,sum(x)\n2026-01-01,8\n2026-02-01,7\n");
    assert!(folder.run("state 1.csv").unwrap_err().contains("1.csv"));
}

#[test]
fn it_reads_standard_input() {
    let folder = Folder::new();
    let mut child = folder.command("summarize - --agg max x --format jsonl").spawn().unwrap();
    child.stdin.take().unwrap().write_all(JANUARY.as_bytes()).unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, b"{\"max(x)\":5}\n");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = Folder::new();
    let mut child = folder.command("summarize -").spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(JANUARY.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn new_fills_in_every_name_and_replaces_nothing() {
    let folder = Folder::new();
    folder.run("new my-demo").unwrap();
    for file in ["Cargo.toml", "README.md", "src/lib.rs", "src/summarize.rs"] {
        let text = fs::read_to_string(folder.0.path().join("my-demo").join(file)).unwrap();
        assert!(text.contains("my_demo") && !text.contains("{{"), "{text}");
    }
    let manifest = fs::read_to_string(folder.0.path().join("my-demo/Cargo.toml")).unwrap();
    assert!(manifest.contains("[profile.release]\noverflow-checks = true"), "{manifest}");
    assert!(folder.run("new my-demo").unwrap_err().contains("there already"));
    assert!(folder.run("new pandas").unwrap_err().contains("my_pandas"));
}

#[test]
fn build_names_what_is_missing_before_it_compiles() {
    let folder = Folder::new();
    for (engine, missing) in [("postgres", "pg_config"), ("python", "Python"), ("spark", "Java")] {
        let output =
            folder.command(&format!("build {engine}")).env_clear().env("PATH", "").output();
        let message = String::from_utf8(output.unwrap().stderr).unwrap();
        assert!(message.contains(missing), "{message}");
    }
}

#[test]
fn build_refuses_a_wrong_target_or_key_before_it_compiles() {
    let folder = Folder::new().with("key.pem", "no key").with("public/key.pem", "no key");
    for (line, words) in [
        ("python --target sparc-sun-solaris", "aarch64-unknown-linux-gnu"),
        ("duckdb -- --target=sparc-sun-solaris", "before the `--`"),
        ("duckdb --repository public", "--key"),
        ("duckdb --repository public --key key.pem", "key.pem: this is no private RSA key"),
        ("duckdb --repository public --key public/key.pem", "must not be in the folder"),
        ("duckdb --repository public --key key.pem --duckdb-version ../2", "2.0.1"),
        ("sqlite --repository public --key key.pem", "is for duckdb"),
    ] {
        let message = folder.run(&format!("build {line}")).unwrap_err();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn time_gives_each_aggregate_its_sizes() {
    let rows = (0..1000).map(|x| format!("{},{x}.5\n", x % 2)).collect::<String>();
    let folder = Folder::new().with("rows.csv", &format!("k,x\n{rows}"));
    let sizes = |flags: &str| -> Vec<[usize; 2]> {
        let table = folder.run(&format!("summarize {flags} --time --format csv")).unwrap();
        let last_two =
            |line: &str| [1, 0].map(|at| line.rsplit(',').nth(at).unwrap().parse().unwrap());
        table.lines().skip(1).map(last_two).collect()
    };
    let [[_, mean_state], [held, state]] = sizes("rows.csv --by k --agg avg x --agg median x")[..]
    else {
        panic!()
    };
    // A median holds each group's 500 doubles.
    assert!(mean_state < 50 && held >= 4000 && (4000..4050).contains(&state), "{held} {state}");
    // So it does with the 1,000 generated rows of a group.
    assert!((7950..8050).contains(&sizes("--agg median double")[0][1]));
    assert!(folder.run("summarize rows.csv --time").unwrap_err().contains("--agg"));
}

#[test]
fn time_leaves_the_table_of_keys_out_of_a_groups_size() {
    let shops = (0..20).map(|shop| format!("s{shop}\n")).collect::<String>();
    let folder = Folder::new().with("shops.csv", &format!("shop\n{shops}"));
    let table =
        folder.run("summarize shops.csv --by shop --agg count --time --format csv").unwrap();
    let bytes: usize = table.rsplit(',').nth(1).unwrap().parse().unwrap();
    assert!((8..=16).contains(&bytes), "{table}");
}

#[test]
fn completions_know_the_flags() {
    assert!(Folder::new().run("completions bash").unwrap().contains("--save-state"));
}
