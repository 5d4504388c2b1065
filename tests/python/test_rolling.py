"""`rolling`, beside pandas' and Polars' own, and for every kind of frame."""

from datetime import date, datetime, timedelta

import conformance as udaf
import duckdb
import numpy
import pandas
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest

START = datetime(2026, 1, 1)


def drawn(seed, rows=400):
    """Times tie, and come in no order."""
    random = numpy.random.default_rng(seed)
    hours = random.integers(0, 300, rows).tolist()
    return pl.DataFrame(
        {
            "user": random.choice(["a", "b", "c"], rows),
            "time": [START + timedelta(hours=own) for own in hours],
            "x": random.integers(0, 40, rows) / 4,
        }
    )


POLARS = {
    "u_sum": lambda x, *by: x.rolling_sum_by(*by),
    "u_avg": lambda x, *by: x.rolling_mean_by(*by),
    "u_min": lambda x, *by: x.rolling_min_by(*by),
    "u_max": lambda x, *by: x.rolling_max_by(*by),
    "u_median": lambda x, *by: x.rolling_median_by(*by),
    "u_var_samp": lambda x, *by: x.rolling_var_by(*by),
}


@pytest.mark.parametrize("seed", range(3))
def test_polars_agrees(seed):
    rows = drawn(seed)
    calls = {name: getattr(udaf, name)("x").within("1 day") for name in POLARS}
    calls["p"] = udaf.u_percentile("x", 0.9).within(timedelta(days=1))
    theirs = {name: own(pl.col("x"), "time", "1d") for name, own in POLARS.items()}
    theirs["p"] = pl.col("x").rolling_quantile_by(
        "time", "1d", quantile=0.9, interpolation="linear"
    )
    expected = rows.with_columns(**{name: own.over("user") for name, own in theirs.items()})
    found = udaf.rolling(rows, by="user", time="time", **calls)
    pandas.testing.assert_frame_equal(found.to_pandas(), expected.to_pandas())


@pytest.mark.parametrize("name", ["sum", "mean", "median", "max", "count"])
def test_pandas_agrees(name):
    """Its spans leave out the later rows of a tie, so these have none."""
    rows, call = drawn(7).to_pandas(), getattr(udaf, f"u_{name}")("x")
    rows = rows.drop_duplicates(["user", "time"])
    found = udaf.rolling(rows, by="user", time="time", a=call.within("2D"), b=call.last(5), c=call)
    groups = rows.sort_values("time").groupby("user")
    windows = (
        groups.rolling("2D", on="time"),
        groups.rolling(5, 1, on="time"),
        groups[["x"]].expanding(),
    )
    for column, own in zip("abc", windows, strict=True):
        expected = getattr(own, name)()["x"].droplevel("user")[rows.index]
        numpy.testing.assert_allclose(found[column].astype(float), expected)


@pytest.mark.parametrize("limit", [None, "64KB"])
def test_labels_get_what_a_range_join_gives(limit):
    events, labels = drawn(1, 3000), drawn(2).with_row_index()
    calls = {f"d{days}": udaf.u_sum("x").within(f"{days} days") for days in (1, 3)}
    found = udaf.rolling(events, by="user", time="time", at=labels, memory_limit=limit, **calls)
    sums = (f"sum(e.x) FILTER (e.time >= l.time - INTERVAL {days} DAY)" for days in (1, 3))
    expected = duckdb.sql(
        f"SELECT l.*, {', '.join(sums)} FROM labels l "
        "LEFT JOIN events e ON e.user = l.user AND e.time < l.time GROUP BY ALL ORDER BY index"
    )
    assert found.rows() == expected.fetchall()


