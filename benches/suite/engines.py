"""Each engine, with our aggregates registered beside its own."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from sides import ANSWER, Side

from .queries import Query


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    _result = work()
    return time.perf_counter() - start


def registered(connection: Any) -> Any:
    import benched

    benched.register(connection)
    return connection


class Engine:
    """It holds the tables itself, and counts the results of a query, unless it says otherwise."""

    name: str
    scale = 1.0
    has_windows = True
    # What a function of no arguments is given.
    no_columns = ""
    execute: Callable[[str], Any]

    def __init__(self, files: dict[str, Path], stack: ExitStack) -> None: ...

    def sql(self, query: Query, is_ours: bool) -> str:
        return query.sql(
            query.ours(self.no_columns) if is_ours else query.built_ins(self.name) or []
        )

    def seconds(self, query: Query, is_ours: bool) -> float:
        counts = ", ".join(f"count(x{at})" for at in range(len(query.parts())))
        sql = f"SELECT {counts} FROM ({self.sql(query, is_ours)}) answer"
        return timed(lambda: self.execute(sql).fetchall())

    def answer(self, query: Query) -> pa.Table:
        columns = zip(*self.execute(self.sql(query, True)).fetchall(), strict=True)
        return pa.table({str(at): own for at, own in enumerate(columns)})


class Runtime(Engine):
    """From Parquet, beside DuckDB."""

    name, has_windows = "duckdb", False

    def __init__(self, files: dict[str, Path], stack: ExitStack) -> None:
        self.files, self.sides = (
            files,
            [stack.enter_context(Side(own)) for own in ["duckdb", "udaf"]],
        )

    def seconds(self, query: Query, is_ours: bool) -> float:
        source, output = self.files[query.table], ANSWER if query.is_written else None
        if is_ours:
            return self.sides[1].ask(**query.request(), source=source, output=output)
        return self.sides[0].ask(
            sql=query.sql(query.built_ins(self.name) or [], source), output=output
        )

    def answer(self, query: Query) -> pa.Table:
        self.sides[1].ask(**query.request(), source=self.files[query.table], output=ANSWER)
        return pyarrow.parquet.read_table(ANSWER)


class DuckDb(Engine):
    name, no_columns = "duckdb", "1"

    def __init__(self, files: dict[str, Path], stack: ExitStack) -> None:
        connection = stack.enter_context(duckdb.connect(config={"allow_unsigned_extensions": True}))
        self.connection = registered(connection)
        self.execute = connection.execute
        for table, file in files.items():
            self.execute(f"CREATE TABLE {table} AS FROM '{file}'")

    def seconds(self, query: Query, is_ours: bool) -> float:
        self.execute("DROP TABLE IF EXISTS answer")
        return timed(lambda: self.execute(f"CREATE TABLE answer AS {self.sql(query, is_ours)}"))

    def answer(self, query: Query) -> pa.Table:
        return self.connection.sql(self.sql(query, True)).to_arrow_table()


class DataFusion(Engine):
    name = "datafusion"

    def __init__(self, files: dict[str, Path], stack: ExitStack) -> None:
        self.side = stack.enter_context(Side("udaf in datafusion"))
        for table, file in files.items():
            self.side.ask(sql=f"CREATE EXTERNAL TABLE {table} STORED AS PARQUET LOCATION '{file}'")

    def seconds(self, query: Query, is_ours: bool) -> float:
        return self.side.ask(sql=self.sql(query, is_ours))

    def answer(self, query: Query) -> pa.Table:
        self.side.ask(sql=f"COPY ({self.sql(query, True)}) TO '{ANSWER}'")
        return pyarrow.parquet.read_table(ANSWER)


class Postgres(Engine):
    name, scale, no_columns = "postgres", 0.1, "*"

    def __init__(self, files: dict[str, Path], stack: ExitStack) -> None:
        from postgres import server

        connect = stack.enter_context(server(os.environ["BENCHED_POSTGRES"]))
        connection = stack.enter_context(connect())
        self.execute = connection.execute
        self.execute("CREATE EXTENSION benched; SET work_mem = '256MB'")
        for table, file in files.items():
            rows, text = duckdb.read_parquet(str(file)), pa.BufferOutputStream()
            columns = ", ".join(
                f"{name} {own}" for name, own in zip(rows.columns, rows.types, strict=True)
            )
            self.execute(f"CREATE TABLE {table} ({columns.replace('DOUBLE', 'float8')})")
            pyarrow.csv.write_csv(rows.to_arrow_table(), text)
            with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write(memoryview(text.getvalue()).cast("B"))
        self.execute("VACUUM ANALYZE")


class Sqlite(Engine):
    """It has decimals as reals, and dates and times as text."""

    name, scale = "sqlite", 0.1

    def __init__(self, files: dict[str, Path], stack: ExitStack) -> None:
        import apsw

        connection = registered(apsw.Connection(":memory:"))
        self.execute = connection.execute
        for table, file in files.items():
            reals, texts = "quantity|price|discount|tax|score", "date|seen"
            stored = f"COLUMNS('{reals}')::DOUBLE, COLUMNS('{texts}')::VARCHAR"
            others = f"COLUMNS(lambda own: own !~ '.*({reals}|{texts}).*')"
            rows = duckdb.read_parquet(str(file)).select(f"{stored}, {others}")
            self.execute(f"CREATE TABLE {table} ({', '.join(rows.columns)})")
            marks = ", ".join("?" * len(rows.columns))
            with connection:
                connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows.fetchall())


def spark_session(more: dict[str, Any]) -> Any:
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings: dict[str, Any] = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.driver.memory": "4g",
        "spark.sql.shuffle.partitions": os.cpu_count(),
    }
    return SparkSession.Builder().config(map=settings | more).getOrCreate()


class Spark(Engine):
    """From Parquet, on all local cores. Both sides also have Spark's own `count(*)`."""

    name, scale = "spark", 0.5

    def __init__(self, files: dict[str, Path], stack: ExitStack) -> None:
        spark = stack.enter_context(spark_session({}))
        self.execute = registered(spark).sql
        for table, file in files.items():
            spark.read.parquet(str(file)).createOrReplaceTempView(table)

    def sql(self, query: Query, is_ours: bool) -> str:
        calls = query.ours() if is_ours else query.built_ins(self.name) or []
        return query._replace(calls=f"{query.calls} rows()").sql([*calls, "count(*)"])

    def seconds(self, query: Query, is_ours: bool) -> float:
        return timed(
            self.execute(self.sql(query, is_ours)).write.format("noop").mode("overwrite").save
        )

    def answer(self, query: Query) -> pa.Table:
        return self.execute(self.sql(query, True)).drop(f"x{len(query.parts())}").toArrow()


