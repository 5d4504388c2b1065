"""Runs calls over Arrow data in this process."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from .calls import Call, columns_read
from .coded import Coded
from .naming import distinct_names
from .native import engine
from .sources import open_stream, paths_of


def aggregate(
    data: Any,
    keys: Sequence[str],
    calls: Sequence[Call],
    threads: int | None,
    memory_limit: int | None,
) -> pa.Table:
    if paths := paths_of(data):
        query = engine.query(paths, keys, calls, threads, memory_limit)
        names = distinct_names(pa.table(query.no_rows()).column_names, calls)
        return pa.table(query.collect()).rename_columns(names)
    reader = open_stream(data, columns_read(keys, calls))
    names = distinct_names(result_schema(reader.schema, keys, calls).names, calls)
    coded = Coded(reader.schema, keys, calls)
    result = collect(coded.stream(reader), keys, coded.calls, threads, memory_limit)
    return coded.restored(result).rename_columns(names)


def collect(
    data: Any,
    keys: Sequence[str],
    calls: Sequence[Call],
    threads: int | None,
    memory_limit: int | None,
) -> pa.Table:
    return pa.table(engine.query(data, keys, calls, threads, memory_limit).collect())


def result_schema(schema: pa.Schema, keys: Sequence[str], calls: Sequence[Call]) -> pa.Schema:
    """Plans the query, which checks its names, types and constants."""
    return pa.table(engine.query(no_rows(schema), keys, calls, 1, None).no_rows()).schema


def no_rows(schema: pa.Schema) -> pa.RecordBatchReader:
    return pa.RecordBatchReader.from_batches(schema, [])


def in_bounded_memory(
    batches: Iterable[pa.RecordBatch], keys: Sequence[str], calls: Sequence[Call], limit: int
) -> Iterator[pa.Table]:
    """Hands over the results, and starts afresh, whenever the groups outgrow the limit."""
    running = None
    for batch in batches:
        running = running or engine.query(batch.slice(0, 0), keys, calls, 1, None).running()
        if running.push(batch) > limit:
            yield pa.table(running.results())
            running = None
    if running:
        yield pa.table(running.results())
