"""Rolling results: as windows widen, beside Polars and DuckDB, and under a memory limit."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import duckdb
import numpy as np
import polars as pl
from sides import FOLDER, Side, in_turn, report

from .engines import timed

ROWS, KEYS, LABELS = 10_000_000, 1_000, 100_000
YEAR_MICROSECONDS = 365 * 86_400 * 10**6
LIMIT_MEGABYTES = 512


def events(rows: int, keys: int, seed: int) -> pl.DataFrame:
    """A year of them, in no order."""
    random = np.random.default_rng(seed)
    times = pl.Series(random.integers(0, YEAR_MICROSECONDS, rows)).cast(pl.Datetime("us"))
    return pl.DataFrame(
        {"key": random.integers(0, keys, rows), "time": times, "x": random.random(rows)}
    )


def check(ours: Any, theirs: Any) -> None:
    np.testing.assert_allclose(np.array(ours, float), np.array(theirs, float), rtol=1e-6)


def compare(title: str, rounds: int, ours: Callable[[], Any], theirs: Callable[[], Any]) -> None:
    check(ours(), theirs())
    report(f"rolling: {title}", in_turn(rounds, [partial(timed, ours), partial(timed, theirs)]))


def beside_polars(rows: pl.DataFrame, rounds: int) -> None:
    my = import_module("benched")

    def ours(call: Any, days: int, by: Any = "key") -> Any:
        return my.rolling(rows, by=by, time="time", y=call.within(f"{days} days"))["y"]

    def theirs(name: str, days: int, by: Any = "key") -> Any:
        rolled = getattr(pl.col("x"), f"rolling_{name}_by")("time", f"{days}d")
        return rows.select(rolled.over(by) if by else rolled)["x"]

    mean, median = my.my_mean("x"), my.my_median("x")
    widths = [partial(timed, partial(ours, mean, days)) for days in (100, 1)]
    report("rolling: mean of 100 days, to that of 1", in_turn(rounds, widths))
    for name, call in {"mean": mean, "median": median}.items():
        for days in 7, 100:
            title = f"{name} of {days} days, to Polars"
            compare(title, rounds, partial(ours, call, days), partial(theirs, name, days))
    compare(
        "mean of one key, to Polars",
        rounds,
        partial(ours, mean, 7, []),
        partial(theirs, "mean", 7, []),
    )


def beside_duckdb(rows: pl.DataFrame, keys: int, rounds: int) -> None:
    my = import_module("benched")
    labels, spans = events(LABELS, keys, 2).drop("x").with_row_index(), [7, 30, 90]
    calls = {f"d{days}": my.my_mean("x").within(f"{days} days") for days in spans}
    means = (f"avg(x) FILTER (e.time >= l.time - INTERVAL {days} DAY) AS d{days}" for days in spans)
    sql = f"""SELECT {", ".join(means)} FROM labels l LEFT JOIN events e ON e.key = l.key
        AND e.time >= l.time - INTERVAL {max(spans)} DAY AND e.time < l.time
        GROUP BY index ORDER BY index"""
    with duckdb.connect() as connection:
        for name, frame in {"events": rows, "labels": labels}.items():
            connection.from_arrow(frame.to_arrow()).create(name)
        compare(
            f"labels in {keys:,} keys, to DuckDB",
            rounds,
            lambda: my.rolling(rows, by="key", time="time", at=labels, **calls).select(*calls),
            lambda: connection.sql(sql).pl(),
        )


def under_a_limit() -> None:
    """From Parquet to Parquet. One key in a hundred is checked against Polars."""
    source, answer = FOLDER / "events", FOLDER / "rolled.parquet"
    source.mkdir(parents=True, exist_ok=True)
    for number in range(10):
        if not (file := source / f"{number}.parquet").exists():
            events(ROWS, KEYS, number).write_parquet(file)
    for keys in ["key"], []:
        with Side("udaf") as side:
            request = {
                "keys": keys,
                "calls": [["my_mean", ["x"], None]],
                "rolling": ["time", "1 day"],
            }
            seconds = side.ask(
                source=source, output=answer, memory=LIMIT_MEGABYTES << 20, **request
            )
            title = f"rolling: {10 * ROWS:,} rows, {'many keys' if keys else 'one key'}"
            print(f"{title}: {seconds:.0f} s, at most {side.peak_megabytes():.0f} MB", flush=True)
        some = pl.col("key") % 100 == 0 if keys else pl.col("time").dt.ordinal_day() <= 4
        mean = pl.col("x").rolling_mean_by("time", "1d")
        expected = (
            pl.scan_parquet(source).filter(some).with_columns(x0=mean.over(keys) if keys else mean)
        )
        found = pl.scan_parquet(answer).filter(some)
        if pl.scan_parquet(answer).select(pl.len()).collect().item() != 10 * ROWS:
            sys.exit("it has lost rows")
        check(found.select("x", "x0").collect(), expected.select("x", "x0").collect())
        answer.unlink()


def rolling(options: argparse.Namespace) -> None:
    rows = events(ROWS, KEYS, 1)
    beside_polars(rows, options.rounds)
    beside_duckdb(rows, KEYS, options.rounds)
    beside_duckdb(events(ROWS, LABELS, 1), LABELS, options.rounds)
    under_a_limit()
