"""The example crate's aggregates beside each engine's own. With no ENGINE, it runs them all."""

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


PL_PGSQL = """
CREATE FUNCTION step(s float8[], x float8) RETURNS float8[] LANGUAGE plpgsql STRICT PARALLEL SAFE
    AS 'BEGIN RETURN ARRAY[s[1] + x, s[2] + 1]; END';
CREATE FUNCTION combine(a float8[], b float8[]) RETURNS float8[] LANGUAGE plpgsql PARALLEL SAFE
    AS 'BEGIN RETURN ARRAY[a[1] + b[1], a[2] + b[2]]; END';
CREATE FUNCTION finish(s float8[]) RETURNS float8 LANGUAGE plpgsql PARALLEL SAFE
    AS 'BEGIN RETURN s[1] / nullif(s[2], 0); END';
CREATE AGGREGATE scripted_average(float8) (STYPE = float8[], INITCOND = '{0,0}',
    SFUNC = step, COMBINEFUNC = combine, FINALFUNC = finish, PARALLEL = SAFE)
"""


def in_postgres() -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests/python"))
    from postgres import server

    with server(os.environ["EXAMPLE_POSTGRES"]) as connect, connect() as connection:
        connection.execute(f"CREATE EXTENSION my_aggregates; SET work_mem = '256MB'; {PL_PGSQL}")
        rows = f"generate_series(1, {ROWS // 2}) i"
        connection.execute(f"CREATE TABLE t AS SELECT abs(hashint4(i)) k, random() x FROM {rows}")
        connection.execute("VACUUM ANALYZE t")

        def run(grouping: str, call: str) -> Callable[[], object]:
            query = f"SELECT {call} x FROM t {grouping}"
            return partial(connection.execute, f"SELECT sum(x) FROM ({query}) answer")

        averages = {
            "built-in": "avg(x)",
            "derived": "average(x)",
            "PL/pgSQL": "scripted_average(x)",
        }
        medians = {
            "built-in": "percentile_cont(0.5) WITHIN GROUP (ORDER BY x)",
            "derived": "exact_median(x)",
        }
        for groups in [1, *GROUPS]:
            grouping = f"GROUP BY k % {groups}" if groups > 1 else ""
            connection.execute(f"CREATE STATISTICS s{groups} ON (k % {groups}) FROM t; ANALYZE t")
            for title, rounds, calls in [("PostgreSQL", 7, averages), ("median", 3, medians)]:
                sides = {side: run(grouping, call) for side, call in calls.items()}
                compare(f"{title}, {groups} groups", rounds, sides)


def in_polars() -> None:
    for groups in GROUPS:
        polars_groups(groups)


def polars_groups(groups: int) -> None:
    import numpy
    import polars

    random, x = numpy.random.default_rng(1), polars.col("x")
    frame = polars.DataFrame({"k": random.integers(0, groups, ROWS), "x": random.random(ROWS)})
    scripted = polars.map_groups(
        [x], lambda columns: columns[0].mean(), polars.Float64, returns_scalar=True
    )

    def run(call: Any) -> Callable[[], object]:
        return lambda: frame.group_by("k").agg(call)

    sides = {
        "built-in": run(x.mean()),
        "derived": run(my_aggregates.average(x)),
        "aggregate": lambda: my_aggregates.aggregate(frame, my_aggregates.average("x"), by="k"),
        "map_groups": run(scripted),
    }
    compare(f"Polars, {groups} groups", 7, sides)


def main() -> None:
    engines = {"duckdb": in_duckdb, "polars": in_polars, "postgres": in_postgres, "spark": in_spark}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="*", metavar="ENGINE", help=", ".join(engines))
    names = parser.parse_args().engines
    if unknown := set(names) - set(engines):
        parser.error(f"there is no engine {unknown.pop()}")
    for name in names or engines:
        engines[name]()


if __name__ == "__main__":
    main()
