"""What `aggregate` and `register` take, and what they give back."""

import sqlite3

import apsw
import conformance as udaf
import duckdb
import pandas
import polars
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest

SALES = {"shop": ["b", "a", "b"], "x": [1, 2, 4], "unused": [0.5] * 3}
TOTALS = {"shop": ["a", "b"], "total": [2, 5]}


def totals(data, **options):
    return udaf.aggregate(data, total=udaf.u_sum("x"), by="shop", **options)


def test_paths_datasets_and_lazy_frames(tmp_path):
    path = tmp_path / "sales.parquet"
    pyarrow.parquet.write_table(pa.table(SALES), path)
    failing = polars.col("shop").cast(polars.Int8).alias("unused")
    lazy = polars.scan_parquet(path).with_columns(failing)
    for data in [path, str(path), [path], pyarrow.dataset.dataset(path), lazy]:
        assert totals(data, memory_limit="1GB").sort_by("shop").to_pydict() == TOTALS


def test_a_limit_with_room_for_fewer_threads_warns():
    with pytest.warns(UserWarning, match="room for only 8 of 16 threads"):
        totals(pa.table(SALES), threads=16, memory_limit=8 << 20)


@pytest.mark.parametrize("kind", [pandas.DataFrame, polars.DataFrame, polars.LazyFrame])
def test_the_kind_of_frame_that_went_in(kind):
    assert isinstance(totals(kind(SALES)), pa.Table)
    assert isinstance(totals(kind(SALES), same_kind=True), kind)


@pytest.mark.parametrize("options", [{}, {"sort": False}, {"as_index": False}, {"dropna": False}])
@pytest.mark.parametrize("keys", ["shop", ["shop", "unused"]])
def test_a_pandas_groupby_gives_what_its_own_agg_does(keys, options):
    frame = pandas.DataFrame({"shop": ["b", None, "a", "b"], "x": [1, 2, 4, 8], "unused": 0.5})
    groups = frame.groupby(keys, **options)
    ours = udaf.aggregate(groups, total=udaf.u_sum("x"))
    pandas.testing.assert_frame_equal(ours, groups.agg(total=("x", "sum")))


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: udaf.u_sum(), r"expected u_sum\(x: long\)"),
        (lambda: udaf.u_sum("x", "y"), "cannot take 2 columns"),
        (lambda: udaf.u_sum(polars.Series([1])), "cannot take a Series"),
        (lambda: udaf.u_sum(pandas.Series([1])), "use `aggregate`"),
        (lambda: pandas.DataFrame({"x": [1]}).groupby([0]).agg(udaf.u_sum("x")), "`aggregate"),
        (lambda: udaf.u_top_k("x", object()), "cannot take such a constant"),
        (lambda: udaf.u_sum("x").filter(polars.col("x") > 1), "takes the name of a column"),
        (lambda: udaf.aggregate(pa.table(SALES), "x"), "expected a call"),
        (lambda: totals(pa.table(SALES), memory_limit="lots"), 'such as "1GB"'),
        (lambda: udaf.register("db"), "a DuckDB or SQLite connection"),
    ],
)
def test_a_wrong_argument_is_a_type_error(mistake, words):
    with pytest.raises(TypeError, match=words):
        mistake()


@pytest.mark.parametrize(
    "connect",
    [
        lambda: duckdb.connect(config={"allow_unsigned_extensions": True}),
        lambda: apsw.Connection(":memory:"),
        lambda: sqlite3.connect(":memory:"),
    ],
    ids=["duckdb", "apsw", "sqlite3"],
)
def test_register(connect):
    for connection in [connect(), connect()]:
        udaf.register(connection)
        sql = "SELECT u_median(x) FROM (SELECT 1 AS x UNION ALL SELECT 4)"
        assert connection.execute(sql).fetchall() == [(2.5,)]
        connection.close()


def test_duckdb_says_which_setting_it_needs():
    with pytest.raises(udaf.Error, match="allow_unsigned_extensions"):
        udaf.register(duckdb.connect())


def test_a_second_registration_in_sqlite3_is_an_error():
    connection = sqlite3.connect(":memory:")
    udaf.register(connection)
    with pytest.raises(udaf.Error, match="already has a function"):
        udaf.register(connection)
