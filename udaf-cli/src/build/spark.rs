//! The jar: the Scala half, compiled into the crate's own package, beside the library.

use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};
use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::cargo::Cargo;
use crate::{Result, tools};

/// Spark's jars, which include a Scala compiler.
pub(super) struct Toolchain {
    jars: PathBuf,
    version: String,
}

impl Toolchain {
    pub(super) fn find() -> Result<Self> {
        if tools::java().arg("-version").output().is_err() {
            return Err("a jar needs Java 17 or later; install it, or set JAVA_HOME".into());
        }
        let home = std::env::var_os("SPARK_HOME")
            .map(PathBuf::from)
            .or_else(|| tools::python_package("pyspark"));
        let jars = home
            .ok_or("a jar needs Spark's own; run `pip install pyspark`, or set SPARK_HOME")?
            .join("jars");
        let version = fs::read_dir(&jars).into_iter().flatten().flatten().find_map(|jar| {
            let name = jar.file_name().into_string().ok()?;
            Some(
                name.strip_prefix("spark-catalyst_")?
                    .strip_suffix(".jar")?
                    .split_once('-')?
                    .1
                    .to_owned(),
            )
        });
        let version = version.ok_or_else(|| format!("{} has no jars of Spark", jars.display()))?;
        Ok(Self { jars, version })
    }

    /// The jar, and its package.
    pub(super) fn build(&self, cargo: &Cargo, features: &[&str]) -> Result<(PathBuf, String)> {
        let library = cargo.build(features)?;
        let adapter =
            library.sources.get("udaf_spark").ok_or("the crate does not use `udaf-spark`")?;
        let name = library.name;
        let classes =
            self.classes(&adapter.join("jvm"), &name, &library.path.with_file_name("spark"))?;

        // A new file, so that a Spark that has the old one open keeps it whole.
        let path = library.path.with_file_name(format!("{name}.jar"));
        let draft = path.with_extension("partial");
        let (mut jar, options) =
            (ZipWriter::new(File::create(&draft)?), SimpleFileOptions::default());
        jar.merge_archive(ZipArchive::new(File::open(classes)?)?)?;
        let file = library.path.file_name().unwrap_or_default().display();
        jar.start_file(format!("{name}/build.properties"), options)?;
        writeln!(
            jar,
            "name={name}\nspark={}\nplatform={OS} on {ARCH}\nlibrary={file}",
            self.version
        )?;
        jar.start_file(format!("{name}/{file}"), options)?;
        std::io::copy(&mut File::open(&library.path)?, &mut jar)?;
        jar.finish()?;
        fs::rename(draft, &path)?;
        Ok((path, name))
    }

    /// A jar of the compiled sources. It is kept in `cache`, under a name that says what it is of.
    fn classes(&self, folder: &Path, package: &str, cache: &Path) -> Result<PathBuf> {
        let mut sources = BTreeMap::new();
        for source in fs::read_dir(folder)? {
            let source = source?;
            // Each jar has a package of its own, since a native method belongs to one library.
            let text = format!("package `{package}`; {}", fs::read_to_string(source.path())?);
            sources.insert(source.file_name(), text);
        }
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((
            &sources,
            &self.jars,
            &self.version,
        ));
        let path = cache.join(format!("{hash:016x}.jar"));
        if !path.exists() {
            fs::create_dir_all(cache)?;
            let work = tempfile::tempdir_in(cache)?;
            fs::rename(self.compile(&sources, work.path())?, &path)?;
        }
        Ok(path)
    }

    fn compile(&self, sources: &BTreeMap<OsString, String>, work: &Path) -> Result<PathBuf> {
        let (mut compiler, classes) = (tools::java(), work.join("classes.jar"));
        compiler.args(["-XX:TieredStopAtLevel=1", "-cp"]).arg(self.jars.join("*"));
        compiler.args([
            "scala.tools.nsc.Main",
            "-usejavacp",
            "-release",
            "17",
            "-deprecation",
            "-feature",
            "-Werror",
        ]);
        compiler.arg("-d").arg(&classes);
        for (source, text) in sources {
            fs::write(work.join(source), text)?;
            compiler.arg(work.join(source));
        }
        eprintln!("Compiling the Scala half for Spark {}", self.version);
        tools::output(&mut compiler, &format!("compile for Spark {}", self.version))
            .map(|_| classes)
    }
}
