"""Results as the kind of frame that went in."""

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from .sources import is_a


def like(data: Any, result: pa.Table) -> Any:
    if is_a(data, "pandas", "DataFrame"):
        return to_pandas(result)
    if is_a(data, "polars", "DataFrame") or is_a(data, "polars", "LazyFrame"):
        return type(data)(result)
    return result


def to_pandas(result: pa.Table) -> Any:
    """Left to pyarrow, integers with a null among them would be rounded to floats."""
    frame = result.to_pandas(ignore_metadata=True)
    for name, column in zip(result.column_names, result.columns, strict=True):
        if pa.types.is_integer(column.type) and column.null_count:
            exact = column.to_pandas(integer_object_nulls=True)
            frame[name] = exact.astype(str(column.type).replace("u", "U").replace("int", "Int"))
    return frame


def is_grouped(data: Any) -> bool:
    return is_a(data, "pandas.core.groupby", "DataFrameGroupBy")


def of_groups(groups: Any, run: Callable[[Any, Sequence[str]], pa.Table]) -> Any:
    """What pandas' own `agg` gives. pandas makes the groups, so all its options hold."""
    import pandas

    sizes, key = groups.size(), "udaf group"
    numbers = groups.ngroup().to_numpy()
    rows = groups.obj.assign(**{key: numbers})
    rows = rows[~pandas.isna(numbers)] if pandas.isna(numbers).any() else rows
    result = to_pandas(run(rows, [key]).sort_by(key).drop_columns(key))
    if not groups.as_index:
        keys = sizes[sizes["size"] > 0].drop(columns="size").reset_index(drop=True)
        return pandas.concat([keys, result], axis=1)
    return result.set_axis(sizes.index[sizes > 0])
