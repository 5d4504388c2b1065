"""The conformance cases, as `tests/conformance/src/case.rs` reads them."""

import functools
import json
import math
from decimal import Decimal
from pathlib import Path

import conformance
import pyarrow as pa
import pytest

ROOT = Path(__file__).parents[2]
CASES = json.loads((ROOT / "tests/conformance/cases.json").read_text())
TYPES = {
    "boolean": pa.bool_(),
    "integer": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "decimal": pa.decimal128(10, 2),
    "string": pa.string(),
    "array": pa.list_(pa.float64()),
    "struct": pa.struct([("value", pa.float64()), ("weight", pa.float64())]),
}
PARSERS = {"decimal": Decimal, "double": float}


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


def needs_sql(case):
    return any("over" in call for call in case["calls"])


def partitions(case):
    columns = [column.split() for column in case["columns"]]

    def array(rows, index, kind):
        parse = PARSERS.get(kind, lambda value: value)
        values = [None if row[index] is None else parse(row[index]) for row in rows]
        return pa.array(values, TYPES[kind])

    return [
        pa.table({name: array(rows, index, kind) for index, (name, kind) in enumerate(columns)})
        for rows in case["partitions"]
    ]


def sql(case, stand_in="", is_spark=False):
    """In DuckDB an aggregate of no arguments needs a stand-in. Spark has a dialect of its own."""
    quote, inner_order, outer_order = "''", " ORDER BY {}", ""
    if is_spark:
        quote, inner_order, outer_order = "\\'", "", " WITHIN GROUP (ORDER BY {})"

    def text(call):
        constants = [
            "'" + value.replace("'", quote) + "'" if isinstance(value, str) else str(value)
            for value in call.get("constants", [])
        ]

        def clause(key, form):
            return form.format(call[key]) if key in call else ""

        operands = ", ".join(call.get("columns", []) + constants) or stand_in
        inside = clause("distinct", "DISTINCT ") + operands + clause("order_by", inner_order)
        after = clause("filter", " FILTER (WHERE {})") + clause("over", " OVER ({})")
        return f"{call['function']}({inside}){clause('order_by', outer_order)}{after}"

    keys = case.get("by", [])
    grouping = f" GROUP BY {', '.join(keys)}" if keys and "over" not in case["calls"][0] else ""
    return f"SELECT {', '.join(keys + [text(call) for call in case['calls']])} FROM t{grouping}"


def aggregate(case, data, **options):
    def call(spec):
        constants = [pa.scalar(value) for value in spec.get("constants", [])]
        made = getattr(conformance, spec["function"].lower())(*spec.get("columns", []), *constants)
        made = made.distinct() if "distinct" in spec else made
        made = made.filter(spec["filter"]) if "filter" in spec else made
        return made.order_by(spec["order_by"]) if "order_by" in spec else made

    return conformance.aggregate(data, *map(call, case["calls"]), by=case.get("by", []), **options)


def rows_of(table):
    return [
        list(row) for row in zip(*(column.to_pylist() for column in table.columns), strict=True)
    ]


def agree(found, expected):
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(agree, found, expected))
    if isinstance(found, Decimal):
        return found == Decimal(expected)
    if isinstance(found, float) and expected is not None:
        return (
            math.isnan(found) if expected == "NaN" else math.isclose(found, expected, rel_tol=1e-7)
        )
    return type(found) is type(expected) and found == expected


def check(case, run):
    """`run` gives a table, or a list of rows."""
    if "error" in case:
        with pytest.raises(Exception) as failure:  # noqa: PT011
            run()
        assert all(word in str(failure.value) for word in case["error"]), failure.value
    else:
        rows = run()
        rows = rows if isinstance(rows, list) else rows_of(rows)
        assert len(rows) == len(case["expect"]), rows
        assert all(any(agree(row, wanted) for row in rows) for wanted in case["expect"]), rows


def in_spark(spark, case):
    """A DataFrame with the case's partitions."""
    parts = [spark.createDataFrame(part).coalesce(1) for part in partitions(case)]
    return functools.reduce(lambda left, right: left.union(right), parts)


def metric(frame, name):
    """The sum of one of Spark's own metrics over the plan of a frame that has been collected."""

    def total(node):
        own = node.metrics().get(name)
        if node.nodeName() == "AdaptiveSparkPlan":
            return total(node.executedPlan())
        if "QueryStage" in node.nodeName():
            return total(node.plan())
        below = sum(total(node.children().apply(at)) for at in range(node.children().size()))
        return below + (own.get().value() if own.isDefined() else 0)

    return total(frame._jdf.queryExecution().executedPlan())


def is_fast(frame):
    return "NativePartialAggregate" in frame._jdf.queryExecution().executedPlan().toString()
