"""The queries of the suite, and what each engine has in place of our aggregates."""

import re
from typing import Any, NamedTuple

# Where the built-in has another name or form. A missing engine has the first, and None has nothing.
MEDIAN = {
    "": "median({})",
    "postgres": "percentile_cont(0.5) WITHIN GROUP (ORDER BY {})",
    "sqlite": None,
}
MODE = {
    "": None,
    "duckdb": "mode({})",
    "spark": "mode({})",
    "postgres": "mode() WITHIN GROUP (ORDER BY {})",
    # DuckDB's own breaks ties in another way.
    "expected": "list_sort([(-e.value::BIGINT, e.key) FOR e IN map_entries(histogram({}))])[1][2]",
}
BUILT_IN: dict[str, dict[str, str | None]] = {
    "rows": {"": "count(*)"},
    "total": {"": "sum({})"},
    "mean": {"": "avg({})"},
    "revenue": {"": "sum({} * (1 - {}))", "expected": "sum({} * (1 - {}))::DOUBLE"},
    "charge": {
        "": "sum({} * (1 - {}) * (1 + {}))",
        "expected": "sum({} * (1 - {}) * (1 + {}))::DOUBLE",
    },
    "least_text": {"": "min({})"},
    "stddev": {"": "stddev({})", "sqlite": None},
    "corr": {"": "corr({}, {})", "polars": "corr({}::DOUBLE, {}::DOUBLE)", "sqlite": None},
    "entropy": {"": None, "duckdb": "entropy({})", "expected": "entropy({})"},
    "max_by": {"": None} | dict.fromkeys(["duckdb", "spark", "expected"], "max_by({}, {})"),
    **{own: MEDIAN | {"expected": "median({}::DOUBLE)"} for own in ["middle", "median"]},
    **{own: MODE for own in ["commonest", "mode"]},
    **{own: {"": "max({})"} for own in ["last_day", "last_time"]},
    **{own: {"": "count(DISTINCT {})"} for own in ["uniques", "days", "count_distinct"]},
}


class Query(NamedTuple):
    keys: str
    # Each is `function(columns)`, with `if column` for a filter of its own.
    calls: str
    where: str | None = None
    # With this frame the keys are a window's partition, and each row has a result.
    frame: str | None = None
    # It keeps so many groups, with the greatest first result.
    top: int | None = None
    # The runtime and DuckDB beside it write the result to Parquet.
    is_written: bool = False

    @property
    def table(self) -> str:
        return "lineitem" if "l_" in self.calls else "hits"

    @property
    def leading(self) -> list[str]:
        return ["id"] if self.frame else self.keys.split()

    def parts(self) -> list[tuple[str, list[str], str | None]]:
        found = re.findall(r"(\w+)\((.*?)\)(?: if (\w+))?", self.calls)
        return [(name, columns.split(), condition or None) for name, columns, condition in found]

    def built_ins(self, engine: str) -> list[str] | None:
        forms = [BUILT_IN.get(name, {"": name + "({})"}) for name, *_ in self.parts()]
        chosen = zip((own.get(engine, own[""]) for own in forms), self.parts(), strict=True)
        calls = [form.format(*columns) for form, (_, columns, _) in chosen if form]
        return calls if len(calls) == len(forms) else None

    def ours(self, no_columns: str = "") -> list[str]:
        return [
            f"my_{name}({', '.join(columns) or no_columns})" for name, columns, _ in self.parts()
        ]

    def sql(self, calls: list[str], source: object = None) -> str:
        keys = ", ".join(self.keys.split())
        over = f" OVER (PARTITION BY {keys} ORDER BY seen {self.frame})" if self.frame else ""
        results = [
            f"{call}{f' FILTER (WHERE {condition})' if condition else ''}{over} AS x{at}"
            for at, (call, (*_, condition)) in enumerate(zip(calls, self.parts(), strict=True))
        ]
        rows = f"'{source}'" if source else self.table
        clauses = [
            f"SELECT {', '.join(self.leading + results)} FROM {rows}",
            self.where and f"WHERE {self.where}",
            keys and not self.frame and f"GROUP BY {keys}",
            self.top and f"ORDER BY x0 DESC LIMIT {self.top}",
        ]
        return " ".join(own for own in clauses if own)

    def request(self) -> dict[str, Any]:
        calls = [(f"my_{name}", columns, condition) for name, columns, condition in self.parts()]
        return {"keys": self.keys.split(), "calls": calls, "filter": self.where, "top": self.top}


