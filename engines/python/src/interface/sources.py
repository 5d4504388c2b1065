"""Turns the columns that a query reads into Arrow, and leaves the others alone."""

import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from .native import Error, engine


def is_a(data: Any, module: str, name: str) -> bool:
    """No library is imported for this: an object of its own means that it is loaded already."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def paths_of(data: Any) -> list[str]:
    """Empty unless the data is a path, or several."""
    given = data if isinstance(data, list | tuple) else [data]
    are_paths = all(isinstance(path, str | os.PathLike) for path in given)
    return [os.fsdecode(path) for path in given] if are_paths else []


def is_readable(data: Any) -> bool:
    is_lazy = is_a(data, "polars", "LazyFrame") or is_a(data, "pyarrow.dataset", "Dataset")
    return is_lazy or hasattr(type(data), "__arrow_c_stream__") or bool(paths_of(data))


def open_stream(data: Any, wanted: Sequence[str]) -> pa.RecordBatchReader:
    """Every column keeps its name, for messages. One that is not wanted may become all nulls."""
    if is_a(data, "pandas", "DataFrame"):
        return from_pandas(data, wanted).to_reader()
    if is_a(data, "polars", "DataFrame"):
        used = used_among(data.columns, wanted)
        columns = [
            converted(name, lambda name=name: pa.table(data[[name]])) if index in used else None
            for index, name in enumerate(data.columns)
        ]
        return table_of(data.columns, columns, len(data)).to_reader()
    if is_a(data, "pyarrow.dataset", "Dataset"):
        return data.scanner(columns=to_scan(data.schema.names, wanted)).to_reader()
    if is_a(data, "polars", "LazyFrame"):
        rows = data.select(map(by_name, to_scan(data.collect_schema().names(), wanted)))
        schema = pa.table(rows.clear().collect()).schema
        return pa.RecordBatchReader.from_batches(schema, in_batches(rows))
    reader = pa.RecordBatchReader.from_stream(data)
    if is_a(data, "duckdb", "DuckDBPyRelation"):
        return with_ordered_enums(reader)
    return reader


def by_name(name: str) -> Any:
    """To Polars, a plain name may be a pattern."""
    return sys.modules["polars"].selectors.by_name(name)


def in_batches(rows: Any) -> Iterator[pa.RecordBatch]:
    for part in rows.collect_batches():
        yield from pa.table(part).to_batches()


def to_scan(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """All of them if one is missing, so that the error can list them; one, to count the rows."""
    if any(used_among(names, [name]) == {None} for name in wanted):
        return list(names)
    used = used_among(names, wanted) or {0}
    return [name for index, name in enumerate(names) if index in used]


def used_among(names: Sequence[str], wanted: Sequence[str]) -> set[int | None]:
    """A dotted name may reach into a column that has any of its beginnings for a name."""
    parts = [name.split(".") for name in wanted]
    stems = {".".join(own[: end + 1]) for own in parts for end in range(len(own))}
    return {engine.position(stem, names) for stem in stems}


def converted(name: str, convert: Any) -> pa.Table:
    try:
        return convert()
    except (pa.ArrowException, TypeError, OverflowError) as cause:
        raise Error(f"the column `{name}` has no Arrow type; cast it to one: {cause}") from cause


def table_of(names: Sequence[str], columns: Sequence[pa.Table | None], rows: int) -> pa.Table:
    nulls = pa.table([pa.nulls(rows)], names=[""])
    parts = list(zip(names, (nulls if own is None else own for own in columns), strict=True))
    schema = pa.schema([own.field(0).with_name(name) for name, own in parts])
    # Without a column, a table can keep its length only by losing its last one.
    return pa.table([own[0] for _, own in parts], schema=schema) if parts else nulls.select([])


def from_pandas(frame: Any, wanted: Sequence[str]) -> pa.Table:
    """The levels of the index are columns too, under the names that pyarrow gives them."""
    names, width = [str(name) for name in frame.columns], len(frame.columns)
    if frame.index.names != [None] or not is_a(frame.index, "pandas", "RangeIndex"):
        for level, name in enumerate(frame.index.names):
            is_free = name is not None and str(name) not in names
            names.append(str(name) if is_free else f"__index_level_{level}__")

    def column(index: int) -> pa.Table:
        own = frame.iloc[:, index] if index < width else frame.index.get_level_values(index - width)
        return converted(names[index], lambda: pa.table([pa.array(own, from_pandas=True)], [""]))

    used = used_among(names, wanted)
    return table_of(
        names, [column(i) if i in used else None for i in range(len(names))], len(frame)
    )


def with_ordered_enums(reader: pa.RecordBatchReader) -> pa.RecordBatchReader:
    """DuckDB exports an ENUM as a dictionary, and does not say that it is ordered."""

    def ordered(field: pa.Field) -> pa.Field:
        own = field.type
        if pa.types.is_dictionary(own):
            return field.with_type(pa.dictionary(own.index_type, own.value_type, True))
        if pa.types.is_struct(own):
            return field.with_type(pa.struct(map(ordered, own)))
        if pa.types.is_list(own) or pa.types.is_fixed_size_list(own):
            return field.with_type(
                pa.list_(ordered(own.value_field), getattr(own, "list_size", -1))
            )
        return field

    schema = pa.schema(map(ordered, reader.schema))
    return reader if schema == reader.schema else reader.cast(schema)
