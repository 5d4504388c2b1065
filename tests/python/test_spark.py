"""`aggregate` on a PySpark DataFrame. `test_catalyst.py` has the functions in the JVM."""

import warnings
from decimal import Decimal

import cases
import conformance as udaf
import duckdb
import pyarrow as pa
import pytest


def shuffled_rows(frame):
    """Runs a frame, and reads from Spark's own metrics how many rows it shuffled."""
    frame.collect()
    return cases.metric(frame, "shuffleRecordsWritten")


@pytest.fixture
def without_jar(monkeypatch):
    """As under Spark Connect, which `test_jar.py` tries."""

    def refuse(_):
        raise udaf.Error("there is no jar")

    monkeypatch.setattr(cases.interface("catalyst"), "prefix_in", refuse)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "conformance runs in Python workers")
        yield monkeypatch


@pytest.mark.usefixtures("without_jar")
@cases.each([case for case in cases.CASES if not cases.needs_sql(case)])
def test_conformance_in_python_workers(spark, case):
    rows = cases.in_spark(spark, case)
    cases.check(case, lambda: cases.collected(cases.aggregate(case, rows)))


def test_both_routes_give_the_same_frame(spark, without_jar):
    rows = spark.range(9).selectExpr("id % 2 AS k", "id AS x", "id > 2 AS late")
    calls = [
        udaf.u_top_k("x", 2).filter("late"),
        udaf.u_first("x").order_by("x", descending=True),
        udaf.u_percentile("x", 0.25),
        udaf.u_count(),
    ]
    slow = udaf.aggregate(rows, *calls, by="k")
    without_jar.undo()
    fast = udaf.aggregate(rows, *calls, by="k", memory_limit=1 << 28)
    assert (cases.is_fast(fast), cases.is_fast(slow)) == (True, False)
    assert fast.dtypes == slow.dtypes
    expected = [[0, [8, 6], 8, 2.0, 5], [1, [7, 5], 7, 2.5, 4]]
    assert [sorted(map(list, own.collect())) for own in (fast, slow)] == [expected, expected]


def test_constants_of_any_type_stay_in_the_jvm(spark):
    calls = udaf.priced("x", Decimal("1.25")), udaf.u_percentile("x", [0.0, 1.0])
    found = udaf.aggregate(spark.range(3).selectExpr("CAST(id AS decimal(9, 2)) AS x"), *calls)
    assert cases.is_fast(found)
    assert list(found.first()) == [3, [0.0, 2.0]]


@pytest.mark.skipif(not cases.has_spark((4, 0)), reason="their values are those of Spark 4")
def test_the_standard_aggregates_have_the_values_of_spark(spark):
    rows = spark.range(300).selectExpr(
        "id % 3 AS k", "nullif(id * id % 41, 4) AS x", "sqrt(id) AS y", "id % 50 > 0 AS b"
    )
    rows = rows.union(
        spark.sql(
            "VALUES (3, 1, 1d, true), (4, NULL, NULL, NULL), (5, 2, 1d, true), (5, 3, 1d, true)"
        )
    )
    single = (
        "count sum avg min max var_samp var_pop stddev_samp stddev_pop skewness kurtosis median"
    )
    paired = "covar_samp covar_pop regr_slope regr_intercept regr_r2"
    calls = [(name, "x") for name in single.split()] + [(name, "y", "x") for name in paired.split()]
    calls += [("bool_and", "b"), ("bool_or", "b"), ("percentile", "x", 0.3)]
    ours = udaf.aggregate(
        rows, *(getattr(udaf, "u_" + name)(*rest) for name, *rest in calls), by="k"
    )
    rows.createOrReplaceTempView("t")
    text = ", ".join(f"{name}({', '.join(map(str, rest))})" for name, *rest in calls)
    theirs = spark.sql(f"SELECT k, {text} FROM t GROUP BY k ORDER BY k")
    for found, expected in zip(ours.sort("k").collect(), theirs.collect(), strict=True):
        assert list(found) == [value and pytest.approx(value, rel=1e-9) for value in expected]


def test_only_buffers_are_shuffled(spark):
    rows = spark.range(0, 100_000, 1, 4).selectExpr("id % 10 AS k", "id AS x")
    assert shuffled_rows(udaf.aggregate(rows, udaf.u_avg("x"), udaf.u_count(), by="k")) == 4 * 10


@pytest.mark.usefixtures("without_jar")
def test_workers_hand_over_their_groups_past_the_memory_limit(spark):
    rows = spark.range(0, 40_000, 1, 1).selectExpr("id % 1000 AS k")
    counts = udaf.aggregate(rows, udaf.u_count(), by="k", memory_limit=10_000)
    assert shuffled_rows(counts) == 4 * 1000
    assert [row[1] for row in counts.collect()] == [40] * 1000


