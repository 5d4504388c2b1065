//! The wheel: maturin's, with the jar added.

use std::fs;
use std::path::PathBuf;

use super::cargo::Cargo;
use super::spark::Toolchain;
use crate::{Result, tools};

pub(super) fn build(cargo: &Cargo) -> Result<PathBuf> {
    if tools::python_package("maturin").is_none() {
        return Err("a wheel needs Python and maturin; run `pip install maturin`".into());
    }
    let (package, target) = Cargo::package()?;
    let spark = package.features.contains_key("spark").then(Toolchain::find).transpose();
    let spark = spark
        .inspect_err(|cause| eprintln!("warning: the wheel will have no jar for Spark: {cause}"));
    let jar = spark.ok().flatten().map(|spark| spark.build(cargo)).transpose()?;

    let (work, folder) = (tempfile::tempdir()?, target.join("wheels"));
    let mut maturin = tools::python();
    maturin
        .args(["-m", "maturin", "build", "--out"])
        .arg(work.path())
        .args(cargo.options("python"));
    tools::output(&mut maturin, "build the wheel")?;
    let draft = fs::read_dir(work.path())?.next().ok_or("maturin wrote no wheel")??;

    fs::create_dir_all(&folder)?;
    let wheel = folder.join(draft.file_name());
    let mut python = tools::python();
    python
        .args(["-c", include_str!("wheel.py")])
        .args([&draft.path(), &wheel])
        .args(jar.map(|(jar, _)| jar));
    tools::output(&mut python, "complete the wheel").map(|_| wheel)
}
