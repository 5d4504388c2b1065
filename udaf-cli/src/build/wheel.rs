//! The wheel: one library that is the module and two extensions, with its stubs and the jar.

use std::fs;
use std::path::PathBuf;

use super::cargo::Cargo;
use super::spark::Toolchain;
use crate::{Result, tools};

pub(super) fn build(cargo: &Cargo) -> Result<PathBuf> {
    let is_recent =
        tools::python().args(["-c", "import sys; sys.exit(sys.version_info < (3, 10))"]).status();
    if !is_recent.is_ok_and(|status| status.success()) {
        return Err("a wheel needs Python 3.10 or later, as `python3` on the path".into());
    }
    let (package, target) = Cargo::package()?;
    let has = |feature: &&str| package.features.contains_key(*feature);
    let spark = has(&"spark").then(Toolchain::find).transpose();
    let spark = spark
        .inspect_err(|cause| eprintln!("warning: the wheel will have no jar for Spark: {cause}"));
    let spark = spark.ok().flatten().filter(|_| has(&"python"));

    // A JVM cannot load a library that needs Python. Both builds get the same dependencies, though.
    let others =
        ["spark"].into_iter().filter(|_| spark.is_some()).chain(["duckdb", "sqlite"]).filter(has);
    let with = |features: &[&'static str]| [features, &others.clone().collect::<Vec<_>>()].concat();
    let jar =
        spark.as_ref().map(|spark| spark.build(cargo, &with(&["spark", "udaf-python/default"])));
    let jar = jar.transpose()?.map(|(jar, _)| jar);
    let library = cargo.build(&with(&["python"]))?;

    let folder = target.join("wheels");
    fs::create_dir_all(&folder)?;
    let mut python = tools::python();
    python.args(["-c", include_str!("wheel.py"), &library.name, &library.version]);
    python
        .arg(package.description.clone().unwrap_or_default())
        .args([&library.path, &folder])
        .args(jar);
    tools::output(&mut python, "make the wheel").map(PathBuf::from)
}
