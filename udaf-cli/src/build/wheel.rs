//! The wheel: one library that is the module and two extensions, with its stubs and the jar.

use std::fs;
use std::path::PathBuf;

use super::cargo::Cargo;
use super::spark::{self, Toolchain};
use crate::{Result, tools};

pub(super) fn build(cargo: &Cargo) -> Result<PathBuf> {
    let is_recent =
        tools::python().args(["-c", "import sys; sys.exit(sys.version_info < (3, 10))"]).status();
    if !is_recent.is_ok_and(|status| status.success()) {
        return Err("a wheel needs Python 3.10 or later, as `python3` on the path".into());
    }
    let (package, target) = Cargo::package()?;
    let has = |feature: &&str| package.features.contains_key(*feature);
    let has_jar = has(&"spark") && has(&"python");

    // A JVM cannot load a library that needs Python. Both builds get the same dependencies, though.
    let others = ["spark", "duckdb", "sqlite"].into_iter().filter(has);
    let with = |features: &[&'static str]| [features, &others.clone().collect::<Vec<_>>()].concat();
    // Classes for the Spark that is here only save its users their first compilation.
    let jar = || {
        let toolchain = Toolchain::find().ok();
        spark::build(cargo, &with(&["spark", "udaf-python/default"]), toolchain.as_ref())
    };
    let jar = has_jar.then(jar).transpose()?.map(|(jar, _)| jar);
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
