"""The extension, in a real server."""

import datetime
import functools
import json
import os
import threading
from decimal import Decimal

import cases
import conformance
import psycopg
import pyarrow as pa
import pytest
from psycopg.types.composite import CompositeInfo, register_composite

TYPES = {"long": "int8", "float": "float4", "double": "float8", "decimal": "numeric(10, 2)"}
TYPES |= {"string": "text", "array": "float8[]", "struct": "weighted", "map": "jsonb"}
TYPES |= {"wide decimal": "numeric(38, 6)", "dictionary": "varchar", "binary": "bytea"}
TYPES |= {"instant": "timestamptz", "duration": "interval"}
PARALLEL = "SET parallel_setup_cost = 0; SET parallel_leader_participation = off"
SERVED = [case for case in cases.CASES if "postgres" not in case.get("unlike", {})]


def load(pg, case):
    """One table for each partition, and a view of them all."""
    columns = cases.columns(case)
    listed = ", ".join(f"{name} {TYPES.get(kind, kind)}" for name, kind in columns)
    adapters = {"struct": lambda own: tuple(own.values()), "map": lambda own: json.dumps(dict(own))}
    pg.execute("DROP SCHEMA scratch CASCADE; CREATE SCHEMA scratch")
    pg.execute("CREATE TYPE weighted AS (value float8, weight float8)")
    parts = cases.partitions(case)
    for number, part in enumerate(parts):
        pg.execute(f"CREATE TABLE t{number} ({listed}) WITH (parallel_workers = 2)")
        with pg.cursor().copy(f"COPY t{number} FROM STDIN") as copy:
            for row in cases.rows_of(part):
                copy.write_row(
                    [
                        adapters[kind](own) if kind in adapters and own is not None else own
                        for (_, kind), own in zip(columns, row, strict=True)
                    ]
                )
    union = " UNION ALL ".join(f"TABLE t{number}" for number in range(len(parts)))
    pg.execute(f"CREATE VIEW t AS {union}")


def rows(pg, sql):
    def plain(own):
        if isinstance(own, list):
            return list(map(plain, own))
        return own._asdict() if hasattr(own, "_asdict") else own

    composites = "SELECT typname FROM pg_type WHERE typname ~ '^([a-z].*_result|weighted$)'"
    for (name,) in pg.execute(composites):
        register_composite(CompositeInfo.fetch(pg, name), pg)
    return [plain(list(row)) for row in pg.execute(sql, binary=True)]


def make_parallel(pg):
    pg.execute(PARALLEL)
    # The planner must take the tables for large ones, or a partial stage does not pay.
    pg.execute("UPDATE pg_class SET reltuples = 1e6, relpages = 1 WHERE relname ~ '^t[0-9]+$'")


def test_generated_cases_agree_with_a_plain_fold(pg):
    for seed, case in cases.generated(60, "pivot, distinct windows, lists of picked lists"):
        load(pg, case)
        pg.execute(f"SET enable_hashagg = {seed % 3 > 0}")
        if seed % 2:
            make_parallel(pg)
        cases.check(case, functools.partial(rows, pg, cases.sql(case)))


@cases.each(SERVED)
def test_conformance(pg, case):
    load(pg, case)
    cases.check(case, lambda: rows(pg, cases.sql(case, stand_in="*")))


def has_partial_stage(case):
    """PostgreSQL gives DISTINCT and ORDER BY none."""
    return not any({"over", "distinct", "order_by"} & set(call) for call in case["calls"])


@cases.each([case for case in SERVED if has_partial_stage(case) and any(case["partitions"])])
def test_conformance_under_a_parallel_plan(pg, case):
    load(pg, case)
    make_parallel(pg)
    sql = cases.sql(case, stand_in="*")

    def run():
        plan = str(pg.execute(f"EXPLAIN (ANALYZE) {sql}").fetchall())
        assert "Partial" in plan, plan
        assert "Workers Launched: 2" in plan, plan
        return rows(pg, sql)

    cases.check(case, run)


