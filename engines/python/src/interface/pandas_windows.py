"""pandas' `rolling` and `expanding`. pandas finds the frames, so all its options hold."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import pyarrow as pa

from .arrow import result_schema
from .calls import Call, argument_types, columns_read
from .coded import Coded
from .frames import to_pandas
from .naming import distinct_names
from .native import engine
from .pandas_groups import KEY, as_frame
from .sources import from_pandas, is_a


def has_windows(data: Any) -> bool:
    return any(is_a(data, "pandas.core.window", own) for own in ["Rolling", "Expanding"])


def aggregate(windows: Any, calls: Sequence[Call], threads: int | None) -> Any:
    import numpy

    if getattr(windows, "axis", 0):
        raise TypeError("these windows run along columns; transpose the frame")
    rows = from_pandas(as_frame(windows.obj, calls), columns_read([], calls))
    order = numpy.arange(len(rows))
    if grouper := vars(windows).get("_grouper"):
        order = numpy.concatenate([order[:0], *grouper.indices.values()])
        rows = rows.take(order)
    # pandas has no public name for its frames.
    indexer = windows._get_window_indexer()
    least = indexer.window_size if windows.min_periods is None else windows.min_periods
    options = least, windows.center, windows.closed, windows.step
    bounds = indexer.get_window_bounds(len(rows), *options) if len(rows) else (order, order)
    starts, ends = numpy.minimum(*bounds), bounds[1]

    names = distinct_names(result_schema(rows.schema, [], calls).names, calls)
    coded = Coded(rows.schema, [], calls)
    frames = pa.table([pa.array(own, pa.uint64()) for own in (starts, ends)], ["start", "end"])
    found = pa.table(
        engine.over_frames(coded.stream(rows.to_reader()), coded.calls, frames, threads)
    )
    columns = []
    for call, column in zip(calls, found.columns, strict=True):
        before = numpy.append(0, observed(rows, call).cumsum())
        too_few = before[ends] - before[starts] < least
        columns.append(column.take(pa.array(numpy.arange(len(ends)), mask=too_few)))
    result, labelled = to_pandas(coded.restored(pa.table(columns, names))), labels(windows, order)
    for name, column in result.items():
        labelled[name] = column.array
    return labelled


def observed(rows: pa.Table, call: Call) -> Any:
    """The rows that count towards `min_periods`. As in pandas, a null does so only for a count."""
    import numpy

    counts = numpy.ones(len(rows), bool)
    read = [own for at, own in enumerate(call.columns) if argument_types(call, at) != {None}]
    for name in [*read, *call.conditions]:
        if (at := engine.position(name, rows.column_names)) is not None:
            own = rows[at].fill_null(False) if name in call.conditions else rows[at].is_valid()
            counts &= own.to_numpy()
    return counts


def labels(windows: Any, order: Any) -> Any:
    """pandas' own result, with only the columns that place each row: any keys, and its time."""
    if windows._selected_obj.ndim == 1:
        return windows.count().to_frame().iloc[:, :0]
    # pandas would add the time by the index, which fails if that has repeats.
    bare = copy(windows)
    bare.obj = windows.obj.iloc[:, :0].assign(**{KEY: 0})
    bare.on, bare._selection, bare._cache = None, None, {}
    labelled = bare.count().drop(columns=KEY)
    if windows.on is not None and not is_a(windows.on, "pandas", "Index"):
        labelled[windows.on] = windows.obj[windows.on].array.take(order[:: windows.step])
    return labelled
