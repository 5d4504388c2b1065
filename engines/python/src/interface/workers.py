"""Runs calls in Spark's Python workers, for a session that cannot load the jar.

rows -> partial stage on each partition -> shuffle of state values by key -> final stage
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import pyarrow as pa

from .arrow import collect, in_bounded_memory, result_schema
from .calls import Call, argument_types, constant, is_ordered
from .native import Error, engine

PARTIAL, FINAL = 0, 1
BYTE_ORDER = "UTF8_BINARY"
DEFAULT_MEMORY_LIMIT = 256 << 20
# Spark has no unsigned integers, and no decimal of more than 38 digits.
SIGNED = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.decimal256(39, 0): pa.decimal128(38, 0),
}


def spark_type(own: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(own):
        return pa.struct([(field.name, spark_type(field.type)) for field in own])
    if pa.types.is_map(own):
        return pa.map_(spark_type(own.key_type), spark_type(own.item_type))
    if pa.types.is_list(own) or pa.types.is_fixed_size_list(own):
        return pa.list_(spark_type(own.value_type))
    return SIGNED.get(own, own)


def positions(count: int) -> list[str]:
    return [f"c{index}" for index in range(count)]


@dataclass(frozen=True)
class Stage:
    """What the workers run over one partition."""

    input: pa.Schema
    keys: Sequence[str]
    calls: Sequence[Call]
    memory_limit: int

    def results(self) -> pa.Schema:
        return result_schema(self.input, self.keys, self.calls)

    def output(self) -> pa.Schema:
        types = self.results().types
        return pa.schema(zip(positions(len(types)), map(spark_type, types), strict=True))

    def run_on(self, frame: Any) -> Any:
        from pyspark.sql.pandas.types import from_arrow_schema

        return frame.mapInArrow(self, from_arrow_schema(self.output(), prefer_timestamp_ntz=True))

    def __call__(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        rows, output = map(self.named, batches), self.output()
        if self.calls and self.calls[0].stage == PARTIAL:
            tables = in_bounded_memory(rows, self.keys, self.calls, self.memory_limit)
        else:
            tables = self.whole(rows)
        for table in tables:
            yield from table.rename_columns(output.names).cast(output).to_batches()

    def named(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The last column is false only in the row that keeps an empty input from being skipped."""
        rows = batch if self.keys else batch.filter(batch.column(batch.num_columns - 1))
        return rows.select(range(len(self.input))).rename_columns(self.input.names)

    def whole(self, rows: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
        if (first := next(rows, None)) is not None:
            reader = pa.RecordBatchReader.from_batches(first.schema, chain([first], rows))
            yield collect(reader, self.keys, self.calls, 1, self.memory_limit)


def aggregate(
    rows: Any, schema: pa.Schema, keys: Sequence[str], calls: Sequence[Call], limit: int | None
) -> Any:
    """The schema has the true names of the rows' columns."""
    from pyspark.sql import functions

    if rows.isStreaming:
        raise Error("a streaming DataFrame needs the jar, which this session cannot load")
    types = (field.dataType for field in rows.schema)
    refuse_collations(dict(zip(schema.names, types, strict=True)), keys, calls)
    stage = Stage(schema, keys, calls, limit or DEFAULT_MEMORY_LIMIT)
    if not keys:
        rows = rows.withColumn("present", functions.lit(True))
    # These keep their rows until the end, so a partial stage would save nothing.
    if not any(is_ordered(call) or call.is_distinct for call in calls):
        partial, stage = split(stage)
        rows = partial.run_on(rows).withColumn("present", functions.lit(True))
    if keys:
        rows = rows.repartition(*positions(len(keys)))
    else:
        filler = rows.sparkSession.range(0, 1, 1, 1).select(functions.lit(False).alias("present"))
        rows = rows.unionByName(filler, allowMissingColumns=True).repartition(1)
    return stage.run_on(rows)


def collations(own: Any) -> Iterator[str]:
    """Those of a Spark type, and of the types inside it."""
    yield getattr(own, "collation", BYTE_ORDER)
    inside = [getattr(own, part, None) for part in ("elementType", "keyType", "valueType")]
    for child in [*inside, *(field.dataType for field in getattr(own, "fields", []))]:
        yield from () if child is None else collations(child)


def refuse_collations(types: dict[str, Any], keys: Sequence[str], calls: Sequence[Call]) -> None:
    """Strings are compared by their bytes here, and an `Any` argument may be compared."""
    compared = [*keys]
    for call in calls:
        compared += [name for name, _ in call.order]
        for position, name in enumerate(call.columns):
            if any(re.search(r"\bany\b", own or "") for own in argument_types(call, position)):
                compared.append(name)
    for name in compared:
        if other := set(collations(types[name])) - {BYTE_ORDER}:
            raise Error(
                f"the column `{name}` has the collation {min(other)}, but strings are compared by "
                f"their bytes; give it the collation {BYTE_ORDER}, after `lower` to ignore case"
            )


def split(whole: Stage) -> tuple[Stage, Stage]:
    partial = replace(whole, calls=[replace(call, stage=PARTIAL) for call in whole.calls])
    states = partial.output()

    def final(call: Call, column: str) -> Call:
        arguments = [] if engine.takes_states(call.function) else call.columns
        types = [constant(whole.input.field(name).type) for name in arguments]
        return Call(call.function, [column], [*types, *call.constants], stage=FINAL)

    keys, columns = states.names[: len(whole.keys)], states.names[len(whole.keys) :]
    calls = [final(call, column) for call, column in zip(whole.calls, columns, strict=True)]
    return partial, Stage(states, keys, calls, whole.memory_limit)
