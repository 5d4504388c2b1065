"""Rolling calls over data in this process. A frame keeps its own columns, as they are."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from .calls import Call, columns_read
from .coded import Coded, is_period
from .frames import to_pandas
from .naming import distinct_names
from .native import Error, engine
from .sources import is_a, open_stream, paths_of


def rolling(
    data: Any,
    at: Any,
    keys: Sequence[str],
    time: str,
    calls: Sequence[Call],
    resources: tuple[int | None, int | None],
) -> Any:
    given = data if at is None else at
    rows, shared = held(given), [*keys, time]
    events = source(rows if data is given else data, columns_read(shared, calls))
    coded = Coded(pa.schema([]) if isinstance(events, list) else events.schema, [], calls)
    labels = None if at is None else source(rows, shared)
    for own in events, labels:
        refuse_periods(own, time)
    query = engine.rolling(coded.stream(events), labels, keys, time, coded.calls, resources)
    whole = pa.table((query if paths_of(rows) else query.results_only()).collect())
    first = whole.num_columns - len(calls)
    results = coded.restored(whole.select(range(first, whole.num_columns)))
    rows = whole.select(range(first)) if paths_of(rows) else rows
    known = rows.column_names if isinstance(rows, pa.Table) else map(str, rows.columns)
    names = result_names([*known], results.column_names, coded, calls)
    result = beside(rows, results.rename_columns(names))
    return result.lazy() if is_a(given, "polars", "LazyFrame") else result


def held(data: Any) -> Any:
    """The rows that get results are needed again afterwards, and a stream comes only once."""
    if is_a(data, "polars", "LazyFrame"):
        return data.collect()
    if is_a(data, "pyarrow.dataset", "Dataset"):
        return data.to_table()
    is_frame = is_a(data, "pandas", "DataFrame") or is_a(data, "polars", "DataFrame")
    return data if is_frame or paths_of(data) else open_stream(data, []).read_all()


def source(data: Any, wanted: Sequence[str]) -> Any:
    return paths_of(data) or open_stream(data, wanted)


def refuse_periods(rows: Any, time: str) -> None:
    """The runtime would see only their numbers, which count other lengths for other frequencies."""
    if isinstance(rows, pa.RecordBatchReader):
        at = engine.position(time, rows.schema.names)
        if at is not None and is_period(rows.schema.field(at).type):
            raise Error(f"the time `{time}` has periods; convert them with `dt.to_timestamp()`")


def result_names(
    known: Sequence[str], planned: Sequence[str], coded: Coded, calls: Sequence[Call]
) -> list[str]:
    own = [coded.named(name) for name in planned]
    return distinct_names([*dict.fromkeys(known), *own], calls)[-len(calls) :]


def beside(rows: Any, results: pa.Table) -> Any:
    if is_a(rows, "polars", "DataFrame"):
        return rows.hstack(type(rows)(results))
    if is_a(rows, "pandas", "DataFrame"):
        whole = rows.copy(deep=False)
        for name, column in to_pandas(results).items():
            whole[name] = column.array
        return whole
    for field, column in zip(results.schema, results.columns, strict=True):
        rows = rows.append_column(field, column)
    return rows
