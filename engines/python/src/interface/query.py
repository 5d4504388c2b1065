"""The entry points."""

import re
from collections.abc import Sequence
from typing import Any

from . import (
    arrow,
    catalyst,
    databases,
    frames,
    pandas_groups,
    pandas_windows,
    spark,
    spark_windows,
    windows,
)
from .calls import Call, names
from .sources import is_a, is_readable


def aggregate(
    data: Any,
    *calls: Call,
    by: str | Sequence[str] = (),
    threads: int | None = None,
    memory_limit: int | str | None = None,
    same_kind: bool = False,
    **named: Call,
) -> Any:
    """Computes the calls for each group: the keys, then one column for each call.

    A frame, a LazyFrame, a pyarrow Dataset, paths, or anything that offers an Arrow stream gives a
    `pyarrow.Table`; with `same_kind`, a pandas or Polars frame gives one like itself. A pandas
    `groupby`, `resample`, `rolling` or `expanding` gives the rows and the index that its own `agg`
    would. A PySpark DataFrame gives a lazy DataFrame; Spark then decides the threads, and
    `memory_limit` is for each task. The limit is in bytes, or as in "1GB".
    """
    keys, every, limit = checked(by, calls, named, threads, memory_limit)
    if is_spark(data):
        return spark.aggregate(data, keys, every, limit)
    if keys and (pandas_groups.is_grouped(data) or pandas_windows.has_windows(data)):
        raise TypeError("these rows are grouped already, so `by` cannot be given")
    if pandas_windows.has_windows(data):
        return pandas_windows.aggregate(data, every, threads)
    if pandas_groups.is_grouped(data):
        return pandas_groups.aggregate(data, every, threads, limit)
    result = arrow.aggregate(readable(data), keys, every, threads, limit)
    return frames.like(data, result) if same_kind else result


def rolling(
    data: Any,
    *calls: Call,
    time: str,
    at: Any = None,
    by: str | Sequence[str] = (),
    threads: int | None = None,
    memory_limit: int | str | None = None,
    **named: Call,
) -> Any:
    """Gives each row a column for each call, over the rows of its key up to its time.

    A call's `within` or `last` says how far back it looks. With `at`, the results go to the rows of
    that frame, and each sees only rows from before its time. Nothing needs to be sorted.

    A pandas, Polars or PySpark frame gives one like itself. Paths, Arrow data and DuckDB results
    give a `pyarrow.Table`. All but Spark keep the order of the rows.
    """
    keys, every, limit = checked(by, calls, named, threads, memory_limit)
    [time] = names("time", time)
    if is_spark(data):
        return spark_windows.rolling(data, at, keys, time, every)
    if is_spark(at):
        raise TypeError("`at` is a Spark DataFrame, so the rows must be one too")
    labels = at if at is None else readable(at)
    return windows.rolling(readable(data), labels, keys, time, every, (threads, limit))


def checked(
    by: str | Sequence[str],
    calls: Sequence[Call],
    named: dict[str, Call],
    threads: int | None,
    memory_limit: int | str | None,
) -> tuple[list[str], list[Call], int | None]:
    """The keys, all the calls, and the limit in bytes."""
    keys = names("by", *(by if isinstance(by, Sequence) and not isinstance(by, str) else [by]))
    for call in [*calls, *named.values()]:
        if not isinstance(call, Call):
            raise TypeError(
                f"expected a call of this module's aggregates on column names, found {call!r}"
            )
    if not isinstance(threads, int | None):
        raise TypeError(f"`threads` is a whole number, and not {threads!r}")
    return keys, [*calls, *(call.alias(key) for key, call in named.items())], size(memory_limit)


def is_spark(data: Any) -> bool:
    return hasattr(type(data), "mapInArrow")


def readable(data: Any) -> Any:
    if not is_readable(data):
        raise TypeError(f"expected a frame, Arrow data or paths, found a {type(data).__name__}")
    return data


def size(limit: int | str | None) -> int | None:
    if isinstance(limit, int | None) or hasattr(limit, "__index__"):
        return None if limit is None else int(limit)
    parts = re.fullmatch(r"(\d+(?:\.\d+)?) *([KMGT]?)(?:I?B)?", str(limit).strip().upper())
    if not parts or not isinstance(limit, str):
        raise TypeError(f'`memory_limit` is a number of bytes or a text such as "1GB": {limit!r}')
    return int(float(parts[1]) * 1024 ** " KMGT".index(parts[2] or " "))


def register(target: Any) -> None:
    """Makes every function callable in the SQL of a SparkSession, or of a connection.

    That may be DuckDB's, or SQLite's from `sqlite3` or `apsw`.
    """
    if catalyst.is_session(target):
        catalyst.register(target)
    elif is_a(target, "duckdb", "DuckDBPyConnection"):
        databases.register_in_duckdb(target)
    elif is_a(target, "apsw", "Connection"):
        databases.register_in_apsw(target)
    elif is_a(target, "sqlite3", "Connection"):
        databases.register_in_sqlite3(target)
    else:
        found = type(target).__name__
        raise TypeError(
            f"expected a SparkSession, or a DuckDB or SQLite connection, found a {found}"
        )
