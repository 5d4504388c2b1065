"""What pandas, Polars and DuckDB mean by their columns is kept."""

import datetime
import functools
import uuid

import cases
import conformance as udaf
import duckdb
import pandas
import polars
import pyarrow as pa
import pytest

LEVELS = ["low", "mid", "high"]
SEEN = ["mid", "high", None, "low", "mid"]
NUMBERS = [1, 2, 4, 8, 16]


def of_pandas():
    return pandas.DataFrame({"level": pandas.Categorical(SEEN, LEVELS, True), "x": NUMBERS})


def of_polars():
    return polars.DataFrame({"level": polars.Series(SEEN, dtype=polars.Enum(LEVELS)), "x": NUMBERS})


def of_duckdb():
    rows = duckdb.connect().from_arrow(pa.table({"level": SEEN, "x": NUMBERS}))
    return rows.select("level::ENUM('low', 'mid', 'high') AS level, x")


def row_of(data, *calls):
    return cases.rows_of(udaf.aggregate(data, *calls))[0]


def arrow_or_categories(kind):
    return None if pa.types.is_dictionary(kind) else pandas.ArrowDtype(kind)


def cells(column):
    """A map is a list of tuples, which pyarrow does not take back."""
    is_map = any(isinstance(own, list) and own and isinstance(own[0], tuple) for own in column)
    return list(column) if is_map else pa.array(column).to_pylist()


def test_generated_cases_agree_with_a_plain_fold():
    lacks = "windows, frames, grouping sets, pivot, joins, companions, nested keys"
    for seed, case in cases.generated(80, lacks):
        table = pa.concat_tables(cases.partitions(case))
        frame = table.to_pandas(types_mapper=arrow_or_categories)

        def grouped(case=case, frame=frame, seed=seed):
            options = {"as_index": False, "dropna": False, "observed": True, "sort": seed % 4 > 1}
            result = cases.aggregate(case | {"by": []}, frame.groupby(case["by"], **options))
            return list(map(list, zip(*(cells(own) for _, own in result.items()), strict=True)))

        whole = functools.partial(cases.aggregate, case, frame)
        cases.check(case, grouped if case["by"] and seed % 2 else whole)


@pytest.mark.parametrize("make", [of_pandas, of_polars, of_duckdb])
def test_ordered_categories_compare_in_their_declared_order(make):
    listed = udaf.u_collect_list("x")
    calls = listed.order_by("level"), listed.order_by("LEVEL", descending=True)
    assert row_of(make(), *calls) == [[4, 8, 1, 16, 2], [2, 1, 16, 8, 4]]
    calls = udaf.u_max("level"), udaf.u_top_k("level", 3), udaf.u_min_by("x", "level")
    assert row_of(make(), *calls) == ["high", ["high", "mid", "mid"], 8]
    calls = udaf.u_count("level"), udaf.u_listagg("level", separator=" ").order_by("level")
    assert row_of(make(), *calls) == [4, "low mid mid high"]
    assert udaf.aggregate(make(), udaf.u_max("level")).column_names == ["u_max(level)"]


def test_ordered_categories_that_differ_by_chunk_are_refused():
    chunks = [pa.DictionaryArray.from_arrays([0], own, ordered=True) for own in [LEVELS, ["high"]]]
    with pytest.raises(udaf.Error, match="`level` differ between its chunks"):
        udaf.aggregate(pa.table({"level": pa.chunked_array(chunks)}), udaf.u_max("level"))


MONTHS = pandas.PeriodIndex(["2026-03", "2026-01", "2026-03"], freq="M")
KEYS = {
    "period": MONTHS,
    "interval": pandas.arrays.IntervalArray.from_tuples([(1, 2), (0, 1), (1, 2)]),
    "ordered": pandas.Categorical(["high", "low", "high"], LEVELS, True),
    "unordered": pandas.Categorical([7, 3, 7], [7, 5, 3]),
    "categories of periods": pandas.Categorical(MONTHS),
}


@pytest.mark.parametrize("kind", KEYS)
def test_a_key_of_pandas_keeps_its_type(kind):
    frame = pandas.DataFrame({"k": KEYS[kind], "x": [1, 2, 4]})
    result = udaf.aggregate(frame, udaf.u_sum("x").alias("x"), by="k")
    assert result.field("k").type == pa.table(frame).field("k").type
    assert result.sort_by("x")["k"].to_pylist() == pa.table(frame)["k"].to_pylist()[1:]
    assert udaf.aggregate(frame[:0], udaf.u_count(), by="k").num_rows == 0


