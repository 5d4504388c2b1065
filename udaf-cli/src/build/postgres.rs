//! A PostgreSQL extension, for the server that `pg_config` describes.

use std::env::consts::DLL_SUFFIX;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::cargo::Cargo;
use crate::{Result, tools};

const VERSIONS: std::ops::RangeInclusive<u32> = 14..=18;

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
    let server = programs.join("postgres");
    for (needed, remedy) in [
        (
            &PathBuf::from(ask("--includedir-server")?).join("postgres.h"),
            "the server's headers, such as Debian's postgresql-server-dev",
        ),
        (&server, "the server, such as Debian's postgresql"),
    ] {
        if !needed.exists() {
            return Err(format!("{} is missing; install {remedy}-{major}", needed.display()).into());
        }
    }

    cargo.environment.push(("PGRX_PG_CONFIG_PATH", programs.join("pg_config")));
    let library = cargo.build(&["postgres", &format!("udaf-postgres/pg{major}")]);
    let library =
        library.map_err(|cause| format!("{cause}; reading PostgreSQL's headers needs libclang"))?;
    let (name, version) = (&library.name, &library.version);
    // The library needs the server's symbols. Loaded into it like this, it prints its script and exits.
    let (folder, file) =
        (library.path.with_file_name("postgres").join(name), format!("{name}{DLL_SUFFIX}"));
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    fs::copy(&library.path, folder.join(&file))?;
    let preload = if cfg!(target_os = "macos") { "DYLD_INSERT_LIBRARIES" } else { "LD_PRELOAD" };
    let mut printer = Command::new(server);
    printer.arg("--version").current_dir(&folder).env(preload, format!("./{file}"));
    let script = tools::output(printer.env("UDAF_PRINT_POSTGRES_SCRIPT", "1"), "write the script")?;
    if !script.contains("CREATE FUNCTION") {
        return Err("the library gave no script; does it call `udaf_postgres::extension!`?".into());
    }
    fs::write(folder.join(format!("{name}--{version}.sql")), script + "\n")?;
    let control = format!(
        "comment = 'aggregate functions'\ndefault_version = '{version}'\n\
         module_pathname = '$libdir/{name}'\nrelocatable = true\nencoding = 'UTF8'\n"
    );
    fs::write(folder.join(format!("{name}.control")), control)?;

    let (shown, libraries, shared) = (folder.display(), ask("--pkglibdir")?, ask("--sharedir")?);
    let advice = format!(
        "\n    cp {shown}/{file} {libraries}\n    cp {shown}/*.control {shown}/*.sql {shared}/extension\n    \
         psql -c 'CREATE EXTENSION {name}'"
    );
    Ok((folder, advice))
}
