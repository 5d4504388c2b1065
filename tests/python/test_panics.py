"""Panics where no error can be returned. Each runs in a process of its own, which must live."""

import os
import subprocess
import sys

DUCKDB = """
import os, duckdb, pytest
duck = duckdb.connect(config={"allow_unsigned_extensions": True})
duck.load_extension(os.environ["CONFORMANCE_EXTENSION"])
rows = "FROM range(12) r(i)"
for faults in ["drop", "drop, payload"]:
    counts = duck.sql(f"SELECT brittle(i, '{faults}') {rows} GROUP BY i % 3")
    assert counts.fetchall() == [(4,)] * 3
for faults, reason in [("drop, clone", "`clone`"), ("drop, merge, payload", "in merge")]:
    with pytest.raises(duckdb.Error, match=reason):
        frame = "ORDER BY i ROWS 40 PRECEDING"
        duck.sql(f"SELECT brittle(i, '{faults}') OVER ({frame}) FROM range(99) r(i)").fetchall()
assert duck.sql("SELECT holds_one(), holds_another()").fetchall() == [(True, True)]
duck.close()
"""

PYTHON = """
import conformance as udaf, pyarrow as pa, pytest
from conformance._udaf.native import engine
rows = pa.table({"x": [1, 2, 3]})
for faults in ["drop", "drop, payload"]:
    call = udaf.brittle("x", faults=faults)
    assert udaf.aggregate(rows, call, by="x")[1].to_pylist() == [1, 1, 1]
    # As a task of Spark holds it.
    running = engine.query(rows.slice(0, 0), ["x"], [call], 1, None).running()
    running.push(rows)
    del running
with pytest.raises(udaf.Error, match="measuring"):
    udaf.aggregate(rows, udaf.brittle("x", faults="drop, measure"), by="x", memory_limit=1 << 30)
"""


def assert_lives(program):
    settings = {**os.environ, "BRITTLE": "1"}
    ended = subprocess.run(
        [sys.executable, "-c", program], env=settings, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr[-2000:]
    assert "brittle in drop" in ended.stderr
    assert "PanicException" not in ended.stderr


def test_duckdb_lives():
    assert_lives(DUCKDB)


def test_python_lives():
    assert_lives(PYTHON)
