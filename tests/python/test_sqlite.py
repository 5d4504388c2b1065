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


def check(lite, case):
    names = [name for name, _ in cases.columns(case)]
    lite.execute("DROP TABLE IF EXISTS t")
    lite.execute(f"CREATE TABLE t({', '.join(names)})")
    rows = cases.rows_of(pa.concat_tables(cases.partitions(case)))
    insert = f"INSERT INTO t VALUES ({', '.join('?' * len(names))})"
    lite.executemany(insert, [list(map(stored, row)) for row in rows])
    cases.check(case, lambda: [list(map(parsed, row)) for row in lite.execute(cases.sql(case))])


@cases.each([case for case in cases.CASES if "sqlite" not in case.get("unlike", {})])
def test_conformance(either, case):
    is_old = isinstance(either, sqlite3.Connection) and sqlite3.sqlite_version_info < (3, 44)
    if is_old and any("order_by" in call for call in case["calls"]):
        pytest.skip("this SQLite has no ORDER BY inside a call")
    check(either, case)
    assert either.execute("SELECT tally() FROM (VALUES (1), (2))").fetchall() == [(2,)]


def test_generated_cases_agree_with_a_plain_fold(lite):
    types = "boolean, decimal, wide decimal, binary, date, timestamp, instant, time, duration"
    clauses = "distinct windows, distinct pairs, constants of nothing, nested picks, nested keys"
    for _, case in cases.generated(80, f"{types}, {clauses}, grouping sets, pivot"):
        check(lite, case)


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


def test_a_group_takes_nothing_from_the_one_before(lite):
    lite.execute("CREATE TABLE t (k, x, n)")
    rows = [
        (1, 5, 1),
        (1, 7, 1),
        (2, 1, 2),
        (2, 2, 2),
        (3, 1, 1),
        (3, 1.5, 1),
        (4, 2, 1),
        (5, "a", 1),
        (6, None, 1),
        (7, 3, 1),
    ]
    lite.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
    found = lite.execute("SELECT quote(u_max(x)), u_top_k(x, n) FROM t GROUP BY k").fetchall()
    assert [own for own, _ in found] == ["7", "2", "1.5", "2", "'a'", "NULL", "3"]
    assert [parsed(own) for _, own in found] == [[7], [2, 1], [1.5], [2], ["a"], [], [3]]


def test_results_act_as_their_kind(lite):
    lite.execute("CREATE TABLE t(x); INSERT INTO t VALUES ('100'), ('9.75'), ('20'), ('60.5')")
    prices = "SELECT same_price(x) AS v FROM t GROUP BY x HAVING v > 50 ORDER BY v"
    assert lite.execute(prices).fetchall() == [(60.5,), (100,)]
    nested = "SELECT json_object('k', u_collect_list(column1)) FROM (VALUES (1), (2))"
    assert lite.execute(nested).get == '{"k":[1,2]}'


def test_times_with_offsets_are_instants(lite):
    times = "01:30:00-04:00", "01:10:00-05:00", "01:50:00-05:00"
    rows = ", ".join(f"('2023-11-05 {own}', {100 + 10 * at})" for at, own in enumerate(times))
    calls = "u_counter_increase(column1, column2), u_ohlc(column1, column2) ->> 'open'"
    assert lite.execute(f"SELECT {calls} FROM (VALUES {rows})").get == (20, 100)


def test_rows_that_have_left_a_frame_are_not_held(lite):
    """The wide text takes the rows past what a group may hold."""
    rows = "WITH RECURSIVE t(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM t LIMIT 20000)"
    call = "u_max_by(printf('%1000d', i), iif(i = 20000, i + 0.5, i)) OVER (ROWS 2 PRECEDING)"
    assert lite.execute(f"{rows} SELECT max(0 + m) FROM (SELECT {call} AS m FROM t)").get == 20000


def test_a_running_frame_does_not_sort_all_its_rows_again(lite):
    rows = "WITH RECURSIVE t(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM t LIMIT 2000)"
    lite.execute("SELECT folded_rows()").fetchall()
    found = lite.execute(f"{rows} SELECT latest(i) OVER (ORDER BY i) FROM t").get
    assert found == list(range(1, 2001))
    assert lite.execute("SELECT folded_rows()").get < 2000 * 100


def test_states_of_nulls_merge_with_the_rest(lite):
    rows = "(VALUES (1, NULL, 1), (2, 5, 2), (2, 7, 3), (3, NULL, 0))"
    states = f"SELECT u_max_by_state(column2, column3) AS s FROM {rows} GROUP BY column1"
    assert lite.execute(f"SELECT u_max_by_merge(s) FROM ({states})").get == 7
    assert lite.execute("SELECT u_count_each(NULL)").get == "[]"


def test_a_locked_database_takes_the_functions(tmp_path):
    with (
        contextlib.closing(sqlite3.connect(tmp_path / "db")) as writer,
        contextlib.closing(sqlite3.connect(tmp_path / "db", timeout=0)) as reader,
    ):
        writer.executescript("CREATE TABLE t(x); BEGIN EXCLUSIVE")
        conformance.register(reader)
        writer.commit()
        assert reader.execute("SELECT u_count() FROM t").fetchone() == (0,)
