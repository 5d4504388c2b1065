# Written by `type_stubs()`.

from collections.abc import Sequence
from typing import Any

class Error(RuntimeError): ...

class Call:
    """An aggregate applied to columns: one column of a result."""

    def alias(self, name: str) -> Call:
        """Names the result column."""

    def filter(self, column: str) -> Call:
        """Shows the aggregate only the rows where a boolean column is true. It can be chained."""

    def order_by(self, *columns: str, descending: bool = False) -> Call:
        """Shows an ordered aggregate its rows in this order. It can be chained."""

def aggregate(data: Any, *calls: Call, by: str | Sequence[str] = (), threads: int | None = None, memory_limit: int | None = None) -> Any:
    """Computes the calls for each group: the keys, then one column for each call.

    Anything that offers an Arrow stream gives a `pyarrow.Table`. A PySpark DataFrame gives a lazy
    DataFrame; Spark then decides the threads, and `memory_limit` is for each task, in bytes.
    """

def type_stubs() -> str:
    """The text of this module's `.pyi` file."""

def average(*operands: Any) -> Call:
    """The arithmetic mean.

    average(x: double) -> double
    """

def share_above(*operands: Any, limit: Any = ...) -> Call:
    """The share of the values that are above a limit.

    share_above(x: double, constant limit: double) -> double
    """

def average_state(*operands: Any) -> Call:
    """The buffer of `average`, as a binary state value.

    average(x: double) -> double
    """

def average_merge(*operands: Any) -> Call:
    """Merges and finishes the values of `average_state`.

    average(x: double) -> double
    """

def share_above_state(*operands: Any, limit: Any = ...) -> Call:
    """The buffer of `share_above`, as a binary state value.

    share_above(x: double, constant limit: double) -> double
    """

def share_above_merge(*operands: Any, limit: Any = ...) -> Call:
    """Merges and finishes the values of `share_above_state`.

    share_above(x: double, constant limit: double) -> double
    """
