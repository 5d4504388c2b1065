"""Everyday queries of the standard aggregates, and of a user's, from one Parquet file."""

import sys
from pathlib import Path
from typing import NamedTuple

import duckdb


class Query(NamedTuple):
    key: str
    # Our call: the function, its columns, and its constants after `=`.
    ours: str
    theirs: str
    # How far the answers may differ, as a share of DuckDB's. Zero is for any type.
    tolerance: float = 0
    # What to check against, if DuckDB's own call breaks ties or estimates in another way.
    expected: str | None = None
    # ClickHouse's call takes the place of DuckDB's, if DuckDB has no such function.
    peer: str = "duckdb"

    def sql(self, source: str, call: str | None = None) -> str:
        keys = f"{self.key}, " if self.key else ""
        rows = f"'{source}'" if call or self.peer == "duckdb" else f"file('{source}')"
        return f"SELECT {keys}{call or self.theirs} FROM {rows} GROUP BY ALL"


COMMONEST = "list_sort([(-e.value::BIGINT, e.key) FOR e IN map_entries(histogram({0}))])[1][2]"
IN_ORDER = "v3 ORDER BY ts"
SORTED_SET = "list_sort(list(DISTINCT v2))"
TOP_ITEM = f"[{{item: {COMMONEST.format('id1')}, count: list_max(map_values(histogram(id1)))}}]"
CANDLE = "{open: min_by(v3, ts), high: max(v3), low: min(v3), close: max_by(v3, ts)}"
STANDARD = {
    "count_distinct of strings": Query("id4", "count_distinct id3", "count(DISTINCT id3)"),
    "count_distinct, no key": Query("", "count_distinct visitor", "count(DISTINCT visitor)"),
    "count_distinct, many groups": Query("id6", "count_distinct id1", "count(DISTINCT id1)"),
    "count_distinct of integers": Query("id1", "count_distinct id6", "count(DISTINCT id6)"),
    "approx_count_distinct": Query(
        "id4",
        "approx_count_distinct id3",
        "approx_count_distinct(id3)",
        0.08,
        "count(DISTINCT id3)",
    ),
    "mode": Query("id6", "mode v2", "mode(v2)", 0, COMMONEST.format("v2")),
    "max of a timestamp": Query("id1", "max ts", "max(ts)"),
    "top_k": Query("id6", "top_k v3 =3", "max(v3, 3)"),
    "first": Query("id6", "first v3", "first(v3)", 0, f"first({IN_ORDER})"),
    "max_by": Query("id6", "max_by id1 ts", "max_by(id1, ts)"),
    "count of a string": Query("id4", "count id3", "count(id3)"),
    "collect_list": Query("id6", "collect_list v3", "list(v3)", 0, f"list({IN_ORDER})"),
    "min of a string": Query("id4", "min id3", "min(id3)"),
    "sum of decimals": Query("id1", "sum price", "sum(price)"),
    "kurtosis": Query("id4", "kurtosis v3", "kurtosis_pop(v3)", 1e-6),
    "stddev_samp": Query("id1", "stddev_samp v3", "stddev_samp(v3)", 1e-9),
    "approx_percentile": Query(
        "id4", "approx_percentile v3 =0.5", "approx_quantile(v3, 0.5)", 0.08
    ),
    "median, no key": Query("", "median v3", "median(v3)", 1e-9),
}
MORE = {
    "any_value": Query("id6", "any_value v3", "any_value(v3)", 0, "min(v3)"),
    "count_if": Query("id4", "count_if view", "count_if(view)"),
    "bit_xor": Query("id4", "bit_xor id6", "bit_xor(id6)"),
    "product": Query("id6", "product v1", "product(v1)", 1e-9),
    "collect_set": Query("id6", "collect_set v2", "list(DISTINCT v2)", 0, SORTED_SET),
    "histogram": Query("id6", "histogram v2", "histogram(v2)"),
    "entropy": Query("id4", "entropy id1", "entropy(id1)", 1e-9),
    "percentile_disc": Query("id4", "percentile_disc v3 =0.3", "quantile_disc(v3, 0.3)"),
    "percentile of a list": Query(
        "id4", "percentile v2 =[0.1,0.9]", "quantile_cont(v2, [0.1, 0.9])"
    ),
    "mad": Query("id4", "mad v3", "mad(v3)", 1e-9),
    "regr_sxy": Query("id4", "regr_sxy v3 v2", "regr_sxy(v3, v2)", 1e-6),
    "approx_top_k": Query("id4", "approx_top_k id1 =1", "approx_top_k(id1, 1)", 0, TOP_ITEM),
    "exact_sum": Query("id4", "exact_sum v3", "fsum(v3)", 1e-14),
    "ohlc": Query("id6", "ohlc ts v3", CANDLE),
    "window_funnel": Query(
        "id6",
        "window_funnel second view cart buy =86400",
        "windowFunnel(86400)(toUInt32(second), view, cart, buy)",
        peer="clickhouse",
    ),
}
USERS = {
    "HashSet<String>": Query("id4", "uniques id1", "count(DISTINCT id1)"),
    "HashMap<i64, i64>": Query("id6", "commonest v2", "mode(v2)", 0, COMMONEST.format("v2")),
    "serde sketch": Query("id4", "middle v3", "approx_quantile(v3, 0.5)", 0.08),
}


def check(answer: Path, query: Query, source: str) -> None:
    """Compares a Parquet file of our results with the peer's."""
    columns = "k, x" if query.key else "x"
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE ours AS FROM '{answer}' t({columns})")
        if query.peer == "clickhouse":
            import chdb

            connection.register("peer", chdb.query(query.sql(source), "ArrowTable"))
        theirs = query.sql(source, query.expected) if query.peer == "duckdb" else "FROM peer"
        connection.execute(f"CREATE TABLE theirs AS FROM ({theirs}) t({columns})")
        same = f"abs(a.x - b.x) <= {query.tolerance} * abs(b.x)" if query.tolerance else "a.x = b.x"
        pairs = f"ours a, theirs b WHERE {'a.k = b.k AND ' if query.key else ''}{same}"
        counts = ", ".join(f"(SELECT count(*) FROM {rows})" for rows in [pairs, "ours", "theirs"])
        [found] = connection.sql(f"SELECT {counts}").fetchall()
        if len(set(found)) > 1:
            sys.exit(
                f"{query.ours} differs from the peer's: matching, our and its rows are {found}"
            )