def test_built_in_aggregates_agree_over_moving_frames(pg):
    pg.execute(
        "CREATE TABLE t AS SELECT i, nullif(i * 37 % 101, 7) x FROM generate_series(1, 900) i"
    )
    select = "SELECT {0}sum(x) OVER w, {0}max(x) OVER w, {0}count(x) FILTER (WHERE x > 9) OVER w"
    for frame in ["ROWS 20 PRECEDING", "ROWS BETWEEN 3 FOLLOWING AND 9 FOLLOWING", ""]:
        sql = f"{select} FROM t WINDOW w AS (ORDER BY i {frame}) ORDER BY i"
        assert rows(pg, sql.format("u_")) == rows(pg, sql.format(""))


@pytest.mark.parametrize(
    "value",
    [
        True,
        -(2**40),
        1.5,
        "é",
        b"\0\xff",
        Decimal("12345678901234.5678"),
        datetime.date(1969, 12, 31),
        datetime.time(23, 59, 1, 5),
        datetime.timedelta(days=-2, microseconds=1),
        datetime.datetime(1999, 1, 2, 3, 4, 5, 6),
        datetime.datetime(2026, 1, 2, tzinfo=datetime.timezone.utc),
    ],
    ids=repr,
)
def test_a_value_keeps_its_type(pg, value):
    sql = "SELECT u_max(x), u_collect_list(x ORDER BY x), pg_typeof(u_max(x)) = pg_typeof(x)"
    kind = "::text" * isinstance(value, str)
    found = pg.execute(f"{sql} FROM (SELECT %s{kind}) t(x) GROUP BY x", [value]).fetchone()
    assert found == (value, [value], True)


def test_scalar_functions_and_doc_comments(pg):
    assert rows(pg, "SELECT words('a b'), words(NULL)") == [[["a", "b"], None]]
    [[doc]] = rows(pg, "SELECT obj_description('null_count'::regproc)")
    assert doc.startswith("The number of nulls.")


def test_a_row_may_be_anonymous(pg):
    assert rows(pg, "SELECT weighted_mean(ROW(i, 2.5)) FROM generate_series(1, 4) i") == [[2.5]]


def test_an_ordered_aggregate_needs_its_order(pg):
    with pytest.raises(psycopg.Error, match="ORDER BY"):
        pg.execute("SELECT u_collect_list(i) FROM generate_series(1, 3) i")


def test_state_values_from_spark_are_finished_here_and_in_duckdb(pg, spark, duck):
    conformance.register(spark)
    states = spark.sql(
        "SELECT u_avg_state(double(id)), u_percentile_state(id, 0.5) "
        "FROM range(101) GROUP BY id % 7"
    )
    pg.execute("CREATE TABLE states (a bytea, b bytea)")
    pg.cursor().executemany("INSERT INTO states VALUES (%s, %s)", states.collect())
    sql = "SELECT u_avg_merge(a, NULL::float8), u_percentile_merge(b, 0.25) FROM states"
    assert rows(pg, sql) == [[50.0, 25.0]]
    a, b = zip(*rows(pg, "TABLE states"), strict=True)
    duck.register("states", pa.table({"a": a, "b": b}))
    assert duck.sql(sql).fetchall() == [(50.0, 25.0)]


def test_failed_and_cancelled_queries_leave_nothing_behind(pg):
    series, rounds = "FROM generate_series(20, 1500) i", int(os.environ.get("UDAF_ROUNDS", 5))

    def cancelled():
        timer = threading.Timer(0.02, pg.cancel)
        timer.start()
        with pytest.raises(psycopg.errors.QueryCanceled):
            pg.execute("SELECT u_median(i) FROM (SELECT generate_series(1, 1000000000) i) t")
        timer.join()

    def round_of_queries():
        assert rows(pg, f"SELECT picky(i), u_median(i) {series} GROUP BY i % 50 LIMIT 3")
        assert rows(pg, f"SELECT picky(i) OVER (ROWS 9 PRECEDING) {series} LIMIT 30")
        for call in ["u_median(i), picky(1400 - i)", "picky(40 - i) OVER (ROWS 9 PRECEDING)"]:
            with pytest.raises(psycopg.Error, match="failed in"):
                pg.execute(f"SELECT {call} {series}")
        cancelled()
        return pg.execute("SELECT live_bytes()").fetchone()

    round_of_queries()
    assert len({round_of_queries() for _ in range(rounds)}) == 1