def test_each_kind_gives_its_like(tmp_path):
    table = pa.table({"t": [date(2026, 1, 2), date(2026, 1, 1)], "x": [1, 2]})
    pa.parquet.write_table(table, path := tmp_path / "rows.parquet")
    kinds = [
        (table.to_pandas, pandas.DataFrame),
        (lambda: pl.DataFrame(table), pl.DataFrame),
        (lambda: pl.LazyFrame(table), pl.LazyFrame),
        (lambda: table, pa.Table),
        (table.to_reader, pa.Table),
        (lambda: pa.dataset.dataset(path), pa.Table),
        (lambda: duckdb.from_arrow(table), pa.Table),
        (lambda: path, pa.Table),
    ]

    def totals(result, kind):
        assert type(result) is kind
        result = pa.table(result.collect() if kind is pl.LazyFrame else result)
        assert result.column_names == ["t", "x", "sum(x)"]
        return result["sum(x)"].to_pylist()

    for make, kind in kinds:
        assert totals(udaf.rolling(make(), udaf.u_sum("x").alias("sum(x)"), time="t"), kind) == [
            3,
            2,
        ]
        for events in make(), table, path:
            found = udaf.rolling(events, udaf.u_sum("x").alias("sum(x)"), time="t", at=make())
            assert totals(found, kind) == [2, None]


def test_a_frame_keeps_its_index_and_any_other_column():
    kinds = pandas.Categorical(["low", "high", "low"], ["low", "high"], ordered=True)
    times = pandas.DatetimeIndex(
        ["2026-01-03", "2026-01-01", "2026-01-01"], tz="Asia/Tokyo", name="t"
    )
    rows = pandas.DataFrame({"kind": kinds, "thing": [object()] * 3, 7: [1, 2, 3]}, times)
    before = rows.copy()
    found = udaf.rolling(
        rows, udaf.u_count().last(1), udaf.u_count(), time="t", top=udaf.u_max("kind")
    )
    pandas.testing.assert_frame_equal(rows, before)
    pandas.testing.assert_frame_equal(found.iloc[:, :3], before, check_column_type=False)
    assert found.iloc[:, 3:].to_dict("list") == {
        "u_count() last 1": [1, 1, 1],
        "u_count()": [3, 2, 2],
        "top": ["high"] * 3,
    }


def test_a_span_is_not_rounded():
    rows = pandas.DataFrame({"t": pandas.to_datetime([0, 1000, 1400]), "x": [1, 2, 4]})
    spans = pandas.Timedelta(1401), pandas.Timedelta(1400), numpy.timedelta64(2, "D")
    found = udaf.rolling(rows, *map(udaf.u_sum("x").within, spans), time="t")
    assert found.iloc[2, 2:].tolist() == [7, 6, 7]


def test_daily_states_serve_long_look_backs():
    rows = drawn(3).with_columns(day=pl.col("time").dt.date())
    tiles = udaf.aggregate(rows, by=["user", "day"], tile=udaf.u_median_state("x"))
    options = {"by": "user", "time": "day", "at": rows}
    found = udaf.rolling(tiles, m=udaf.u_median_merge("tile").within("5 days"), **options)
    expected = duckdb.sql(
        "SELECT (SELECT median(x) FROM rows e WHERE e.user = l.user AND e.day BETWEEN l.day - 5 "
        "AND l.day - 1) FROM (SELECT *, row_number() OVER () AS i FROM rows) l ORDER BY i"
    )
    assert found.select("m").rows() == expected.fetchall()


def test_mistakes_are_named():
    rows, total = drawn(0), udaf.u_sum("x")
    months = pandas.DataFrame({"t": pandas.period_range("2026-01", periods=2, freq="M"), "x": 1})
    fiscal = months.assign(t=pandas.Categorical([12, 1], [12, 1], ordered=True))
    mistakes = {
        "`t` must be a date": lambda: udaf.rolling(fiscal, total, time="t"),
        "`t` has periods": lambda: udaf.rolling(months, total, time="t"),
        "`user`.*is string": lambda: udaf.rolling(rows, total, time="user"),
        "must be positive": lambda: udaf.rolling(rows, total.within(timedelta(0)), time="time"),
        "at least 1": lambda: udaf.rolling(rows, total.last(-1), time="time"),
        "`at`.*`user`": lambda: udaf.rolling(
            rows, total, by="user", time="time", at=rows.drop("user")
        ),
        "named `x`": lambda: udaf.rolling(rows, time="time", x=total),
        "are for `rolling`": lambda: udaf.aggregate(rows, total.last(3)),
        "one `within` or one `last`": lambda: total.last(3).within("1 day"),
    }
    for words, mistake in mistakes.items():
        with pytest.raises(udaf.Error, match=words):
            mistake()
    with pytest.raises(TypeError, match="whole number"):
        total.last(2.5)
