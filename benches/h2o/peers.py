"""The other engines, each in a process of its own. They take the requests of `runtime.rs`."""

import json
import os
import sys
import tempfile
import time
from typing import Any

import pyarrow as pa

QUERIES = {
    "q1": ("id1", "sum(v1)"),
    "q2": ("id1, id2", "sum(v1)"),
    "q3": ("id3", "sum(v1), avg(v3)"),
    "q4": ("id4", "avg(v1), avg(v2), avg(v3)"),
    "q5": ("id6", "sum(v1), sum(v2), sum(v3)"),
    "q6": ("id4, id5", "median(v3), stddev(v3)"),
    "q7": ("id3", "max(v1) - min(v2)"),
    "q8": ("id6", "max(v3, 2)"),
    "q9": ("id2, id4", "power(corr(v1, v2), 2)"),
    "q10": ("id1, id2, id3, id4, id5, id6", "sum(v3), count(*)"),
    "median": ("id6", "median(v3)"),
}
STORED = "CREATE OR REPLACE TABLE answer AS {sql}"


def sql(query: str, table: str) -> str:
    keys, calls = QUERIES[query]
    return f"SELECT {keys}, {calls} FROM {table} GROUP BY {keys}"


class DuckDb:
    def __init__(self) -> None:
        import duckdb

        self.connection = duckdb.connect()

    def load(self, rows: pa.Table) -> None:
        self.connection.from_arrow(rows).create("t")

    def run(self, query: str, source: str | None) -> Any:
        table = f"'{source}'" if source else "t"
        self.connection.execute(STORED.format(sql=sql(query, table)))


class DataFusion:
    def load(self, rows: pa.Table) -> None:
        import datafusion

        cores, batches = len(os.sched_getaffinity(0)), rows.to_batches()
        self.context = datafusion.SessionContext()
        self.context.register_record_batches("t", [batches[core::cores] for core in range(cores)])

    def run(self, query: str, source: str | None) -> Any:
        ranked = "SELECT id6, v3, row_number() OVER (PARTITION BY id6 ORDER BY v3 DESC) AS n FROM t"
        text = f"SELECT id6, v3 FROM ({ranked}) WHERE n <= 2" if query == "q8" else sql(query, "t")
        return self.context.sql(text).collect()


class ClickHouse:
    def load(self, rows: pa.Table) -> None:
        import pyarrow.parquet
        from chdb.session import Session

        self.session = Session()
        # Columns that cannot be null are ClickHouse's default, and are faster there.
        fields = [field.with_nullable(rows[field.name].null_count > 0) for field in rows.schema]
        with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
            pyarrow.parquet.write_table(rows.cast(pa.schema(fields)), file.name)
            self.session.query("SET schema_inference_make_columns_nullable = 'auto'")
            self.session.query(
                f"CREATE TABLE t ENGINE = Memory AS SELECT * FROM file('{file.name}')"
            )

    def run(self, query: str, source: str | None) -> Any:
        text = (
            sql(query, "t")
            .replace("median(", "quantileExactInclusive(0.5)(")
            .replace("stddev(", "stddevSamp(")
        )
        text = text.replace("max(v3, 2)", "groupArraySorted(2)(-v3)")
        self.session.query("DROP TABLE IF EXISTS answer")
        self.session.query(f"CREATE TABLE answer ENGINE = Memory AS {text}")


class Polars:
    def __init__(self, engine: Any) -> None:
        self.engine = engine

    def load(self, rows: pa.Table) -> None:
        import polars

        self.rows = polars.DataFrame(rows).rechunk().lazy()

    def run(self, query: str, source: str | None) -> Any:
        import polars

        v1, v2, v3 = map(polars.col, ["v1", "v2", "v3"])
        calls = {
            "q1": [v1.sum()],
            "q2": [v1.sum()],
            "q3": [v1.sum(), v3.mean()],
            "q4": [v1.mean(), v2.mean(), v3.mean()],
            "q5": [v1.sum(), v2.sum(), v3.sum()],
            "q6": [v3.median(), v3.std().alias("deviation")],
            "q7": [v1.max() - v2.min()],
            "q8": [v3.top_k(2)],
            "q9": [polars.corr(v1, v2) ** 2],
            "q10": [v3.sum(), polars.len()],
        }
        keys = QUERIES[query][0].split(", ")
        return self.rows.group_by(keys).agg(calls[query]).collect(engine=self.engine)


def serve(name: str) -> None:
    engine: DuckDb | DataFusion | ClickHouse | Polars
    if name.startswith("polars "):
        engine = Polars(name.split()[1])
    elif name == "clickhouse":
        engine = ClickHouse()
    else:
        engine = DuckDb() if name == "duckdb" else DataFusion()
    for request in map(json.loads, sys.stdin):
        start = time.perf_counter()
        if "load" in request:
            result = engine.load(pa.ipc.open_file(pa.OSFile(request["load"][0])).read_all())
            pa.default_memory_pool().release_unused()
        elif "sql" in request and isinstance(engine, DuckDb):
            form = "COPY ({sql}) TO '{output}'" if request.get("output") else STORED
            result = engine.connection.execute(form.format(**request))
        else:
            result = engine.run(request["query"], request.get("source"))
        seconds = time.perf_counter() - start
        del result
        print(seconds, flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
