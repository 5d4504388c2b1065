"""The entry points."""

from collections.abc import Sequence
from typing import Any

from . import arrow, catalyst, spark
from .calls import Call


def aggregate(
    data: Any,
    *calls: Call,
    by: str | Sequence[str] = (),
    threads: int | None = None,
    memory_limit: int | None = None,
) -> Any:
    """Computes the calls for each group: the keys, then one column for each call.

    Anything that offers an Arrow stream gives a `pyarrow.Table`. A PySpark DataFrame gives a lazy
    DataFrame; Spark then decides the threads, and `memory_limit` is for each task, in bytes.
    """
    keys = [by] if isinstance(by, str) else list(by)
    for call in calls:
        if not isinstance(call, Call):
            raise TypeError(f"expected a call of one of this module's aggregates, found {call!r}")
    if hasattr(type(data), "mapInArrow"):
        return spark.aggregate(data, keys, calls, memory_limit)
    if not hasattr(data, "__arrow_c_stream__"):
        found = type(data).__name__
        raise TypeError(f"expected Arrow data or a PySpark DataFrame, found a {found}")
    return arrow.aggregate(data, keys, calls, threads, memory_limit)


def register(target: Any) -> None:
    """Makes every function callable in the SQL of a SparkSession."""
    if not catalyst.is_session(target):
        raise TypeError(f"expected a SparkSession, found a {type(target).__name__}")
    catalyst.register(target)
