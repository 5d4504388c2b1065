"""The entry points."""

import re
from collections.abc import Sequence
from typing import Any

from . import arrow, catalyst, databases, frames, spark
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
    `groupby` gives what its own `agg` would. A PySpark DataFrame gives a lazy DataFrame; Spark then
    decides the threads, and `memory_limit` is for each task. The limit is in bytes, or as in "1GB".
    """
    keys = names("by", *(by if isinstance(by, Sequence) and not isinstance(by, str) else [by]))
    for call in [*calls, *named.values()]:
        if not isinstance(call, Call):
            raise TypeError(
                f"expected a call of this module's aggregates on column names, found {call!r}"
            )
    if not isinstance(threads, int | None):
        raise TypeError(f"`threads` is a whole number, and not {threads!r}")
    every, limit = [*calls, *(call.alias(key) for key, call in named.items())], size(memory_limit)
    if hasattr(type(data), "mapInArrow"):
        return spark.aggregate(data, keys, every, limit)
    if frames.is_grouped(data):
        if keys:
            raise TypeError("these rows are grouped already, so `by` cannot be given")
        return frames.of_groups(
            data, lambda rows, by: arrow.aggregate(rows, by, every, threads, limit)
        )
    if not is_readable(data):
        found = type(data).__name__
        raise TypeError(f"expected a frame, Arrow data or paths, found a {found}")
    result = arrow.aggregate(data, keys, every, threads, limit)
    return frames.like(data, result) if same_kind else result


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
