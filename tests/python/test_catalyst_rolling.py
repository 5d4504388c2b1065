"""`rolling` over a Spark DataFrame gives the runtime's answer."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import conformance as udaf
import pyarrow as pa
import pytest

START = datetime(2026, 3, 27)
# For each type: a tick's time, its Arrow type, and a span.
TIMES = {
    "long": (lambda tick: tick, pa.int64(), 7),
    "decimal(9,2)": (lambda tick: Decimal(tick) / 4, pa.decimal128(9, 2), 1.5),
    "date": (lambda tick: date(2026, 3, 27) + timedelta(tick // 4), pa.date32(), "36 hours"),
    "timestamp_ntz": (lambda tick: START + timedelta(hours=6 * tick), pa.timestamp("us"), "1 day"),
    "timestamp": (
        lambda tick: (START + timedelta(hours=6 * tick)).replace(tzinfo=UTC),
        pa.timestamp("us", "UTC"),
        "1 day",
    ),
}


def both(spark, seed, kind, count):
    """The same rows for Spark and for the runtime. Times tie, and come in no order."""
    random, (time, arrow_type, _) = Random(seed), TIMES[kind]

    def maybe(value):
        return None if random.random() < 0.08 else value

    rows = [
        (
            id,
            maybe(random.choice("abc")),
            maybe(time(random.randrange(40))),
            maybe(id % 7),
            id % 3 > 0,
        )
        for id in range(count)
    ]
    types = {
        "id": pa.int64(),
        "the.user": pa.string(),
        "t": arrow_type,
        "x": pa.int64(),
        "ok": pa.bool_(),
    }
    frame = spark.createDataFrame(rows, f"id long, `the.user` string, t {kind}, x long, ok boolean")
    return frame, pa.table(list(zip(*rows, strict=True)), schema=pa.schema(types))


def compare(events, labels, calls, by="the.user"):
    options = {"by": by, "time": "t", **{f"r{at}": call for at, call in enumerate(calls)}}
    found, expected = (
        udaf.rolling(own, at=at, **options) for own, at in zip(events, labels, strict=True)
    )
    assert found.columns == expected.column_names
    assert [
        own.asDict() for own in found.drop("t").orderBy("id").collect()
    ] == expected.drop_columns("t").to_pylist()
    return found


@pytest.mark.parametrize("has_labels", [False, True])
def test_every_form_of_call(spark, has_labels):
    plain = [
        udaf.u_avg("x"),
        udaf.u_count(),
        udaf.u_median("x").filter("ok"),
        udaf.u_collect_list("id"),
        udaf.u_sum("x").distinct(),
        udaf.u_collect_list("x").order_by("id", descending=True),
        udaf.u_counter_increase("id", "x"),
    ]
    calls = [own for call in plain for own in (call, call.within(7), call.last(4))]
    labels = both(spark, 2, "long", 60) if has_labels else (None, None)
    found = compare(both(spark, 1, "long", 150), labels, calls)
    plan = found._jdf.queryExecution().executedPlan().toString()
    assert "NativeWindow" in plan
    assert plan.count("Exchange") == 1


@pytest.mark.parametrize(
    ("own", "other"),
    [
        ("decimal(9,2)", "long"),
        ("date", None),
        ("date", "date"),
        ("date", "timestamp"),
        ("timestamp_ntz", "date"),
        ("timestamp", None),
    ],
)
def test_times_of_each_type(spark, own, other):
    span, labels = TIMES[own][2], both(spark, 4, other, 40) if other else (None, None)
    calls = [udaf.u_collect_list("id").within(span), udaf.u_count().last(3)]
    tiny = udaf.u_count().within(0.001 if own.startswith("decimal") else "1 hour")
    compare(both(spark, 3, own, 80), labels, [*calls, tiny], by=[] if other is None else "the.user")


def test_mistakes_are_named(spark):
    rows, total = spark.sql("SELECT 1 AS x, 0.5D AS t, 'a' AS s"), udaf.u_sum("x")
    assert udaf.rolling(rows, time="t", n=total.last(2)).first()["n"] == 1
    mistakes = {
        "exact times": lambda: udaf.rolling(rows, total.within(1), time="t"),
        "`s`.*is string": lambda: udaf.rolling(rows, total, time="s"),
        "`s`": lambda: udaf.rolling(rows, total, by="s", time="t", at=rows.drop("s")),
        "are for `rolling`": lambda: udaf.aggregate(rows, total.last(2)),
    }
    for words, mistake in mistakes.items():
        with pytest.raises(udaf.Error, match=words):
            mistake()


def test_whole_labels_meet_decimal_times_and_a_time_keeps_its_type(spark):
    events = spark.sql("SELECT 1699999999.5 AS t UNION ALL SELECT 1700000000.0")
    labels = spark.sql("SELECT 1700000000 AS t")
    assert udaf.rolling(events, time="t", at=labels, n=udaf.u_count().within(1)).first()["n"] == 1
    events, labels = (spark.sql(f"SELECT {own} AS t") for own in ["DATE '2026-01-01'", "now()"])
    found = udaf.rolling(events, time="t", at=labels, latest=udaf.u_max("t"))
    assert found.dtypes == [("t", "timestamp"), ("latest", "date")]
