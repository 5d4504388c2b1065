"""Columns that mean more than their values: categories, and Arrow's extension types.

The runtime sees a dictionary as its labels, and an extension type as its storage. So a key gets its
type back afterwards, and an extension that is compared is handed over in a struct of its storage.
The name of the struct's field says which column it was made from.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from .calls import Call, argument_types
from .native import Error, engine

WRAPPED = "udaf wrapped "


def is_extension(own: pa.DataType) -> bool:
    return isinstance(own, pa.BaseExtensionType)


def is_period(own: pa.DataType) -> bool:
    return is_extension(own) and own.extension_name == "pandas.period"


def is_ordered(own: pa.DataType) -> bool:
    return isinstance(own, pa.DictionaryType) and bool(own.ordered)


def labels_of(own: pa.DataType) -> pa.DataType:
    return own.value_type if is_ordered(own) else own


class Coded:
    """Rewrites one query, and then its result."""

    def __init__(self, schema: pa.Schema, keys: Sequence[str], calls: Sequence[Call]) -> None:
        self.schema = schema
        self.keys = [self.find(key) for key in keys]
        self.wrapped: dict[str, int] = {}
        self.calls = [self.rewritten(call) for call in calls]
        self.categories: dict[int, pa.Array] = {
            index: pa.array([], plain(field.type.value_type))
            for index, field in enumerate(schema)
            if index in self.keys and pa.types.is_dictionary(field.type)
        }

    def find(self, name: str) -> int | None:
        return engine.position(name, self.schema.names)

    def rewritten(self, call: Call) -> Call:
        def wrap(name: str, takes: set[str | None]) -> str:
            index = self.find(name)
            own = pa.null() if index is None else self.schema.field(index).type
            is_open = "any" in takes and "string" not in takes
            if index is not None and is_open and is_extension(labels_of(own)):
                self.wrapped[f"{WRAPPED}{index}"] = index
                return f"{WRAPPED}{index}"
            if is_period(own) and None not in takes:
                raise Error(
                    f"aggregate `{call.function}` would take the periods of `{name}` for numbers; "
                    "convert them with `dt.to_timestamp()`"
                )
            return name

        # A state value must have the type that `f_merge` is told, which is the plain one.
        columns = call.columns
        if not engine.gives_state(call.function):
            columns = [wrap(name, argument_types(call, at)) for at, name in enumerate(columns)]
        order = [(wrap(name, {"any"}), descending) for name, descending in call.order]
        return replace(call, columns=columns, order=order)

    def named(self, planned: str) -> str:
        """The name that a result would have had, if no column were wrapped."""
        return re.sub(rf"{WRAPPED}(\d+)", lambda own: self.schema.names[int(own[1])], planned)

    def stream(self, reader: pa.RecordBatchReader) -> pa.RecordBatchReader:
        if not self.wrapped and not self.categories:
            return reader

        def extended(batch: pa.RecordBatch) -> pa.RecordBatch:
            for index in self.categories:
                self.learn(index, batch.column(index).dictionary)
            for name, index in self.wrapped.items():
                batch = batch.append_column(name, wrapped(name, batch.column(index)))
            return batch

        empty = pa.record_batch([pa.nulls(0, own) for own in self.schema.types], self.schema)
        return pa.RecordBatchReader.from_batches(extended(empty).schema, map(extended, reader))

    def learn(self, index: int, dictionary: pa.Array) -> None:
        known = self.categories[index]
        labels = dictionary.cast(known.type)
        shared = min(len(known), len(labels))
        if known[:shared].equals(labels[:shared]):
            self.categories[index] = max(known, labels, key=len)
        else:
            self.categories[index] = pc.unique(pa.concat_arrays([known, labels]))

    def restored(self, result: pa.Table) -> pa.Table:
        for at, column in enumerate(result.columns):
            index = self.keys[at] if at < len(self.keys) else None
            field = result.field(at)
            if index is not None and index in self.categories:
                column = self.encoded(column, index)
                field = field.with_metadata(self.schema.field(index).metadata or {})
            elif index is not None and is_extension(own := self.schema.field(index).type):
                column = own.wrap_array(column.cast(own.storage_type))
            elif self.wrapped and at >= len(self.keys):
                chunks = column.chunks or [pa.nulls(0, column.type)]
                column = pa.chunked_array([self.unwrapped(chunk) for chunk in chunks])
            result = result.set_column(at, field.with_type(column.type), column)
        return result

    def encoded(self, labels: pa.ChunkedArray, index: int) -> pa.ChunkedArray:
        own, known = self.schema.field(index).type, self.categories[index].drop_null()
        if is_extension(known.type):
            labels, values = labels.cast(known.type.storage_type), known.storage
        else:
            labels, values = labels.cast(known.type), known
        positions = pc.index_in(labels, value_set=values)
        # Chunks with categories of their own may have more of them in all than one can index.
        if len(known) <= 1 << (own.index_type.bit_width - 1):
            positions = positions.cast(own.index_type)
        chunks = [
            pa.DictionaryArray.from_arrays(chunk, known, ordered=own.ordered)
            for chunk in positions.chunks
        ]
        return pa.chunked_array(chunks, pa.dictionary(positions.type, known.type, own.ordered))

    def unwrapped(self, values: pa.Array) -> pa.Array:
        own = values.type
        if WRAPPED not in str(own):
            return values
        nulls = values.is_null() if values.null_count else None
        if pa.types.is_struct(own):
            fields = values.flatten()
            if (index := self.wrapped.get(own.field(0).name)) is None:
                inside = [self.unwrapped(field) for field in fields]
                return pa.StructArray.from_arrays(inside, [field.name for field in own], mask=nulls)
            source = labels_of(self.schema.field(index).type)
            return source.wrap_array(fields[0].cast(source.storage_type))
        if pa.types.is_map(own):
            keys, items = self.unwrapped(values.keys), self.unwrapped(values.items)
            return pa.MapArray.from_arrays(values.offsets, keys, items, mask=nulls)
        lists = values.cast(pa.list_(own.value_field))
        return pa.ListArray.from_arrays(lists.offsets, self.unwrapped(lists.values), mask=nulls)


def plain(own: pa.DataType) -> pa.DataType:
    """pyarrow's kernels do not take views."""
    if pa.types.is_string_view(own):
        return pa.string()
    return pa.binary() if pa.types.is_binary_view(own) else own


def wrapped(name: str, column: pa.Array) -> pa.Array:
    if is_ordered(column.type):
        labels = wrapped(name, column.dictionary)
        return pa.DictionaryArray.from_arrays(column.indices, labels, ordered=True)
    return pa.StructArray.from_arrays([column.storage], [name], mask=column.is_null())
