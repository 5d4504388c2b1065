"""Calls as Polars expressions. This module is the plugin that Polars then loads."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from .calls import constant
from .native import module
from .sources import is_a


def is_expression(operand: Any) -> bool:
    return is_a(operand, "polars", "Expr")


def plugin(
    name: str, inputs: Sequence[Any], constants: Sequence[pa.RecordBatch], are_lists: list[bool]
) -> Any:
    from polars import thread_pool_size
    from polars.plugins import register_plugin_function

    row = pa.table([pa.nulls(1)], names=["one row"]).select([])
    for number, value in enumerate(constants):
        row = row.append_column(str(number), value[0])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, row.schema) as stream:
        stream.write_table(row)
    keywords = {
        "name": name,
        "constants": sink.getvalue().to_pybytes(),
        "are_lists": are_lists,
        "threads": thread_pool_size(),
    }
    return register_plugin_function(
        plugin_path=module.__file__ or "",
        function_name="udaf",
        args=inputs,
        kwargs=keywords,
        is_elementwise=True,
        use_abs_path=True,
    )


def aggregate(name: str, columns: Sequence[Any], constants: Sequence[pa.RecordBatch]) -> Any:
    """Polars gives an elementwise function of `implode()` all the groups in one call."""
    import polars

    given = [
        own if is_expression(own) else polars.col(own) if isinstance(own, str) else polars.lit(own)
        for own in columns
    ]
    # A column of one row stands for every row only if it is a scalar, and not if a filter left one.
    are_lists = [not own.meta.is_scalar() for own in given]
    inputs = [own if own.meta.is_scalar() else own.implode() for own in given]
    return plugin(name, inputs, constants, are_lists)


def scalar(name: str, operands: Sequence[Any]) -> Any:
    import polars

    def literal(value: Any) -> Any:
        return polars.lit(polars.Series("literal", constant(value)[0])).first()

    inputs = [own if is_expression(own) else literal(own) for own in operands]
    return plugin(name, inputs, [], [False] * len(inputs))
