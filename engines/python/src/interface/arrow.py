"""Runs calls over Arrow data in this process."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from .calls import Call
from .native import engine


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
    return pa.table(engine.query(schema.empty_table(), keys, calls, 1, None).no_rows()).schema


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
