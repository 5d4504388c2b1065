"""Results as the kind of frame that went in."""

import warnings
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


def is_grouped(data: Any) -> bool:
    return is_a(data, "pandas.core.groupby", "DataFrameGroupBy")


def of_groups(groups: Any, run: Callable[[Any, Sequence[str]], pa.Table]) -> Any:
    """What pandas' own `agg` gives. pandas makes the groups, so all its options hold.

    A group is known by its first row. pandas' numbers for them are not in the order of its result.
    """
    import numpy
    import pandas

    key, options = "udaf group", ["level", "as_index", "sort", "observed", "dropna"]
    rows = groups.obj.assign(**{key: numpy.arange(len(groups.obj))})
    with warnings.catch_warnings():
        # The caller's own `groupby` has given them.
        warnings.simplefilter("ignore")
        positions = rows.groupby(groups.keys, **{own: getattr(groups, own) for own in options})[key]
        labelled, numbers = positions.min(), positions.ngroup().fillna(-1).to_numpy("int64")
    rows = rows.assign(**{key: numbers})
    found = run(rows[numbers >= 0] if (numbers < 0).any() else rows, [key])
    firsts = (labelled if groups.as_index else labelled[key]).fillna(-1).to_numpy("int64")
    places = pandas.Index(found[key].to_numpy()).get_indexer(numpy.append(numbers, -1)[firsts])
    found = found.drop_columns(key)
    if (places < 0).any():
        places = numpy.where(places < 0, len(found), places)
        found = pa.concat_tables([found, run(rows[:0], []).cast(found.schema)])
    result = to_pandas(found.take(places))
    if groups.as_index:
        return result.set_axis(labelled.index)
    return pandas.concat([labelled.drop(columns=key), result], axis=1)
