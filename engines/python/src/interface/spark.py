"""Runs calls over a PySpark DataFrame: in the JVM, unless its session cannot load the jar.

Spark sees columns by position, as c0, c1 and so on, so any name is safe.
"""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import pyarrow as pa

from . import catalyst, workers
from .arrow import result_schema
from .calls import Call, columns_read, is_ordered
from .columns import column_of
from .jar import PACKAGE
from .naming import distinct_names
from .native import Error


def aggregate(
    frame: Any, keys: Sequence[str], calls: Sequence[Call], memory_limit: int | None
) -> Any:
    from pyspark.errors import AnalysisException
    from pyspark.sql import functions

    if len(set(keys)) < len(keys):
        raise Error("a key is given twice")
    for call in calls:
        if not call.order and is_ordered(call):
            raise Error(f"aggregate `{call.function}` is ordered, so in Spark it needs `order_by`")

    names, spark = columns_read(keys, calls), frame.sparkSession
    rows, schema = by_position(frame, names)
    result_names = distinct_names(result_schema(schema, keys, calls).names, calls)
    try:
        catalyst.prefix_in(spark)
    except Error as reason:
        announce_workers(str(reason))
        return workers.aggregate(rows, schema, keys, calls, memory_limit).toDF(*result_names)

    find = dict(zip(names, map(functions.col, rows.columns), strict=True)).__getitem__
    by = [find(key) for key in keys]
    try:
        results = [*by, *(column_of(call, find, spark, memory_limit) for call in calls)]
        # Whether `agg` gives the keys too is a setting, so they are asked for.
        named = {f"r{at}": own.alias(f"r{at}") for at, own in enumerate(results)}
        return rows.groupBy(*by).agg(*named.values()).select(*named).toDF(*result_names)
    except AnalysisException as cause:
        raise Error(str(cause)) from None


def quoted(name: str) -> Any:
    from pyspark.sql.functions import col

    return col("`" + name.replace("`", "``") + "`")


def by_position(frame: Any, names: Sequence[str]) -> tuple[Any, pa.Schema]:
    """These columns, and a schema that has their names."""
    rows = frame.select(*map(quoted, names)).toDF(*workers.positions(len(names)))
    return rows, pa.schema(zip(names, arrow_types(rows), strict=True))


def arrow_types(rows: Any) -> list[pa.DataType]:
    if not rows.columns:
        return []
    if hasattr(type(rows), "toArrow"):
        return list(rows.sparkSession.createDataFrame([], rows.schema).toArrow().schema.types)
    from pyspark.sql.pandas.types import to_arrow_schema

    return list(to_arrow_schema(rows.schema).types)


@cache
def announce_workers(reason: str) -> None:
    warnings.warn(f"{PACKAGE} runs in Python workers, which is slower: {reason}", stacklevel=4)
