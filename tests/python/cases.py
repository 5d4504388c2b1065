"""The conformance cases, as `tests/conformance/src/case.rs` reads them."""

import collections
import functools
import itertools
import json
import math
import os
import re
import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from time import monotonic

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
    "wide decimal": pa.decimal128(38, 6),
    "string": pa.string(),
    "dictionary": pa.dictionary(pa.int32(), pa.string()),
    "binary": pa.binary(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "instant": pa.timestamp("us", "UTC"),
    "time": pa.time64("us"),
    "duration": pa.duration("us"),
    "array": pa.list_(pa.float64()),
    "struct": pa.struct([("value", pa.float64()), ("weight", pa.float64())]),
    "map": pa.map_(pa.string(), pa.int64()),
}
# What JSON lacks, by its class in Python.
PARSERS = {
    Decimal: Decimal,
    float: float,
    bytes: bytes.fromhex,
    date: date.fromisoformat,
    datetime: datetime.fromisoformat,
    time: time.fromisoformat,
}
CLASSES = {"decimal": Decimal, "wide decimal": Decimal, "double": float, "binary": bytes}
CLASSES |= {"date": date, "timestamp": datetime, "instant": datetime, "time": time}


# How far a float may be from the expected one, as in `tests/conformance/src/json.rs`.
WRITTEN = {"rel_tol": 1e-7}
GENERATED = {"rel_tol": 1e-11, "abs_tol": 1e-9}


def generated(brief, lacks):
    """Cases from seeds, as `udaf_conformance::seeds` gives them."""
    seconds, start = os.environ.get("UDAF_DIFFERENTIAL_SECONDS"), monotonic()
    for count, seed in enumerate(itertools.count(int(os.environ.get("UDAF_SEED", 0)))):
        if monotonic() - start > int(seconds) if seconds else count == brief:
            print(f"{count} generated cases")
            return
        case = json.loads(conformance.generated_case(seed, lacks), object_hook=without_unset)
        yield seed, case


def without_unset(fields):
    return {name: own for name, own in fields.items() if own is not None and own is not False}


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


def needs_sql(case):
    return any("over" in call for call in case["calls"])


def columns(case):
    return [column.split(maxsplit=1) for column in case["columns"]]


def partitions(case):
    def array(rows, index, kind):
        parse = PARSERS.get(CLASSES.get(kind), lambda value: value)
        values = [None if row[index] is None else parse(row[index]) for row in rows]
        return pa.array(values, TYPES[kind])

    return [
        pa.table(
            {name: array(rows, index, kind) for index, (name, kind) in enumerate(columns(case))}
        )
        for rows in case["partitions"]
    ]


def sql(case, stand_in="", is_spark=False):
    """In DuckDB an aggregate of no arguments needs a stand-in. Spark has a dialect of its own."""
    if "query" in case:
        return case["query"].replace("{table}", "t")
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
    values = (column.to_pylist(maps_as_pydicts="strict") for column in table.columns)
    return [list(row) for row in zip(*values, strict=True)]


def agree(found, expected, tolerance=WRITTEN):
    if found is None or expected is None:
        return found is expected
    if isinstance(expected, dict):
        # A map may come as its pairs.
        pairs = found.items() if isinstance(found, dict) else found
        found = dict(own.values() if isinstance(own, dict) else own for own in pairs)
        return found.keys() == expected.keys() and all(
            agree(found[at], expected[at], tolerance) for at in found
        )
    if isinstance(expected, list):
        return len(found) == len(expected) and all(
            agree(*pair, tolerance) for pair in zip(found, expected, strict=True)
        )
    if isinstance(found, float) and expected == "NaN":
        return math.isnan(found)
    if isinstance(found, float):
        return isinstance(expected, float) and math.isclose(found, expected, **tolerance)
    if isinstance(found, pa.MonthDayNano):
        found = timedelta(found.months * 30 + found.days, microseconds=found.nanoseconds // 1000)
    if isinstance(found, timedelta):
        return found == timedelta(microseconds=expected)
    parse = next((PARSERS[own] for own in type(found).__mro__ if own in PARSERS), None)
    return found == parse(expected) if parse else (type(found), found) == (type(expected), expected)


def check(case, run):
    """`run` gives a table, or a list of rows."""
    if "error" in case:
        with pytest.raises(Exception) as failure:  # noqa: PT011
            run()
        assert all(word in str(failure.value) for word in case["error"]), failure.value
    else:
        try:
            rows = run()
        except Exception as error:
            raise AssertionError(case["name"]) from error
        rows = rows if isinstance(rows, list) else rows_of(rows)
        # A generated case has a row's number after its keys, or in place of them.
        place = slice(len(case["by"]), len(case["by"]) + 1) if "query" in case else slice(0)
        place = slice(1) if "query" in case and needs_sql(case) else place
        left = collections.defaultdict(list)
        for row in rows:
            left[tuple(row[place])].append(row)
        tolerance = GENERATED if "query" in case else WRITTEN
        for wanted in case["expect"]:
            alike = left[tuple(wanted[place])]
            at = next((at for at, row in enumerate(alike) if agree(row, wanted, tolerance)), None)
            assert at is not None, f"expected {wanted}, found {alike} in {case['name']}"
            del alike[at]
        assert len(rows) == len(case["expect"]), case["name"]


def has_spark(version):
    import pyspark

    return tuple(map(int, pyspark.__version__.split(".")[:2])) >= version


needs_spark_4 = pytest.mark.skipif("not cases.has_spark((4, 0))", reason="Spark 3 lacks its syntax")


def for_spark(table):
    """Spark 3 takes no Arrow table."""
    return table if has_spark((4, 0)) else list(map(tuple, rows_of(table)))


def collected(frame):
    if has_spark((4, 0)):
        return frame.toArrow()
    batches = frame._collect_as_arrow()
    return pa.Table.from_batches(batches) if batches else []


def in_spark(spark, case):
    """A DataFrame with the case's partitions."""
    from pyspark.sql.pandas.types import from_arrow_schema

    parts = partitions(case)
    schema = from_arrow_schema(parts[0].schema, prefer_timestamp_ntz=True)
    parts = [spark.createDataFrame(for_spark(part), schema).coalesce(1) for part in parts]
    # Spark would otherwise make one partition of a union of single ones, and merge no buffers.
    spark.conf.set("spark.sql.unionOutputPartitioning", "false")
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
    """Whether operators of ours have all our calls, and there are some."""
    plan = frame._jdf.queryExecution().executedPlan().toString()
    # With several DISTINCT calls, a second aggregation takes the `first` of each of our results.
    ours = r"(\b|partial_)(?<!first\()u_\w+\("
    is_plain = re.search(rf"((Hash|Sort)Aggregate\(.*functions=|\bWindow \[)[^=\n]*{ours}", plan)
    return not is_plain and bool(re.search(r"Native(\w+Aggregate|Window)", plan))


def interface(name):
    """A file of the module's Python half, which is one package deeper in a wheel."""
    return sys.modules[f"{conformance.aggregate.__module__.rpartition('.')[0]}.{name}"]
