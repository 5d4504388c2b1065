"""The H2O group-by benchmark. With no PART, it runs them all."""

import argparse
from contextlib import ExitStack
from functools import partial
from statistics import geometric_mean, median
from typing import Any

import pyarrow.parquet
from sides import ANSWER, Side, check, in_turn, ratio, report
from suite.queries import Query

from . import data, peers

PEERS = ["duckdb", "polars in-memory", "polars streaming", "datafusion", "clickhouse"]
QUERIES = [f"q{number}" for number in range(1, 11)]
CALLS = {
    "q1": "integer_sum(v1)",
    "q2": "integer_sum(v1)",
    "q3": "integer_sum(v1) mean(v3)",
    "q4": "integer_mean(v1) integer_mean(v2) mean(v3)",
    "q5": "integer_sum(v1) integer_sum(v2) float_sum(v3)",
    "q6": "middle(v3) deviation(v3)",
    "q7": "gap(v1 v2)",
    "q8": "top_two(v3)",
    "q9": "r_squared(v1 v2)",
    "q10": "float_sum(v3) rows()",
    "median": "middle(v3)",
}


def request(query: str, **more: Any) -> dict[str, Any]:
    """What any side takes."""
    keys = peers.QUERIES[query][0].replace(",", "")
    return Query(keys, CALLS[query]).request() | {"query": query} | more


def check_answer(ours: Side, query: str, **more: Any) -> None:
    ours.ask(**request(query, **more, output=ANSWER))
    expected = peers.sql(query, repr(data.file("parquet")))
    check(pyarrow.parquet.read_table(ANSWER), expected, len(request(query)["keys"]))


def queries(options: argparse.Namespace) -> None:
    ratios = {}
    with ExitStack() as stack:
        sides = [stack.enter_context(Side(name, data.file())) for name in ["udaf", *PEERS]]
        print(" " * 4 + "".join(f"{side.name:>19}" for side in sides) + "  ratio")
        for query in QUERIES:
            check_answer(sides[0], query)
            for side in sides:
                side.peak_megabytes()
            times = in_turn(options.rounds, [partial(side.ask, **request(query)) for side in sides])
            ratios[query] = ratio(times[0], min(times[1:], key=median))
            cells = zip(times, sides, strict=True)
            row = "".join(
                f"{median(own):9.3f} s {side.peak_megabytes():4.0f} MB" for own, side in cells
            )
            print(f"{query:<4}{row}  {ratios[query]:5.2f}", flush=True)
    print(
        f"geometric mean of the ratios to the fastest peer: {geometric_mean(ratios.values()):.2f}"
    )
    if options.chart:
        draw(ratios, options.chart)


def files(options: argparse.Namespace) -> None:
    print()
    with Side("udaf") as ours, Side("duckdb") as theirs:
        for extension in ["parquet", "csv"]:
            source = data.file(extension)
            for query in ["q1", "q3"]:
                check_answer(ours, query, source=source)
                runs = [
                    partial(side.ask, **request(query, source=source)) for side in (ours, theirs)
                ]
                report(f"{query} from {extension}, to DuckDB", in_turn(options.rounds, runs))


def scaling(options: argparse.Namespace) -> None:
    print()
    file = data.file()
    with Side("udaf", file) as ours:
        for query in QUERIES:
            runs = [partial(ours.ask, **request(query, threads=threads)) for threads in (1, 2)]
            report(f"{query} on one thread, to two", in_turn(options.rounds, runs))
        for query in QUERIES:
            runs = [
                partial(ours.ask, **request(query, reproducible=flag)) for flag in (True, False)
            ]
            report(f"{query} reproducible, to not", in_turn(options.rounds, runs))
        with Side("udaf", *[file] * 10) as large:
            for query in QUERIES[:5]:
                runs = [partial(side.ask, **request(query)) for side in (large, ours)]
                report(f"{query} of 100 million rows, to 10", in_turn(options.rounds, runs))


def memory(options: argparse.Namespace) -> None:
    with Side("udaf") as ours:
        ours.ask(**request("q1", source=data.file("parquet", copies=10)))
        print(f"\nq1 of 100 million rows from Parquet peaks at {ours.peak_megabytes():.0f} MB")
    source = data.file("parquet")
    for query, megabytes in [("q10", 256), ("median", 32)]:
        with Side("udaf") as limited, Side("udaf") as unlimited:
            check_answer(limited, query, source=source, memory=megabytes << 20)
            asked = request(query, source=source, output=ANSWER)
            runs = [
                partial(limited.ask, **asked, memory=megabytes << 20),
                partial(unlimited.ask, **asked),
            ]
            report(f"{query} under {megabytes} MB, to unlimited", in_turn(options.rounds, runs))
            peaks = limited.peak_megabytes(), unlimited.peak_megabytes()
            print(f"  peaks at {peaks[0]:.0f} MB, and at {peaks[1]:.0f} MB unlimited")


def draw(ratios: dict[str, float], path: str) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams["svg.fonttype"] = "none"
    figure = Figure(figsize=(7, 2.8), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.bar(list(ratios), list(ratios.values()), color="#3b6ea8"), fmt="%.2f")
    axes.axhline(1, color="#555555", linestyle="--", label="the fastest peer")
    axes.set(ylabel="time, as a share of the peer's", ylim=(0, max(1.25, *ratios.values())))
    axes.legend(frameon=False, loc="upper right")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parts = {part.__name__: part for part in (queries, files, scaling, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--chart", metavar="FILE", help="draw the ratios of the queries")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
