"""The example crate's average beside what DuckDB and Spark offer, on 10 million rows."""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import duckdb
import my_aggregates
import pandas

ROWS = 10_000_000
GROUPS = [100, 100_000]


def compare(title: str, rounds: int, sides: dict[str, Callable[[], object]]) -> None:
    """Runs the sides in turn, after one round to warm up. Ratios are to the first."""

    def timed(run: Callable[[], object]) -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    times = [[timed(run) for run in sides.values()] for _ in range(rounds + 1)][1:]
    for index, name in enumerate(sides):
        seconds = median(own[index] for own in times)
        ratio = median(own[index] / own[0] for own in times)
        print(f"{title:<22} {name:<12} {seconds:7.3f} s  ratio {ratio:.2f}", flush=True)


def in_duckdb(groups: int) -> None:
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


def in_spark(spark: Any, groups: int) -> None:
    from pyspark.sql.pandas import functions

    def mean(values: pandas.Series) -> float:
        return float(values.mean())

    make_udf: Any = functions.pandas_udf
    rows = (
        spark.range(ROWS).selectExpr(f"pmod(hash(id), {groups})::long AS k", "rand(1) AS x").cache()
    )
    rows.count()
    queries = {
        "derived": my_aggregates.aggregate(rows, my_aggregates.average("x"), by="k"),
        "built-in": rows.groupBy("k").avg("x"),
        "pandas UDF": rows.groupBy("k").agg(make_udf(mean, "double")("x")),
    }
    runs = {
        side: query.write.format("noop").mode("overwrite").save for side, query in queries.items()
    }
    compare(f"Spark, {groups} groups", 3, runs)
    rows.unpersist()


def main() -> None:
    from pyspark.sql import SparkSession

    for groups in GROUPS:
        in_duckdb(groups)
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    builder = SparkSession.Builder().master("local[*]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.ui.showConsoleProgress", "false").config(
        "spark.driver.memory", "4g"
    )
    spark = builder.config("spark.sql.shuffle.partitions", os.cpu_count()).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    for groups in GROUPS:
        in_spark(spark, groups)
    spark.stop()


if __name__ == "__main__":
    main()
