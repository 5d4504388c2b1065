"""Calls as Polars expressions."""

import datetime
import re
import zoneinfo

import cases
import conformance as udaf
import polars as pl
import pyarrow as pa
import pytest

ENGINES = ["in-memory", "streaming"]
SALES = pl.DataFrame({"shop": ["a", "b", "a"], "x": [1, 2, 4]})


def expression(spec, stand_in):
    """The clauses of SQL, as Polars has them."""
    names = spec.get("columns") or [stand_in]
    row = pl.struct(names)
    row = row.sort_by(spec["order_by"], maintain_order=True) if "order_by" in spec else row
    if "filter" in spec:
        wanted = pl.col(spec["filter"])
        wanted = wanted.sort_by(spec["order_by"]) if "order_by" in spec else wanted
        row = row.filter(wanted)
    row = row.unique(maintain_order=True) if "distinct" in spec else row
    columns = [row.struct.field(name) for name in names] if "columns" in spec else [row.is_null()]
    constants = map(pa.scalar, spec.get("constants", []))
    return getattr(udaf, spec["function"].lower())(*columns, *constants)


def check(case, engine):
    frame = pl.concat([pl.DataFrame(part) for part in cases.partitions(case)], rechunk=False)

    def run():
        specs = enumerate(case["calls"])
        calls = {f"call {number}": expression(spec, frame.columns[0]) for number, spec in specs}
        rows, keys = frame.lazy(), case.get("by")
        if cases.needs_sql(case):
            window = re.findall(r"x\d+", case["calls"][0]["over"])
            calls = {name: own.over(window) if window else own for name, own in calls.items()}
            query = rows.select(keys, **calls)
        else:
            query = rows.group_by(keys).agg(**calls) if keys else rows.select(**calls)
        return query.collect(engine=engine).to_arrow()

    cases.check(case, run)


@pytest.mark.parametrize("engine", ENGINES)
@cases.each([case for case in cases.CASES if not cases.needs_sql(case)])
def test_conformance(case, engine):
    check(case, engine)


def test_generated_cases_agree_with_a_plain_fold():
    for seed, case in cases.generated(40, "frames, grouping sets, pivot, joins, companions"):
        check(case, ENGINES[seed % 2])


def test_beside_the_built_ins():
    total = udaf.u_sum(pl.col("x") * 2)
    grouped = SALES.lazy().group_by("shop").agg(total, pl.len()).sort("shop")
    assert grouped.collect_schema() == {"shop": pl.String, "x": pl.Int64, "len": pl.UInt32}
    assert grouped.collect().rows() == [("a", 10, 2), ("b", 4, 1)]
    assert SALES.select(total.over("shop"))["x"].to_list() == [10, 4, 10]
    assert SALES.select(total, top=udaf.u_top_k(pl.col("x"), k=2)).rows() == [(14, [4, 2])]
    assert SALES.with_columns(udaf.u_max(pl.col("shop")))["shop"].to_list() == ["b"] * 3


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("groups", [3, 5000, 400_000])
def test_many_rows_agree_with_the_built_ins(engine, groups):
    i, x = pl.int_range(400_000), pl.col("x")
    rows = pl.select(k=i * 7 % groups, x=i * 31 % 977, nothing=None).lazy().group_by("k")
    ours = rows.agg(
        total=udaf.u_sum(x),
        large=udaf.u_count(x.filter(x > 900)),
        least=udaf.u_max_by(x.min(), x),
        nothing=udaf.u_count(pl.col("nothing")),
    )
    theirs = rows.agg(total=x.sum(), large=(x > 900).sum(), least=x.min(), nothing=0)
    assert ours.sort("k").collect(engine=engine).rows() == theirs.sort("k").collect().rows()


def test_no_rows_give_no_groups_or_the_zero():
    none, count = SALES.clear(), udaf.u_count(pl.col("x"))
    assert none.group_by("shop").agg(count).rows() == []
    assert none.select(count).rows() == [(0,)]


def test_scalar_functions_take_values_and_columns():
    texts = pl.DataFrame({"text": ["a b", None]})
    assert texts.select(udaf.words(pl.col("text")))["text"].to_list() == [["a", "b"], None]
    assert udaf.words(texts["text"]).to_list() == [["a", "b"], None]
    assert udaf.words("c d") == ["c", "d"]
    with pytest.raises(TypeError, match="takes 1 arguments"):
        udaf.words()


def test_state_values_roll_up():
    days = SALES.group_by("shop").agg(udaf.u_percentile_state(pl.col("x"), 0.5))
    assert days.select(udaf.u_percentile_merge(pl.col("x"), 1.0)).item() == 4.0


def test_an_argument_of_one_row_is_not_repeated():
    x = pl.col("x")
    with pytest.raises(pl.exceptions.PolarsError, match="u_max_by"):
        SALES.select(udaf.u_max_by(x.filter(x == 2), x))
    assert SALES.select(udaf.u_max_by(pl.lit(7), x)).item() == 7


def test_enums_compare_in_their_declared_order():
    levels = pl.Series("x", ["mid", "high", "low"], pl.Enum(["low", "mid", "high"]))
    rows, x = levels.to_frame(), pl.col("x")
    assert rows.select(udaf.u_max(x)).item() == "high"
    assert rows.select(udaf.u_max(pl.struct(x))).item() == {"x": "high"}
    assert rows.select(udaf.u_max_each(pl.concat_list(x))).item().to_list() == ["high"]
    states = rows.group_by(pl.int_range(3)).agg(udaf.u_max_state(x))
    assert states.select(udaf.u_max_merge(x, pl.String)).item() == "high"
    assert cases.rows_of(udaf.aggregate(rows.select(pl.struct(x)), udaf.u_max("x"))) == [
        [{"x": "high"}]
    ]


def test_a_time_keeps_its_zone():
    time = datetime.datetime(2026, 1, 3, 1, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo"))
    t = pl.col("t")
    found = pl.DataFrame({"t": [time]}).select(udaf.u_max(t), day=udaf.u_time_bucket(t, "day"))
    assert [own.isoformat() for own in found.row(0)] == [
        "2026-01-03T01:00:00+09:00",
        "2026-01-03T00:00:00+09:00",
    ]
