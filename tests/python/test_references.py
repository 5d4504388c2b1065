"""Standard aggregates beside other people's, on seeded rows with nulls and ties."""

import math
import random

import cases
import conformance as udaf
import pyarrow as pa
import pytest


def make_rows():
    draw = random.Random(16)

    def column(value):
        return [None if draw.random() < 0.1 else value() for _ in range(3000)]

    return pa.table(
        {
            # The last groups have a row or two.
            "k": [int(draw.expovariate(0.2)) for _ in range(3000)],
            "t": column(lambda: draw.randrange(2000)),
            "n": column(lambda: draw.randrange(-9, 40)),
            "x": column(lambda: draw.randrange(1, 17) / 8),
            "step": column(lambda: draw.randrange(12)),
        }
    )


ROWS = make_rows()
PAIRS = [f"regr_{name}(x, n)" for name in ["count", "avgx", "avgy", "sxx", "sxy", "syy"]]
COMMON = [*PAIRS, "bit_and(n)", "bit_or(n)", "bit_xor(n)", "mean(x)", "stddev(x)", "variance(n)"]


def agree(ours, theirs):
    if isinstance(ours, float) and theirs is not None:
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-9)
    if isinstance(ours, list | tuple) and theirs is not None:
        return len(ours) == len(theirs) and all(map(agree, ours, theirs))
    return ours == theirs


def assert_agree(rows):
    assert len(rows) > 20
    assert [row for row in rows if not agree(row[0], row[1])] == []


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        *((call, call) for call in [*COMMON, "product(x)", "entropy(n)", "mad(x)", "histogram(n)"]),
        ("any_value(n)", "min(n)"),
        ("percentile_disc(n, 0.3)", "quantile_disc(n, 0.3)"),
        ("percentile(x, [0.1, 0.75])", "quantile_cont(x, [0.1, 0.75])"),
    ],
)
def test_beside_duckdb(duck, ours, theirs):
    duck.register("t", ROWS)
    assert_agree(duck.sql(f"SELECT u_{ours}, {theirs} FROM t GROUP BY k").fetchall())


def test_beside_spark(spark):
    udaf.register(spark)
    spark.createDataFrame(ROWS).createOrReplaceTempView("t")
    ordered = " WITHIN GROUP (ORDER BY n, x)"
    same = [*COMMON, "count_if(n > 3)", "percentile(x, array(0.1, 0.75))"]
    same += ["string_agg(string(n), '+') WITHIN GROUP (ORDER BY string(n))"]
    pairs = [(f"u_{call}", call) for call in same] + [
        ("u_collect_set(n)", "sort_array(collect_set(n))"),
        (f"u_array_agg(n){ordered}", "sort_array(array_agg(n))"),
        ("u_percentile_disc(n, 0.3)", "percentile_disc(0.3) WITHIN GROUP (ORDER BY n)"),
        ("sort_array(u_approx_top_k(step, 20))", "sort_array(approx_top_k(step, 20))"),
    ]
    listed = ", ".join(f"{ours}, {theirs}" for ours, theirs in pairs)
    rows = spark.sql(f"SELECT {listed} FROM t GROUP BY k").collect()
    for at in range(0, 2 * len(pairs), 2):
        assert_agree([(*row[at : at + 2], pairs[at // 2]) for row in rows])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("time_weighted_avg(t, x)", "sum(before * gap) / nullif(sum(gap), 0)"),
        ("counter_increase(t, x)", "sum(if(x < before, x, coalesce(x - before, 0)))"),
        ("session_count(t, 7)", "count(*) FILTER (gap IS NULL OR gap > 7)"),
        (
            "ohlc(t, x)",
            "{open: first(x ORDER BY t, x), high: max(x), low: min(x), "
            "close: last(x ORDER BY t, x)}",
        ),
    ],
)
def test_series_beside_a_window_query(duck, ours, theirs):
    duck.register("t", ROWS)
    sql = f"""
        WITH steps AS (
            SELECT *, lag(x) OVER w AS before, t - lag(t) OVER w AS gap FROM t
            WHERE t + x IS NOT NULL WINDOW w AS (PARTITION BY k ORDER BY t, x))
        SELECT ours, theirs
        FROM (SELECT k, u_{ours} AS ours FROM t WHERE x IS NOT NULL GROUP BY k)
        JOIN (SELECT k, {theirs} AS theirs FROM steps GROUP BY k) USING (k)"""
    assert_agree(duck.sql(sql).fetchall())


def test_window_funnel_beside_a_join(duck):
    duck.register("t", ROWS)
    sql = """
        SELECT ours, coalesce(theirs, 0)
        FROM (SELECT k, u_window_funnel(t, step = 0, step = 1, step = 2, 90) ours FROM t GROUP BY k)
        LEFT JOIN (
            SELECT a.k, max(1 + (b.t IS NOT NULL)::INT + (c.t IS NOT NULL)::INT) AS theirs FROM t a
            LEFT JOIN t b ON b.k = a.k AND b.step = 1 AND b.t BETWEEN a.t AND a.t + 90
            LEFT JOIN t c ON c.k = a.k AND c.step = 2 AND c.t BETWEEN b.t AND a.t + 90
            WHERE a.step = 0 AND a.t IS NOT NULL GROUP BY a.k) USING (k)"""
    rows = duck.sql(sql).fetchall()
    assert_agree(rows)
    assert {steps for steps, _ in rows} == {0, 1, 2, 3}


@pytest.mark.parametrize("widest", [3, 60, 1000])
def test_exact_sum_has_the_bits_of_fsum(duck, widest):
    draw = random.Random(widest)
    values = [math.ldexp(draw.random() - 0.5, draw.randint(-widest, widest)) for _ in range(9000)]
    values += [-value for value in values[::2]]
    rows = pa.table({"k": [at % 50 for at in range(len(values))], "x": values})
    expected = [[k, math.fsum(values[k::50])] for k in range(50)]
    for threads in [1, 4]:
        sums = udaf.aggregate(rows, udaf.u_exact_sum("x"), by="k", threads=threads)
        assert sorted(cases.rows_of(sums)) == expected
    duck.register("t", rows)
    assert duck.sql("SELECT u_exact_sum(x) FROM t").fetchall() == [(math.fsum(values),)]
