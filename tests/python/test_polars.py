"""Calls as Polars expressions."""

import cases
import conformance as udaf
import polars as pl
import pyarrow as pa
import pytest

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
    columns = [row.struct.field(name) for name in names] if "columns" in spec else [row]
    constants = map(pa.scalar, spec.get("constants", []))
    return getattr(udaf, spec["function"].lower())(*columns, *constants)


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@cases.each([case for case in cases.CASES if not cases.needs_sql(case)])
def test_conformance(case, engine):
    frame = pl.concat([pl.DataFrame(part) for part in cases.partitions(case)], rechunk=False)

    def run():
        calls = {}
        for number, spec in enumerate(case["calls"]):
            if spec["function"] == "u_count" and "columns" not in spec:
                spec = spec | {"function": "tally"}
            calls[f"call {number}"] = expression(spec, frame.columns[0])
        rows, keys = frame.lazy(), case.get("by")
        query = rows.group_by(keys).agg(**calls) if keys else rows.select(**calls)
        return query.collect(engine=engine).to_arrow()

    cases.check(case, run)


def test_beside_the_built_ins():
    total = udaf.u_sum(pl.col("x") * 2)
    grouped = SALES.lazy().group_by("shop").agg(total, pl.len()).sort("shop")
    assert grouped.collect_schema() == {"shop": pl.String, "x": pl.Int64, "len": pl.UInt32}
    assert grouped.collect().rows() == [("a", 10, 2), ("b", 4, 1)]
    assert SALES.select(total.over("shop"))["x"].to_list() == [10, 4, 10]
    assert SALES.select(total, top=udaf.u_top_k(pl.col("x"), k=2)).rows() == [(14, [4, 2])]
    assert SALES.with_columns(udaf.u_max(pl.col("shop")))["shop"].to_list() == ["b"] * 3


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
