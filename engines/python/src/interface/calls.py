"""Calls of aggregates on named columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import pyarrow as pa

from .native import engine


@dataclass(frozen=True)
class Call:
    """An aggregate applied to columns: one column of a result."""

    function: str
    columns: Sequence[str]
    constants: Sequence[pa.RecordBatch]
    name: str | None = None
    conditions: Sequence[str] = ()
    order: Sequence[tuple[str, bool]] = ()
    stage: int | None = None

    def alias(self, name: str) -> "Call":
        """Names the result column."""
        return replace(self, name=name)

    def filter(self, column: str) -> "Call":
        """Shows the aggregate only the rows where a boolean column is true. It can be chained."""
        return replace(self, conditions=[*self.conditions, column])

    def order_by(self, *columns: str, descending: bool = False) -> "Call":
        """Shows an ordered aggregate its rows in this order. It can be chained."""
        return replace(self, order=[*self.order, *((name, descending) for name in columns)])


def columns_read(keys: Sequence[str], calls: Sequence[Call]) -> list[str]:
    """Each once, with the keys first."""
    read = [[*call.columns, *call.conditions, *(name for name, _ in call.order)] for call in calls]
    return list(dict.fromkeys(chain(keys, *read)))


def argument_types(call: Call, position: int) -> set[str | None]:
    """What the overloads take there: a type's name, `any`, or None if only the nulls matter."""
    overloads = [] if engine.takes_states(call.function) else engine.overloads(call.function)
    return {overload.types[position] for overload in overloads if position < len(overload.types)}


def constant(value: object) -> pa.RecordBatch:
    """One value as Arrow has it. A type stands for its null, as `f_merge` takes them."""
    array = pa.nulls(1, value) if isinstance(value, pa.DataType) else pa.array([value])
    return pa.record_batch([array], names=["constant"])