class Polars(Engine):
    """Our side is an expression, in Polars' own `group_by`."""

    name, has_windows = "polars", False

    def __init__(self, files: dict[str, Path], stack: ExitStack) -> None:
        import polars

        self.tables = {table: polars.read_parquet(file).rechunk() for table, file in files.items()}

    def result(self, query: Query, is_ours: bool) -> Any:
        import benched
        from polars import col, sql_expr

        calls = []
        for at, (name, names, condition) in enumerate(query.parts()):
            columns = [col(own).filter(condition) if condition else col(own) for own in names]
            built_in = (query.built_ins(self.name) or [])[at] + (
                f" FILTER (WHERE {condition})" if condition else ""
            )
            call = (
                getattr(benched, f"my_{name}")(*columns or [col("l_tax")])
                if is_ours
                else sql_expr(built_in)
            )
            calls.append(call.alias(f"x{at}"))
        kept = (query.where or "true").replace("<= '", "<= DATE '")
        rows = self.tables[query.table].lazy().filter(sql_expr(kept))
        rows = rows.group_by(query.leading).agg(calls) if query.keys else rows.select(calls)
        return (rows.top_k(query.top, by="x0") if query.top else rows).collect()

    def seconds(self, query: Query, is_ours: bool) -> float:
        return timed(lambda: self.result(query, is_ours))

    def answer(self, query: Query) -> pa.Table:
        return self.result(query, True).to_arrow()
