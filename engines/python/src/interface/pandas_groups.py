"""pandas' `groupby` and `resample`. pandas makes the groups, so all its options hold."""

import warnings
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from . import arrow
from .calls import Call, columns_read
from .frames import to_pandas
from .native import Error
from .sources import is_a

KEY = "udaf group"


def is_grouped(data: Any) -> bool:
    kinds = "DataFrameGroupBy", "SeriesGroupBy"
    return is_resampled(data) or any(is_a(data, "pandas.core.groupby", own) for own in kinds)


def is_resampled(data: Any) -> bool:
    return is_a(data, "pandas.core.resample", "Resampler")


def as_frame(rows: Any, calls: Sequence[Call]) -> Any:
    """A Series with no name takes the one that the calls use."""
    if rows.ndim == 2:
        return rows
    return rows.to_frame(rows.name if rows.name is not None else [*columns_read([], calls), 0][0])


def regrouped(groups: Any, rows: Any) -> Any:
    """The same groups of other columns. pandas has no public name for the groups of a Series."""
    if is_resampled(groups):
        return rows.groupby(groups._grouper, observed=False)
    options = {own: getattr(groups, own) for own in ["as_index", "sort", "observed", "dropna"]}
    if is_a(groups, "pandas.core.groupby", "DataFrameGroupBy") and not has_bins(groups):
        return rows.groupby(groups.keys, level=groups.level, **options)
    return rows.groupby(groups._grouper, **options)


def has_bins(groups: Any) -> bool:
    """As a selection from a `resample` does."""
    return groups.keys is None and groups.level is None


def aggregate(groups: Any, calls: Sequence[Call], threads: int | None, limit: int | None) -> Any:
    """A group is known by its first row. pandas does not number them in its result's order."""
    import numpy
    import pandas

    with warnings.catch_warnings():
        # The caller's own `groupby` has given them.
        warnings.simplefilter("ignore")
        if hasattr(type(groups), "_resampler_cls"):
            rows, labelled, numbers = grouped_bins(groups, calls)
        else:
            rows = as_frame(groups.obj, calls).assign(**{KEY: numpy.arange(len(groups.obj))})
            positions = regrouped(groups, rows)[KEY]
            labelled, numbers = positions.min(), positions.ngroup().fillna(-1).to_numpy("int64")
    rows = rows.assign(**{KEY: numbers})
    kept = rows[numbers >= 0] if (numbers < 0).any() else rows
    found = arrow.aggregate(kept, [KEY], calls, threads, limit)
    firsts = (labelled if labelled.ndim == 1 else labelled[KEY]).fillna(-1).to_numpy("int64")
    places = pandas.Index(found[KEY].to_numpy()).get_indexer(numpy.append(numbers, -1)[firsts])
    found = found.drop_columns(KEY)
    if (places < 0).any():
        places = numpy.where(places < 0, len(found), places)
        nothing = arrow.aggregate(rows[:0], [], calls, threads, limit)
        found = pa.concat_tables([found, nothing.cast(found.schema)])
    result = to_pandas(found.take(places))
    if labelled.ndim == 1:
        return result.set_axis(labelled.index)
    return pandas.concat([labelled.drop(columns=KEY), result], axis=1)


def grouped_bins(bins: Any, calls: Sequence[Call]) -> tuple[Any, Any, Any]:
    """For `groupby(…).resample(…)`: the rows by time, each bin's first row, and each row's bin."""
    import numpy
    import pandas

    groups, rule = bins._groupby, bins._timegrouper
    rows = as_frame(groups.obj, calls)
    if rule.key is None:
        times = rows.index.get_level_values(rule.level or 0)
    elif rule.key in rows:
        times = pandas.Index(rows[rule.key])
    elif rows.index.is_unique:
        times = pandas.Index(bins.obj[rule.key][rows.index])
    else:
        raise Error("the index has repeats, so a selection has lost its times; leave it out")
    # In this order, the rows of a bin are a run.
    order = numpy.lexsort([pandas.factorize(times, sort=True)[0], groups.ngroup().fillna(-1)])
    places = pandas.Series(order.argsort(), times)
    regroups = places.groupby(groups._grouper, sort=groups.sort, observed=groups.observed)
    options = {own: getattr(rule, own) for own in ["closed", "label", "origin", "offset"]}
    runs = regroups.resample(rule.freq, **options)
    firsts, sizes = runs.min(), runs.count().to_numpy("int64")
    starts = firsts.fillna(0).to_numpy("int64")
    numbers, own = numpy.full(len(rows), -1), numpy.arange(len(sizes)).repeat(sizes)
    numbers[(starts - sizes.cumsum() + sizes)[own] + numpy.arange(len(own))] = own
    return rows.take(order), firsts, numbers
