"""What udaf costs to compile: from cold, and for each aggregate in a crate."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from shutil import copy
from statistics import median

ROOT = Path(__file__).parents[1]
COUNT = 50
ROUNDS = 5
MANIFEST = f"""
[package]
name = "many"
edition = "2024"

[dependencies]
udaf = {{ path = "{ROOT}", default-features = false }}
"""
AGGREGATE = """
#[derive(Udaf, Clone, Default)]
struct NAME { sum: f64, count: i64, labels: Vec<String> }

#[udaf::aggregate]
impl NAME {
    #[reduce]
    fn add(&mut self, x: f64, label: &str) {
        self.sum += x * NUMBER.0;
        self.count += 1;
        self.labels.push(label.into());
    }
    #[merge]
    fn combine(&mut self, mut other: Self) {
        self.sum += other.sum;
        self.count += other.count;
        self.labels.append(&mut other.labels);
    }
    #[finish]
    fn mean(&self) -> Option<f64> { (self.count > 0).then(|| self.sum / self.count as f64) }
}
"""


def cargo(folder: Path, target: Path, command: str, incremental: bool = False) -> float:
    settings = {"CARGO_TARGET_DIR": str(target), "CARGO_INCREMENTAL": str(int(incremental))}
    start = time.perf_counter()
    subprocess.run(
        ["cargo", "-q", *command.split()], cwd=folder, env=os.environ | settings, check=True
    )
    return time.perf_counter() - start


def after_edit(crate: Path, count: int, command: str, incremental: bool = False) -> float:
    """The median time after a change to one `reduce`, in a crate that registers them all."""
    names = [f"Mean{index}" for index in range(count)]
    calls = "".join(f".with::<{name}>()?" for name in names)
    registry = f"pub fn registry() -> udaf::Result<Registry> {{ Ok(Registry::new(){calls}) }}"
    source = "".join(AGGREGATE.replace("NAME", name) for name in names) + registry
    times = []
    for edit in range(ROUNDS + 1):
        edited = source.replace("NUMBER", str(edit), 1).replace("NUMBER", "2")
        (crate / "src/lib.rs").write_text("use udaf::prelude::*;" + edited)
        times.append(cargo(crate, crate / "target", command, incremental))
    return median(times[1:])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        crate = Path(folder)
        cargo(ROOT, crate, "fetch")
        cold = cargo(ROOT, crate / "cold", "build --example employee_avg", incremental=True)
        print(f"cold build of the first example: {cold:.0f} s", flush=True)

        (crate / "src").mkdir()
        (crate / "Cargo.toml").write_text(MANIFEST)
        copy(ROOT / "Cargo.lock", crate)
        check = after_edit(crate, COUNT, "check", incremental=True)
        print(f"incremental check of {COUNT} aggregates: {check:.2f} s", flush=True)
        for command in ["check", "build", "build --release"]:
            many, one = (after_edit(crate, count, command) for count in (COUNT, 1))
            print(f"{command}, one more aggregate: {(many - one) / (COUNT - 1):.3f} s", flush=True)


if __name__ == "__main__":
    main()