SHIPPED, BY_AIR = "l_shipdate <= '1998-09-02'", "l_shipmode LIKE '%AIR'"
SLIDING, RUNNING = "ROWS 99 PRECEDING", "ROWS UNBOUNDED PRECEDING"
Q1 = """total(l_quantity) total(l_extendedprice) revenue(l_extendedprice l_discount)
    charge(l_extendedprice l_discount l_tax) mean(l_quantity) mean(l_extendedprice)
    mean(l_discount) rows()"""
EIGHT = """sum(l_quantity) sum(l_extendedprice) avg(l_discount) avg(l_tax)
    min(l_shipdate) max(l_receiptdate) max(l_extendedprice) count(l_partkey)"""
UNTUNED = {
    "TPC-H Q1": Query("l_returnflag l_linestatus", Q1, SHIPPED),
    "one group, filtered": Query("", "revenue(l_extendedprice l_discount)", BY_AIR),
    "decimals by a sorted key, written": Query("l_orderkey", "total(l_quantity)", is_written=True),
    "least long string": Query("l_suppkey", "least_text(l_comment)"),
    "last date": Query("l_partkey", "last_day(l_shipdate)"),
    "last time, skewed keys": Query("visitor", "last_time(seen)"),
    "`HashSet` of short strings": Query("l_suppkey", "uniques(l_shipmode)"),
    "`HashSet` of long strings": Query("region", "uniques(url)"),
    "`HashMap` of strings": Query("l_suppkey", "commonest(l_shipinstruct)"),
    "`BTreeSet` of dates": Query("l_suppkey", "days(l_shipdate)"),
    "`Vec` in many groups": Query("l_orderkey", "middle(l_partkey)"),
    "nulls, by a long string": Query("url", "mean(millis)"),
    "mean, 50 rows a group": Query("page", "mean(score)"),
    "mean, 5 rows a group": Query("address", "mean(score)"),
    "mean, a group for each row": Query("id", "mean(score)"),
    "sliding window": Query("region", "mean(score)", frame=SLIDING),
}
STANDARD = {
    "eight aggregates": Query("l_shipmode l_shipinstruct", EIGHT),
    "`sum` and `max`, one group": Query("", "sum(l_extendedprice) max(l_shipdate)"),
    "`sum` by a sorted key, top ten": Query("l_orderkey", "sum(l_extendedprice)", top=10),
    "`min` and `max` of strings": Query("l_suppkey", "min(l_comment) max(l_comment)"),
    "`max` of dates, filtered": Query("l_partkey", "max(l_shipdate)", BY_AIR),
    "`max` of times, by a long string": Query("url", "max(seen)"),
    "`count_distinct` of short strings": Query("l_suppkey", "count_distinct(l_shipmode)"),
    "`count_distinct` of integers": Query("region", "count_distinct(visitor)"),
    "`count` and `avg` with FILTER": Query("region", "count(phrase) avg(millis) if is_mobile"),
    "`max_by` of a long string": Query("region", "max_by(url seen)"),
    "`mode`": Query("page", "mode(browser)"),
    "`entropy`": Query("region", "entropy(browser)"),
    "`median`": Query("browser", "median(millis)"),
    "`stddev` and `corr`": Query("l_suppkey", "stddev(l_quantity) corr(l_quantity l_tax)"),
    "`sum`, a group for each row": Query("id", "sum(millis)"),
    "running window": Query("region", "sum(millis)", frame=RUNNING),
}
