"""The Python function of each aggregate. What it is given says which library it is called for."""

from collections.abc import Callable
from itertools import takewhile
from typing import Any

from . import catalyst
from .calls import Call, constant
from .native import engine


def describe(name: str) -> str:
    summaries = (overload.summary for overload in engine.overloads(name))
    return "\n".join([engine.doc(name), "", *summaries]).strip()


def caller(name: str) -> Callable[..., Any]:
    """The function of an aggregate: columns, then constants, which may be keywords."""

    def is_column(operand: Any) -> bool:
        return isinstance(operand, str) or catalyst.is_column(operand)

    def call(*operands: Any, **keywords: Any) -> Any:
        columns = list(takewhile(is_column, operands))
        values = [*operands[len(columns) :], *in_declared_order(name, keywords)]
        if any(map(catalyst.is_column, operands)):
            return catalyst.column(name, columns, values)
        return Call(name, columns, [constant(value) for value in values])

    call.__name__ = call.__qualname__ = name
    call.__doc__ = describe(name)
    return call


def scalar_caller(name: str, doc: str) -> Callable[..., Any]:
    def call(*operands: Any) -> Any:
        return catalyst.column(name, operands, [])

    call.__name__ = call.__qualname__ = name
    call.__doc__ = doc
    return call


def in_declared_order(name: str, keywords: dict[str, Any]) -> list[Any]:
    for overload in engine.overloads(name):
        trailing = overload.constants[len(overload.constants) - len(keywords) :]
        if set(trailing) == set(keywords):
            return [keywords[key] for key in trailing]
    summaries = " or ".join(overload.summary for overload in engine.overloads(name))
    raise TypeError(f"{name} cannot take the constants {sorted(keywords)}; expected {summaries}")