def test_other_keys_keep_their_types():
    totals = udaf.aggregate(of_polars(), udaf.u_sum("x").alias("x"), by="level")
    assert polars.DataFrame(totals).sort("level").rows() == [
        (None, 4),
        ("low", 8),
        ("mid", 17),
        ("high", 2),
    ]
    ids = [uuid.UUID(int=5), uuid.UUID(int=5)]
    table = pa.table({"id": pa.array([own.bytes for own in ids], pa.uuid())})
    for data in [table, pandas.DataFrame({"id": ids})]:
        assert cases.rows_of(udaf.aggregate(data, udaf.u_count(), by="id")) == [[ids[0], 2]]
    chunks = pa.chunked_array([pa.array(own).dictionary_encode() for own in (["a"], ["b", "a"])])
    counts = udaf.aggregate(pa.table({"k": chunks}), udaf.u_count(), by="k")
    assert sorted(cases.rows_of(counts)) == [["a", 2], ["b", 1]]


def test_periods_are_not_numbers():
    frame = pandas.DataFrame({"month": MONTHS})
    latest = udaf.aggregate(frame, udaf.u_max("month"), udaf.u_count("month")).to_pandas()
    assert list(latest.iloc[0]) == [pandas.Period("2026-03", "M"), 3]
    with pytest.raises(udaf.Error, match="periods of `month` for numbers"):
        udaf.aggregate(frame, udaf.u_avg("month"))


def test_only_the_columns_that_are_used_are_converted():
    huge = polars.Series([1, 2], dtype=polars.Int128)
    for frame in [
        polars.DataFrame({"X": [1, 2], "nothing": [None, None], "odd": huge}),
        pandas.DataFrame({"X": [1, 2], "nothing": [None, None], "odd": [1, "a"], 0: [1j, 2j]}),
    ]:
        assert row_of(frame, udaf.u_sum("x"), udaf.u_count("nothing")) == [3, 0]
        assert row_of(frame, udaf.u_count()) == [2]
        with pytest.raises(udaf.Error, match="the column `odd` has no Arrow type"):
            udaf.aggregate(frame, udaf.u_count("odd"))
        with pytest.raises(udaf.Error, match="did you mean `nothing`"):
            udaf.aggregate(frame, udaf.u_count("nothin"))
    indexed = pandas.DataFrame({"k": ["a", "a"], "x": [1.0, float("nan")]}).set_index("k")
    assert cases.rows_of(udaf.aggregate(indexed, udaf.u_count("x"), by="k")) == [["a", 1]]
    assert row_of(pandas.DataFrame(index=range(3)), udaf.u_count()) == [3]


FLAGGED = pa.table({"a": [True, True, False], "b": [True, False, True], "x": [1, 2, 4]})


def test_each_filter_holds():
    assert row_of(FLAGGED, udaf.u_sum("x").filter("a").filter("b")) == [1]


@pytest.mark.parametrize(
    "value", [datetime.timedelta(microseconds=2), datetime.date(1970, 1, 3), True]
)
def test_a_constant_of_another_kind_is_refused(value):
    with pytest.raises(udaf.Error, match="the constant `k` takes"):
        udaf.aggregate(FLAGGED, udaf.u_top_k("x", value))


def test_result_columns_have_names_of_their_own():
    total = udaf.u_sum("x")
    result = udaf.aggregate(FLAGGED, total.filter("a"), total, total.filter("a").filter("b"), total)
    assert result.to_pylist() == [
        {
            "u_sum(x) FILTER (WHERE a)": 3,
            "u_sum(x)": 7,
            "u_sum(x) FILTER (WHERE a AND b)": 1,
            "u_sum(x) #2": 7,
        }
    ]
    assert udaf.aggregate(FLAGGED, total.filter("a")).column_names == ["u_sum(x)"]
    for calls in [[total.alias("a")], [total.alias("n"), udaf.u_count().alias("n")]]:
        with pytest.raises(udaf.Error, match="two result columns are named"):
            udaf.aggregate(FLAGGED, *calls, by="a")
