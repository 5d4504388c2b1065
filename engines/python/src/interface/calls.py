"""Calls of aggregates on named columns."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import pyarrow as pa

from .native import engine
from .sources import is_a


@dataclass(frozen=True)
class Call:
    """An aggregate applied to columns: one column of a result."""

    function: str
    columns: Sequence[str]
    constants: Sequence[pa.RecordBatch]
    name: str | None = None
    conditions: Sequence[str] = ()
    order: Sequence[tuple[str, bool]] = ()
    is_distinct: bool = False
    stage: int | None = None

    def alias(self, name: str) -> "Call":
        """Names the result column."""
        return replace(self, name=names("alias", name)[0])

    def distinct(self) -> "Call":
        """Shows the aggregate each different row of its arguments once."""
        return replace(self, is_distinct=True)

    def filter(self, column: str) -> "Call":
        """Shows the aggregate only the rows where a boolean column is true. It can be chained."""
        return replace(self, conditions=[*self.conditions, *names("filter", column)])

    def order_by(self, *columns: str, descending: bool = False) -> "Call":
        """Shows an ordered aggregate its rows in this order. It can be chained."""
        if not isinstance(descending, bool):
            raise TypeError("`descending` is True or False; chain `order_by` to mix directions")
        keys = [(name, descending) for name in names("order_by", *columns)]
        return replace(self, order=[*self.order, *keys])


def names(taker: str, *given: object) -> list[str]:
    for name in given:
        if not isinstance(name, str):
            raise TypeError(
                f"`{taker}` takes the name of a column, and not a {type(name).__name__}; "
                "compute a column first, and give its name"
            )
    return list(map(str, given))


def columns_read(keys: Sequence[str], calls: Sequence[Call]) -> list[str]:
    """Each once, with the keys first."""
    read = [[*call.columns, *call.conditions, *(name for name, _ in call.order)] for call in calls]
    return list(dict.fromkeys(chain(keys, *read)))


def is_ordered(call: Call) -> bool:
    return any(own.ordered for own in engine.overloads(call.function))


def argument_types(call: Call, position: int) -> set[str | None]:
    """What the overloads take there: a type's name, `any`, or None if only the nulls matter."""
    overloads = [] if engine.takes_states(call.function) else engine.overloads(call.function)
    return {overload.types[position] for overload in overloads if position < len(overload.types)}


def constant(value: object) -> pa.RecordBatch:
    """One value as Arrow has it. A type stands for its null, as `f_merge` takes them."""
    if is_a(value, "polars", "DataType") or is_a(value, "polars.datatypes", "DataTypeClass"):
        value = sys.modules["polars"].Series(dtype=value).to_arrow().type
    array = pa.nulls(1, value) if isinstance(value, pa.DataType) else pa.array([value])
    return pa.record_batch([array], names=["constant"])
