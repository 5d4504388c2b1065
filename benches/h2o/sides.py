"""Runs engines in turn, and checks our answers."""

import json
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
import peers
import pyarrow as pa

# Lets the threads of the engine before stop spinning.
PAUSE_SECONDS = 0.05


@cache
def our_program() -> str:
    command = ["cargo", "bench", "--no-run", "--bench", "h2o", "--message-format=json"]
    messages = map(json.loads, subprocess.check_output(command).splitlines())
    return str(next(m["executable"] for m in messages if m.get("target", {}).get("name") == "h2o"))


class Side:
    """One engine's process."""

    def __init__(self, name: str, *files: str) -> None:
        self.name = name
        command = (
            [our_program(), "--serve"] if name == "udaf" else [sys.executable, peers.__file__, name]
        )
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        if files:
            self.ask(load=files)

    def ask(self, **request: Any) -> float:
        assert self.process.stdout
        time.sleep(PAUSE_SECONDS)
        print(json.dumps(request), file=self.process.stdin, flush=True)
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


def check(answer: Path, query: str, source: str) -> None:
    """Compares a Parquet file of our results with DuckDB's, to nine digits."""
    with duckdb.connect() as connection:
        if source.endswith(".arrow"):
            connection.register("t", pa.ipc.open_file(pa.memory_map(source)).read_all())
        connection.execute(f"CREATE TABLE ours AS FROM '{answer}'")
        width = len(connection.sql("FROM ours").columns)
        names = [f"c{index}" for index in range(width)]
        key_count = peers.QUERIES[query][0].count(",") + 1
        same = " AND ".join(f"a.{name} IS NOT DISTINCT FROM b.{name}" for name in names[:key_count])
        form = (
            "a.{0} = b.{0}" if query == "q8" else "abs(a.{0} - b.{0}) <= 1e-9 * abs(b.{0}) + 1e-14"
        )
        close = " AND ".join(map(form.format, names[key_count:]))
        theirs = peers.sql(query, "t" if source.endswith(".arrow") else f"'{source}'")
        connection.execute(f"CREATE TABLE theirs AS {theirs}")
        columns = ", ".join(names)
        pairs = f"ours a({columns}) JOIN theirs b({columns}) ON {same}"
        matching = f"SELECT count(*) FROM {pairs} WHERE {close}"
        counts = f"SELECT ({matching}), (SELECT count(*) FROM ours), (SELECT count(*) FROM theirs)"
        [found] = connection.sql(counts).fetchall()
        if len(set(found)) > 1:
            sys.exit(
                f"{query} differs from DuckDB's answer: matching, our and its rows are {found}"
            )
