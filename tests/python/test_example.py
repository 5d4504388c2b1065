"""The crate that users copy, built as the manual says, and the stored state that pyarrow opens."""

import ctypes
import json
import os
import subprocess
import sys
from pathlib import Path

import cases
import duckdb
import my_aggregates
import pyarrow as pa


def test_the_wheel():
    calls = my_aggregates.average("x"), my_aggregates.share_above("x", limit=1)
    assert cases.rows_of(my_aggregates.aggregate(pa.table({"x": [1, 2]}), *calls)) == [[1.5, 0.5]]


def test_the_wheel_has_its_stubs():
    stubs = Path(my_aggregates.__file__).with_name("__init__.pyi").read_text()
    assert "def share_above(x: str, /, limit: float) -> Call" in stubs


def test_one_script_in_five_engines(java, tmp_path):
    def run(*arguments):
        script = cases.ROOT / "engines/example/everywhere.py"
        outcome = subprocess.run(
            [sys.executable, *arguments, script], cwd=tmp_path, capture_output=True, text=True
        )
        assert outcome.returncode == 0, outcome.stdout + outcome.stderr
        return outcome.stdout

    engines = "pandas", "Polars", "DuckDB", "SQLite", "Spark"
    assert run().splitlines() == [f"{engine} [2.5, 2.0]" for engine in engines]
    run("-m", "mypy", "--strict", "--disable-error-code=import-untyped")


def test_the_extension():
    with duckdb.connect(config={"allow_unsigned_extensions": True}) as connection:
        connection.load_extension(os.environ["EXAMPLE_EXTENSION"])
        sql = "SELECT average(x), share_above(x, 1) FROM (VALUES (1), (2)) t(x)"
        assert connection.sql(sql).fetchall() == [(1.5, 0.5)]


def test_pyarrow_opens_a_state_file():
    table = pa.ipc.open_file(cases.ROOT / "tests/frozen/v1.state").read_all()
    assert json.loads(table.schema.metadata[b"udaf.state"])["format"] == 1
    assert table["sum n"].to_pylist() == [{"sum": 16, "count": 4}]


def test_an_integer_of_the_author_does_not_wrap_in_a_release_build(tmp_path):
    (tmp_path / "Cargo.toml").write_text(
        """package = { name = "sums", edition = "2024" }
lib = { path = "lib.rs", crate-type = ["cdylib"] }
features = { sqlite = [] }"""
    )
    (tmp_path / "lib.rs").write_text(
        """#[unsafe(no_mangle)]
extern "C" fn can_double(x: i32) -> bool { std::panic::catch_unwind(|| x + x).is_ok() }"""
    )
    environment = os.environ | {"CARGO_TARGET_DIR": str(tmp_path / "target")}
    command = [os.environ["UDAF"], "build", "sqlite"]
    path = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    can_double = ctypes.CDLL(path.strip()).can_double
    can_double.restype = ctypes.c_bool
    assert (can_double(1), can_double(2**30)) == (True, False)
