"""The Python function of each of ours. What it is given says which library it is called for."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from . import expressions
from .calls import constant
from .columns import call_class, column, is_column
from .native import engine, module
from .operands import constants, refusal, split, summaries
from .sources import is_a


def describe(name: str) -> str:
    return "\n".join([engine.doc(name), "", *summaries(name)]).strip()


def named(call: Callable[..., Any], name: str, doc: str) -> Callable[..., Any]:
    call.__name__ = call.__qualname__ = name
    # A function is pickled by these names.
    call.__doc__, call.__module__ = doc, module.__name__
    return call


def caller(name: str) -> Callable[..., Any]:
    """The function of an aggregate: columns, then constants, which may be keywords."""

    def call(*operands: Any, **keywords: Any) -> Any:
        columns, values = split(name, operands, keywords)
        is_spark = any(map(is_column, columns))
        if any(map(expressions.is_expression, columns)):
            if is_spark:
                raise refusal(name, "cannot take a Spark Column beside a Polars expression")
            return expressions.aggregate(name, columns, constants(name, values))
        if is_spark:
            return column(name, columns, values)
        return call_class()(name, columns, constants(name, values))

    return named(call, name, describe(name))


def scalar_caller(name: str, doc: str, counts: Sequence[int]) -> Callable[..., Any]:
    """Whatever is not a column here is a value, a text too."""

    def call(*operands: Any) -> Any:
        if len(operands) not in counts:
            wanted = " or ".join(map(str, sorted(set(counts))))
            raise TypeError(f"{name} takes {wanted} arguments, and not {len(operands)}")
        if any(map(is_column, operands)):
            return column(name, [], operands)
        if any(map(expressions.is_expression, operands)):
            return expressions.scalar(name, operands)
        return evaluate(name, operands)

    return named(call, name, doc)


def evaluate(name: str, operands: Sequence[Any]) -> Any:
    """Gives a value for values, and else a column of the first one's kind."""
    given = [own for own in operands if is_array(own)]
    rows = len(given[0]) if given else 1

    def as_arrow(own: Any) -> Any:
        if is_a(own, "pandas", "Series") or is_a(own, "pandas", "Index"):
            return pa.array(own, from_pandas=True)
        if is_a(own, "numpy", "ndarray") and own.ndim:
            return pa.array(own if own.ndim == 1 else list(own))
        return pa.chunked_array(own) if is_array(own) else pa.repeat(constant(own)[0][0], rows)

    try:
        table = pa.table([pa.nulls(rows)], names=["rows"]).select([])
        for number, own in enumerate(operands, 1):
            table = table.append_column(f"argument {number}", as_arrow(own))
    except (pa.ArrowException, OverflowError) as cause:
        raise TypeError(f"{name} takes values, or columns of one length: {cause}") from None
    [result] = pa.table(engine.evaluate(name, table)).columns
    if not given:
        return result[0].as_py()
    if is_a(given[0], "pandas", "Series"):
        return result.to_pandas().set_axis(given[0].index).rename(given[0].name)
    if is_a(given[0], "pandas", "Index"):
        return sys.modules["pandas"].Index(result.to_pandas(), name=given[0].name)
    if is_a(given[0], "numpy", "ndarray"):
        return result.to_numpy()
    return type(given[0])(given[0].name, result) if is_a(given[0], "polars", "Series") else result


def is_array(own: Any) -> bool:
    kinds = ("pandas", "Series"), ("pandas", "Index"), ("polars", "Series")
    return (
        any(is_a(own, *kind) for kind in kinds)
        or (is_a(own, "numpy", "ndarray") and own.ndim > 0)
        or isinstance(own, pa.Array | pa.ChunkedArray)
    )