def test_the_result_is_lazy_but_its_plan_is_checked(spark):
    failing = spark.range(3).selectExpr("bigint(raise_error('it ran')) AS x", "'text' AS s")
    assert udaf.aggregate(failing, udaf.u_sum("x")).dtypes == [("u_sum(x)", "bigint")]
    with pytest.raises(udaf.Error, match="string"):
        udaf.aggregate(failing, udaf.u_sum("s"))
    with pytest.raises(udaf.Error, match="needs `order_by`"):
        udaf.aggregate(failing, udaf.u_first("x"))


def test_awkward_column_names(spark):
    rows = spark.createDataFrame([(1, 2, True), (1, 4, False)], ["a.b", "c `d`", "present"])
    result = udaf.aggregate(rows, udaf.u_sum("c `d`").filter("present").alias("e.f"), by="a.b")
    assert [row.asDict() for row in result.collect()] == [{"a.b": 1, "e.f": 2}]


def test_states_of_spark_are_finished_in_every_engine(spark, duck):
    rows = spark.range(0, 1001, 1, 3).selectExpr("id % 7 AS k", "int(id) AS x")
    calls = udaf.u_percentile_state("x", 0.25).alias("p"), udaf.u_sum_state("x").alias("s")
    frame = udaf.aggregate(rows, *calls, by="k")
    states = cases.collected(frame)
    merges = udaf.u_percentile_merge("p", 0.25), udaf.u_sum_merge("s", pa.int64())
    assert list(udaf.aggregate(frame, *merges).first()) == [250.0, 500500]
    assert cases.rows_of(udaf.aggregate(states, *merges)) == [[250.0, 500500]]
    duck.register("states", states)
    finished = duck.sql(
        "SELECT u_percentile_merge(p, 0.25), u_sum_merge(s, NULL::BIGINT) FROM states"
    )
    assert finished.fetchall() == [(250.0, 500500)]

    for call, reason in [
        ("u_median_merge(s)", "made by `sum`"),
        ("u_median_merge(p[:-2])", "damaged"),
    ]:
        with pytest.raises(duckdb.Error, match=reason):
            duck.sql(f"SELECT {call} FROM states").fetchall()
    with pytest.raises(udaf.Error, match="made by `sum`"):
        udaf.aggregate(states, udaf.u_median_merge("s"))


@cases.needs_spark_4
@pytest.mark.usefixtures("without_jar")
def test_workers_refuse_a_collation_where_strings_are_compared(spark):
    rows = spark.sql("SELECT k COLLATE UTF8_LCASE AS k, 1 AS x FROM VALUES ('a'), ('A') t(k)")
    rows = rows.selectExpr("*", "array(named_struct('k', k)) AS nested")
    for call, by in [
        (udaf.u_sum("x"), "k"),
        (udaf.u_count_distinct("k"), ()),
        (udaf.u_count_distinct("nested"), ()),
        (udaf.u_first("x").order_by("k"), ()),
    ]:
        with pytest.raises(udaf.Error, match="has the collation UTF8_LCASE"):
            udaf.aggregate(rows, call, by=by)
    advised = rows.selectExpr("collate(lower(k), 'UTF8_BINARY') AS folded", "k")
    counts = udaf.aggregate(advised, udaf.u_count("k"), by="folded")
    assert [list(row) for row in counts.collect()] == [["a", 2]]


@cases.needs_spark_4
def test_an_error_in_a_call_is_reported_as_that(spark):
    rows = spark.sql("SELECT 'a' COLLATE UTF8_LCASE AS k")
    with pytest.raises(udaf.Error, match=r"aggregate `u_max`.* has the collation UTF8_LCASE"):
        udaf.aggregate(rows, udaf.u_max("k"))


def test_only_workers_refuse_a_stream(spark, tmp_path, without_jar):
    rows = spark.readStream.schema("k string, x long").csv(str(tmp_path))
    with pytest.raises(udaf.Error, match="streaming DataFrame"):
        udaf.aggregate(rows, udaf.u_avg("x"), by="k")
    without_jar.undo()
    assert udaf.aggregate(rows, udaf.u_avg("x"), by="k").isStreaming


def test_each_filter_holds_and_names_its_column(spark):
    rows = spark.range(6).selectExpr("id", "id > 1 AS a", "id < 4 AS b")
    total = udaf.u_sum("id")
    found = udaf.aggregate(rows, total, total.filter("a").filter("b")).first()
    assert found.asDict() == {"u_sum(id)": 15, "u_sum(id) FILTER (WHERE a AND b)": 5}
