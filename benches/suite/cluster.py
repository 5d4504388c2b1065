"""Ten million groups of sets and lists on two small executors, one of which is then killed."""

import os
import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from .engines import registered, spark_session

GROUPS, ROWS_EACH = 10_000_000, 3
# An executor's heap, and Spark's least overhead.
CONTAINER_MEGABYTES = 1024 + 384
QUERY = f"""
SELECT count(*), count_if(names = 2 AND middle = k + {GROUPS} AND total = {ROWS_EACH})
FROM (
    SELECT id % {GROUPS} AS k, my_middle(id) AS middle, count(*) AS total,
        my_uniques(repeat('a long name ', 4) || id DIV {GROUPS} % 2) AS names
    FROM range(0, {GROUPS * ROWS_EACH}, 1, 6) GROUP BY k
)"""


def executors(parent: int) -> list[int]:
    """Those among the descendants of a process."""
    found = []
    with suppress(OSError):
        if b"CoarseGrainedExecutorBackend" in Path(f"/proc/{parent}/cmdline").read_bytes():
            return [parent]
    for children in Path(f"/proc/{parent}/task").glob("*/children"):
        with suppress(OSError):
            found += [
                own for child in children.read_text().split() for own in executors(int(child))
            ]
    return found


def run(spark: Any, kills: bool) -> None:
    tracker, peak, start = spark.sparkContext.statusTracker(), 0.0, time.perf_counter()
    title, stages = f"cluster, {'an executor killed' if kills else 'undisturbed'}", set()
    with ThreadPoolExecutor() as threads:
        query = threads.submit(spark.sql(QUERY).collect)
        while not query.done():
            time.sleep(0.5)
            for process in (running := executors(os.getpid())):
                with suppress(OSError, IndexError):
                    status = Path(f"/proc/{process}/status").read_text()
                    peak = max(peak, int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024)
            stages |= set(tracker.getActiveStageIds())
            # In the final stage, it takes its groups and its part of the shuffle with it.
            if kills and len(stages) > 1:
                time.sleep(2)
                os.kill(running[0], signal.SIGKILL)
                kills = False
    [answer], seconds = query.result(), time.perf_counter() - start
    print(f"{title}: {seconds:.0f} s, at most {peak:.0f} MB of {CONTAINER_MEGABYTES}", flush=True)
    if kills or tuple(answer) != (GROUPS, GROUPS) or not 0 < peak < CONTAINER_MEGABYTES:
        sys.exit(f"it has failed, with {answer}")


def cluster() -> None:
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        # The whole heap is then resident, as it may come to be in any executor.
        "spark.executor.extraJavaOptions": "-Xms1g -XX:+AlwaysPreTouch",
    }
    with spark_session(settings) as spark:
        registered(spark)
        run(spark, kills=False)
        run(spark, kills=True)
