//! The jar: the Scala half, compiled into the crate's own package, beside the library.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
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
        let (name, work) = (library.name, tempfile::tempdir()?);
        let classes = self.compile(&adapter.join("jvm"), &name, work.path())?;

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

    /// Each jar has a package of its own, since a native method belongs to one library.
    fn compile(&self, sources: &Path, package: &str, work: &Path) -> Result<PathBuf> {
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
        for source in fs::read_dir(sources)? {
            let (source, text) =
                source.and_then(|own| Ok((own.file_name(), fs::read_to_string(own.path())?)))?;
            fs::write(work.join(&source), format!("package `{package}`; {text}"))?;
            compiler.arg(work.join(source));
        }
        eprintln!("Compiling the Scala half for Spark {}", self.version);
        tools::output(&mut compiler, &format!("compile for Spark {}", self.version))
            .map(|_| classes)
    }
}
