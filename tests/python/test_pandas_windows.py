"""pandas' own windows and bins give the rows, the index and the values of its own aggregates."""

import conformance as udaf
import numpy
import pandas
import pytest
from pandas.api.indexers import BaseIndexer, FixedForwardWindowIndexer

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

RANDOM = numpy.random.default_rng(5)
HOURS = numpy.sort(RANDOM.integers(0, 30, 60)) ** 2
ROWS = pandas.DataFrame(
    {
        "user": RANDOM.choice(["b", "a", "c", None], 60),
        "time": pandas.Timestamp("2026-03-01", tz="Europe/Berlin")
        + pandas.to_timedelta(HOURS, "h"),
        "x": RANDOM.choice([numpy.nan, 1, 2, 3.5, 8], 60),
    }
)
TIMED = ROWS.set_index("time")
SHUFFLED = ROWS.sample(frac=1, random_state=1).reset_index(drop=True)


class Scattered(BaseIndexer):
    def get_window_bounds(self, num_values, min_periods, center, closed, step):
        starts = numpy.arange(num_values) * 7 % num_values
        return starts, numpy.minimum(starts + 4, num_values)


WINDOWS = {
    "rows": lambda: ROWS[["x"]].rolling(3),
    "rows, few needed": lambda: ROWS[["x"]].rolling(4, min_periods=2, center=True, closed="both"),
    "every third": lambda: ROWS[["x"]].rolling(5, min_periods=1, step=3),
    "forward": lambda: ROWS[["x"]].rolling(FixedForwardWindowIndexer(window_size=3), min_periods=1),
    "a span of a column": lambda: ROWS[["time", "x"]].rolling("3D", on="time"),
    "a span of the index": lambda: TIMED[["x"]].rolling("3D", closed="left"),
    "a centred span": lambda: TIMED["x"].rolling("3D", center=True, closed="neither"),
    "a selection": lambda: ROWS.rolling("3D", on="time")["x"],
    "expanding": lambda: ROWS["x"].expanding(3),
    "grouped rows": lambda: TIMED.groupby("user").rolling(2),
    "grouped span": lambda: ROWS.groupby("user").rolling("7D", on="time"),
    "grouped selection": lambda: ROWS.groupby("user").rolling("7D", on="time")["x"],
    "keys as columns": lambda: ROWS.groupby("user", as_index=False, sort=False).rolling(
        "7D", on="time"
    ),
    "grouped expanding": lambda: TIMED.groupby("user", dropna=False)["x"].expanding(),
    "no rows of categories": lambda: (
        TIMED.astype({"user": "category"})[:0].groupby("user")["x"].rolling(2)
    ),
    "no rows": lambda: ROWS[["x"]][:0].rolling(2),
    "bins": lambda: TIMED[["x"]].resample("2D"),
    "bins of a column": lambda: SHUFFLED[["time", "x"]].resample("W", on="time", label="left"),
    "bins of a Series": lambda: TIMED["x"].resample("36h", closed="right", origin="end"),
    "a selection of bins": lambda: SHUFFLED.resample("2D", on="time")["x"],
    "grouped bins": lambda: TIMED.groupby("user")[["x"]].resample("4D"),
    "grouped bins of a column": lambda: SHUFFLED.groupby("user", sort=False).resample(
        "4D", on="time"
    )["x"],
    "grouped bins of a Series": lambda: TIMED.groupby("user")["x"].resample("MS"),
    "a grouped Series": lambda: ROWS["x"].groupby(ROWS["user"], dropna=False),
    "a selection of groups": lambda: ROWS.groupby("user", as_index=False, sort=False)["x"],
}


@pytest.mark.parametrize("name", WINDOWS)
def test_it_gives_what_pandas_gives(name):
    for own in "median", "mean", "count":
        expected = getattr(WINDOWS[name](), own)()
        expected = expected.to_frame("x") if expected.ndim == 1 else expected
        found = udaf.aggregate(WINDOWS[name](), x=getattr(udaf, f"u_{own}")("x"))
        found, expected = found.astype({"x": float}), expected.astype({"x": float})
        pandas.testing.assert_frame_equal(found, expected[found.columns], obj=own)
        assert set(found) == set(expected)


def test_frames_may_fall():
    windows = ROWS["x"].rolling(Scattered(), min_periods=1)
    expected = windows.apply(numpy.nanmedian, raw=True)
    pandas.testing.assert_series_equal(udaf.aggregate(windows, x=udaf.u_median("x"))["x"], expected)


def test_a_call_may_read_several_columns_of_any_type():
    rows = pandas.DataFrame({"name": list("abcd"), "x": [3, 1, None, 2], "is_kept": [1, 0, 1, 1]})
    windows = rows.astype({"is_kept": bool}).rolling(2, min_periods=1)
    found = udaf.aggregate(
        windows, a=udaf.u_min_by("name", "x"), b=udaf.u_last("name").filter("is_kept")
    )
    assert found.to_dict("list") == {"a": list("abbd"), "b": list("aacd")}


def test_a_series_with_no_name_takes_that_of_the_calls():
    found = udaf.aggregate(pandas.Series([1, 2, 4]).rolling(2, 1), udaf.u_sum("value"))
    assert found.to_dict("list") == {"u_sum(value)": [1, 3, 6]}


def test_an_index_may_have_repeats():
    windows = [
        own.groupby("user").rolling("7D", on="time") for own in (ROWS, ROWS.set_axis([0] * 60))
    ]
    found, expected = udaf.aggregate(windows[1], x=udaf.u_max("x")), windows[0].max()
    pandas.testing.assert_frame_equal(found.droplevel(1), expected.droplevel(1))
