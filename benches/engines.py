"""The example crate's aggregates beside what each engine offers. With no ENGINE, it runs them all."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import duckdb
import my_aggregates

ROWS = 10_000_000
GROUPS = [100, 100_000]


def compare(
    title: str, rounds: int, sides: dict[str, Callable[[], object]], warm_up: int = 1
) -> None:
    """Runs the sides in turn, after some rounds to warm up. Ratios are to the first."""

    def timed(run: Callable[[], object]) -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    times = [[timed(run) for run in sides.values()] for _ in range(warm_up + rounds)][warm_up:]
    for index, name in enumerate(sides):
        seconds = median(own[index] for own in times)
        ratio = median(own[index] / own[0] for own in times)
        print(f"{title:<22} {name:<12} {seconds:7.3f} s  ratio {ratio:.2f}", flush=True)


def in_duckdb() -> None:
    for groups in GROUPS:
        duckdb_groups(groups)


def duckdb_groups(groups: int) -> None:
    with duckdb.connect(config={"allow_unsigned_extensions": True}) as connection:
        connection.load_extension(os.environ["EXAMPLE_EXTENSION"])
        columns = f"(hash(i) % {groups})::BIGINT AS k, random() AS x"
        connection.execute(f"CREATE TABLE t AS SELECT {columns} FROM range({ROWS}) r(i)")
        query = "CREATE OR REPLACE TABLE answer AS SELECT k, {}(x) FROM t GROUP BY k"
        sides = {"built-in": "avg", "derived": "average"}
        runs = {
            side: partial(connection.execute, query.format(name)) for side, name in sides.items()
        }
        compare(f"DuckDB, {groups} groups", 15, {**runs})


def in_spark() -> None:
    import pyspark
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    with tempfile.TemporaryDirectory() as folder:
        jars, source = (
            Path(pyspark.__file__).parent / "jars/*",
            Path(__file__).with_name("JavaAverage.java"),
        )
        subprocess.run(
            ["javac", "-proc:none", "-Werror", "-cp", jars, "-d", folder, source], check=True
        )
        settings: dict[str, Any] = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.memory": "4g",
            "spark.sql.shuffle.partitions": os.cpu_count(),
            "spark.driver.extraClassPath": folder,
        }
        spark = SparkSession.Builder().master("local[*]").config(map=settings).getOrCreate()
        spark.sparkContext.setLogLevel("ERROR")
        my_aggregates.register(spark)
        jvm: Any = spark._jvm
        jvm.JavaAverage.register(spark._jsparkSession)
        for groups in GROUPS:
            spark_groups(spark, groups, f"{folder}/{groups}")
        spark.stop()


def spark_groups(spark: Any, groups: int, folder: str) -> None:
    columns = f"pmod(hash(id), {groups})::long AS k", "rand(1) AS x"
    spark.range(ROWS).selectExpr(*columns).write.parquet(folder)
    spark.read.parquet(folder).createOrReplaceTempView("t")

    def run(function: str, fast: bool = True) -> None:
        spark.conf.set("spark.udaf.fastPath", fast)
        query = spark.sql(f"SELECT k, {function}(x) FROM t GROUP BY k")
        query.write.format("noop").mode("overwrite").save()

    averages = {
        "built-in": partial(run, "avg"),
        "derived": partial(run, "average"),
        "no fast path": partial(run, "average", fast=False),
        "Aggregator": partial(run, "java_average"),
    }
    compare(f"Spark, {groups} groups", 7, {**averages}, warm_up=2)
    medians = {"built-in": partial(run, "median"), "derived": partial(run, "exact_median")}
    compare(f"median, {groups} groups", 3, {**medians}, warm_up=0)


def main() -> None:
    engines = {"duckdb": in_duckdb, "spark": in_spark}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="*", metavar="ENGINE", help=", ".join(engines))
    names = parser.parse_args().engines
    if unknown := set(names) - set(engines):
        parser.error(f"there is no engine {unknown.pop()}")
    for name in names or engines:
        engines[name]()


if __name__ == "__main__":
    main()
