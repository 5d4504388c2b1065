"""The loadable extension. `engines/sqlite/tests` has the cases of a linked SQLite."""

import contextlib
import json
import os
import sqlite3
from decimal import Decimal

import apsw
import cases
import conformance
import pyarrow as pa
import pytest


@pytest.fixture
def lite():
    connection = apsw.Connection(":memory:")
    connection.enable_load_extension(True)
    connection.load_extension(os.environ["CONFORMANCE_LIBRARY"])
    yield connection
    connection.close()


def stored(value):
    if isinstance(value, dict | list):
        return json.dumps(value)
    return float(value) if isinstance(value, Decimal) else value


def parsed(value):
    return json.loads(value) if isinstance(value, str) and value[:1] in ("[", "{") else value


@pytest.fixture(params=["apsw", "sqlite3"])
def either(request):
    """Python's own SQLite is the system's, which is usually older."""
    if request.param == "apsw":
        yield request.getfixturevalue("lite")
    else:
        with contextlib.closing(sqlite3.connect(":memory:")) as connection:
            conformance.register(connection)
            yield connection


@cases.each([case for case in cases.CASES if "sqlite" not in case.get("unlike", {})])
def test_conformance(either, case):
    is_old = isinstance(either, sqlite3.Connection) and sqlite3.sqlite_version_info < (3, 44)
    if is_old and any("order_by" in call for call in case["calls"]):
        pytest.skip("this SQLite has no ORDER BY inside a call")
    table = pa.concat_tables(cases.partitions(case))
    either.execute(f"CREATE TABLE t({', '.join(table.column_names)})")
    insert = f"INSERT INTO t VALUES ({', '.join('?' * table.num_columns)})"
    for row in cases.rows_of(table):
        either.execute(insert, [stored(value) for value in row])
    cases.check(case, lambda: [list(map(parsed, row)) for row in either.execute(cases.sql(case))])
    assert either.execute("SELECT tally() FROM (VALUES (1), (2))").fetchall() == [(2,)]


def test_state_values_pass_between_sqlite_and_duckdb(lite, duck):
    rows = "SELECT 1 AS k, 1 AS x UNION ALL SELECT 1, 4 UNION ALL SELECT 2, 10"
    states = "u_sum_state(x), u_percentile_state(x, 0.5), u_max_state('#' || x)"
    merges = (
        "u_sum_merge(a, CAST(NULL AS BIGINT)), u_percentile_merge(b, 0.5), "
        "u_max_merge(c, CAST(NULL AS VARCHAR))"
    )
    for source, target in [(lite, duck), (duck, lite)]:
        values = source.execute(f"SELECT {states} FROM ({rows}) GROUP BY k").fetchall()
        target.execute("CREATE TABLE states(a BLOB, b BLOB, c BLOB)")
        target.executemany("INSERT INTO states VALUES (?, ?, ?)", values)
        assert target.execute(f"SELECT {merges} FROM states").fetchall() == [(15, 4.0, "#4")]


def test_a_name_that_is_taken_is_refused():
    connection = apsw.Connection(":memory:")
    connection.create_scalar_function("picky", lambda: 1)
    connection.enable_load_extension(True)
    with pytest.raises(apsw.Error, match="already has a function named `picky`"):
        connection.load_extension(os.environ["CONFORMANCE_LIBRARY"])


def test_queries_leak_nothing(lite):
    rows = "WITH RECURSIVE t(i) AS (SELECT 20 UNION ALL SELECT i + 1 FROM t LIMIT 1500) SELECT"

    def round_of_queries():
        for rest in ["picky(i) FROM t GROUP BY i % 50", "picky(i) OVER (ROWS 9 PRECEDING) FROM t"]:
            assert lite.execute(f"{rows} {rest} LIMIT 30").fetchall()
        for rest in ["picky(1400 - i) FROM t", "picky(40 - i) OVER (ROWS 9 PRECEDING) FROM t"]:
            with pytest.raises(apsw.SQLError, match="failed in"):
                lite.execute(f"{rows} {rest}").fetchall()
        return lite.execute("SELECT live_bytes()").get

    round_of_queries()
    assert len({round_of_queries() for _ in range(20)}) == 1
