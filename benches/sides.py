"""Runs engines in turn, and checks our answers."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import duckdb

# Lets the threads of the engine before stop spinning.
PAUSE_SECONDS = 0.05
FOLDER = Path(os.environ.get("CARGO_TARGET_DIR", "target")) / "bench"
ANSWER = FOLDER / "answer.parquet"
# The project builds `arrow-ord` unoptimised, which would slow DataFusion.
IN_FULL = ["--config=profile.release.package.arrow-ord.opt-level=3", f"--target-dir={FOLDER}"]
PROGRAMS = {
    "udaf": ["--package=benched", "--bench=runtime"],
    "udaf in datafusion": ["--package=udaf-datafusion", "--bench=suite", *IN_FULL],
}


@cache
def command_of(side: str) -> list[str]:
    if side not in PROGRAMS:
        return [sys.executable, "-m", "h2o.peers", side]
    build = ["cargo", "bench", "--quiet", "--no-run", "--message-format=json", *PROGRAMS[side]]
    messages = map(json.loads, subprocess.check_output(build).splitlines())
    return [next(own["executable"] for own in messages if own.get("executable")), "--serve"]


class Side:
    """One engine's process."""

    def __init__(self, name: str, *files: str) -> None:
        self.name = name
        self.process = subprocess.Popen(
            command_of(name), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        if files:
            self.ask(load=files)

    def ask(self, **request: Any) -> float:
        assert self.process.stdout
        time.sleep(PAUSE_SECONDS)
        print(json.dumps(request, default=str), file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())

    def peak_megabytes(self) -> float:
        """The most that was resident since this was last asked."""
        folder = Path(f"/proc/{self.process.pid}")
        kilobytes = re.findall(r"VmHWM:\s*(\d+)", (folder / "status").read_text())[0]
        (folder / "clear_refs").write_text("5")
        return int(kilobytes) * 1024 / 1e6

    def __enter__(self) -> "Side":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()


def in_turn(rounds: int, runs: Sequence[Callable[[], float]]) -> list[list[float]]:
    """The times of each, after one round to warm up."""
    times = [[run() for run in runs] for _ in range(rounds + 1)]
    return [list(own) for own in zip(*times[1:], strict=True)]


def ratio(times: Sequence[float], others: Sequence[float]) -> float:
    return median(own / other for own, other in zip(times, others, strict=True))


def report(title: str, times: list[list[float]]) -> float:
    own, other = times
    seconds = f"{median(own):7.3f} s {median(other):7.3f} s"
    print(f"{title:<48}{seconds}  ratio {ratio(own, other):.2f}", flush=True)
    return ratio(own, other)


def check(answer: Any, sql: str, key_count: int, **tables: Any) -> None:
    """Compares an Arrow table with DuckDB's result, column by column. Floats agree to 9 digits."""
    with duckdb.connect() as connection:
        for name, table in {"answer": answer, **tables}.items():
            connection.register(name, table)
        connection.execute(f"CREATE TABLE theirs AS {sql}")
        types = list(map(str, connection.table("theirs").types))
        close = "abs(a.{0} - b.{0}) <= 1e-9 * abs(b.{0}) + 1e-12 OR coalesce(a.{0}, b.{0}) IS NULL"
        names = [f"c{at}" for at in range(len(types))]
        same = [
            f"({close.format(own)})"
            if kind == "DOUBLE" and at >= key_count
            else f"a.{own}::{kind} IS NOT DISTINCT FROM b.{own}"
            for at, (own, kind) in enumerate(zip(names, types, strict=True))
        ]
        pairs = "answer a({0}), theirs b({0})".format(", ".join(names))
        matching = f"SELECT count(*) FROM {pairs} WHERE {' AND '.join(same)}"
        [found] = connection.sql(
            f"SELECT ({matching}), {len(answer)}, count(*) FROM theirs"
        ).fetchall()
        if len(set(found)) > 1:
            sys.exit(f"{sql}\ndiffers from our answer: matching, our and its rows are {found}")
