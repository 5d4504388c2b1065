"""Results as the kind of frame that went in."""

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
    import pandas

    frame = result.to_pandas(ignore_metadata=True)
    for name, column in zip(result.column_names, result.columns, strict=True):
        if pa.types.is_integer(column.type) and column.null_count:
            exact = column.to_pandas(integer_object_nulls=True)
            frame[name] = exact.astype(str(column.type).replace("u", "U").replace("int", "Int"))
        elif any(map(changes_in_numpy, column.chunks)) and pa.types.is_nested(column.type):
            frame[name] = pandas.Series(column.to_pylist(), dtype=object)
    return frame


def changes_in_numpy(values: pa.Array) -> bool:
    """Inside a nested value, pyarrow would also drop a time's zone."""
    if pa.types.is_struct(values.type):
        return any(map(changes_in_numpy, values.flatten()))
    if pa.types.is_nested(values.type):
        return changes_in_numpy(values.values)
    is_zoned = pa.types.is_timestamp(values.type) and values.type.tz is not None
    return bool(is_zoned or (pa.types.is_integer(values.type) and values.null_count))
