"""The same queries in the runtime and in each engine, beside its built-ins."""

import argparse
import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from statistics import geometric_mean, median
from typing import Any

from sides import Side, check, in_turn, report

from . import data, engines
from .cluster import cluster
from .queries import STANDARD, UNTUNED, Query
from .rolling import rolling

ENGINES = {own.__name__.lower(): own for own in engines.Engine.__subclasses__()}


def suite(name: str, options: argparse.Namespace) -> None:
    kind, everything = ENGINES[name], []
    files = {table: data.file(table, kind.scale) for table in ["lineitem", "hits"]}
    with ExitStack() as stack:
        engine = kind(files, stack)
        for group, queries in {"untuned": UNTUNED, "standard": STANDARD}.items():
            ratios = []
            for title, query in queries.items():
                is_offered = query.built_ins(kind.name) and (kind.has_windows or not query.frame)
                if is_offered and re.search(options.only, title):
                    expected = query.sql(query.built_ins("expected") or [], files[query.table])
                    check(engine.answer(query), expected, len(query.leading))
                    runs = [partial(engine.seconds, query, is_ours) for is_ours in (True, False)]
                    ratios.append(report(f"{name}: {title}", in_turn(options.rounds, runs)))
            everything += ratios
            print_mean(f"{name}: geometric mean of the {group}", ratios)
    print_mean(f"{name}: geometric mean of all", everything)


def print_mean(title: str, ratios: list[float]) -> None:
    if ratios:
        print(f"{title}: {geometric_mean(ratios):.2f}")


def growth(options: argparse.Namespace) -> None:
    """How many times the time and the peak memory grow, from Parquet, for us and for DuckDB."""
    one = data.file("hits", 1.0)
    ten = one.with_name("ten")
    ten.mkdir(exist_ok=True)
    for copy in (ten / f"{number}.parquet" for number in range(10)):
        if not copy.exists():
            copy.hardlink_to(one)
    for call in ["mean(score)", "uniques(browser)", "middle(score)"]:
        sizes = {"": ("page", one), "rows": ("page", ten), "groups": ("address", one)}
        with ExitStack() as stack:
            sides, runs = [], []
            for keys, source in sizes.values():
                query = Query(keys, call)
                sql = query.sql(
                    query.built_ins("duckdb") or [],
                    source / "*.parquet" if source == ten else source,
                )
                requests: dict[str, Any] = {"udaf": query.request(), "duckdb": {"sql": sql}}
                requests["udaf"]["source"] = source
                for name, request in requests.items():
                    sides.append(stack.enter_context(Side(name)))
                    runs.append(partial(sides[-1].ask, **request))
            seconds = list(map(median, in_turn(options.rounds, runs)))
            for unit, figures in [("s", seconds), ("MB", [own.peak_megabytes() for own in sides])]:
                for at, size in [(2, "rows"), (4, "groups")]:
                    pairs = zip(figures[:2], figures[at : at + 2], strict=True)
                    both = (f"{a:7.2f} to {b:7.2f} {unit:<2} {b / a:5.1f} times" for a, b in pairs)
                    print(f"{call:<17} ten times the {size:<7}", *both, sep="   ")


def main() -> None:
    parts: dict[str, Callable[[Any], None]] = {name: partial(suite, name) for name in ENGINES}
    parts |= {"growth": growth, "rolling": rolling, "cluster": lambda _: cluster()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", metavar="PATTERN", help="of the queries' titles")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    for part in options.parts or parts:
        parts[part](options)


if __name__ == "__main__":
    main()
