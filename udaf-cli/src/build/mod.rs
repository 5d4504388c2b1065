//! `udaf build`: from a crate to the file that an engine loads.

mod cargo;
mod duckdb;
mod loaded;
mod postgres;
mod spark;
mod wheel;

use std::fs;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use self::cargo::Cargo;
use crate::Result;

/// Builds the crate in this folder for an engine, and prints the path of the result.
#[derive(Args)]
pub(crate) struct Build {
    /// It is also the Cargo feature that is turned on.
    engine: Engine,
    /// Compile quickly, without optimising.
    #[arg(long)]
    debug: bool,
    /// Arguments for `cargo build`, in place of that feature.
    #[arg(last = true)]
    cargo: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Engine {
    /// A loadable extension.
    Duckdb,
    /// A folder with an extension's library, control file and script.
    Postgres,
    /// A wheel, which also serves DuckDB, SQLite and Spark if the crate has their features.
    Python,
    /// A jar, for the Spark in SPARK_HOME, or else for the PySpark that is installed.
    Spark,
    /// A loadable extension.
    Sqlite,
}

impl Build {
    pub(crate) fn run(self) -> Result<PathBuf> {
        let cargo = Cargo { debug: self.debug, arguments: self.cargo, environment: Vec::new() };
        let (path, advice) = match self.engine {
            Engine::Duckdb => {
                let library = cargo.build(&["duckdb"])?;
                let file = duckdb::package(&library.path, &library.name, &library.version)?;
                let advice = format!("duckdb -unsigned -cmd \"LOAD '{}'\"", file.display());
                (file, advice)
            }
            Engine::Postgres => postgres::build(cargo)?,
            Engine::Python => {
                let wheel = wheel::build(&cargo)?;
                let advice = format!("pip install {}", wheel.display());
                (wheel, advice)
            }
            Engine::Spark => {
                let (jar, name) =
                    spark::build(&cargo, &["spark"], Some(&spark::Toolchain::find()?))?;
                let advice = format!(
                    "spark-sql --jars {} --conf spark.sql.extensions={name}.Extensions",
                    jar.display()
                );
                (jar, advice)
            }
            Engine::Sqlite => {
                let library = set_aside(&cargo.build(&["sqlite"])?.path)?;
                let advice = format!("sqlite3 -cmd '.load {}'", library.display());
                (library, advice)
            }
        };
        eprintln!("To load it: {advice}");
        Ok(path)
    }
}

/// The build for another engine would replace Cargo's own file.
fn set_aside(library: &Path) -> Result<PathBuf> {
    let folder = library.with_file_name("sqlite");
    let path = folder.join(library.file_name().unwrap_or_default());
    fs::create_dir_all(&folder)?;
    // A new file, so that a program that has the old one loaded keeps it whole.
    let draft = path.with_extension("partial");
    fs::copy(library, &draft)?;
    fs::rename(draft, &path)?;
    Ok(path)
}
