"""What udaf costs to compile, from empty target folders. The checkouts take turns at each step."""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from shutil import copy
from statistics import median

ROOT = Path(__file__).parents[1]
COUNT = 21
ROUNDS = 3
MANIFEST = """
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


def timed(folder: Path, *command: str | Path) -> float:
    settings = {name: own for name, own in os.environ.items() if name != "CARGO_TARGET_DIR"}
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start


def after_edit(crate: Path, count: int) -> float:
    """The median time after a change to one `reduce`, in a crate that registers them all."""
    names = [f"Mean{index}" for index in range(count)]
    calls = "".join(f".with::<{name}>()?" for name in names)
    registry = f"pub fn registry() -> udaf::Result<Registry> {{ Ok(Registry::new(){calls}) }}"
    source = "".join(AGGREGATE.replace("NAME", name) for name in names) + registry
    times = []
    for edit in range(ROUNDS + 1):
        edited = source.replace("NUMBER", str(edit), 1).replace("NUMBER", "2")
        (crate / "src/lib.rs").write_text("use udaf::prelude::*;" + edited)
        times.append(timed(crate, "cargo", "build", "--release"))
    return median(times[1:])


def steps(checkout: Path, folder: Path) -> Iterator[tuple[str, float]]:
    udaf, crate, many = folder / "bin/udaf", folder / "first", folder / "many"
    (many / "src").mkdir(parents=True)
    timed(checkout, "cargo", "fetch")
    example = ["cargo", "run", "--example", "employee_avg", "--target-dir"]
    yield "the first example", timed(checkout, *example, folder / "example")

    install = ["cargo", "install", "--locked", "--path", "udaf-cli", "--target-dir"]
    yield "cargo install", timed(checkout, *install, folder / "install", "--root", folder)
    made = timed(folder, udaf, "new", crate.name)
    yield "udaf new, and the first wheel", made + timed(crate, udaf, "build", "python")
    with (crate / "src/lib.rs").open("a") as source:
        source.write("// An edit.\n")
    yield "a wheel after an edit", timed(crate, udaf, "build", "python")

    (many / "Cargo.toml").write_text(MANIFEST.format(ROOT=checkout))
    copy(checkout / "Cargo.lock", many)
    yield "one more aggregate", (after_edit(many, COUNT) - after_edit(many, 1)) / (COUNT - 1)

    for engine in ["sqlite", "duckdb", "spark", "postgres"] if checkout == ROOT else []:
        yield f"then {engine}", timed(crate, udaf, "build", engine)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("others", nargs="*", type=Path, metavar="CHECKOUT", help="another version")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build here, and leave it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.keep or Path(temporary)).resolve()
        checkouts = [ROOT, *(own.resolve() for own in options.others)]
        own, *others = [steps(each, folder / str(at)) for at, each in enumerate(checkouts)]
        for step, seconds in own:
            beside = [theirs for other in others for _, theirs in islice(other, 1)]
            ratios = "".join(f"  {seconds / theirs:.2f} of {theirs:.2f} s" for theirs in beside)
            print(f"{step:<30} {seconds:7.2f} s{ratios}", flush=True)


if __name__ == "__main__":
    main()
