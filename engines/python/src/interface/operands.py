"""Sorts what a function is given into columns and constants, or says what it accepts."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import pyarrow as pa

from . import columns as spark_columns
from . import expressions
from .calls import constant
from .native import OverloadSummary, engine
from .sources import is_a


def is_column(operand: Any) -> bool:
    return isinstance(operand, str) or is_computed(operand)


def is_computed(operand: Any) -> bool:
    return spark_columns.is_column(operand) or expressions.is_expression(operand)


def summaries(name: str) -> list[str]:
    """Under the name that it is called by, which need not be its author's."""
    overloads = engine.overloads(name)
    return list(dict.fromkeys(name + own.summary[own.summary.index("(") :] for own in overloads))


def refusal(name: str, reason: str) -> TypeError:
    return TypeError(
        f"{name} {reason}; expected {' or '.join(summaries(name))}. A column is a name, a Polars "
        "expression or a Spark Column; a constant is a plain value, by keyword if it is a text"
    )


def split(name: str, operands: Sequence[Any], keywords: dict[str, Any]) -> tuple[list[Any], ...]:
    """The columns, and the constants in their order."""
    columns = list(takewhile(is_column, operands))
    has_expression = any(map(is_computed, columns))
    count = len(operands) + len(keywords)
    fitting = [own for own in engine.overloads(name) if takes(name, own, count, has_expression)]
    values = [*operands[len(columns) :], *in_declared_order(name, keywords, fitting)]
    for value in values:
        if is_a(value, "pandas", "Series"):
            raise refusal(name, "cannot take a Series: name its column, and use `aggregate`")
        if is_computed(value) or hasattr(value, "__arrow_c_stream__"):
            raise refusal(name, f"cannot take a {type(value).__name__} there")
    if not fitting:
        raise refusal(name, f"cannot take {len(columns)} columns and {len(values)} constants")
    # An array where a column belongs would be one list, the same in every row.
    most_constants = max(len(own.constants) for own in engine.overloads(name))
    for value in values[: max(len(values) - most_constants, 0)]:
        if is_a(value, "numpy", "ndarray") or is_a(value, "pandas", "Index"):
            raise refusal(name, f"cannot take a {type(value).__name__} there: put it in a frame")
    return columns, values


def takes(name: str, overload: OverloadSummary, count: int, has_expression: bool) -> bool:
    # A value may stand for an argument too, and an expression for an aggregate that has none.
    arguments, counts = count - len(overload.constants), overload.argument_counts
    # A row's fields that have defaults may be left out.
    if overload.takes_row and not engine.takes_states(name):
        return 0 < arguments <= len(overload.arguments)
    return arguments in counts or (has_expression and (arguments, counts) == (1, [0]))


def in_declared_order(
    name: str, keywords: dict[str, Any], fitting: Sequence[OverloadSummary]
) -> list[Any]:
    """Only those that fit are asked, or a keyword could take the place of a constant left out."""
    for overload in fitting or engine.overloads(name):
        trailing = overload.constants[len(overload.constants) - len(keywords) :]
        if set(trailing) == set(keywords):
            return [keywords[key] for key in trailing]
    if any(set(keywords) <= set(own.constants) for own in engine.overloads(name)):
        raise refusal(name, f"needs the constants {sorted(keywords)} with those before them")
    raise refusal(name, f"cannot take the constants {sorted(keywords)}")


def constants(name: str, values: Sequence[Any]) -> list[pa.RecordBatch]:
    try:
        return [constant(value) for value in values]
    except (pa.ArrowException, OverflowError) as cause:
        raise refusal(name, f"cannot take such a constant ({cause})") from None
