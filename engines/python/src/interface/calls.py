"""Calls of aggregates on named columns."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from operator import index
from typing import Any, NoReturn

import pyarrow as pa

from .native import Error, engine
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
    span: pa.RecordBatch | None = None
    row_count: int | None = None

    # pandas' own `agg` looks up what it is given in a dict, and then calls it.
    def __hash__(self) -> int:
        return hash(self.function)

    def __call__(self, *_: object) -> NoReturn:
        raise TypeError(f"pass `{self.function}(…)` to this module's `aggregate(groups, …)`")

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

    def within(self, span: object) -> "Call":
        """In `rolling`, shows the aggregate this span of rows: "7 days", a duration or a number."""
        try:
            return replace(unbounded(self), span=constant(span))
        except (pa.ArrowException, OverflowError, ValueError):
            raise TypeError(f"`within` takes a text, a duration or a number: {span!r}") from None

    def last(self, rows: int) -> "Call":
        """In `rolling`, shows the aggregate the latest rows: this many, before its own filter."""
        if isinstance(rows, bool) or not hasattr(rows, "__index__"):
            raise TypeError(f"`last` takes a whole number, and not {rows!r}")
        return replace(unbounded(self), row_count=min(max(index(rows), 0), sys.maxsize))


def has_window(call: Call) -> bool:
    return call.span is not None or call.row_count is not None


def unbounded(call: Call) -> Call:
    if has_window(call):
        raise Error(f"aggregate `{call.function}` takes one `within` or one `last`")
    return call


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
    array = pa.nulls(1, value) if isinstance(value, pa.DataType) else pa.array(listed(value))
    return pa.record_batch([array], names=["constant"])


def listed(value: Any) -> Any:
    """From a list, pyarrow drops pandas' nanoseconds, and refuses NumPy's days and hours."""
    if (is_a(value, "pandas", "Timestamp") and value.nanosecond) or (
        is_a(value, "pandas", "Timedelta") and value.nanoseconds
    ):
        return sys.modules["pandas"].Series([value])
    is_coarse = is_a(value, "numpy", "timedelta64") and value.dtype.str[-2] in "WDhm"
    return [value.item() if is_coarse else value]
