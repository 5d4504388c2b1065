//! A PostgreSQL extension, for the server that `pg_config` describes.

use std::env::consts::DLL_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::cargo::Cargo;
use super::loaded;
use crate::{Result, tools};

const VERSIONS: std::ops::RangeInclusive<u32> = 14..=18;
/// PostgreSQL updates only along a chain of scripts, each from one named version to another. So every
/// version leads to this one, and it to the newest.
const ANY: &str = "ANY";
const MOST_PRECEDING: usize = 100;

/// The folder, and how to load what it holds.
pub(super) fn build(mut cargo: Cargo) -> Result<(PathBuf, String)> {
    let program = std::env::var_os("PG_CONFIG").unwrap_or("pg_config".into());
    let ask = |option: &str| {
        tools::output(Command::new(&program).arg(option), "describe PostgreSQL").map_err(|cause| {
            format!(
                "{cause}; install PostgreSQL with its headers, or name its `pg_config` in PG_CONFIG"
            )
        })
    };
    let (full, programs) = (ask("--version")?, PathBuf::from(ask("--bindir")?));
    let major = full.split(|own: char| !own.is_ascii_digit()).find_map(|own| own.parse().ok());
    let major: u32 = major.filter(|own| VERSIONS.contains(own)).ok_or_else(|| {
        format!(
            "this is {full}, and the versions from {} to {} are served",
            VERSIONS.start(),
            VERSIONS.end()
        )
    })?;
    let headers = PathBuf::from(ask("--includedir-server")?).join("postgres.h");
    if !headers.exists() {
        let remedy =
            format!("the server's headers, such as Debian's postgresql-server-dev-{major}");
        return Err(format!("{} is missing; install {remedy}", headers.display()).into());
    }

    // The server's library needs the server's symbols, so a build without them gives the script.
    let script = loaded::postgres_script(&cargo.build(&["postgres"])?.path)?;
    cargo.environment.push(("PGRX_PG_CONFIG_PATH", programs.join("pg_config")));
    let library = cargo.build(&["postgres", &format!("udaf-postgres/pg{major}")]);
    let library =
        library.map_err(|cause| format!("{cause}; reading PostgreSQL's headers needs libclang"))?;
    let (name, version) = (&library.name, &library.version);
    // Each version has its own file, so a database goes on with the old one until it is updated.
    let module = format!("{name}-{version}");
    let (folder, file) =
        (library.path.with_file_name("postgres").join(name), format!("{module}{DLL_SUFFIX}"));
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    fs::copy(&library.path, folder.join(&file))?;
    for stem in [format!("{name}--{version}"), format!("{name}--{ANY}--{version}")] {
        fs::write(folder.join(stem + ".sql"), format!("{script}\n"))?;
    }
    let (libraries, scripts) =
        (ask("--pkglibdir")?, Path::new(&ask("--sharedir")?).join("extension"));
    for earlier in installed(&scripts, name).chain(preceding(version)).chain([version.clone()]) {
        let link = format!("-- It leads on to the script that updates from {ANY} version.\n");
        fs::write(folder.join(format!("{name}--{earlier}--{ANY}.sql")), link)?;
    }
    let control = format!(
        "comment = 'aggregate functions'\ndefault_version = '{version}'\n\
         module_pathname = '$libdir/{module}'\nrelocatable = true\nencoding = 'UTF8'\n"
    );
    fs::write(folder.join(format!("{name}.control")), control)?;

    // `cp` would write into a library that sessions have mapped, and crash them. `install` makes a new file.
    let (shown, libraries, scripts) =
        (quoted(folder.display()), quoted(libraries), quoted(scripts.display()));
    let advice = format!(
        "\n    install -m 755 {shown}/{file} {libraries}\n    \
     install -m 644 {shown}/*.sql {shown}/*.control {scripts}\n    \
     psql -c 'CREATE EXTENSION IF NOT EXISTS {name}' -c 'ALTER EXTENSION {name} UPDATE'"
    );
    Ok((folder, advice))
}

fn quoted(path: impl ToString) -> String {
    let path = path.to_string();
    shlex::try_quote(&path).map_or(path.clone(), Into::into)
}

/// The versions whose scripts the server has.
fn installed(scripts: &Path, name: &str) -> impl Iterator<Item = String> {
    fs::read_dir(scripts).into_iter().flatten().filter_map(move |entry| {
        let file = entry.ok()?.file_name().into_string().ok()?;
        let version = file.strip_prefix(name)?.strip_prefix("--")?.strip_suffix(".sql")?;
        (!version.contains("--")).then(|| version.to_owned())
    })
}

/// The latest versions before this one, for a server on another machine. A number that has been
/// set back to zero is taken to have reached nine.
fn preceding(version: &str) -> impl Iterator<Item = String> + use<> {
    let mut numbers = version.split(['.', '-', '+']).map(|own| own.parse::<u64>().unwrap_or(0));
    let own = [(); 3].map(|()| numbers.next().unwrap_or(0));
    let before = |&[major, minor, patch]: &[u64; 3]| match (minor, patch) {
        (0, 0) => Some([major.checked_sub(1)?, 9, 9]),
        (_, 0) => Some([major, minor - 1, 9]),
        _ => Some([major, minor, patch - 1]),
    };
    let all = std::iter::successors(before(&own), before).take(MOST_PRECEDING);
    all.map(|[major, minor, patch]| format!("{major}.{minor}.{patch}"))
}
