"""pandas' own groups and types. `scripts/test-versions` runs these on its next version too."""

import itertools
import os
import pickle
import subprocess
import sys

import conformance as udaf
import numpy
import pandas
import pyarrow as pa
import pytest

DAYS = pandas.to_datetime(["2026-01-03", "2026-01-01", "2026-01-03", "2026-01-01"])
ROWS = pandas.DataFrame(
    {
        "kind": pandas.Categorical(["a", "b", "a", "b"], ["c", "b", "a"]),
        "size": ["x", "y", "y", None],
        "day": DAYS,
        "x": [1, 2, 4, 8],
    }
)
KEYS = {
    "categories and text": lambda: ["kind", "size"],
    "categories": lambda: "kind",
    "text": lambda: "size",
    "days": lambda: pandas.Grouper(key="day", freq="D"),
    "days and text": lambda: [pandas.Grouper(key="day", freq="D"), "size"],
    "an array": lambda: numpy.array([3, 1, 3, 2]),
    "a function": lambda: lambda row: row % 2,
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("keys", KEYS)
def test_groups_are_those_of_its_own_agg(keys):
    for flags in itertools.product([True, False], repeat=4):
        options = dict(zip(["as_index", "sort", "observed", "dropna"], flags, strict=True))
        try:
            expected = ROWS.groupby(KEYS[keys](), **options).agg(n=("x", "count"), m=("x", "max"))
        except ValueError:
            continue
        groups = ROWS.groupby(KEYS[keys](), **options)
        found = udaf.aggregate(groups, n=udaf.u_count("x"), m=udaf.u_max("x"))
        found, expected = (own.astype({"n": float, "m": float}) for own in (found, expected))
        pandas.testing.assert_frame_equal(found, expected, obj=str(options))


def test_a_time_keeps_its_zone():
    rows = pandas.DataFrame({"t": [pandas.Timestamp("2026-01-03 01:00", tz="Asia/Tokyo")]})
    found = udaf.aggregate(rows, udaf.u_max("t"), udaf.u_top_k("t", 1), same_kind=True)
    latest, [listed] = found.iloc[0]
    assert latest.isoformat() == listed.isoformat() == "2026-01-03T01:00:00+09:00"


def test_durations_add_up():
    rows = pandas.DataFrame({"x": pandas.to_timedelta([1, 3], unit="ns")})
    found = udaf.aggregate(rows, udaf.u_sum("x"), udaf.u_avg("x"), same_kind=True)
    assert [own.value for own in found.iloc[0]] == [4, 2]


def test_ordered_categories_keep_their_order_in_a_state():
    levels = pandas.Categorical(["mid", "high"], ["low", "mid", "high"], ordered=True)
    states = udaf.aggregate(pandas.DataFrame({"x": levels}), s=udaf.u_max_state("x"))
    assert udaf.aggregate(states, udaf.u_max_merge("s", pa.string()))[0].to_pylist() == ["high"]


def test_an_array_of_numpy_is_a_column():
    assert list(map(list, udaf.words(numpy.array(["a b", "c"])))) == [["a", "b"], ["c"]]


def test_errors_and_functions_can_be_pickled():
    error, function = pickle.loads(pickle.dumps((udaf.Error("why"), udaf.u_sum)))
    assert (type(error), str(error), function) == (udaf.Error, "why", udaf.u_sum)


def test_workers_leave_no_copy_behind_and_take_none_away(tmp_path):
    program = """
import multiprocessing, os, sqlite3, sys, conformance

def total(_):
    connection = sqlite3.connect(":memory:")
    conformance.register(connection)
    return connection.execute("SELECT u_sum(2)").fetchone()[0]

with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(total, range(4)) == [2] * 4
total(0)
if os.fork() == 0:
    sys.exit()
os.wait()
assert total(0) == 2
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    assert not list(tmp_path.iterdir())
