"""Calls as Spark Columns."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import cache, reduce
from importlib import import_module
from importlib.util import find_spec
from operator import and_
from typing import Any

import pyarrow as pa

from .calls import Call, has_window, is_ordered
from .catalyst import prefix_in
from .jar import PACKAGE
from .native import Error
from .sources import is_a


def is_column(operand: Any) -> bool:
    return any(
        is_a(operand, f"pyspark.sql.{own}", "Column") for own in ["column", "connect.column"]
    )


def literal(value: Any) -> Any:
    """A type stands for its null. A Column is left as it is."""
    from pyspark.sql import functions, types
    from pyspark.sql.pandas.types import from_arrow_type

    if isinstance(value, pa.DataType):
        value = from_arrow_type(value, prefer_timestamp_ntz=True)
    if isinstance(value, types.DataType):
        return functions.lit(None).cast(value)
    if not isinstance(value, pa.Scalar):
        return functions.lit(value)
    if not value.is_valid:
        return literal(value.type)
    if isinstance(value, pa.StructScalar):
        return functions.struct(*(literal(own).alias(name) for name, own in value.items()))
    if isinstance(value, pa.MapScalar):
        return functions.map_from_entries(functions.array(*map(literal, value.values)))
    if isinstance(value, pa.ListScalar):
        return functions.array(*map(literal, value.values))
    # Spark would take it for a time in this machine's zone.
    if isinstance(value, pa.TimestampScalar) and not value.type.tz:
        return functions.lit(value.as_py().isoformat()).cast("timestamp_ntz")
    return functions.lit(value.as_py())


def column(name: str, columns: Sequence[Any], constants: Sequence[Any], spark: Any = None) -> Any:
    """A name among the columns is a column's."""
    from pyspark.sql import SparkSession, functions

    name = f"`{prefix_in(spark or SparkSession.active())}{name}`"
    return functions.call_function(name, *columns, *map(literal, constants))


Find = Callable[[str], Any]


def column_of(call: Call, find: Find, spark: Any, limit: int | None) -> Any:
    """With its clauses, but not its name. `find` gives the Column of a name."""
    from pyspark.sql.functions import call_function, lit

    plain = column(call.function, operands(call, find), [], spark)
    condition, order = clauses(call, find)
    if not (order or call.conditions or call.is_distinct or limit):
        return plain
    own = lit(call.is_distinct), lit(limit), condition, *order
    return call_function(f"udaf_{PACKAGE}_clauses", plain, *own)


def windowed(call: Call, find: Find) -> Any:
    """The same, for `over`."""
    from pyspark.sql.functions import call_function, lit

    given, (condition, order) = operands(call, find), clauses(call, find)
    own = lit(call.function), lit(call.is_distinct), condition, lit(len(given)), *given, *order
    return call_function(f"udaf_{PACKAGE}_windowed", *own)


def operands(call: Call, find: Find) -> list[Any]:
    return [*map(find, call.columns), *(literal(own[0][0]) for own in call.constants)]


def clauses(call: Call, find: Find) -> tuple[Any, list[Any]]:
    """Its condition, and each sort key followed by whether it is descending."""
    from pyspark.sql.functions import lit

    keys = call.order if is_ordered(call) else []
    order = [own for key, falls in keys for own in (find(key), lit(falls))]
    return reduce(and_, [*map(find, call.conditions)] or [lit(True)]), order


def call_class() -> type[Call]:
    """Once PySpark is imported, a call on names is also a Column, as those of its functions are."""
    if "pyspark.sql" not in sys.modules:
        return Call
    return with_column(import_module("pyspark.sql.utils").is_remote())


@cache
def with_column(is_remote: bool) -> type[Call]:
    # In Spark 4, the one in `pyspark.sql` is abstract.
    local = "classic.column" if find_spec("pyspark.sql.classic") else "column"
    base: Any = import_module(f"pyspark.sql.{'connect.column' if is_remote else local}").Column

    class ColumnCall(Call, base):  # type: ignore[misc]
        def __new__(cls, *_: Any, **__: Any) -> "ColumnCall":
            return object.__new__(cls)

        def __getattr__(self, name: str) -> Any:
            """Spark looks for these two, so no session is needed until it does."""
            if name not in ("_jc", "_expr"):
                raise AttributeError(f"a call has no attribute `{name}`")
            from pyspark.sql.functions import col

            if has_window(self):
                raise Error(
                    "`within` and `last` are for `rolling`; give a Column its window with `over`"
                )
            made = column_of(self, col, None, None)
            return getattr(made if self.name is None else made.alias(self.name), name)

        def __reduce__(self) -> tuple[Any, ...]:
            return Call, tuple(getattr(self, own.name) for own in fields(Call))

        def __eq__(self, other: object) -> Any:
            return (Call if isinstance(other, Call) else base).__eq__(self, other)

        # pandas would take a Column for a list, and never reach the advice in `__call__`.
        __hash__, __iter__ = Call.__hash__, None

        def __ne__(self, other: object) -> Any:
            return not self == other if isinstance(other, Call) else base.__ne__(self, other)

        def __bool__(self) -> bool:
            return True

    ColumnCall.__name__ = ColumnCall.__qualname__ = "Call"
    return ColumnCall
