"""Rolling calls over a PySpark DataFrame, as windows of the jar's.

The rows of `at` join the others, marked so that no call counts them. Each key's rows are sorted by
their ticks. A span is a range of ticks, and a label's `last` a range of a running count of rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from . import catalyst
from .arrow import no_rows
from .calls import Call, columns_read
from .columns import windowed
from .naming import distinct_names
from .native import Error, engine
from .spark import by_position, quoted

IS_EVENT = "udaf is event"
# PySpark takes this for no bound.
FARTHEST = (1 << 63) - 1


def rolling(events: Any, at: Any, keys: Sequence[str], time: str, calls: Sequence[Call]) -> Any:
    from pyspark.errors import AnalysisException

    spark = events.sparkSession
    if at is not None and not hasattr(type(at), "mapInArrow"):
        at = spark.createDataFrame(at)
    catalyst.prefix_in(spark)
    try:
        return windows(events, at, [*dict.fromkeys(keys)], time, calls)
    except AnalysisException as cause:
        raise Error(str(cause)) from None


def windows(events: Any, at: Any, keys: Sequence[str], time: str, calls: Sequence[Call]) -> Any:
    from pyspark.sql import Window
    from pyspark.sql import functions as F

    read, asked = columns_read([*keys, time], calls), events if at is None else at
    frames = [(events, read)] if at is None else [(events, read), (at, [*keys, time])]
    schemas = [by_position(frame, names)[1] for frame, names in frames]
    labels = None if at is None else no_rows(schemas[1])
    plan = engine.rolling(no_rows(schemas[0]), labels, keys, time, calls, (1, None)).results_only()
    planned = pa.table(plan.no_rows()).column_names
    names = distinct_names([*dict.fromkeys(asked.columns), *planned], calls)[-len(calls) :]
    types = [own.field(time).type for own in schemas]
    if any(map(pa.types.is_floating, types)) and any(own.span is not None for own in calls):
        raise Error(
            f"in Spark, `within` needs exact times; cast `{time}` to a decimal or an integer"
        )

    def side(frame: Any, used: Sequence[str], own: pa.DataType, is_event: bool) -> Any:
        columns = [quoted(name).alias(f"c{read.index(name)}") for name in dict.fromkeys(used)]
        return frame.select(
            *columns,
            ticks(quoted(time), own, types).alias("ticks"),
            F.lit(is_event).alias("is_event"),
            F.monotonically_increasing_id().alias("place"),
            *([F.struct("*").alias("row")] if is_event == (at is None) else []),
        )

    rows = side(events, read, types[0], True)
    if at is not None:
        later = side(at, keys, types[1], False)
        rows = rows.where("ticks IS NOT NULL").unionByName(later, allowMissingColumns=True)
    # Among ties, the rows of `at` come first. So do those with no time, which count nowhere.
    by, order = [f"c{read.index(key)}" for key in keys], ["ticks", "is_event", "place"]
    rows = rows.repartition(*by) if by else rows.repartition(1)
    rows = rows.sortWithinPartitions(*by, *order)
    is_timed = F.col("ticks").isNotNull()
    key = Window.partitionBy(*by)
    running = key.orderBy(*order).rowsBetween(Window.unboundedPreceding, 0)
    rows = rows.withColumn("seen", F.sum(F.col("is_event").cast("long")).over(running))

    def frame(call: Call, span: int | None) -> Any:
        if call.row_count is not None and at is None:
            return key.orderBy(*order).rowsBetween(1 - min(call.row_count, (1 << 31) - 1), 0)
        if call.row_count is not None:
            return key.orderBy("seen").rangeBetween(1 - min(call.row_count, FARTHEST), 0)
        if span is None and at is not None:
            return running
        start = -min(FARTHEST if span is None else span, FARTHEST)
        end = 0 if at is None else -1
        return key.orderBy("ticks").rangeBetween(min(start, end), end)

    def result(call: Call, span: int | None) -> Any:
        # A span of less than a tick holds nothing before a label.
        counts = F.col("is_event") & is_timed & F.lit(span != 0 or at is None)
        find = {name: F.col(f"c{index}") for index, name in enumerate(read)} | {IS_EVENT: counts}
        marked = replace(call, conditions=[*call.conditions, IS_EVENT])
        return F.when(is_timed, windowed(marked, find.__getitem__).over(frame(call, span)))

    # Those that sort by the running count come last, so that the others have their ties in order.
    placed = list(enumerate(zip(calls, plan.spans(), strict=True)))
    for by_count in False, True:
        own = [(i, pair) for i, pair in placed if (pair[0].row_count is not None) == by_count]
        rows = rows.select("*", *(result(*pair).alias(f"r{i}") for i, pair in own))
    rows = rows if at is None else rows.where("NOT is_event")
    return rows.select("row.*", *(f"r{i}" for i, _ in placed)).toDF(*asked.columns, *names)


def ticks(time: Any, own: pa.DataType, types: Sequence[pa.DataType]) -> Any:
    """A time as the runtime counts it: in the finest unit among the types. A NaN is no time."""
    from pyspark.sql import functions as F

    if any(map(pa.types.is_floating, types)):
        return F.nanvl(time.cast("double"), F.lit(None))
    if all(map(pa.types.is_date, types)):
        return F.unix_date(time).cast("long")
    if any(getattr(each, "tz", None) for each in types):
        return F.unix_micros(time.cast("timestamp"))
    if pa.types.is_date(own) or pa.types.is_timestamp(own):
        time = time.cast("timestamp_ntz") - F.expr("TIMESTAMP_NTZ '1970-01-01 00:00:00'")
    if pa.types.is_temporal(own):
        seconds = time.cast("interval day to second").cast("decimal(19,6)")
        return (seconds * 1_000_000).cast("long")
    scale = max(0, *(getattr(each, "scale", 0) for each in types))
    exact = time.cast("decimal(20,0)") if pa.types.is_integer(own) else time
    return exact_long(exact * 10**scale if scale else time)


def exact_long(number: Any) -> Any:
    """Without ANSI mode, a cast would wrap."""
    from pyspark.sql import functions as F

    too_far = F.raise_error("a time is too far from zero to count in 64 bits")
    return F.when(~number.between(-FARTHEST - 1, FARTHEST), too_far).otherwise(number.cast("long"))
