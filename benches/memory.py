"""Resident memory over a thousand queries, some of which fail, are cancelled or are half read.

Run it by `scripts/bench memory`, which builds the tests' plugin.
"""

import contextlib
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/python"))

QUERIES = 1000
GROUPED = "SELECT u_median(id), u_count_distinct(id) FROM {} GROUP BY id % 5000"
FAILING = "SELECT u_median(id), picky(19000 - 20 * id) FROM {} GROUP BY id % 50"
WINDOW = "SELECT u_median(id) OVER (ORDER BY id ROWS 50 PRECEDING) FROM {} WHERE id < 300"

Run = Callable[[str], Any]
# The process, the table of some rows, how to run a query, to half read one, and to cancel one.
Engine = tuple[int, Callable[[int], str], Run, Run, Callable[[], Any]]


@contextlib.contextmanager
def duckdb() -> Iterator[Engine]:
    import duckdb

    with duckdb.connect(config={"allow_unsigned_extensions": True}) as own:
        own.load_extension(os.environ["CONFORMANCE_EXTENSION"])
        own.execute("SET streaming_buffer_size = '1KB'")
        yield (
            os.getpid(),
            "range({}) r(id)".format,
            lambda sql: own.execute(sql).fetchall(),
            lambda sql: own.execute(sql).fetchmany(5),
            own.interrupt,
        )


@contextlib.contextmanager
def postgres() -> Iterator[Engine]:
    from postgres import server

    def half_read(sql: str) -> None:
        with own.transaction(), own.cursor("rows") as rows:
            rows.execute(sql).fetchmany(5)

    with server(os.environ["CONFORMANCE_POSTGRES"]) as connect, connect() as own:
        own.execute("CREATE EXTENSION conformance")
        table = "(SELECT generate_series(0, {} - 1) AS id) t".format
        yield (
            own.info.backend_pid,
            table,
            lambda sql: own.execute(sql).fetchall(),
            half_read,
            own.cancel,
        )


@contextlib.contextmanager
def spark() -> Iterator[Engine]:
    import conformance
    from pyspark.sql import SparkSession

    settings: dict[str, Any] = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "2",
        # The JVM's own heap is then resident from the start, and does not hide ours.
        "spark.driver.extraJavaOptions": "-Xms1g -XX:+AlwaysPreTouch",
    }
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as own:
        own.sparkContext.setLogLevel("OFF")
        conformance.register(own)
        machine: Any = own._jvm
        yield (
            machine.ProcessHandle.current().pid(),
            "range({})".format,
            lambda sql: own.sql(sql).collect(),
            lambda sql: next(own.sql(sql).toLocalIterator()),
            own.sparkContext.cancelAllJobs,
        )


def fails(run: Run, sql: str, words: str) -> None:
    try:
        run(sql)
    except Exception as error:
        if not re.search(words, str(error), re.IGNORECASE):
            raise
    else:
        raise AssertionError(f"{sql} has not failed")


def cancelled(run: Run, sql: str, cancel: Callable[[], Any]) -> None:
    def insist() -> None:
        while not has_ended.wait(0.1):
            cancel()

    has_ended, thread = threading.Event(), threading.Thread(target=insist)
    thread.start()
    fails(run, sql, "cancel|interrupt")
    has_ended.set()
    thread.join()


def measure(name: str, engine: Engine) -> None:
    process, table, run, half_read, cancel = engine
    for done in range(5, QUERIES + 1, 5):
        run(GROUPED.format(table(20_000)) + " LIMIT 5")
        half_read(GROUPED.format(table(20_000)))
        run(WINDOW.format(table(300)))
        fails(run, FAILING.format(table(20_000)), "is negative")
        cancelled(run, GROUPED.format(table(10**11)), cancel)
        if done % 200 == 0:
            status = Path(f"/proc/{process}/status").read_text()
            resident = int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024
            ours = run("SELECT live_bytes()")[0][0] / 2**20
            print(
                f"{name}, {done} queries: {resident:.0f} MB resident, {ours:.1f} MB ours",
                flush=True,
            )


if __name__ == "__main__":
    for start in (duckdb, postgres, spark):
        if start.__name__ in (sys.argv[1:] or [start.__name__]):
            with start() as engine:
                measure(start.__name__, engine)
